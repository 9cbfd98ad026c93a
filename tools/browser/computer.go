package browser

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/tools"
)

// computerUse is the native back end, with the actions task and computer too.
type computerUse struct{}

const computerHelp = " For a page that a snapshot can't show, the action task has a model do what text says by sight, starting at url if there is one."

// A desk is what computerUse keeps in a session.
type desk struct {
	pointer
	// waiting has the tasks that wait for an approval, by run and key. They go
	// with the page, since their next move means nothing without it.
	waiting map[[2]string]*task
}

func deskOf(s *session) *desk {
	if s.state == nil {
		s.state = &desk{waiting: map[[2]string]*task{}}
	}
	return s.state.(*desk)
}

// planComputer finishes the plan of a task, or of one of its gestures.
func (p *pool) planComputer(plan tools.Plan, caller tools.Caller, a args) (_ tools.Plan, err error) {
	switch {
	case p.Backend != "computer_use":
		return plan, errors.New(a.Action + ` needs tools.browser_backend = "computer_use"; use the other actions`)
	case a.Action == "task" && strings.TrimSpace(a.Text) != "":
		plan.Summary, plan.Timeout = "task "+text.Line(a.Text, 150), 30*time.Minute
		plan.Detail = strings.TrimSpace(plan.Detail + "\n" + a.URL)
		plan.Run = func(ctx context.Context, call tools.Call) (tools.Result, error) { return p.runTask(ctx, call, a) }
		return plan, nil
	case a.Action == "task" || a.Input == nil:
		return plan, errors.New("use the action task, with text that says what to do")
	}
	plan.Summary, plan.Timeout = a.Input.summary(), 2*time.Minute
	plan.Detail = string(encoded(a.Input)) + " on the open page " + p.address(sessionKey(caller, ""))
	plan.Parts[0].Access, err = a.Input.access()
	// A rule about an ordinary action, such as "browser:click", holds here too.
	like := plan.Parts[0]
	like.Words = []string{a.Input.like()}
	plan.Parts = append(plan.Parts, like)
	return plan, err
}

// like names the ordinary action that does the same.
func (g gesture) like() string {
	switch g.Action {
	case "screenshot", "zoom", "cursor_position":
		return "screenshot"
	case "key", "hold_key":
		return "press"
	case "mouse_move":
		return "hover"
	case "type", "scroll", "wait":
		return g.Action
	}
	return "click"
}

func (computerUse) do(ctx context.Context, s *session, a args) (tools.Result, error) {
	if a.Action != "computer" {
		return native{}.do(ctx, s, a)
	} else if s.page == nil || !s.alive() {
		return tools.Result{}, errNoPage
	}
	result, err := deskOf(s).perform(ctx, s.page, *a.Input)
	if access, _ := a.Input.access(); err == nil && access != tools.Read {
		result.Output, err = s.outcome(ctx)
		result.Output = outside(s.url(), result.Output)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		s.dropTab() // A page that spins would hold up every later call.
	}
	return result, err
}

// runTask leaves the session free, since the calls that it makes need it.
func (p *pool) runTask(ctx context.Context, call tools.Call, a args) (tools.Result, error) {
	t, err := p.swapTask(ctx, call, nil)
	if err == nil && t == nil {
		t = &task{call: call}
		t.pilot, err = p.Pilot(ctx, call, a.Text)
	}
	if err != nil {
		return tools.Result{}, err
	}
	said, err := t.drive(ctx, a.URL)
	if _, waits := errors.AsType[*tools.WaitingError](err); waits {
		_, lost := p.swapTask(ctx, call, t)
		return tools.Result{}, errors.Join(err, lost)
	} else if said != "" {
		// The model has read the page, and may be repeating it.
		said = outside(p.address(sessionKey(call.Caller, call.Run)), said)
	}
	return tools.Result{Output: said}, err
}

// swapTask puts t in the place of a call's waiting task, and returns that.
func (p *pool) swapTask(ctx context.Context, call tools.Call, t *task) (*task, error) {
	s, err := p.take(ctx, sessionKey(call.Caller, call.Run))
	if err != nil {
		return nil, err
	}
	defer func() { <-s.turn }()
	waiting, key := deskOf(s).waiting, [2]string{call.Run, call.Key}
	old := waiting[key]
	if delete(waiting, key); t != nil {
		waiting[key] = t
	}
	return old, nil
}
