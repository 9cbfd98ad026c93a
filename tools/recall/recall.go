// Package recall has the tools that store, find and forget memories.
package recall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/limpet/limpet/internal/notes"
	"github.com/limpet/limpet/internal/sandbox"
	"github.com/limpet/limpet/internal/search"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/memory"
	"github.com/limpet/limpet/tools"
)

// Options configure the tools.
type Options struct {
	Memory *memory.Store
	Bounds sandbox.Bounds
	// Fetch says what reading a URL means to the gate, and how to read it.
	Fetch func(ctx context.Context, url string) (tools.Part, func(context.Context) (string, error), error)
	// PDF returns the text of a PDF.
	PDF func(context.Context, []byte) (string, error)
}

type family Options

// New returns memory_store, memory_recall, memory_forget and brain_add. Each
// works in its caller's scope, which no argument can change.
func New(o Options) []*tools.Tool {
	f := family(o)
	return []*tools.Tool{
		tools.NewPlanned(tools.Spec{ID: "memory_store", Access: tools.Write, Everyday: true,
			Description: "Remember a lasting fact or wish. Reuse a key to update it. Don't store what was recalled."}, f.store),
		tools.NewPlanned(tools.Spec{ID: "memory_recall", Access: tools.Read, Everyday: true,
			Description: "Search memories, filed documents and past conversations."}, f.recall),
		tools.NewPlanned(tools.Spec{ID: "memory_forget", Access: tools.Destructive,
			Description: "Forget a memory or a filed document, with all its versions."}, f.forget),
		tools.NewPlanned(tools.Spec{ID: "brain_add", Access: tools.Write, Aliases: []string{"brain.add"},
			Description: "File a web page, PDF or text in memory, as passages that recall finds. Give one of url, path and text."}, f.file),
	}
}

func scope(c tools.Caller) memory.Scope { return memory.Scope(c.MemoryScope()) }

type storeArgs struct {
	Key      string `json:"key" jsonschema:"a short name"`
	Content  string `json:"content"`
	Category string `json:"category,omitempty" jsonschema:"core is in every prompt; else daily or any name"`
}

func (f family) store(_ context.Context, caller tools.Caller, a storeArgs) (tools.Plan, error) {
	r := memory.Record{Key: a.Key, Content: a.Content, Category: strings.ToLower(strings.TrimSpace(a.Category)), Scope: scope(caller)}
	if err := r.Check(); err != nil {
		return tools.Plan{}, err
	}
	old, err := f.Memory.Get(r.Scope, r.Key)
	if _, missing := errors.AsType[*memory.NotFoundError](err); err != nil && !missing {
		return tools.Plan{}, err
	}
	r.Category = cmp.Or(r.Category, old.Category)
	part := tools.Part{Access: tools.Write, Words: strings.Fields(r.Category), Grant: tools.WholeTool}
	if r.Category == memory.Core || old.Category == memory.Core {
		part.Sensitive, part.Words, part.Reason = true, []string{memory.Core}, "a core memory shapes every later prompt"
	}
	return tools.Plan{Parts: []tools.Part{part}, Summary: r.Key, Detail: r.Key + ": " + r.Content,
		Run: func(ctx context.Context, call tools.Call) (tools.Result, error) {
			r.Key, r.Content = call.Redact(r.Key), call.Redact(r.Content)
			if twin := f.twin(ctx, r); twin != "" && old.Key == "" {
				return tools.Result{Output: fmt.Sprintf("That is already remembered, as %q.", twin)}, nil
			}
			r.Source = call.Run
			stored, err := f.Memory.Put(r.Scope, r)
			if err != nil {
				return tools.Result{}, err
			}
			return tools.Result{Output: fmt.Sprintf("Remembered as %q (%s, version %d).", stored.Key, stored.Category, len(stored.Versions)+1), Data: stored}, nil
		}}, nil
}

// twin returns the key of a record that already says the same, so that a
// recalled fact isn't stored again under another name.
func (f family) twin(ctx context.Context, r memory.Record) string {
	if len(search.Terms(r.Content)) < 3 { // Then it is the key that says what it means.
		return ""
	}
	plain := func(s string) string {
		return strings.TrimRight(strings.ToLower(strings.Join(strings.Fields(s), " ")), ".!。")
	}
	found, _ := f.Memory.Search(ctx, r.Scope, memory.Query{Text: text.Head(r.Content, 2000), Limit: 5,
		Skip: func(other memory.Record) bool { return other.Category == memory.Chat }})
	for _, other := range found.Records {
		if plain(other.Content) == plain(r.Content) && (r.Category != memory.Core || other.Category == memory.Core) {
			return other.Key
		}
	}
	return ""
}

type recallArgs struct {
	Query string `json:"query"`
	Limit int    `json:"limit,omitempty"`
}

func (f family) recall(_ context.Context, caller tools.Caller, a recallArgs) (tools.Plan, error) {
	return tools.Plan{Summary: a.Query, Run: func(ctx context.Context, call tools.Call) (tools.Result, error) {
		found, err := f.Memory.Search(ctx, scope(caller), memory.Query{Text: call.Redact(a.Query), Limit: min(cmp.Or(max(a.Limit, 0), 8), 50),
			// The question being answered would be its own best match.
			Skip: func(r memory.Record) bool { return r.Category == memory.Chat && r.Source == call.Run }})
		if err != nil {
			return tools.Result{}, err
		}
		var lines []string
		for _, r := range found.Records {
			lines = append(lines, notes.Line(r, 4000))
		}
		if len(lines) == 0 {
			lines = append(lines, "Nothing is remembered about that. Other words may find it.")
		}
		if found.Degraded != nil {
			lines = append(lines, "[Searched by keywords only: "+found.Degraded.Error()+"]")
		}
		return tools.Result{Output: strings.Join(lines, "\n"), Data: found.Records}, nil
	}}, nil
}

type forgetArgs struct {
	Key string `json:"key"`
}

func (f family) forget(_ context.Context, caller tools.Caller, a forgetArgs) (tools.Plan, error) {
	detail := "Forget " + a.Key
	if old, err := f.Memory.Get(scope(caller), a.Key); err == nil {
		detail += ": " + text.Clip(old.Content, 2000)
	}
	if first, err := f.Memory.Get(scope(caller), a.Key+"#1"); err == nil {
		detail += fmt.Sprintf("\nThat is all of the document filed from %s at %s.", first.Source, first.Time.Format(time.DateTime))
	}
	return tools.Plan{Summary: a.Key, Detail: detail, Stamp: detail, Run: func(context.Context, tools.Call) (tools.Result, error) {
		n, err := f.Memory.Forget(scope(caller), a.Key)
		if err != nil {
			return tools.Result{}, err
		}
		return tools.Result{Output: "Forgot " + text.Count(n, "record") + "."}, nil
	}}, nil
}
