package agent

import (
	"context"
	"errors"
	"sync"

	"github.com/limpet/limpet/internal/record"
	"github.com/limpet/limpet/internal/store"
)

// await deals with a call that needs approval. It returns when the question is
// settled, or has parked the turn.
func (t *turn) await(ctx context.Context, id string) error {
	if t.child != nil { // Its parent asks.
		t.over, t.child.question = true, id
		return nil
	}
	if t.hooks.Ask != nil && ctx.Err() == nil {
		if err := t.ask(ctx, id); err != nil {
			return err
		}
	}
	if end := failure(ctx, nil); end.outcome == record.Stopped {
		t.live.Continue()
		return t.live.Save(t.live.Withdraw)
	}
	parked, err := t.live.Park(id, ctx.Err() != nil)
	t.over = parked
	return err
}

// ask puts the question to the person who is there, until it is settled by
// them, by someone elsewhere, or by time.
func (t *turn) ask(ctx context.Context, id string) error {
	listener, err := t.book.DB.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	question, err := t.book.Approval(id)
	if err != nil || question.Answer != record.Pending {
		return err
	}
	open, settled := context.WithTimeout(ctx, question.Expires.Sub(t.book.Now()))
	var watcher sync.WaitGroup
	watcher.Go(func() { t.watch(open, listener, id, settled) })
	answer, askErr := t.hooks.Ask(open, question)
	settled()
	watcher.Wait()

	if askErr == nil {
		_, err = t.book.Settle(id, answer, "the user")
		if _, late := errors.AsType[*record.SettledError](err); !late {
			return err
		}
	}
	if question, err = t.book.Approval(id); err == nil && question.Answer != record.Pending {
		t.notice("%s.", question.Settled())
	}
	return err
}

func (t *turn) watch(ctx context.Context, listener *store.Listener, id string, settled func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-listener.C:
			if now, err := t.book.Approval(id); err == nil && now.Answer != record.Pending {
				settled()
			}
		}
	}
}
