package text

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCutsKeepCharactersWhole(t *testing.T) {
	s := strings.Repeat("a猫ñ", 10)
	for n := range len(s) + 2 {
		for _, cut := range []string{Head(s, n), Tail(s, n), Clip(s, n), Line(s, n)} {
			if !utf8.ValidString(cut) {
				t.Errorf("at %d: %q", n, cut)
			}
		}
	}
}

func TestDecode(t *testing.T) {
	for _, saved := range []string{"é\n", "\xef\xbb\xbfé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00"} {
		if got, err := Decode([]byte(saved)); got != "é\n" {
			t.Errorf("Decode(%q) = %q, %v", saved, got, err)
		}
	}
}

func TestNearest(t *testing.T) {
	for word, want := range map[string]string{"Meduim": "medium", "hgh": "high", "banana": "", "ｍｅｄｉｕｍ": ""} {
		if got := Nearest(word, []string{"low", "medium", "high"}); got != want {
			t.Errorf("Nearest(%q) = %q", word, got)
		}
	}
}
