package secret

import (
	"strings"
	"testing"
)

var set = New(map[string]string{"KEY": "sk-abcdef12", "LONG": "sk-abcdef12-more", "ODD": `pa"ss<word>`, "PIN": "12345678", "PORT": "8080"})

func TestRedact(t *testing.T) {
	const hash = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08 /backups/2026-12-25/db.tar 8080"
	for in, want := range map[string]string{
		hash:                           hash,
		"sk-abcdef12 sk-abcdef12-more": "[redacted:KEY] [redacted:LONG]",
	} {
		if got := set.Redact(in); got != want {
			t.Errorf("Redact(%q) = %q", in, got)
		}
	}
}

func TestRedactJSON(t *testing.T) {
	for in, want := range map[string]string{
		`{"a": "x <y>", "n": 1.50}`:                    `{"a": "x <y>", "n": 1.50}`,
		`{"a": ["pa\"ss<word>", "\u0073k-abcdef12!"]}`: `{"a": ["[redacted:ODD]", "[redacted:KEY]!"]}`,
		`{"pin":12345678,"sk-abcdef12":true}`:          `{"pin":"[redacted:PIN]","[redacted:KEY]":true}`,
	} {
		if got := set.RedactJSON([]byte(in)); string(got) != want {
			t.Errorf("RedactJSON(%s) = %s", in, got)
		}
	}
}

func TestStreamAtEverySplit(t *testing.T) {
	const in, want = "key sk-abcdef12. Ends in sk-a", "key [redacted:KEY]. Ends in sk-a"
	for i := range len(in) {
		var out strings.Builder
		write, flush := set.Stream(func(s string) { out.WriteString(s) })
		write(in[:i])
		write(in[i:])
		flush()
		if out.String() != want {
			t.Errorf("split at %d: %q", i, out.String())
		}
	}
}

func TestEveryWayOfEscapingInJSON(t *testing.T) {
	s := New(map[string]string{"K": `tok"en/12345<678`})
	for _, form := range []string{`tok\"en/12345<678`, `tok\"en\/12345<678`, `tok\"en/12345\u003c678`} {
		if got := s.Redact(form); got != "[redacted:K]" {
			t.Errorf("%s became %s", form, got)
		}
	}
}

func TestNamed(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "X-Api-Key GH_TOKEN client_secret PGPASSWORD Cookie Authorization X-Authorisation Authentication BASIC_AUTH AUTH_HEADER AUTHOR_TOKEN",
		false: "Accept PORT GIT_AUTHOR_NAME AUTHORITY_URL",
	} {
		for name := range strings.FieldsSeq(names) {
			if Named(name) != want {
				t.Errorf("Named(%q) is %t", name, !want)
			}
		}
	}
}
