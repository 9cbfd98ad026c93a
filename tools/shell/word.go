package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// A word is what can be known of an argument before the script runs.
type word struct {
	// text is the whole value or, if the word is open, how it begins.
	text string
	// open says that the rest is unknown until run time.
	open bool
	// many says that it may become any number of arguments.
	many bool
	// splits says that those arguments needn't begin with text.
	splits bool
	// glob is the pattern, if file names are all that is unknown.
	glob string
	// operand says that it is a path that can't begin with a dash.
	operand bool
	// pipe says that it is a process substitution.
	pipe bool
}

// anything stands for arguments of which nothing is known.
func anything() word { return word{open: true, many: true, splits: true} }

// is reports whether the word is literally one of a space-separated list.
func (w word) is(list string) bool { return !w.open && among(w.text, list) }

func (w word) mayBeOption() bool {
	if !w.open {
		return len(w.text) > 1 && w.text[0] == '-'
	}
	return w.splits || !w.operand && (w.text == "" || w.text[0] == '-')
}

// from drops the first n bytes, as of an option with its value attached.
func (w word) from(n int) word { return word{text: w.text[n:], open: w.open} }

// filled is the word after find or xargs has put something in place of mark.
func (w word) filled(mark string, with word) word {
	before, _, found := strings.Cut(w.text, mark)
	if !found && !w.open {
		return w
	}
	if !found {
		// The mark may straddle the known and the unknown.
		before, _, _ = strings.Cut(w.text, mark[:1])
		with.operand = false
	}
	return word{text: before, open: true, many: w.many || with.many, splits: w.splits, operand: with.operand}
}

// among reports whether s is one of a space-separated list.
func among(s, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == s {
			return true
		}
	}
	return false
}

// onlyOf reports whether s is made of the given characters and isn't empty.
func onlyOf(s, chars string) bool { return s != "" && strings.Trim(s, chars) == "" }

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// leading returns the literal words at the front, and whether that is all of them.
func leading(words []word) (texts []string, all bool) {
	for _, w := range words {
		if w.open {
			return texts, false
		}
		texts = append(texts, w.text)
	}
	return texts, true
}

// quoted joins words so that different lists never give the same string.
func quoted(texts []string) string {
	texts = slices.Clone(texts)
	for i, s := range texts {
		if !onlyOf(s, lower+upper+digits+"-_./=:,+@%") {
			texts[i] = "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
		}
	}
	return strings.Join(texts, " ")
}

// arguments evaluates words as the shell does a command's, braces included.
func (c *classifier) arguments(words ...*syntax.Word) []word {
	var out []word
	for _, w := range words {
		c.expansions(w)
		split := &syntax.Word{Parts: slices.Clone(w.Parts)}
		if !syntax.SplitBraces(split) || !slices.ContainsFunc(split.Parts, isBrace) {
			out = append(out, c.evaluate(w.Parts, true))
			continue
		}
		if unclearBraces(w) {
			c.doubt("its braces can expand to more shell code")
		}
		choices := unbrace(split.Parts)
		// sh may or may not expand braces, and $a{b,c} names other variables.
		if choices == nil || c.dialect != syntax.LangBash || slices.ContainsFunc(w.Parts, isBareVariable) {
			out = append(out, anything())
			continue
		}
		for _, parts := range choices {
			if choice := c.evaluate(parts, true); choice.open || choice.text != "" {
				out = append(out, choice)
			} else {
				out = append(out, anything())
			}
		}
	}
	return out
}

func isBrace(p syntax.WordPart) bool {
	_, ok := p.(*syntax.BraceExp)
	return ok
}

func isBareVariable(p syntax.WordPart) bool {
	v, ok := p.(*syntax.ParamExp)
	return ok && v.Short
}

// unclearBraces reports whether brace expansion, which comes first, could put
// together a substitution: from a lone $, or a range such as {Z..a}.
func unclearBraces(w *syntax.Word) bool {
	return slices.ContainsFunc(w.Parts, func(p syntax.WordPart) bool {
		lit, ok := p.(*syntax.Lit)
		return ok && (strings.Contains(lit.Value, "$") || mixedRange().MatchString(lit.Value))
	})
}

