package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/agent/internal/wire"
)

// An answer is a reply as it arrives.
type answer struct {
	onText  func(string)
	parts   []*part
	byIndex map[int]*part
	usage   usage
	stop    string
	ended   bool
	// size is about how many bytes are held.
	size int
}

// A part is a block whose text, thinking or input is still growing.
type part struct {
	block
	grown, signature []byte
}

type usage struct {
	Input      int `json:"input_tokens"`
	Cached     int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Output     int `json:"output_tokens"`
}

type event struct {
	Type    string
	Index   int
	Message struct{ Usage *usage }
	Usage   *usage
	// Block has only the fields in use, as unknown blocks may give others any shape.
	Block struct {
		Type, Text, Thinking, Signature, Data, ID, Name string
		Input                                           json.RawMessage
	} `json:"content_block"`
	Delta struct {
		Text, Thinking, Signature string
		JSON                      string `json:"partial_json"`
		Stop                      string `json:"stop_reason"`
	}
}

func (a *answer) read(data []byte) error {
	// Counts are cumulative, so each that an event has replaces the one before.
	e := event{Usage: &a.usage}
	e.Message.Usage = &a.usage
	err := json.Unmarshal(data, &e)
	switch e.Type {
	case "error", "":
		if refusal := parseError(data); refusal != nil {
			return refusal
		}
		return wire.Garbage(data)
	case "message_start":
	case "content_block_start":
		b := e.Block
		p := &part{block: block{Type: b.Type, Data: b.Data, ID: b.ID, Name: b.Name, Input: b.Input}}
		a.parts, a.byIndex[e.Index], a.size = append(a.parts, p), p, a.size+wire.EntrySize+len(data)
		a.grow(p, b.Text+b.Thinking, b.Signature)
	case "content_block_delta":
		p := a.byIndex[e.Index]
		if p == nil {
			return wire.Garbage(data)
		}
		a.grow(p, e.Delta.Text+e.Delta.Thinking+e.Delta.JSON, e.Delta.Signature)
	case "message_delta":
		a.stop = cmp.Or(e.Delta.Stop, a.stop)
	case "message_stop":
		a.ended = true
	default:
		return nil
	}
	if err != nil {
		return wire.Garbage(data)
	}
	return nil
}

func (a *answer) grow(p *part, piece, signature string) {
	p.grown, p.signature = append(p.grown, piece...), append(p.signature, signature...)
	a.size += len(piece) + len(signature)
	if p.Type == "text" && piece != "" {
		a.onText(piece)
	}
}

// reply judges a finished answer, and returns its thinking apart.
func (a *answer) reply(history []agent.Message) (reply agent.Reply, thoughts []thought, err error) {
	switch a.stop {
	case "refusal":
		return reply, nil, wire.Failure(agent.Rejected, "the model refused to go on; reword the request, or start a new conversation")
	case "schema_enforcement_failed":
		return reply, nil, wire.Failure(agent.Unavailable, "the provider gave up on the reply ("+a.stop+")")
	case "max_tokens", "model_context_window_exceeded", "pause_turn":
		reply.Cut = true
	}
	var said strings.Builder
	var calls []agent.ToolCall
	for _, p := range a.parts {
		switch grown := string(p.grown); {
		case p.Type == "text":
			said.WriteString(grown)
		case p.Type == "tool_use":
			calls = append(calls, agent.ToolCall{ID: p.ID, Name: p.Name, Args: cmp.Or(strings.TrimSpace(grown), string(p.Input), "{}")})
		// Thinking that was cut off has no signature, and can't go back.
		case p.Type == "thinking" && len(p.signature) > 0:
			thoughts = append(thoughts, thought{block{Type: p.Type, Thinking: &grown, Signature: string(p.signature)}, said.Len(), len(calls)})
		case p.Type == "redacted_thinking":
			thoughts = append(thoughts, thought{block{Type: p.Type, Data: p.Data}, said.Len(), len(calls)})
		}
	}
	reply.Message = agent.Message{Role: agent.Assistant, Text: said.String(), Calls: wire.UniqueCalls(calls, history)}
	use := &reply.Usage
	use.Cached, use.CacheWrite, use.Output = max(a.usage.Cached, 0), max(a.usage.CacheWrite, 0), max(a.usage.Output, 0)
	use.Input = max(a.usage.Input, 0) + use.Cached + use.CacheWrite
	return reply, thoughts, nil
}
