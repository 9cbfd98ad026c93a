package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	maxTries     = 5
	maxOverflows = 6
	firstWait    = 500 * time.Millisecond
	// maxWait is the longest Retry-After worth keeping a turn open for.
	maxWait = 5 * time.Minute
)

// think gets the model's next reply, making the conversation fit first.
func (t *turn) think(ctx context.Context, withTools bool) (Reply, error) {
	for overflows := 0; ; overflows++ {
		if err := t.adapt(); err != nil {
			return Reply{}, err
		}
		shrunk, err := t.fit(ctx)
		if err != nil {
			return Reply{}, err
		}
		req := t.conv.request()
		if !withTools {
			req.Tools = nil
		}
		reply, err := t.request(ctx, req, func(piece string) { t.emit(Event{Kind: Said, Text: piece}) })
		if ctx.Err() == nil && t.fallBack(err) {
			overflows = -1
			continue
		}
		refusal, ok := errors.AsType[*ModelError](err)
		if !ok || refusal.Fault != Overflow {
			t.conv.measure(req, reply.Usage)
			return reply, err
		}
		if overflows == maxOverflows || overflows > 0 && !shrunk {
			return Reply{}, fmt.Errorf("the model's context is too small even with the history trimmed: %w", err)
		}
		t.overflowed(req, refusal.Window)
	}
}

// request asks the model, and waits out the faults that pass. When ctx ends,
// the reply holds the text so far.
func (t *turn) request(ctx context.Context, req Request, onText func(string)) (Reply, error) {
	for try := 1; ; try++ {
		if err := ctx.Err(); err != nil {
			return Reply{}, err
		}
		if err := t.live.Afford(t.opts.Budget); err != nil {
			return Reply{}, err
		}
		t.emit(Event{Kind: Thinking})
		var said strings.Builder
		write, flush := t.book.Secrets.Stream(func(piece string) {
			said.WriteString(piece)
			onText(piece)
		})
		reply, err := t.models[0].Model.Reply(ctx, req, write)
		if err == nil {
			flush()
			reply.Message.Text = t.book.Secrets.Redact(reply.Message.Text)
			if strings.TrimSpace(reply.Message.Text) == "" {
				reply.Message.Text = ""
			}
			t.spend(req, reply)
			return reply, nil
		}
		if said.Len() > 0 { // A reply that broke off is billed too.
			t.spend(req, Reply{Message: Message{Text: said.String()}})
		}
		if ctx.Err() != nil {
			return Reply{Message: Message{Text: strings.TrimSpace(said.String())}}, err
		}
		wait, again := retryAfter(err, try)
		// With another model to turn to, a long wait isn't worth it.
		if !again || len(t.models) > 1 && (try > 1 || wait > 5*time.Second) {
			return Reply{}, err
		}
		t.notice("Trying again in %s: %v", wait, err)
		if err := t.sleep(ctx, wait); err != nil {
			return Reply{}, err
		}
	}
}

func retryAfter(err error, try int) (wait time.Duration, again bool) {
	e, ok := errors.AsType[*ModelError](err)
	if !ok {
		return 0, false
	}
	wait = max(firstWait<<(try-1), e.RetryAfter)
	switch e.Fault {
	case Unavailable:
		return wait, try < maxTries && wait <= maxWait
	case Unreachable:
		// Usually a wrong address or a server that is off, so say so soon.
		return wait, try < 3
	}
	return 0, false
}

// spend records a request's tokens, by estimate if the provider gave none, so
// that no use ever counts as free.
func (t *turn) spend(req Request, reply Reply) {
	use := reply.Usage
	if use.Tokens() == 0 {
		use.Input, use.Output = t.conv.tokens(req.size()), t.conv.tokens(reply.Message.size())
	}
	m := t.models[0]
	if use.Requests = 1; m.Price != nil && use.Priced == 0 {
		use.USD, use.Priced = m.Price.Of(use), 1
	}
	t.conv.Usage.Add(use)
	t.live.Spend(m.Name, use)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
