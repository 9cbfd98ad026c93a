package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// without returns the document less a key or a table. Comments on lines of their own stay.
func (doc *document) without(k key) (*document, error) {
	p := doc.places[k.String()]
	if p == nil {
		return doc, nil
	}
	src := doc.withoutLines(k)
	if src == doc.src && p.end > 0 { // It is inside braces.
		before, after := src[:p.at], strings.TrimLeft(src[p.end:], " \t")
		if rest, ok := strings.CutPrefix(after, ","); ok {
			src = before + strings.TrimLeft(rest, " \t")
		} else {
			src = strings.TrimSuffix(strings.TrimRight(before, " \t"), ",") + src[p.end:]
		}
	}
	edited, err := parse(doc.file, src)
	if err != nil || edited.places[k.String()] != nil {
		return nil, doc.fault(k, fmt.Sprintf("%s can't be removed while its section is written this way; edit the file", k))
	}
	return edited, nil
}

// withoutLines drops each header and each pair whose own key is k or lies under it.
func (doc *document) withoutLines(k key) string {
	var p unstable.Parser
	var out strings.Builder
	var section key
	src, done := doc.src, 0
	for p.Reset([]byte(src)); p.NextExpression(); {
		n := p.Expression()
		var own key
		var start, end int
		for it := n.Key(); it.Next(); {
			own, start, end = append(own, string(it.Node().Data)), int(it.Node().Raw.Offset), endOf(it.Node())
		}
		if n.Kind == unstable.KeyValue {
			own, end = slices.Concat(section, own), endOf(n)
		} else {
			section = own
		}
		if len(own) >= len(k) && slices.Equal(own[:len(k)], k) {
			out.WriteString(src[done : strings.LastIndexByte(src[:start], '\n')+1])
			_, rest, _ := strings.Cut(src[end:], "\n")
			done = len(src) - len(rest)
		}
	}
	return out.String() + src[done:]
}
