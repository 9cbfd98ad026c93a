package mrkdwn

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	gmtext "github.com/yuin/goldmark/v2/text"
)

type style struct {
	marks string // those already open, which Slack can't nest
	plain bool   // no markup and no escaping, for labels and grids
}

func (s style) text(t string) string {
	if s.plain {
		return t
	}
	return literal(t)
}

// literal swaps backticks for a lookalike, since a stray one would pair with a
// code span's and turn its contents into live text.
func literal(s string) string { return Escape(strings.ReplaceAll(s, "`", "ˋ")) }

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

func (r *renderer) inline(parent ast.Node, s style) string {
	var b strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.Text:
			b.WriteString(s.text(n.Value.Value(r.source)))
			if n.SoftLineBreak() || n.HardLineBreak() {
				b.WriteByte('\n')
			}
		case *ast.CodeSpan:
			span := s.text(n.Value.Value(r.source))
			if !s.plain && strings.TrimSpace(span) != "" && units(span) <= maxAtom {
				span = "`" + span + "`"
			}
			b.WriteString(span)
		case *ast.Emphasis:
			b.WriteString(r.styled(n, "_", s))
		case *ast.Strong:
			b.WriteString(r.styled(n, "*", s))
		case *extast.Strikethrough:
			b.WriteString(r.styled(n, "~", s))
		case *ast.Link:
			b.WriteString(link(r.inline(n, style{plain: true}), n.Destination.Value(r.source), s))
		case *ast.Image:
			b.WriteString(link(r.inline(n, style{plain: true}), n.Destination.Value(r.source), s))
		case *ast.AutoLink:
			if label := n.Label.Value(r.source); s.plain {
				b.WriteString(label)
			} else {
				b.WriteString(link(label, n.Destination.Value(r.source), s))
			}
		}
	}
	return b.String()
}

// styled marks each line apart, since Slack's styles end with the line.
func (r *renderer) styled(n ast.Node, mark string, s style) string {
	if s.plain || strings.Contains(s.marks, mark) {
		return r.inline(n, s)
	}
	lines := strings.Split(r.inline(n, style{marks: s.marks + mark}), "\n")
	for i, line := range lines {
		if core := strings.TrimSpace(line); core != "" {
			lines[i] = strings.Replace(line, core, mark+core+mark, 1)
		}
	}
	return strings.Join(lines, "\n")
}

// link falls back on text for other schemes, and for a link too long for a part.
func link(label, address string, s style) string {
	if label = oneLine(label); label == address {
		label = ""
	}
	scheme, rest, _ := strings.Cut(address, ":")
	if scheme = strings.ToLower(scheme); !s.plain && rest != "" && (scheme == "http" || scheme == "https" || scheme == "mailto") {
		inside := Escape(encode(scheme + ":" + rest))
		if label != "" {
			inside += "|" + literal(label)
		}
		if units(inside) <= maxAtom {
			return "<" + inside + ">"
		}
	}
	if label == "" || address == "" {
		return s.text(label + address)
	}
	return s.text(label + " (" + address + ")")
}

// encode percent-encodes whatever could end an address early.
func encode(address string) string {
	var b strings.Builder
	for _, c := range address {
		if unicode.IsSpace(c) || unicode.IsControl(c) || strings.ContainsRune("<>|`\\", c) {
			for _, octet := range []byte(string(c)) {
				fmt.Fprintf(&b, "%%%02X", octet)
			}
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

// tildes parses ~~strikethrough~~. One tilde more often means "about" or "home".
type tildes struct{}

func (tildes) Trigger() []byte                                     { return []byte{'~'} }
func (tildes) IsDelimiter(c byte) bool                             { return c == '~' }
func (tildes) CanOpenCloser(opener, closer *parser.Delimiter) bool { return opener.Char == closer.Char }
func (tildes) OnMatch(int) ast.Node                                { return extast.NewStrikethrough() }

func (t tildes) Parse(_ ast.Node, reader gmtext.Reader, pc parser.Context) ast.Node {
	line, _ := reader.PeekLine()
	if run := len(line) - len(bytes.TrimLeft(line, "~")); run != 2 || reader.PrecedingCharacter() == '~' {
		return nil
	}
	return parser.ParseDelimiter(reader, 2, t, pc)
}
