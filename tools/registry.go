package tools

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/limpet/limpet/internal/text"
)

// A Registry is the catalogue of tools. It is safe for concurrent use.
type Registry struct {
	mu    sync.RWMutex
	tools []*Tool
	// byName has ids, aliases and the names that models know.
	byName map[string]*Tool
}

// NewRegistry returns a registry that holds tool_search and tool_call.
func NewRegistry() *Registry {
	r := &Registry{byName: map[string]*Tool{}}
	_ = r.Add(r.searchTool(), callTool())
	return r
}

// Add registers tools. It stops at one whose id or alias is taken.
func (r *Registry) Add(tools ...*Tool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range tools {
		if t.spec.ID == "" {
			return fmt.Errorf("the tool described as %q needs an id", t.spec.Description)
		}
		names := append([]string{t.spec.ID, wireName(t.spec.ID)}, t.spec.Aliases...)
		for _, name := range names {
			if other := r.byName[name]; other != nil {
				return fmt.Errorf("can't add the tool %s: the name %s belongs to %s", t.spec.ID, name, other.spec.ID)
			}
		}
		for _, name := range names {
			r.byName[name] = t
		}
		r.tools = append(r.tools, t)
	}
	return nil
}

// wireName turns an id into a name that every provider accepts. The hash keeps
// ids such as a.b and a_b apart.
func wireName(id string) string {
	name := strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, id)
	if name[0] <= '9' {
		name = "_" + name
	}
	if name == id && len(name) <= 64 {
		return name
	}
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%s_%x", text.Head(name, 57), sum[:3])
}

// An UnknownError means that no tool has that id.
type UnknownError struct {
	ID   string
	hint string
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("there is no tool %q%s", text.Line(e.ID, 100), cmp.Or(e.hint, "; search the tools for one that fits"))
}

func (r *Registry) lookup(id string) *Tool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byName[id]
}

func (r *Registry) find(id string) (*Tool, error) {
	if t := r.lookup(id); t != nil {
		return t, nil
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	return nil, &UnknownError{id, text.Suggest(id, slices.Sorted(maps.Keys(r.byName)))}
}

func (r *Registry) all() []*Tool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Clone(r.tools)
}

// Info is a tool as it is listed.
type Info struct {
	ID           string          `json:"id"`
	Kind         string          `json:"kind"`
	Connector    string          `json:"connector"`
	DisplayName  string          `json:"display_name"`
	Description  string          `json:"description"`
	Access       Access          `json:"access"`
	Enabled      bool            `json:"enabled"`
	Reason       string          `json:"reason,omitempty"`
	BuiltIn      bool            `json:"built_in"`
	OutputFormat string          `json:"output_format"`
	Aliases      []string        `json:"aliases,omitempty"`
	Parameters   json.RawMessage `json:"parameters"`
}

func (t *Tool) info() Info {
	name := strings.ReplaceAll(t.spec.ID, "_", " ")
	info := Info{
		ID: t.spec.ID, Kind: "builtin", BuiltIn: true, OutputFormat: "text",
		DisplayName: strings.ToUpper(name[:1]) + name[1:], Description: t.spec.Description,
		Access: t.spec.Access, Reason: t.spec.Off, Aliases: t.spec.Aliases,
		Parameters: json.RawMessage(`{"type":"object"}`),
	}
	if s, err := t.schema(); err != nil {
		info.Reason = "its schema is not valid: " + err.Error()
	} else {
		info.Parameters = s.json
	}
	info.Enabled = info.Reason == ""
	return info
}

// Info describes the tool with that id or alias.
func (r *Registry) Info(id string) (Info, error) {
	t, err := r.find(id)
	if err != nil {
		return Info{}, err
	}
	return t.info(), nil
}

// List describes every tool, sorted by id.
func (r *Registry) List() []Info {
	var list []Info
	for _, t := range r.all() {
		list = append(list, t.info())
	}
	slices.SortFunc(list, func(a, b Info) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

// Quiet is the id of the tool by which a job says that it has nothing to report.
const Quiet = "stay_quiet"

// maxOffered is the most tools that providers take in one request.
const maxOffered = 128

// maxListed is how many tools of a closed list are sent without being searched for.
const maxListed = 24

// Offer returns the tools to send to a model, and the ids of the usable ones
// that it must search for. With all, as many are sent as providers take.
func (r *Registry) Offer(all bool, caller Caller) (sent []Definition, rest []string) {
	tools := r.all()
	rank := func(t *Tool) int {
		if t.spec.Everyday {
			return 0
		}
		return 1
	}
	slices.SortFunc(tools, func(a, b *Tool) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.spec.ID, b.spec.ID)) })
	for _, t := range tools {
		switch {
		case t.spec.Off != "", t.spec.ID == Quiet && caller.Job == "", !t.within(caller.Only):
		case (all || t.spec.Everyday || len(caller.Only) > 0 && len(sent) < maxListed) && len(sent) < maxOffered:
			if s, err := t.schema(); err == nil {
				sent = append(sent, Definition{wireName(t.spec.ID), t.spec.Description, s.json})
			}
		default:
			rest = append(rest, t.spec.ID)
		}
	}
	return sent, rest
}
