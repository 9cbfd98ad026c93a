package shell

import "strings"

func (k *call) sed() {
	const options = "n E r s u z e= expression= quiet silent regexp-extended null-data separate unbuffered posix sandbox version i! I! in-place! f! file!"
	p := k.parse(options, strict)
	if p.has("e expression") && !k.parse(options, strict|ordered).has("e expression") {
		k.harm("some seds take the operand before -e for the script")
	}
	scripts, files := p.values("e expression"), p.operands
	if scripts == nil && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	for _, w := range files {
		k.use(k.part, w, p.has("i I in-place"))
	}
	texts, all := leading(scripts)
	if !all {
		k.harm("the sed script is unknown until it runs")
		return
	}
	// Each is checked alone too, since seds differ on text that runs over from one to the next.
	for _, script := range append(texts, strings.Join(texts, "\n")) {
		if s := (scanner{script}); !s.sedOnlyPrints() {
			k.harm("the sed script may use another file or run a command")
		}
	}
}

// A scanner consumes the text of a sed or awk program.
type scanner struct{ rest string }

// next consumes one byte. At the end it returns 0.
func (s *scanner) next() byte {
	if s.rest == "" {
		return 0
	}
	b := s.rest[0]
	s.rest = s.rest[1:]
	return b
}

func (s *scanner) skip(chars string) { s.rest = strings.TrimLeft(s.rest, chars) }

func (s *scanner) skipTo(chars string) {
	if i := strings.IndexAny(s.rest, chars); i >= 0 {
		s.rest = s.rest[i:]
	} else {
		s.rest = ""
	}
}

// through consumes text up to and with an unescaped end, which must be on the same line.
func (s *scanner) through(end byte, regexp bool) bool {
	for {
		switch b := s.next(); {
		case b == 0 || b == '\n':
			return false
		case b == end:
			return true
		case b == '\\':
			s.next()
		case b == '[' && regexp && !s.bracket():
			return false
		}
	}
}

// bracket consumes the rest of a set such as [^]/[:digit:]].
func (s *scanner) bracket() bool {
	s.rest = strings.TrimPrefix(strings.TrimPrefix(s.rest, "^"), "]")
	for {
		switch b := s.next(); {
		case b == 0 || b == '\n':
			return false
		case b == ']':
			return true
		case b == '[' && s.rest != "" && onlyOf(s.rest[:1], ":.="):
			name, rest, found := strings.Cut(s.rest[1:], s.rest[:1]+"]")
			if !found || !onlyOf(name, lower) {
				return false
			}
			s.rest = rest
		}
	}
}

// sedOnlyPrints reports whether a script is understood and has none of the
// commands that read or write a file (r, R, w, W) or run one (e).
func (s *scanner) sedOnlyPrints() bool {
	for {
		s.skip(" \t\n;,!$~+{}IM" + digits) // Addresses and grouping.
		if s.rest == "" {
			return true
		}
		ok := true
		switch b := s.next(); b {
		case '/':
			ok = s.through('/', true)
		case '\\':
			end := s.next()
			ok = isDelimiter(end) && s.through(end, true)
		case 's', 'y':
			end := s.next()
			ok = isDelimiter(end) && s.through(end, b == 's') && s.through(end, false)
			s.skip("gpiImM \t" + digits)
			ok = ok && (s.rest == "" || onlyOf(s.rest[:1], ";}\n#"))
		case 'a', 'i', 'c':
			s.through('\n', false)
		case '#':
			s.skipTo("\n")
		case ':', 'b', 't', 'T':
			s.skip(" \t")
			s.skip(lower + upper + digits + "_")
			// BSD's labels run to the end of the line, so there the next line is commands.
			line, _, _ := strings.Cut(s.rest, "\n")
			ok = (line == "" || onlyOf(line[:1], "; }")) && !strings.HasSuffix(line, `\`)
		default:
			ok = strings.IndexByte("pPdDnNgGhHxlqQzF=", b) >= 0
		}
		if !ok {
			return false
		}
	}
}

func isDelimiter(b byte) bool { return b >= ' ' && b < 0x7f && b != '\\' && b != '[' && b != ']' }
