package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/limpet/limpet/internal/place"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/internal/undo"
	"github.com/limpet/limpet/tools"
)

type editArgs struct {
	Path       string `json:"path"`
	Old        string `json:"old_string"`
	New        string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

func (f *family) edit(_ context.Context, c tools.Caller, a editArgs) (tools.Plan, error) {
	switch a.Old {
	case "":
		return tools.Plan{}, errors.New("old_string is empty; to create a file or add to its end, use file_write")
	case a.New:
		return tools.Plan{}, errors.New("old_string and new_string are the same, so there is nothing to change")
	}
	p, err := place.ToWrite(f.bounds, c, a.Path)
	if err != nil {
		return tools.Plan{}, err
	}
	data, err := readWhole(p)
	if err != nil {
		return failing(p, err)
	}
	change := undo.Change{Path: p.Path}
	if change.Stamp, err = undo.Stamp(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), false); err != nil {
		return failing(p, err)
	}
	before, encode, err := decode(data)
	if err != nil {
		return failing(p, fmt.Errorf("%s %w", p.Name(), err))
	}
	after, n, err := substitute(before, a)
	if err == nil {
		change.Data, err = encode([]byte(after))
	}
	if err != nil {
		return failing(p, fmt.Errorf("%s: %w", p.Name(), err))
	}
	detail := diff(p.Name(), p.Name(), plain(before), plain(after))
	return f.changing(p, change, detail, fmt.Sprintf("Made %s.\n%s", text.Count(n, "replacement"), text.Clip(detail, 8000))), nil
}

func readWhole(p place.Place) ([]byte, error) {
	file, old, err := openOld(p.Path)
	if err != nil {
		return nil, p.Explain(err)
	}
	defer file.Close()
	if old.Size() > maxEdit {
		return nil, fmt.Errorf("%s is over file_edit's limit of 10 MiB; use a shell command such as sed", p.Name())
	}
	data := make([]byte, old.Size())
	n, err := io.ReadFull(old, data)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return data[:n], err
}

// decode returns a file's text, and the way back to its bytes.
func decode(data []byte) (string, func([]byte) ([]byte, error), error) {
	if isBinary(data) {
		return "", nil, errors.New("is a binary file, so it can't be edited as text")
	}
	enc := utf16Of(data)
	if enc == nil {
		return string(data), func(b []byte) ([]byte, error) { return b, nil }, nil
	}
	decoded, _ := enc.NewDecoder().Bytes(data)
	if back, err := enc.NewEncoder().Bytes(decoded); err != nil || !bytes.Equal(back, data) {
		return "", nil, errors.New("is damaged UTF-16, and an edit would alter other parts of it; convert it to UTF-8 first")
	}
	return string(decoded), enc.NewEncoder().Bytes, nil
}

// plain is text as file_read shows it.
func plain(s string) string { return lf(strings.TrimPrefix(s, bom)) }

func lf(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// substitute makes the edit and counts its matches. It matches without regard
// to the kind of line end, and copies all else from content byte for byte.
func substitute(content string, a editArgs) (string, int, error) {
	view, old, replacement := plain(content), plain(a.Old), plain(a.New)
	if old == replacement {
		return "", 0, errors.New("old_string and new_string differ only in line ends, which file_edit keeps; use file_write")
	}
	n := strings.Count(view, old)
	if n == 0 || old == "" {
		return "", 0, noMatch(view, old)
	}
	// Count misses matches that overlap, which are just as ambiguous.
	if !a.ReplaceAll && strings.Index(view, old) != strings.LastIndex(view, old) {
		return "", 0, manyMatches(view, old, max(n, 2))
	}
	if int64(len(content))+int64(len(replacement)-len(old))*int64(n) > 2*maxEdit {
		return "", 0, errors.New("the result would be over the limit of 20 MiB")
	}
	rest := strings.TrimPrefix(content, bom)
	var out strings.Builder
	out.Grow(len(content))
	out.WriteString(content[:len(content)-len(rest)])
	withCRLF := strings.ReplaceAll(replacement, "\n", "\r\n")
	crlf, lineLeft := false, 0
	for range n {
		i := strings.Index(view, old)
		start := advance(rest, i)
		end := start + advance(rest[start:], len(old))
		// New lines end as the matched line does, if it has an end.
		if start >= lineLeft {
			line := firstLine(rest[start:])
			crlf, lineLeft = endsInCRLF(line, content), start+len(line)
		}
		out.WriteString(rest[:start])
		if crlf {
			out.WriteString(withCRLF)
		} else {
			out.WriteString(replacement)
		}
		view, rest, lineLeft = view[i+len(old):], rest[end:], lineLeft-end
	}
	out.WriteString(rest)
	return out.String(), n, nil
}

func endsInCRLF(line, content string) bool {
	if !strings.HasSuffix(line, "\n") {
		line = content[:strings.LastIndexByte(content, '\n')+1]
	}
	return strings.HasSuffix(line, "\r\n")
}

// advance returns how many bytes of s make up the first n bytes of lf(s).
func advance(s string, n int) int {
	i := 0
	for range n {
		if strings.HasPrefix(s[i:], "\r\n") {
			i++
		}
		i++
	}
	return i
}

func noMatch(view, old string) error {
	if strings.Contains(old, "\ufffd") && !utf8.ValidString(view) {
		return errors.New("old_string was not found: \ufffd stands for bytes that aren't UTF-8, so match only the text beside them")
	}
	if want := squeeze(old); want != "" {
		if i := strings.Index(squeeze(view), want); i >= 0 {
			n := 0
			for line := range strings.Lines(view) {
				n++
				if i -= len(squeeze(line)); i < 0 {
					return fmt.Errorf("old_string was not found, but text at line %d differs from it only in white space. That line is %q; copy tabs and spaces exactly",
						n, text.Head(strings.TrimSuffix(line, "\n"), 200))
				}
			}
		}
	}
	return errors.New("old_string was not found; read the file again and copy the text exactly, without line numbers")
}

func squeeze(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return r
	}, s)
}

func manyMatches(view, old string, n int) error {
	var lines []string
	for line := 1; ; {
		i := strings.Index(view, old)
		if i < 0 {
			break
		}
		if len(lines) == min(n, 20) {
			if n > 20 {
				lines = append(lines, "…")
			}
			break
		}
		lines = append(lines, strconv.Itoa(line+strings.Count(view[:i], "\n")))
		line += strings.Count(view[:i+1], "\n")
		view = view[i+1:]
	}
	return fmt.Errorf("old_string has %d matches, at lines %s; add nearby text to pick one, or set replace_all", n, strings.Join(lines, ", "))
}
