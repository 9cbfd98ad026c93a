package wire

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/tools"
)

func TestAStructsSchemaNeedsNoRewriting(t *testing.T) {
	type inner struct {
		Size uint8 `json:"size"`
	}
	type args struct {
		Mode   string            `json:"mode" enum:"a,b" jsonschema:"how"`
		When   *time.Time        `json:"when,omitempty"`
		Any    any               `json:"any,omitempty"`
		List   []any             `json:"list,omitempty"`
		Raw    json.RawMessage   `json:"raw,omitempty"`
		Inner  []*inner          `json:"inner,omitempty"`
		Pair   [2]float64        `json:"pair"`
		Names  map[string]string `json:"names,omitempty"`
		Open   map[string]any    `json:"open,omitempty"`
		Nested map[string][]int  `json:"nested,omitempty"`
	}
	registry := tools.NewRegistry()
	if err := registry.Add(tools.New(tools.Spec{ID: "every", Access: tools.Read},
		func(context.Context, tools.Call, args) (tools.Result, error) { return tools.Result{}, nil })); err != nil {
		t.Fatal(err)
	}
	offered, _ := registry.Offer(true, tools.Caller{})
	if len(offered) == 0 {
		t.Fatal("nothing was offered")
	}
	for _, def := range offered {
		rewritten := Schema(tools.Definition{Parameters: def.Parameters}, false)
		if !def.Plain || !reflect.DeepEqual(text.FromJSON(Schema(def, false)), text.FromJSON(rewritten)) {
			t.Errorf("%s: plain is %t, and\n%s becomes\n%s", def.Name, def.Plain, def.Parameters, rewritten)
		}
		if forGemini := string(Schema(def, true)); strings.Contains(forGemini, "additionalProperties") {
			t.Errorf("Gemini would get %s", forGemini)
		}
	}
}
