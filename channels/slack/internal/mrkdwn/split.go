package mrkdwn

import (
	"cmp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const (
	// maxPart is what a section holds, in UTF-16 units.
	maxPart = 3000
	// maxAtom keeps a link or a code span within a part, even once defused.
	maxAtom = 2400
	fence   = "```"
)

// A block is escaped text that stays in one part if it can. Unless it is code,
// each < in it opens a link and each backtick belongs to a code span.
type block struct {
	text string
	code bool
}

func pack(blocks []block) (parts []string) {
	used := maxPart
	for _, b := range blocks {
		before, after := "", ""
		if b.code {
			before, after = fence+"\n", "\n"+fence
		}
		for b.text != "" {
			end, next := b.cut(maxPart - len(before) - len(after))
			piece := b.text[:end]
			if b.text = b.text[next:]; strings.TrimSpace(piece) == "" {
				continue
			}
			piece = before + piece + after
			if n := units(piece); used+2+n <= maxPart {
				parts[len(parts)-1] += "\n\n" + piece
				used += 2 + n
			} else {
				parts, used = append(parts, piece), n
			}
			if b.text != "" {
				used = maxPart
			}
		}
	}
	return parts
}

// cut finds where the first piece ends and the next begins: at a line break,
// else after a space, else between characters.
func (b block) cut(room int) (end, next int) {
	var line, word int
	for s := b.text; end < len(s); {
		n := 1
		if !b.code || s[end] != '`' {
			n = atom(s[end:])
		}
		if s[end] == '\n' {
			line = end
		}
		if room -= units(s[end : end+n]); room < 0 {
			if line > 0 {
				return line, line + 1
			}
			end = cmp.Or(word, wholeCharacters(s, end))
			return end, end
		}
		if s[end] == ' ' && end > len("> ") {
			word = end + 1
		}
		end += n
	}
	return end, end
}

// wholeCharacters moves a cut back out of a flag, an accented letter or the like.
func wholeCharacters(s string, end int) int {
	start, state := 0, -1
	for rest := s[:min(len(s), end+utf8.UTFMax)]; ; {
		var cluster string
		cluster, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if start+len(cluster) > end {
			break
		}
		start += len(cluster)
	}
	if start == 0 || strings.ContainsAny(s[start:end], ";>`") {
		return end
	}
	return start
}

// atom measures the entity, link, code span or rune that s starts with.
func atom(s string) int {
	if i := strings.IndexByte("&<`", s[0]); i >= 0 {
		return strings.IndexByte(s[1:], ";>`"[i]) + 2
	}
	_, n := utf8.DecodeRuneInString(s)
	return n
}

func units(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}
