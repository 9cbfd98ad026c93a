package anthropic

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/limpet/limpet/agent"
)

// An echo is what an Opaque holds.
type echo struct {
	Thoughts []thought `json:"thoughts,omitempty"`
	// Bound is a digest of everything up to the last thought. The API refuses
	// thinking once anything before it has changed.
	Bound string `json:"bound,omitempty"`
	// Without is what had to be left out of the earlier messages to get this reply.
	Without refused `json:"without,omitzero"`
}

type refused struct {
	Thinking bool `json:"thinking,omitempty"`
	Images   bool `json:"images,omitempty"`
}

// A thought is a thinking block, and how many bytes of text and how many calls
// came before it. Those aren't copied here, where redaction would miss them.
type thought struct {
	Block block `json:"block"`
	Text  int   `json:"text,omitempty"`
	Calls int   `json:"calls,omitempty"`
}

// echoOf returns a message's echo if this very model made it.
func echoOf(m agent.Message, origin string) (e echo) {
	if m.Opaque == nil || m.Opaque.Origin != origin || json.Unmarshal(m.Opaque.Data, &e) != nil {
		return echo{}
	}
	return e
}

type digest [sha256.Size]byte

func (d digest) with(v any) digest {
	h := sha256.New()
	h.Write(d[:])
	_ = json.NewEncoder(h).Encode(v) // What can't be encoded is never sent.
	return digest(h.Sum(nil))
}

// assistantBlocks lays out m as the next message, with thoughts in their places.
// It also returns what they are bound to, or "" if it has placed none.
func (b *body) assistantBlocks(m agent.Message, thoughts []thought) (blocks []block, bound string) {
	var at thought
	for _, t := range thoughts {
		if t.Text < at.Text || t.Text > len(m.Text) || t.Calls < at.Calls || t.Calls > len(m.Calls) {
			return b.assistantBlocks(m, nil)
		}
		blocks = append(blocks, textBlock(m.Text[at.Text:t.Text])...)
		blocks = append(blocks, b.callBlocks(m.Calls[at.Calls:t.Calls])...)
		blocks, at = append(blocks, t.Block), t
	}
	rest := append(textBlock(m.Text[at.Text:]), b.callBlocks(m.Calls[at.Calls:])...)
	switch {
	case len(thoughts) == 0:
		return rest, ""
	case len(rest) == 0: // A message must not end in thinking.
		return b.assistantBlocks(m, thoughts[:len(thoughts)-1])
	}
	sum := b.prefix.with(blocks)
	return append(blocks, rest...), hex.EncodeToString(sum[:16])
}