var mixedRange = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{([A-Z]\.\.[a-z]|[a-z]\.\.[A-Z])`)
})

// unbrace lists the alternatives of a{b,c}. It gives nil for a range or too many.
func unbrace(parts []syntax.WordPart) [][]syntax.WordPart {
	const most = 64
	i := slices.IndexFunc(parts, isBrace)
	if i < 0 {
		return [][]syntax.WordPart{parts}
	}
	brace := parts[i].(*syntax.BraceExp)
	if brace.Sequence || len(parts) > most {
		return nil
	}
	var all [][]syntax.WordPart
	for _, elem := range brace.Elems {
		some := unbrace(slices.Concat(parts[:i], elem.Parts, parts[i+1:]))
		if all = append(all, some...); some == nil || len(all) > most {
			return nil
		}
	}
	return all
}

// An evaluation gathers a word from its parts.
type evaluation struct {
	word
	known, pattern strings.Builder
	globs, varies  bool
}

func (e *evaluation) literal(s string) {
	if !e.open {
		e.known.WriteString(s)
	}
	e.pattern.WriteString(s)
}

func (e *evaluation) unknown(splits bool) {
	e.open, e.varies = true, true
	e.splits = e.splits || splits
}

// evaluate removes quotes and notes what is left to run time. Words that
// aren't arguments, such as an assignment's value, are not split or globbed.
func (c *classifier) evaluate(parts []syntax.WordPart, argument bool) word {
	var e evaluation
	for i, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			c.unquoted(&e, lit.Value, i == len(parts)-1, argument)
		} else {
			c.evaluatePart(&e, part, argument)
		}
	}
	e.text, e.many = e.known.String(), e.splits || e.globs
	if e.globs && !e.varies {
		e.glob = e.pattern.String()
	}
	e.pipe = e.pipe && len(parts) == 1
	return e.word
}

func (c *classifier) unquoted(e *evaluation, s string, last, argument bool) {
	if strings.HasPrefix(s, "~") && e.pattern.Len() == 0 && !e.open {
		if c.home != "" && (strings.HasPrefix(s, "~/") || s == "~" && last) {
			e.literal(c.home)
			s = s[1:]
		} else {
			e.unknown(false)
		}
	}
	for i := 0; i < len(s); i++ {
		switch {
		case s[i] == '\\' && i+1 < len(s):
			i++
		case argument && (s[i] == '*' || s[i] == '?' || s[i] == '[' && (!last || i+1 < len(s))):
			e.open, e.globs = true, true
		}
		e.literal(s[i : i+1])
	}
}

func (c *classifier) evaluatePart(e *evaluation, part syntax.WordPart, splits bool) {
	switch part := part.(type) {
	case *syntax.Lit: // Inside double quotes.
		s := part.Value
		for i := 0; i < len(s); i++ {
			if s[i] == '\\' && i+1 < len(s) && strings.IndexByte("$`\"\\", s[i+1]) >= 0 {
				i++
			}
			e.literal(s[i : i+1])
		}
	case *syntax.SglQuoted:
		s := part.Value
		if part.Dollar {
			s = strings.NewReplacer(`\\`, `\\`, `\t`, "\t", `\n`, "\n", `\r`, "\r").Replace(s)
		}
		if part.Dollar && strings.Contains(s, `\`) {
			e.unknown(false)
		}
		e.literal(s)
	case *syntax.DblQuoted:
		for _, inner := range part.Parts {
			c.evaluatePart(e, inner, false)
		}
	case *syntax.ParamExp:
		source := c.source(part)
		switch {
		case among(source, "$HOME ${HOME}") && onlyOf(c.home, lower+upper+digits+"/._-"):
			e.literal(c.home)
		case among(source, "$? $$ $#"):
			e.unknown(false)
		default:
			e.unknown(splits || strings.Contains(source, "@"))
		}
	case *syntax.ProcSubst:
		e.literal("/dev/fd/")
		e.unknown(false)
		e.pipe = true
	case *syntax.ArithmExp:
		e.unknown(false)
	default:
		e.unknown(splits)
	}
}
