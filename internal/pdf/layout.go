package pdf

import (
	"math"
	"math/cmplx"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A glyph is placed text. Points are complex numbers, which makes rotation a division.
type glyph struct {
	text               string
	at, end, direction complex128
	size               float64
	// tracking is the character spacing, as a share of the font size.
	tracking float64
}

// Distances, as shares of the font size.
const (
	wordGap      = 0.11
	lineGap      = 0.5
	paragraphGap = 1.7
)

// A layout turns glyphs into words and lines. It keeps the order in which they
// were drawn, which is the reading order for nearly every writer.
type layout struct {
	runes []rune
	last  glyph
}

func (l *layout) add(g glyph) {
	last := l.last
	l.last = g
	size := max(g.size, last.size)
	gap := (g.at - last.end) * cmplx.Rect(1/size, -cmplx.Phase(last.direction))
	along, across := real(gap), math.Abs(imag(gap))
	if g.text == last.text && cmplx.Abs(g.at-last.at) < size/20 {
		return // drawn twice to look bold
	}
	if last.tracking > 0 && last.tracking < 1.5*wordGap {
		along -= last.tracking
	}
	switch {
	case across > lineGap:
		l.newLine(g.text, across)
	case along > wordGap || along < -1.5:
		l.put(" ")
	case along < -0.2 && accent(last.text) != "" && len(l.runes) > 0:
		// TeX draws an accent, and then steps back for the letter.
		l.runes = l.runes[:len(l.runes)-1]
		g.text = strings.ReplaceAll(g.text, "ı", "i") + accent(last.text)
	case along < -0.2 && accent(g.text) != "":
		g.text = accent(g.text)
	}
	l.put(g.text)
}

func (l *layout) newLine(next string, drop float64) {
	n := len(l.runes)
	if n > 0 && l.runes[n-1] == ' ' {
		n--
	}
	l.runes = l.runes[:n]
	switch {
	case n > 1 && strings.ContainsRune("-\u2010\u00ad", l.runes[n-1]) && unicode.IsLetter(l.runes[n-2]) && strings.IndexFunc(next, unicode.IsLower) == 0:
		l.runes = l.runes[:n-1]
	case drop > paragraphGap:
		l.runes = append(l.runes, '\n', '\n')
	default:
		l.runes = append(l.runes, '\n')
	}
}

func (l *layout) put(s string) {
	for _, r := range s {
		switch {
		case unicode.IsSpace(r):
			if n := len(l.runes); n > 0 && !unicode.IsSpace(l.runes[n-1]) {
				l.runes = append(l.runes, ' ')
			}
		case r >= 'ﬀ' && r <= 'ﬆ':
			l.runes = append(l.runes, []rune(norm.NFKC.String(string(r)))...)
		case !unicode.IsControl(r):
			l.runes = append(l.runes, r)
		}
	}
}

func (l *layout) text() string {
	// Right-to-left scripts are drawn from the left, so each run is turned round.
	backward := func(r rune) bool {
		return r >= 0x590 && unicode.In(r, unicode.Hebrew, unicode.Arabic) && !unicode.IsDigit(r)
	}
	for i := 0; i < len(l.runes); i++ {
		if !backward(l.runes[i]) {
			continue
		}
		end := i
		for j := i; j < len(l.runes) && (backward(l.runes[j]) || l.runes[j] == ' ' || unicode.IsPunct(l.runes[j])); j++ {
			if backward(l.runes[j]) {
				end = j
			}
		}
		slices.Reverse(l.runes[i : end+1])
		i = end
	}
	return norm.NFC.String(strings.TrimSpace(string(l.runes)))
}
