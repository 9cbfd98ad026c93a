package wire

import (
	"encoding/json"
	"strings"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/internal/text"
)

const (
	thinkOpen, thinkClose = "<think>", "</think>"
	callOpen, callClose   = "<tool_call>", "</tool_call>"
	blank                 = " \t\r\n"
)

// Visible passes on the content that is meant for a person. A server with no
// parser for its model leaves reasoning and calls there, in tags. Only leading
// tags count, so that a reply can still talk about them.
type Visible struct {
	Emit func(string)
	all  strings.Builder
	// held is a start that may yet turn out to be a tag.
	held              strings.Builder
	thinking, thought bool
}

// Add takes the next piece of content.
func (v *Visible) Add(piece string) {
	if v.all.Len() > 0 {
		v.show(piece)
		return
	}
	if v.held.Len() == 0 && v.thought {
		piece = strings.TrimLeft(piece, blank)
	}
	v.held.WriteString(piece)
	held := v.held.String()
	start := strings.TrimLeft(held, blank)
	switch {
	case v.thinking:
		v.held.Reset()
		if _, rest, closed := strings.Cut(held, thinkClose); closed {
			v.thinking, v.thought = false, true
			v.Add(rest)
		} else {
			v.held.WriteString(text.Tail(held, len(thinkClose)))
		}
	case strings.HasPrefix(start, thinkOpen) && !v.thought:
		v.held.Reset()
		v.thinking = true
		v.Add(start[len(thinkOpen):])
	case len(held)-len(start) < 1024 &&
		(strings.HasPrefix(thinkOpen, start) || strings.HasPrefix(callOpen, start) || strings.HasPrefix(start, callOpen)):
	default:
		v.held.Reset()
		v.show(held)
	}
}

func (v *Visible) show(piece string) {
	v.all.WriteString(piece)
	if piece != "" && v.Emit != nil {
		v.Emit(piece)
	}
}

// TakeCalls returns calls only if the content is nothing but well-formed ones.
// They may name any tool, since the gate judges every call.
func (v *Visible) TakeCalls() (calls []agent.ToolCall) {
	for rest := strings.TrimSpace(v.held.String()); rest != ""; rest = strings.TrimSpace(rest) {
		block, opened := strings.CutPrefix(rest, callOpen)
		var c struct {
			Name      string
			Arguments Loose
		}
		// The JSON says where it ends, since an argument may hold the closing tag.
		d := json.NewDecoder(strings.NewReader(block))
		if !opened || d.Decode(&c) != nil || c.Name == "" {
			return nil
		}
		var closed bool
		if rest, closed = strings.CutPrefix(strings.TrimSpace(block[d.InputOffset():]), callClose); !closed {
			return nil
		}
		calls = append(calls, agent.ToolCall{Name: c.Name, Args: string(c.Arguments)})
	}
	v.held.Reset()
	return calls
}

// Len is how many bytes have been shown.
func (v *Visible) Len() int { return v.all.Len() }

// Finish shows what was held in vain, and returns all the text.
func (v *Visible) Finish() string {
	if !v.thinking && strings.TrimSpace(v.held.String()) != "" {
		v.show(v.held.String())
	}
	return v.all.String()
}
