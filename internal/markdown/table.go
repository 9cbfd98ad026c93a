package markdown

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// tables finds GitHub-style tables in paragraphs. Goldmark has an extension for
// that, but importing it compiles patterns for over a millisecond at every start.
type tables struct{}

// Transform makes a table of a paragraph's lines, from the one above a rule on.
func (tables) Transform(paragraph *ast.Paragraph, reader text.Reader, _ parser.Context) {
	source, lines, parent := reader.Source(), paragraph.Lines(), paragraph.Parent()
	for i := 1; i < lines.Len(); i++ {
		table := extast.NewTable()
		if table.Alignments = alignments(lines.At(i), source); table.Alignments == nil || len(table.Alignments) != len(splitRow(lines.At(i-1), source)) {
			continue
		}
		for _, line := range slices.Delete(slices.Clone(lines.Sliced(i-1, lines.Len())), 1, 2) {
			row, cells := extast.NewTableRow(nil), splitRow(line, source)
			// After a stray |, the last cell takes the rest, so that nothing is lost.
			if n := len(table.Alignments); len(cells) > n {
				cells[n-1].Stop, cells = cells[len(cells)-1].Stop, cells[:n]
			}
			for _, segment := range cells {
				cell := extast.NewTableCell()
				cell.Lines().Append(segment)
				row.AppendChild(row, cell)
			}
			table.AppendChild(table, row)
		}
		table.SetPos(lines.At(i - 1).Start)
		parent.InsertAfter(parent, paragraph, table)
		if lines.SetSliced(0, i-1); i == 1 {
			parent.RemoveChild(parent, paragraph)
		} else {
			last := lines.At(i - 2)
			lines.Set(i-2, last.TrimRightSpace(source))
		}
		return
	}
}

// splitRow cuts a line at each | that isn't escaped. The outer two are optional.
func splitRow(line text.Segment, source []byte) (cells []text.Segment) {
	trimmed := func(start, stop int) text.Segment {
		s := text.NewSegment(start, stop)
		s = s.TrimLeftSpace(source)
		return s.TrimRightSpace(source)
	}
	line = trimmed(line.Start, line.Stop)
	start := line.Start
	for i := start; i < line.Stop; i++ {
		switch source[i] {
		case '\\':
			i++
		case '|':
			if i > line.Start {
				cells = append(cells, trimmed(start, i))
			}
			start = i + 1
		}
	}
	if start < line.Stop {
		cells = append(cells, trimmed(start, line.Stop))
	}
	return cells
}

// alignments reads a rule such as |:--|--:|, and is nil for any other line.
func alignments(line text.Segment, source []byte) (list []extast.Alignment) {
	for _, cell := range splitRow(line, source) {
		dashes, left := strings.CutPrefix(string(cell.Value(source)), ":")
		dashes, right := strings.CutSuffix(dashes, ":")
		switch {
		case dashes == "" || strings.Trim(dashes, "-") != "":
			return nil
		case left && right:
			list = append(list, extast.AlignCenter)
		case right:
			list = append(list, extast.AlignRight)
		default:
			list = append(list, extast.AlignLeft)
		}
	}
	return list
}
