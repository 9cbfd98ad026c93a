package openai

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/tools"
)

const (
	thinkOpen, thinkClose = "<think>", "</think>"
	callOpen, callClose   = "<tool_call>", "</tool_call>"
	blank                 = " \t\r\n"
)

// visible passes on the content that is meant for a person. A server with no
// parser for its model leaves reasoning and calls there, in tags. Only leading
// tags count, so that a reply can still talk about them.
type visible struct {
	emit func(string)
	all  strings.Builder
	// held is a start that may yet turn out to be a tag.
	held              strings.Builder
	thinking, thought bool
}

func (v *visible) write(piece string) {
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
			v.write(rest)
		} else {
			v.held.WriteString(text.Tail(held, len(thinkClose)))
		}
	case strings.HasPrefix(start, thinkOpen) && !v.thought:
		v.held.Reset()
		v.thinking = true
		v.write(start[len(thinkOpen):])
	case len(held)-len(start) < 1024 &&
		(strings.HasPrefix(thinkOpen, start) || strings.HasPrefix(callOpen, start) || strings.HasPrefix(start, callOpen)):
	default:
		v.held.Reset()
		v.show(held)
	}
}

func (v *visible) show(piece string) {
	v.all.WriteString(piece)
	if piece != "" && v.emit != nil {
		v.emit(piece)
	}
}

// takeCalls returns calls only if the content is nothing but well-formed calls
// of tools that were offered.
func (v *visible) takeCalls(offered []tools.Definition) (calls []*call) {
	for rest := strings.TrimSpace(v.held.String()); rest != ""; rest = strings.TrimSpace(rest) {
		var block string
		var closed bool
		block, rest, closed = strings.Cut(rest, callClose)
		block, opened := strings.CutPrefix(block, callOpen)
		var c struct {
			Name      string
			Arguments loose
		}
		if !opened || !closed || json.Unmarshal([]byte(block), &c) != nil ||
			!slices.ContainsFunc(offered, func(d tools.Definition) bool { return d.Name == c.Name }) {
			return nil
		}
		calls = append(calls, &call{name: c.Name, args: []byte(c.Arguments)})
	}
	v.held.Reset()
	return calls
}

// finish shows what was held in vain, and returns all the text.
func (v *visible) finish() string {
	if !v.thinking && strings.TrimSpace(v.held.String()) != "" {
		v.show(v.held.String())
	}
	return v.all.String()
}
