package mrkdwn

import (
	"fmt"
	"strings"

	"github.com/rivo/uniseg"
	"github.com/yuin/goldmark/v2/ast"
	extast "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"

	"github.com/limpet/limpet/internal/markdown"
	"github.com/limpet/limpet/internal/text"
)

const (
	maxSource = 64 << 10
	// maxTable is the widest table, in columns, that is kept as a grid.
	maxTable = 42
)

// Render turns Markdown, which may be unfinished, into parts that each fit a
// section. What follows the first 64 KiB is left out, with a note.
func Render(source string) []string {
	head := text.Head(source, maxSource)
	r := renderer{source: []byte(clean(head))}
	if tangled(string(r.source)) {
		r.blocks = []block{code(string(r.source))}
	} else {
		r.children(markdown.NewParser(util.Prioritized[parser.InlineParser](tildes{}, 5)).Parse(r.source), place{})
	}
	if strings.TrimSpace(source[len(head):]) != "" {
		r.blocks = append(r.blocks, block{text: "_Too long for Slack: " + text.Count(len(source)-len(head), "more byte") + " left out._"})
	}
	r.flush()
	return pack(r.blocks)
}

// tangled spots text on which the parser's quadratic cases would be slow: very
// deep nesting, or a long paragraph dense with markup.
func tangled(source string) bool {
	var cost, marks int64
	for line := range strings.Lines(source) {
		lead := line[:len(line)-len(strings.TrimLeft(line, " \t>-+*.)0123456789"))]
		if strings.Count(lead, " ")+strings.Count(lead, ">")+2*strings.Count(lead, "\t") > 100 {
			return true
		}
		if strings.Trim(line, " \t\n") == "" {
			marks = 0
		}
		for _, c := range []byte(line) {
			if strings.IndexByte("[]<*_~`", c) >= 0 {
				marks++
			}
			cost += marks
		}
	}
	return cost > 50e6
}

type renderer struct {
	source []byte
	blocks []block
	lines  []string // of the block being built
	bullet string   // with its indent, waiting for an item's first line
}

// A place is where a block stands. Slack has one level of quote, and only at
// the start of a line.
type place struct{ quote, indent string }

func (r *renderer) flush() {
	if len(r.lines) > 0 {
		r.blocks, r.lines = append(r.blocks, block{text: strings.Join(r.lines, "\n")}), nil
	}
}

func (r *renderer) prose(s string, at place) {
	for line := range strings.SplitSeq(defuse(s), "\n") {
		lead := at.indent
		if r.bullet != "" {
			lead, r.bullet = r.bullet, ""
		}
		r.lines = append(r.lines, strings.TrimRight(at.quote+lead+line, " "))
	}
}

// verbatim adds a code block, which Slack can't indent.
func (r *renderer) verbatim(s string, at place) {
	if r.bullet != "" {
		r.prose("", at)
	}
	r.flush()
	r.blocks = append(r.blocks, code(s))
}

func (r *renderer) children(parent ast.Node, at place) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.Heading:
			r.prose(r.styled(n, "*", style{}), at)
		case *ast.CodeBlock:
			r.verbatim(string(n.Value.Bytes(r.source)), at)
		case *ast.Blockquote:
			r.children(n, place{"> ", at.indent})
		case *ast.List:
			r.list(n, at)
		case *ast.ThematicBreak:
			r.prose("──────────", at)
		case *extast.Table:
			r.table(n, at)
		default:
			s := r.inline(n, style{})
			if r.bullet != "" {
				s = task(s)
			}
			r.prose(s, at)
		}
		if parent.Kind() == ast.KindDocument {
			r.flush()
		} else if parent.Kind() == ast.KindBlockquote && node.NextSibling() != nil && len(r.lines) > 0 {
			r.prose("", at)
		}
	}
}

func task(s string) string {
	switch s[:min(len(s), 4)] {
	case "[ ] ":
		return "☐" + s[3:]
	case "[x] ", "[X] ":
		return "☑" + s[3:]
	}
	return s
}

func (r *renderer) list(n *ast.List, at place) {
	inner := at
	if len(at.indent) < 24 {
		inner.indent += "    "
	}
	for i, item := n.Start, n.FirstChild(); item != nil; i, item = i+1, item.NextSibling() {
		if r.bullet != "" {
			r.prose("", at)
		}
		if r.bullet = at.indent + "• "; n.IsOrdered() {
			r.bullet = fmt.Sprintf("%s%d. ", at.indent, i)
		}
		if r.children(item, inner); r.bullet != "" {
			r.prose("", at)
		}
	}
}

func (r *renderer) cells(row ast.Node, s style) (cells []string) {
	for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
		cells = append(cells, oneLine(strings.ReplaceAll(r.inline(cell, s), `\|`, "|")))
	}
	return cells
}

func (r *renderer) table(n *extast.Table, at place) {
	var rows [][]string
	columns := markdown.Alignments(n)
	widths, total := make([]int, len(columns)), 2*(len(columns)-1)
	for row := n.FirstChild(); row != nil; row = row.NextSibling() {
		cells := r.cells(row, style{plain: true})
		for i, cell := range cells {
			grown := max(0, uniseg.StringWidth(cell)-widths[i])
			widths[i], total = widths[i]+grown, total+grown
		}
		rows = append(rows, cells)
	}
	if total > maxTable {
		r.records(n, rows[0], at)
		return
	}
	var lines, rule []string
	for _, w := range widths {
		rule = append(rule, strings.Repeat("-", w))
	}
	for _, row := range append([][]string{rows[0], rule}, rows[1:]...) {
		for i, cell := range row {
			slack, left := widths[i]-uniseg.StringWidth(cell), 0
			switch columns[i] {
			case extast.AlignRight:
				left = slack
			case extast.AlignCenter:
				left = slack / 2
			}
			row[i] = strings.Repeat(" ", left) + cell + strings.Repeat(" ", slack-left)
		}
		lines = append(lines, strings.TrimRight(strings.Join(row, "  "), " "))
	}
	r.verbatim(strings.Join(lines, "\n"), at)
}

// records shows a wide table as a list per row. Each row repeats the headings,
// so long ones are shortened there and shown whole once.
func (r *renderer) records(n *extast.Table, headings []string, at place) {
	whole := n.ChildCount() > 1
	for i, heading := range headings {
		if len(heading) > 80 {
			heading, whole = text.Head(heading, 40)+"…", false
		}
		if headings[i] = literal(heading); heading != "" {
			headings[i] = "*" + headings[i] + ":* "
		}
	}
	if !whole {
		r.prose(strings.Join(r.cells(n.FirstChild(), style{}), ", "), at)
	}
	for row := n.FirstChild().NextSibling(); row != nil; row = row.NextSibling() {
		r.flush()
		for i, cell := range r.cells(row, style{}) {
			if cell != "" {
				r.prose("• "+headings[i]+cell, at)
			}
		}
	}
}
