// Package app wires Limpet's parts together from a home's config. It is the
// only package that knows them all.
package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/channels"
	"github.com/limpet/limpet/channels/slack"
	"github.com/limpet/limpet/channels/terminal"
	"github.com/limpet/limpet/internal/config"
	"github.com/limpet/limpet/internal/network"
	"github.com/limpet/limpet/internal/pdf"
	"github.com/limpet/limpet/internal/record"
	"github.com/limpet/limpet/internal/sandbox"
	"github.com/limpet/limpet/internal/secret"
	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/undo"
	"github.com/limpet/limpet/memory"
	"github.com/limpet/limpet/peripherals"
	"github.com/limpet/limpet/peripherals/gpio"
	"github.com/limpet/limpet/peripherals/history"
	"github.com/limpet/limpet/tools"
	"github.com/limpet/limpet/tools/composio"
	"github.com/limpet/limpet/tools/cron"
	"github.com/limpet/limpet/tools/files"
	"github.com/limpet/limpet/tools/git"
	"github.com/limpet/limpet/tools/pushover"
	"github.com/limpet/limpet/tools/recall"
	"github.com/limpet/limpet/tools/send"
	"github.com/limpet/limpet/tools/shell"
)

// Options are the global flags. Each may be empty.
type Options struct {
	Home, Workspace, Autonomy string
}

// An App is one process's view of a home. Opening one touches only the config.
type App struct {
	Config    *config.Config
	Book      *record.Book
	Gate      *tools.Gate
	Undo      *undo.Log
	Memory    *memory.Store
	Sensors   *peripherals.Sensors
	Outbox    *channels.Outbox
	Composio  *composio.Composio
	Workspace string

	options Options
	// latest is the newest app of this process, for what outlives a change of config.
	latest  *atomic.Pointer[App]
	areas   sandbox.Memo
	network *network.Network
	pins    *gpio.Pins
	servers servers
	history *history.Log
	slack   func() *slack.Slack
	roster  atomic.Pointer[roster]
	agent   func() *agent.Agent
}

// A UsageError is a fault in what the user typed.
type UsageError struct{ Problem string }

func (e *UsageError) Error() string { return e.Problem }

// Usagef returns a *UsageError.
func Usagef(format string, args ...any) error { return &UsageError{fmt.Sprintf(format, args...)} }

// Open reads a home's config and builds the gate with its tools.
func Open(o Options) (*App, error) { return open(o, nil) }

// open keeps what must last from an earlier app, if the config is being read again.
func open(o Options, earlier *App) (*App, error) {
	home, err := config.Home(o.Home)
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(home)
	if err != nil {
		return nil, err
	}
	level := tools.Autonomy(strings.ToLower(cmp.Or(o.Autonomy, cfg.Agent.AutonomyLevel)))
	if !slices.Contains(record.Levels(), level) {
		return nil, Usagef("--autonomy takes low, medium or high, not %q", o.Autonomy)
	}
	a := &App{Config: cfg, options: o, latest: new(atomic.Pointer[App])}
	if a.Workspace, err = workspace(o.Workspace); err != nil {
		return nil, err
	}
	db, zone := store.Open(home), cfg.Location()
	if earlier != nil {
		db, a.latest = earlier.Book.DB, earlier.latest
	}
	a.Book = &record.Book{DB: db, Secrets: secret.New(cfg.Secrets()), Now: func() time.Time { return time.Now().In(zone) }}
	a.Book.Changed = a.runChanged
	a.Outbox = &channels.Outbox{DB: db, Now: a.Book.Now,
		Settled: func(tx *store.Tx, m channels.Message) error { return a.latest.Load().delivered(tx, m) }}
	a.slack = sync.OnceValue(func() *slack.Slack { return newSlack(cfg.Slack, func() *App { return a }, nil, nil) })
	a.agent = sync.OnceValue(func() *agent.Agent { return a.agentOn(a.models) })
	a.roster.Store(&roster{Config: cfg, connect: a.newModel})
	a.Undo = undo.New(db)

	if err := cmp.Or(a.openNetwork(earlier), a.openHardware(earlier)); err != nil {
		return nil, err
	}
	a.Memory = memory.New(memory.Options{DB: db, Now: a.Book.Now, Embedder: a.embedder()})

	registry := tools.NewRegistry()
	a.Gate = tools.NewGate(tools.GateOptions{
		Registry: registry, Book: a.Book,
		Policy:  tools.Policy{Autonomy: level, Deny: cfg.Policy.Deny, Ask: cfg.Policy.Ask, Allow: cfg.Policy.Allow},
		Timeout: cfg.Tools.Timeout.Duration, ApprovalTimeout: cfg.Policy.ApprovalTimeout.Duration, Retries: cfg.Connectors.Retries,
	})
	a.latest.CompareAndSwap(nil, a) // serve stores a later one once it has accepted it.
	return a, cmp.Or(registry.AddAs(tools.Builtin, a.builtins()...), a.openOutside(earlier))
}

func workspace(flag string) (string, error) {
	here, err := os.Getwd()
	if err != nil && !filepath.IsAbs(flag) {
		return "", fmt.Errorf("the current folder can't be used; change to another: %w", err)
	}
	dir, err := sandbox.Resolve(here, cmp.Or(flag, "."))
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", Usagef("--workspace %s is not a folder", flag)
	}
	return dir, nil
}

func (a *App) bounds() sandbox.Bounds {
	t := a.Config.Tools
	return sandbox.Bounds{Home: a.Config.Home, FileRoots: t.FileRoots, ReadRoots: t.ReadRoots, PassEnv: t.PassEnv, Memo: &a.areas}
}

func (a *App) builtins() []*tools.Tool {
	bounds := a.bounds()
	return slices.Concat(
		files.New(bounds, a.Undo),
		shell.New(bounds, a.Config.Tools.AllowShell),
		recall.New(recall.Options{Memory: a.Memory, Bounds: bounds, Fetch: a.fetch, PDF: pdf.Text}),
		a.hardwareTools(), a.webTools(), a.skills().Tools(), a.Engine().Tools(),
		cron.New(cron.Options{Maker: a.Jobs(), RunNow: a.RunJob}),
		[]*tools.Tool{git.New(bounds), pushover.New(a.pushover()), send.New(bounds, a.sendFile), a.delegateTool(), a.routingTool()},
	)
}

// Caller is the owner, working in this process's workspace.
func (a *App) Caller() tools.Caller { return tools.Caller{Workspace: a.Workspace} }

// Agent returns an agent on the configured model.
func (a *App) Agent() (*agent.Agent, error) {
	if err := a.CheckModel(""); err != nil {
		return nil, err
	}
	return a.agent(), nil
}

// Ask runs one turn with nobody watching, in a conversation of the terminal's.
func (a *App) Ask(ctx context.Context, conversation, text string) (agent.Result, error) {
	ag, err := a.Agent()
	if err != nil {
		return agent.Result{}, err
	}
	caller := a.Caller()
	caller.Conversation = terminal.Conversation(conversation)
	return ag.Send(ctx, agent.Input{Caller: caller, Text: text}, agent.Hooks{})
}

func (a *App) agentOn(models func(string) ([]agent.Choice, error)) *agent.Agent {
	cfg := a.Config
	return agent.New(agent.Options{
		Models: models, Route: a.route, Gate: a.Gate, Book: a.Book,
		MaxSteps: cfg.Agent.MaxSteps, OfferAll: cfg.Tools.Offer == "all", Instructions: cfg.Agent.Instructions, Skills: a.skills().Prompt,
		Memory: turnMemory{a}, Budget: record.Budget(cfg.Budget),
	})
}
