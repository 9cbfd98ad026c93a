package agent

import (
	"context"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/limpet/limpet/internal/record"
	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/text"
)

// A background commit can store a turn's last reply before the turn has ended.
func TestAReplyThatWasStoredJustBeforeACrashIsTheAnswer(t *testing.T) {
	ctx, shutDown := context.WithCancelCause(t.Context())
	r := newRig(t, func(Request) (Reply, error) { shutDown(ErrShutdown); return Reply{}, ctx.Err() })
	run := r.send(ctx, "hi", record.Interrupted).Run
	live, err := r.Book.Resume(run, func(_ *store.Tx, live *record.Live) error {
		live.SetProgress("", progress{Steps: 1, Reply: &Message{Role: Assistant, Text: "Hello."}})
		return nil
	})
	if live.Release(); err != nil {
		t.Fatal(err)
	}
	if result, err := r.Resume(t.Context(), run, Hooks{}); result.Text != "Hello." || len(r.requests) != 1 {
		t.Errorf("got %q after %d requests: %v", result.Text, len(r.requests), err)
	}
}

func TestAnIdleConversationLosesItsPromptAndKeepsItsHistory(t *testing.T) {
	r := newRig(t, say("One."), say("Two."))
	r.send(t.Context(), "first", record.Done)
	for _, c := range []struct {
		idle time.Duration
		kept bool
	}{{time.Hour, true}, {25 * time.Hour, false}} {
		if err := r.Book.DB.Update(func(tx *store.Tx) error {
			_, err := DropPrompts(tx, r.Book.Now().Add(c.idle), 10)
			if kept := tx.Bucket(prefixesBucket).Bytes(nameKey(r.Caller.Conversation)) != nil; kept != c.kept {
				t.Errorf("after %s, kept is %t", c.idle, kept)
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	r.send(t.Context(), "second", record.Done)
	has(t, r.requests[1].System+r.seen(), "You are Limpet", "first", "One.")
}

func TestConversationsShareTheirToolsUntilTheLastIsIdle(t *testing.T) {
	r := newRig(t, say("One."), say("Two."), say("Three."))
	toolsetsAfter := func(idle time.Duration, batch int) (n int) {
		if err := r.Book.DB.Update(func(tx *store.Tx) error {
			_, err := DropPrompts(tx, r.Book.Now().Add(idle), batch)
			for range tx.Bucket(toolsetsBucket).Range(nil, nil) {
				n++
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
		return n
	}
	for _, name := range []string{"test:one", "test:two", "test:one"} {
		r.Caller.Conversation = name
		r.send(t.Context(), "hi", record.Done)
	}
	if first, last := r.requests[0].Tools, r.requests[2].Tools; len(first) == 0 || !reflect.DeepEqual(first, last) {
		t.Errorf("the tools were %s, and came back from the store as %s", text.ToJSON(first), text.ToJSON(last))
	}
	if got := []int{toolsetsAfter(time.Hour, 10), toolsetsAfter(25*time.Hour, 1), toolsetsAfter(25*time.Hour, 10)}; !slices.Equal(got, []int{1, 1, 0}) {
		t.Errorf("with two, one and no prompts left, the store has %v lists of tools", got)
	}
}
