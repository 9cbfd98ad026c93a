// Package pushover is the tool that sends a notification to the owner's phone.
package pushover

import (
	"context"
	"errors"
	"fmt"

	"github.com/limpet/limpet/internal/pushover"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/tools"
)

type args struct {
	Message  string `json:"message" jsonschema:"Plain text, at most 1024 characters"`
	Title    string `json:"title,omitempty"`
	Priority int    `json:"priority,omitempty" jsonschema:"-2 silent, -1 quiet, 0 normal, 1 high, 2 repeats until acknowledged"`
	Sound    string `json:"sound,omitempty" jsonschema:"The name of a Pushover sound"`
}

// New returns the pushover tool.
func New(c pushover.Client) *tools.Tool {
	spec := tools.Spec{ID: "pushover", Access: tools.Write, Description: "Send a push notification or alert to the owner's phone now, through Pushover."}
	if c.Token == "" || c.User == "" {
		spec.Off = "set pushover.token and pushover.user with `limpet config set`"
	}
	return tools.NewPlanned(spec, func(_ context.Context, _ tools.Caller, a args) (tools.Plan, error) {
		m := pushover.Message{Text: a.Message, Title: a.Title, Priority: a.Priority, Sound: a.Sound}
		return tools.Plan{Summary: text.Line(m.Text, 80), Run: func(ctx context.Context, _ tools.Call) (tools.Result, error) {
			err := c.Send(ctx, m)
			if e, ok := errors.AsType[*pushover.Error](err); ok && e.Doubt {
				err = fmt.Errorf("%w; it may have been sent, so sending again could repeat it", err)
			}
			if err != nil {
				return tools.Result{}, err
			}
			return tools.Result{Output: "Pushover accepted the notification."}, nil
		}}, m.Check()
	})
}
