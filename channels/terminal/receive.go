package terminal

import (
	"context"
	"sync"

	"github.com/limpet/limpet/channels"
	"github.com/limpet/limpet/internal/tty"
)

const destination = "terminal"

// receive shows results from the outbox above the prompt, until stop is called.
func (t *Terminal) receive(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	if t.opts.Outbox != nil {
		running.Go(func() { t.opts.Outbox.Run(ctx, destination, t.announce) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// announce has the loop print a message, keeping whatever is being typed.
func (t *Terminal) announce(ctx context.Context, m channels.Message) (conversation string, err error) {
	shown := make(chan string, 1)
	work := func() {
		rows := tty.NewMarkdown(t.style)
		rows.Add(m.Markdown())
		t.show(asked, rows.End(t.style.Width())...)
		t.draw()
		shown <- t.chat.Caller.Conversation
	}
	for queue := t.work; ; queue = nil {
		select {
		case queue <- work:
		case conversation = <-shown:
			return conversation, nil
		case <-ctx.Done():
			if len(shown) > 0 {
				return <-shown, nil
			}
			return "", ctx.Err()
		}
	}
}

// receiveNow shows what has come so far, where nothing can be drawn above a prompt.
func (t *Terminal) receiveNow(ctx context.Context) {
	if t.opts.Outbox != nil {
		t.opts.Outbox.Flush(ctx, destination, func(_ context.Context, m channels.Message) (string, error) {
			t.result(m.Markdown())
			return t.chat.Caller.Conversation, nil
		})
	}
}
