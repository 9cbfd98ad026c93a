package shell

import (
	"regexp"
	"strings"
	"sync"
)

// awkEscapes matches the ways out of an awk program that have a name. It is
// tried on the whole text, strings included, so it doesn't depend on the scanner.
var awkEscapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`system\s*\(|getline|ARGV|SYMTAB|extension\s*\(|\\\n`)
})

func (k *call) awk() {
	p := k.parse("F= v= field-separator= assign=", strict|ordered)
	if len(p.operands) == 0 {
		return
	}
	program := p.operands[0]
	for _, w := range p.operands[1:] {
		if strings.HasPrefix(w.text, "/inet") {
			k.harm("awk opens a network connection")
		}
		k.reads(w)
	}
	if s := (scanner{program.text}); program.open {
		k.harm("the awk program is unknown until it runs")
	} else if awkEscapes().MatchString(program.text) || !s.awkOnlyPrints() {
		k.harm("the awk program may use another file or run a command")
	}
}

// awkOnlyPrints reports whether a program surely has no pipe, no redirection
// of print and no indirect call.
func (s *scanner) awkOnlyPrints() bool {
	if !strings.ContainsAny(strings.ReplaceAll(s.rest, "||", ""), "|>@") {
		return true
	}
	printing, depth, last := false, 0, ";"
	for s.skip(" \t"); s.rest != ""; s.skip(" \t") {
		token, ok := s.awkToken(last)
		switch {
		case !ok, token == "|", token == "@", token == ">" && printing && depth <= 0:
			return false
		case strings.HasSuffix(token, "print") || strings.HasSuffix(token, "printf"):
			printing, depth = true, 0
		case token == "(":
			depth++
		case token == ")":
			depth--
		case token == "#", token == "\n" && !endsValue(last):
			continue
		case token == ";", token == "}", token == "\n":
			printing = false
		}
		last = token
	}
	return true
}

func endsValue(token string) bool {
	return among(token, `) ] "`) || onlyOf(token, awkName) && !among(token, "print printf return else do case in exit")
}

const awkName = lower + upper + digits + "_."

// awkToken consumes a token. A string or a regular expression comes back as a quote mark.
func (s *scanner) awkToken(last string) (token string, ok bool) {
	start := s.rest
	if s.skip(awkName); len(s.rest) < len(start) {
		return start[:len(start)-len(s.rest)], true
	}
	switch b := s.next(); {
	case b == '"':
		return `"`, s.through('"', false)
	case b == '#':
		s.skipTo("\n")
		return "#", true
	case b == '|' && strings.HasPrefix(s.rest, "|"):
		s.next()
		return "||", true
	case b == '/' && among(last, ") + - length $"):
		// Awks differ on whether this divides. It doesn't matter unless what
		// could be a regular expression holds something that affects the scan.
		line, _, _ := strings.Cut(s.rest, "\n")
		inside, after, closed := strings.Cut(line, "/")
		return "/", !closed || !strings.Contains(after, "/") && !strings.ContainsAny(inside, `"#;(){}[\`)
	case b == '/' && !endsValue(last):
		// They also differ on a slash or a backslash inside brackets.
		other := *s
		return `"`, s.through('/', false) && other.through('/', true) && other == *s
	}
	return start[:1], true
}
