package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/limpet/limpet/internal/search"
)

// Search returns the tools that best match a query, best first.
func (r *Registry) Search(query string, limit int) []Info {
	tools := r.all()
	docs := make([][]string, len(tools))
	for i, t := range tools {
		docs[i] = t.searchTerms()
	}
	found := []Info{}
	exact := r.lookup(strings.TrimSpace(query))
	if exact != nil {
		found = append(found, exact.info())
	}
	for _, i := range search.Rank(search.Terms(query+" "+search.SplitName(query)), docs) {
		if tools[i] != exact && len(found) < limit {
			found = append(found, tools[i].info())
		}
	}
	return found
}

func (t *Tool) searchTerms() []string {
	t.analyse.Do(func() { t.terms = search.Terms(search.SplitName(t.spec.ID) + " " + t.spec.Description) })
	return t.terms
}

type searchArgs struct {
	Query string `json:"query" jsonschema:"what you want to do, or a tool id"`
	Limit int    `json:"limit,omitempty"`
}

func (r *Registry) searchTool() *Tool {
	spec := Spec{ID: searchToolID, Access: Read, Everyday: true,
		Description: "Find more tools. Gives each one's id, access and schema; use it with tool_call."}
	return New(spec, func(_ context.Context, _ Call, args searchArgs) (Result, error) {
		found := r.Search(args.Query, min(cmp.Or(max(args.Limit, 0), 5), 25))
		if len(found) == 0 {
			return Result{Output: "No tool matches. Try other words.", Data: found}, nil
		}
		var out strings.Builder
		for _, t := range found {
			fmt.Fprintf(&out, "%s (%s): %s\n", t.ID, t.Access, t.Description)
			if !t.Enabled {
				fmt.Fprintf(&out, "  off: %s\n", t.Reason)
			}
			fmt.Fprintf(&out, "  args: %s\n", t.Parameters)
		}
		return Result{Output: out.String(), Data: found}, nil
	})
}

const searchToolID, callToolID = "tool_search", "tool_call"

// callTool has a schema and no function: resolve looks through it, so the gate
// and the record only ever see the real tool.
func callTool() *Tool {
	type args struct {
		ID   string         `json:"id"`
		Args map[string]any `json:"args,omitempty"`
	}
	spec := Spec{ID: callToolID, Access: Destructive, Everyday: true, Description: "Call any tool by its id."}
	return &Tool{spec: spec, schema: schemaFor[args]()}
}

// resolve finds the tool that a call really names, and that tool's arguments.
func (r *Registry) resolve(id string, args json.RawMessage) (*Tool, json.RawMessage, error) {
	for {
		t, err := r.find(id)
		if err != nil {
			return nil, args, err
		} else if t.spec.ID != callToolID {
			args, err = preset(args, t.spec.Presets[id])
			return t, args, err
		}
		outer, err := parseArgs(args)
		if err != nil {
			return t, args, err
		}
		if json.Unmarshal(outer["id"], &id) != nil || len(outer) > 2 || len(outer) == 2 && outer["args"] == nil {
			return t, args, &ArgumentError{`tool_call takes {"id": "the tool's id", "args": {its arguments}}`}
		}
		args = outer["args"]
		// Models often send the inner arguments as a string of JSON.
		if quoted := ""; json.Unmarshal(args, &quoted) == nil {
			args = json.RawMessage(quoted)
		}
	}
}

func preset(args, fixed json.RawMessage) (json.RawMessage, error) {
	if fixed == nil {
		return args, nil
	}
	given, err := parseArgs(args)
	set, presetErr := parseArgs(fixed)
	if err = cmp.Or(err, presetErr); err != nil {
		return args, err
	}
	maps.Copy(given, set)
	return marshal(given), nil
}
