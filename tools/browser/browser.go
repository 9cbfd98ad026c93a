// Package browser is the browser tool: one set of actions over several back
// ends, with a separate page and cookies for each conversation.
package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/limpet/limpet/internal/network"
	"github.com/limpet/limpet/internal/sandbox"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/tools"
)

// Options configure the tool.
type Options struct {
	// Backend is native (the default), agent_browser or computer_use.
	Backend string
	// Path is Chromium or Chrome. If it is empty, one is looked for on PATH.
	Path    string
	Bounds  sandbox.Bounds
	Network *network.Network
	// OutputDir names the folder for a run's screenshots.
	OutputDir func(run string) string
	// Pilot starts a model on a task, for computer_use.
	Pilot func(ctx context.Context, call tools.Call, task string) (Pilot, error)
}

type args struct {
	Action   string `json:"action" enum:"open,snapshot,click,fill,type,select,press,hover,scroll,wait,find,get_text,get_title,get_url,is_visible,screenshot,back,close,task,computer"`
	URL      string `json:"url,omitempty" jsonschema:"for open: an http or https address"`
	Selector string `json:"selector,omitempty" jsonschema:"CSS, text=Sign in, or a reference from a snapshot such as @e3"`
	Value    string `json:"value,omitempty" jsonschema:"for fill and select: the value; scroll: up, down, left, right, top, bottom or pixels; wait: milliseconds"`
	Text     string `json:"text,omitempty" jsonschema:"what to type, find or wait for"`
	Key      string `json:"key,omitempty" jsonschema:"for press: a key such as Enter, Tab or Control+a"`

	Input *gesture `json:"input,omitempty" jsonschema:"for computer, which is one step of a task"`
}

// A backend carries out actions. It gets one call at a time for each session.
// The close action never reaches it: see session.onClose.
type backend interface {
	do(ctx context.Context, s *session, a args) (tools.Result, error)
}

// New makes the browser tool. Nothing starts until it is used.
func New(o Options) *tools.Tool { return newPool(o).tool() }

func (p *pool) tool() *tools.Tool {
	spec := tools.Spec{
		ID: "browser",
		Description: "Use a real web browser, for pages that need scripts, a log-in or a form. " +
			"Open a url, take a snapshot to see the page with references such as @e3, then click or fill them. " +
			"A snapshot shortens long text; give it a selector, or use get_text, to see all. Cookies last until close, or five idle minutes.",
		Access:  tools.Write,
		Nesting: p.Backend == "computer_use",
	}
	switch p.Backend {
	case "", "native", "rust_native":
		p.backend = native{}
	case "agent_browser":
		p.backend = agentBrowser{}
	case "computer_use":
		p.backend, spec.Description = computerUse{}, spec.Description+computerHelp
	default:
		spec.Off = fmt.Sprintf("there is no browser back end %q; set tools.browser_backend to native, agent_browser or computer_use", p.Backend)
	}
	return tools.NewPlanned(spec, p.plan)
}

func (p *pool) plan(ctx context.Context, caller tools.Caller, a args) (tools.Plan, error) {
	if err := a.check(); err != nil {
		return tools.Plan{}, err
	}
	plan := tools.Plan{
		Summary: text.Line(a.Action+" "+cmp.Or(a.URL, a.Selector, a.Key), 200),
		Timeout: time.Minute,
	}
	part := tools.Part{Access: tools.Read, Words: []string{a.Action}}
	var private string
	switch a.Action {
	case "open":
		var err error
		if part, private, err = p.Network.Part(ctx, a.URL, tools.Read); err != nil {
			return tools.Plan{}, err
		}
		plan.Detail = "open " + a.URL
	case "snapshot", "find", "get_text", "get_title", "get_url", "is_visible", "screenshot", "scroll", "wait", "back", "close":
	default:
		part.Access, part.Reason, part.Grant = tools.Write, "it acts on a web page", tools.WholeTool
		plan.Stamp = p.address(sessionKey(caller, ""))
		plan.Detail = strings.Join(strings.Fields(a.Action+" "+a.Selector+" "+a.Key), " ")
		if entered := cmp.Or(a.Value, a.Text); entered != "" {
			plan.Detail += fmt.Sprintf(" with %q", entered)
		}
		plan.Detail += " on " + cmp.Or(plan.Stamp, "the open page")
		plan.Stamp = "page " + plan.Stamp
	}
	plan.Parts = []tools.Part{part}
	plan.Run = func(ctx context.Context, call tools.Call) (tools.Result, error) { return p.run(ctx, call, a, private) }
	if a.Action == "task" || a.Action == "computer" {
		return p.planComputer(plan, caller, a)
	}
	return plan, nil
}

// check refuses a call that lacks what its action needs.
func (a args) check() error {
	var missing string
	switch a.Action {
	case "open":
		if u, err := url.Parse(a.URL); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return errors.New("open needs a url that starts with http:// or https://")
		}
	case "click", "fill", "select", "hover", "is_visible":
		if a.Selector == "" {
			missing = "a selector"
		}
	case "type":
		if a.Text+a.Value == "" {
			missing = "text"
		}
	case "press":
		if a.Key == "" {
			missing = "a key"
		}
	case "find", "wait":
		if a.Selector+a.Text+a.Value == "" {
			missing = "a selector, text or value"
		}
	}
	if missing != "" {
		return fmt.Errorf("%s needs %s", a.Action, missing)
	}
	return nil
}
