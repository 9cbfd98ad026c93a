package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/agent/anthropic"
	"github.com/limpet/limpet/agent/ollama"
	"github.com/limpet/limpet/agent/openai"
	"github.com/limpet/limpet/internal/config"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/tools"
)

func (a *App) endpoint(m config.Model) agent.Endpoint {
	return agent.Endpoint{Provider: m.Provider, Model: m.Name, BaseURL: m.BaseURL, APIKey: m.APIKey, ContextTokens: m.ContextTokens,
		MaxTokens: m.MaxTokens, Temperature: m.Temperature, ReasoningEffort: m.ReasoningEffort, Client: a.network.Client("model")}
}

func (a *App) newModel(m config.Model) agent.Model {
	switch m.Provider {
	case "anthropic":
		return anthropic.New(a.endpoint(m))
	case "ollama":
		return ollama.New(a.endpoint(m))
	}
	return openai.New(a.endpoint(m))
}

func (a *App) listModels(ctx context.Context, m config.Model) ([]string, error) {
	switch m.Provider {
	case "anthropic":
		return anthropic.ListModels(ctx, a.endpoint(m))
	case "ollama":
		return ollama.ListModels(ctx, a.endpoint(m))
	}
	return openai.ListModels(ctx, a.endpoint(m))
}

// smallWindow is the largest context that gets the small profile unasked.
const smallWindow = 8192

// A roster is the models, routes and delegates of one reading of the config.
type roster struct {
	*config.Config
	// clients are kept, since one remembers what its server refuses.
	clients sync.Map
	connect func(config.Model) agent.Model
}

// reloadModels takes up a change that a tool has made to the routing.
func (a *App) reloadModels() error {
	cfg, err := config.Load(a.Config.Home)
	if err == nil {
		a.roster.Store(&roster{Config: cfg, connect: a.newModel})
	}
	return err
}

func (r *roster) choice(name string) (agent.Choice, config.Model, error) {
	m, err := r.Named(name)
	if err = cmp.Or(err, m.Check()); err != nil {
		return agent.Choice{}, m, err
	}
	client, _ := r.clients.LoadOrStore(cmp.Or(name, r.Agent.Model), r.connect(m))
	c := agent.Choice{Name: m.Name, Model: client.(agent.Model), ContextTokens: m.ContextTokens,
		Small: m.Profile == "small" || m.Profile != "full" && m.ContextTokens <= smallWindow}
	if m.InputPrice != nil && m.OutputPrice != nil {
		c.Price = &agent.Price{Input: *m.InputPrice, Output: *m.OutputPrice,
			Cached: *cmp.Or(m.CachedPrice, m.InputPrice), CacheWrite: *cmp.Or(m.CacheWritePrice, m.InputPrice)}
	}
	return c, m, nil
}

// models returns a model and its fallbacks, and theirs in turn. One that isn't
// set up is left to the doctor, and doesn't hold the others back.
func (a *App) models(name string) (chain []agent.Choice, err error) {
	r := a.roster.Load()
	for names := []string{cmp.Or(name, r.Agent.Model, "default")}; len(chain) < len(names); {
		c, m, err := r.choice(names[len(chain)])
		if err != nil && len(chain) == 0 {
			return nil, err
		}
		chain = append(chain, c)
		for _, next := range m.Fallback {
			if !slices.Contains(names, next) {
				names = append(names, next)
			}
		}
	}
	return slices.DeleteFunc(chain, func(c agent.Choice) bool { return c.Model == nil }), nil
}

// CheckModel says what the named model, or the default one, lacks.
func (a *App) CheckModel(name string) error {
	_, err := a.models(name)
	return err
}

// DefaultModel is the model that answers when nothing chooses another.
func (a *App) DefaultModel() config.Model {
	m, _ := a.Config.Named("") // Loading has checked the name.
	return m
}

func (a *App) modelNames() []string { return a.roster.Load().ModelNames() }

func (a *App) route(in agent.Input) string {
	var name string
	if in.Caller.Job != "" {
		job, _ := a.Jobs().Get(in.Caller.Job) // A job that has gone has no name.
		name = job.Name
	}
	return a.roster.Load().Route(in.Text, in.Caller.Conversation, in.Caller.Job, name)
}

func (a *App) delegateTool() *tools.Tool {
	known := []string{"default (general work, with your tools)"}
	for _, name := range slices.Sorted(maps.Keys(a.Config.Agents)) {
		known = append(known, strings.TrimSuffix(name+" ("+text.Line(a.Config.Agents[name].Description, 120)+")", " ()"))
	}
	return agent.DelegateTool(strings.Join(known, ", ")+".", func(name string) (*agent.Agent, agent.Delegate, error) {
		agents := a.roster.Load().Agents
		d, found := agents[name]
		if !found && name != "default" {
			names := append(slices.Sorted(maps.Keys(agents)), "default")
			return nil, agent.Delegate{}, &tools.ArgumentError{Problem: fmt.Sprintf("there is no agent %q; use one of %s", name, strings.Join(names, ", "))}
		}
		return a.agent(), agent.Delegate{Name: name, Prompt: d.Prompt, Model: d.Model, Tools: d.Tools, MaxSteps: cmp.Or(d.MaxSteps, 20)}, nil
	})
}

var errNoToolCall = errors.New("it answered, but did not call the tool that it was asked to; it may not support tools")

// tryModel makes one real request that asks for a tool call. Nothing is run.
func (a *App) tryModel(ctx context.Context, m config.Model) error {
	// A local server may have to load the model first.
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("it gave no answer in two minutes"))
	defer cancel()
	reply, err := a.newModel(m).Reply(ctx, agent.Request{
		System: "This is a connection test.",
		Tools: []tools.Definition{{Name: "ping", Description: "Confirm that tools work.",
			Parameters: json.RawMessage(`{"type":"object","properties":{}}`)}},
		Messages: []agent.Message{{Role: agent.User, Text: "Call the ping tool."}},
	}, func(string) {})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && len(reply.Message.Calls) == 0:
		return errNoToolCall
	}
	return err
}
