// Package secret replaces known secrets, by exact value, with a mark. It never
// guesses by shape, so hashes and long names stay intact.
package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// minLength keeps a placeholder key such as "none" from shredding plain text.
const minLength = 8

// A Set is the secrets that Limpet knows. A nil Set knows none.
type Set struct {
	adding  sync.Mutex
	entries atomic.Pointer[[]entry]
}

type entry struct{ value, mark string }

// Named reports whether the name of a header or a variable marks its value as a secret.
func Named(name string) bool {
	// Authorization counts, and GIT_AUTHOR_NAME doesn't.
	name = strings.NewReplacer("authoriz", "auth", "authoris", "auth", "author", " ").Replace(strings.ToLower(name))
	return slices.ContainsFunc([]string{"key", "token", "secret", "password", "auth", "cookie"}, func(word string) bool { return strings.Contains(name, word) })
}

// New makes a set from names and their values.
func New(values map[string]string) *Set {
	s := &Set{}
	for name, value := range values {
		s.Add(name, value)
	}
	return s
}

// Add makes one more secret known.
func (s *Set) Add(name, value string) {
	s.adding.Lock()
	defer s.adding.Unlock()
	mark := "[redacted:" + name + "]"
	if len(value) < minLength || slices.Contains(s.all(), entry{value, mark}) {
		return
	}
	entries := append(slices.Clone(s.all()), entry{value, mark})
	// Servers differ in what they escape in JSON: some <, > and &, and some /.
	var plain bytes.Buffer
	enc := json.NewEncoder(&plain)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value)
	strict, _ := json.Marshal(value)
	for _, quoted := range []string{string(strict), strings.TrimSpace(plain.String())} {
		inner := quoted[1 : len(quoted)-1]
		for _, form := range []entry{{inner, mark}, {strings.ReplaceAll(inner, "/", `\/`), mark}} {
			if !slices.Contains(entries, form) {
				entries = append(entries, form)
			}
		}
	}
	// Longest first, so that a secret which holds another goes whole.
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(len(b.value)-len(a.value), cmp.Compare(a.mark, b.mark))
	})
	s.entries.Store(&entries)
}

func (s *Set) all() []entry {
	if s == nil || s.entries.Load() == nil {
		return nil
	}
	return *s.entries.Load()
}

// Redact replaces each secret in text.
func (s *Set) Redact(text string) string {
	for _, e := range s.all() {
		text = strings.ReplaceAll(text, e.value, e.mark)
	}
	return text
}

// RedactJSON replaces each secret in a JSON value, however it was escaped, and
// keeps the value valid.
func (s *Set) RedactJSON(raw json.RawMessage) json.RawMessage {
	if len(s.all()) == 0 {
		return raw
	}
	var out []byte
	dec := json.NewDecoder(strings.NewReader(string(raw)))
	dec.UseNumber()
	for copied, start := 0, 0; ; start = int(dec.InputOffset()) {
		token, err := dec.Token()
		if err != nil {
			return append(out, raw[copied:]...)
		}
		text, _ := token.(string)
		if number, ok := token.(json.Number); ok {
			text = number.String()
		}
		if clean := s.Redact(text); clean != text {
			start = len(raw) - len(strings.TrimLeft(string(raw[start:]), " \t\r\n,:"))
			quoted, _ := json.Marshal(clean)
			out = append(append(out, raw[copied:start]...), quoted...)
			copied = int(dec.InputOffset())
		}
	}
}

// Mark returns the first redaction mark in a JSON value's strings, or "".
func (s *Set) Mark(raw json.RawMessage) string {
	for dec := json.NewDecoder(bytes.NewReader(raw)); len(s.all()) > 0; {
		token, err := dec.Token()
		if err != nil {
			break
		}
		for _, e := range s.all() {
			if text, _ := token.(string); strings.Contains(text, e.mark) {
				return e.mark
			}
		}
	}
	return ""
}

// Stream redacts text that arrives in pieces, holding back whatever may be the
// start of a secret. Call flush after the last piece.
func (s *Set) Stream(out func(string)) (write func(string), flush func()) {
	var held string
	emit := func(n int) {
		if n > 0 {
			out(held[:n])
			held = held[n:]
		}
	}
	write = func(piece string) {
		held = s.Redact(held + piece)
		keep := 0
		for _, e := range s.all() {
			for n := min(len(e.value)-1, len(held)); n > keep; n-- {
				if strings.HasSuffix(held, e.value[:n]) {
					keep = n
				}
			}
		}
		emit(len(held) - keep)
	}
	return write, func() { emit(len(held)) }
}
