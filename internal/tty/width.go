package tty

import (
	"iter"
	"strings"

	"github.com/rivo/uniseg"
)

// cells yields each visible character with its width, and each colour code with width 0.
func cells(s string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for s != "" {
			cell, width := s[:1], 1
			switch {
			case s[0] == '\x1b':
				cell, width = s[:max(strings.IndexByte(s, 'm'), 0)+1], 0
			case s[0] < ' ' || s[0] > '~' || len(s) > 1 && s[1] > '~':
				cell, _, width, _ = uniseg.FirstGraphemeClusterInString(s, -1)
			}
			if !yield(cell, width) {
				return
			}
			s = s[len(cell):]
		}
	}
}

// Width is how many columns a line takes, ignoring colour.
func Width(s string) (columns int) {
	for _, width := range cells(s) {
		columns += width
	}
	return columns
}

// Cut shortens a line to width columns, ending it with … if anything is left out.
func Cut(s string, width int) string {
	if Width(s) <= width {
		return s
	}
	return Fold(s, width-1)[0] + "…"
}

// Wrap breaks text into rows of at most width columns, between words where it can.
func Wrap(s string, width int) []string { return split(s, width, true) }

// Fold breaks text into rows of at most width columns, and drops no space.
func Fold(s string, width int) []string { return split(s, width, false) }

func untab(s string) string { return strings.ReplaceAll(s, "\t", "    ") }

func split(s string, width int, words bool) (rows []string) {
	for line := range strings.SplitSeq(untab(s), "\n") {
		for {
			var row string
			row, line = firstRow(line, width, words)
			if rows = append(rows, row); line == "" {
				break
			}
		}
	}
	return carryColour(rows)
}

// firstRow takes at least one character, however narrow the row.
func firstRow(line string, width int, words bool) (row, rest string) {
	at, used, gap, begun := 0, 0, 0, false
	for cell, w := range cells(line) {
		// Chinese and Japanese have no spaces, and may break at any character.
		if begun && (cell == " " || w > 1) {
			gap = at
		}
		if w > 0 && used > 0 && used+w > width {
			if !words || gap == 0 {
				return line[:at], line[at:]
			}
			return strings.TrimRight(line[:gap], " "), strings.TrimLeft(line[gap:], " ")
		}
		at, used, begun = at+len(cell), used+w, begun || w > 0 && cell != " "
	}
	return line, ""
}

// carryColour makes each row stand alone, so that it can be indented or redrawn.
func carryColour(rows []string) []string {
	active := ""
	for i, row := range rows {
		rows[i] = active + row
		for cell := range cells(row) {
			if cell == reset {
				active = ""
			} else if cell[0] == '\x1b' {
				active += cell
			}
		}
		if active != "" {
			rows[i] += reset
		}
	}
	return rows
}

// Hang puts first before the first row and rest before the others.
func Hang(first, rest string, rows []string) []string {
	for i, row := range rows {
		prefix := rest
		if i == 0 {
			prefix = first
		}
		if row == "" {
			prefix = strings.TrimRight(prefix, " ")
		}
		rows[i] = prefix + row
	}
	return rows
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
