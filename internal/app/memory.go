package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/agent/openai"
	"github.com/limpet/limpet/internal/notes"
	"github.com/limpet/limpet/internal/place"
	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/memory"
	"github.com/limpet/limpet/tools"
)

// The most bytes of each thing that memory adds to a request.
const (
	maxAgentsFile = 8000
	maxCores      = 4000
	maxRecalled   = 2500
	maxEach       = 1000
	// maxIndexed keeps a pasted log from swelling the index.
	maxIndexed = 8000
)

// turnMemory is what conversations use of the memory store.
type turnMemory struct{ *App }

func (m turnMemory) Notes(caller tools.Caller, room int) (string, error) {
	var cores []memory.Record
	err := m.Book.DB.View(func(tx *store.Tx) (err error) {
		cores, err = m.Memory.Cores(tx, memory.Scope(caller.MemoryScope()), 100)
		return err
	})
	lines, all := list("Always keep in mind:", cores, min(maxCores, room/2))
	if !all {
		lines += "\n(There are more; memory_recall finds them.)"
	}
	return strings.TrimSpace(lines + "\n\n" + m.agentsFile(caller, min(maxAgentsFile, room-len(lines)))), err
}

// list writes as many records as fit, and reports whether that was all.
func list(heading string, records []memory.Record, room int) (lines string, all bool) {
	all = true
	for _, r := range records {
		if line := "\n" + notes.Line(r, min(maxEach, room/2)); len(lines)+len(line) <= room {
			lines += line
		} else {
			all = false
		}
	}
	if lines == "" {
		return "", all
	}
	return heading + lines, all
}

// agentsFile is the workspace's AGENTS.md, unless that leads out of bounds.
func (m turnMemory) agentsFile(caller tools.Caller, room int) string {
	const name = "AGENTS.md"
	if _, err := os.Lstat(filepath.Join(caller.Workspace, name)); err != nil {
		return ""
	}
	p, err := place.ToRead(m.bounds(), caller, name)
	if err != nil || p.Part.Access != tools.Read {
		return ""
	}
	file, err := p.Open()
	if err != nil {
		return ""
	}
	defer file.Close()
	start := &io.LimitedReader{R: file, N: 4 * maxAgentsFile}
	content, err := notes.ReadText(start)
	if bad, ok := errors.AsType[*notes.EncodingError](err); ok {
		if start.N > 0 || bad.Line <= strings.Count(content, "\n") {
			return fmt.Sprintf("The working folder's %s was left out, so tell the user: %v.", name, bad)
		}
		err = nil // The limit may have split a character of the last line.
	}
	if content = strings.TrimSpace(m.Book.Secrets.Redact(content)); err != nil || content == "" {
		return ""
	}
	if len(content) > room {
		content = text.Head(content, max(room, 0)) + "\n[Cut here; file_read gives the rest.]"
	}
	return "The working folder's " + name + " says:\n" + content
}

func (m turnMemory) Recall(ctx context.Context, caller tools.Caller, message string, room int, seen func(string) bool) (string, error) {
	limit := m.Config.Memory.Recall
	if limit == 0 {
		return "", nil
	}
	// A slow embedding server mustn't hold the turn up.
	waiting, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	found, err := m.Memory.Search(waiting, memory.Scope(caller.MemoryScope()), memory.Query{
		Text: text.Head(message, 2000), Limit: limit, Relevant: true,
		Skip: func(r memory.Record) bool { return seen(text.Head(r.Content, 200)) },
	})
	if err != nil {
		return "", fmt.Errorf("no memories were recalled: %w", err)
	}
	if found.Degraded != nil {
		err = fmt.Errorf("recall went by keywords only: %w", found.Degraded)
	}
	lines, _ := list("Possibly relevant, from memory:", found.Records, min(maxRecalled, room))
	return lines, err
}

func (m turnMemory) Index(tx *store.Tx, caller tools.Caller, said agent.Utterance) error {
	var prompted []string
	for _, message := range said.Prompted {
		if message.Role != agent.Assistant {
			prompted = append(prompted, message.Text)
		}
	}
	content := strings.TrimSpace(notes.Fresh(text.Clip(said.Text, maxIndexed), prompted))
	if content == "" {
		return nil
	}
	return m.Memory.PutMessage(tx, memory.Scope(caller.MemoryScope()), memory.Record{
		Content: content, Time: said.Time, Source: said.Run, Conversation: caller.Conversation, Speaker: said.Speaker})
}

type embedder struct {
	endpoint   agent.Endpoint
	dimensions int
}

func (a *App) embedder() memory.Embedder {
	e, chat := a.Config.Embeddings, a.Config.Model
	if e.Name == "" {
		return nil
	}
	if e.BaseURL = strings.TrimSuffix(strings.TrimRight(e.BaseURL, "/"), "/embeddings"); e.BaseURL == "" {
		e.BaseURL = chat.BaseURL
	}
	if e.APIKey == "" && e.BaseURL == chat.BaseURL {
		e.APIKey = chat.APIKey
	}
	if chat.Provider == "ollama" && e.BaseURL == chat.BaseURL {
		e.BaseURL = strings.TrimSuffix(e.BaseURL, "/v1") + "/v1"
	}
	return embedder{agent.Endpoint{Model: e.Name, BaseURL: e.BaseURL, APIKey: e.APIKey, Client: a.network.Client("model")}, e.Dimensions}
}

// Model includes the address, since local servers answer to any name.
func (e embedder) Model() string {
	address := e.endpoint.BaseURL[strings.LastIndex(e.endpoint.BaseURL, "@")+1:]
	return fmt.Sprint(e.endpoint.Model, " ", e.dimensions, " ", address)
}

func (e embedder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return openai.Embed(ctx, e.endpoint, e.dimensions, texts)
}

// ImportMemories imports a file or folder, whole or not at all, and returns
// the number of records.
func (a *App) ImportMemories(ctx context.Context, path string, warn func(string), progress func(done, of int)) (int, error) {
	records, err := notes.Reader{Zone: a.Config.Location(), Warn: warn}.Read(path)
	if err != nil {
		return 0, &UsageError{err.Error()}
	}
	if len(records) == 0 {
		warn(path + " holds nothing to import.")
	}
	for i := range records {
		records[i].Content = a.Book.Secrets.Redact(records[i].Content)
	}
	if err := a.Memory.Import(ctx, records, func(done int) { progress(done, len(records)) }); err != nil {
		return 0, fmt.Errorf("nothing was imported: %w", err)
	}
	a.Embed(ctx, len(records), warn)
	return len(records), nil
}

// Embed gives the owner's newest records their vectors now, if it can. Any
// that it misses get theirs at later searches.
func (a *App) Embed(ctx context.Context, most int, warn func(string)) {
	if _, err := a.Memory.CatchUp(ctx, memory.Owner, most); err != nil {
		warn("Stored, but searchable only by keywords for now: " + err.Error())
	}
}
