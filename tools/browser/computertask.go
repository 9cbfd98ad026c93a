package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/limpet/limpet/tools"
)

const (
	maxTaskSteps = 40
	// notExecuted is fixed by Anthropic's API.
	notExecuted = "Not executed: an earlier computer action in this turn failed."
)

// A Pilot is a model at work on one task, within the run that asked for it.
type Pilot interface {
	// Next tells the model how its last moves went, or at first shows it the
	// screen. A reply without moves is its last word.
	Next(ctx context.Context, outcomes []Outcome) (said string, moves []Move, err error)
	// Do makes a call through the gate. Its error, such as a refusal, ends the
	// task, unless it is a *tools.WaitingError.
	Do(ctx context.Context, req tools.Request) (Outcome, error)
}

// A Move is a model's call of its computer tool. Name is the action, unless
// Args have one.
type Move struct{ Name, Args string }

// An Outcome is how a call went.
type Outcome struct {
	Text   string
	Images []tools.Image
	Failed bool
}

// A task holds its place, so that it can go on after an approval.
type task struct {
	pilot        Pilot
	call         tools.Call
	calls, steps int
	said         string
	moves        []Move
	outcomes     []Outcome
}

// start opens the address, if there is one, and looks at the page.
func (t *task) start(ctx context.Context, url string) error {
	if url != "" {
		opened, err := t.nest(ctx, 0, args{Action: "open", URL: url}, nil)
		if err != nil {
			return err
		} else if opened.Failed {
			return errors.New(opened.Text)
		}
	}
	first, err := t.nest(ctx, 1, args{Action: "computer", Input: &gesture{Action: "screenshot"}}, nil)
	if err != nil {
		return err
	} else if first.Failed {
		return errors.New(first.Text)
	}
	t.calls, t.outcomes = 2, []Outcome{first}
	return nil
}

func (t *task) nest(ctx context.Context, n int, a args, invalid error) (Outcome, error) {
	return t.pilot.Do(ctx, tools.Request{Key: fmt.Sprintf("%s/%d", t.call.Key, n), Tool: "browser", Args: encoded(a), Invalid: invalid})
}

func encoded(v any) []byte {
	data, _ := json.Marshal(v) // It came from JSON.
	return data
}

// drive returns the model's last word.
func (t *task) drive(ctx context.Context, url string) (_ string, err error) {
	if t.calls == 0 {
		err = t.start(ctx, url)
	}
	for err == nil {
		if err = t.makeMoves(ctx); err != nil {
			break
		} else if t.steps == maxTaskSteps {
			return t.said, fmt.Errorf("the task was not finished in %d steps; look at the page, and go on with a smaller task", maxTaskSteps)
		}
		t.said, t.moves, err = t.pilot.Next(ctx, t.outcomes)
		if t.steps, t.outcomes = t.steps+1, nil; len(t.moves) == 0 {
			break
		}
	}
	return t.said, err
}

func (t *task) makeMoves(ctx context.Context) (err error) {
	for i := len(t.outcomes); i < len(t.moves); i++ {
		outcome := Outcome{Text: notExecuted, Failed: true}
		if i == 0 || !t.outcomes[i-1].Failed {
			g := gesture{Action: t.moves[i].Name}
			invalid := json.Unmarshal([]byte(t.moves[i].Args), &g)
			if outcome, err = t.nest(ctx, t.calls, args{Action: "computer", Input: &g}, invalid); err != nil {
				return err
			}
		}
		t.calls, t.outcomes = t.calls+1, append(t.outcomes, outcome)
	}
	return nil
}
