package shell

import (
	"slices"
	"strings"
)

// A grammar lists a program's options, without dashes and with spaces between.
// A name of one letter is a short option. Its ending says what it is:
//
//	v        a plain flag
//	k=       takes a value
//	arg==    takes two
//	color?   may have a value attached
//	f<       takes the path of a file to read
//	o!       can change something, or run a program
//
// Only an option that takes a value in every version of the program may be
// listed as taking one, or the word after it would go unchecked.
type grammar string

// lookup returns an option's ending.
func (g grammar) lookup(name string) (ending string, found bool) {
	for entry := range strings.FieldsSeq(string(g)) {
		if n := strings.TrimRight(entry, "=?<!"); n == name {
			return entry[len(n):], true
		}
	}
	return "", false
}

// abbreviates reports whether name is the start of a harmful long option.
func (g grammar) abbreviates(name string) bool {
	for entry := range strings.FieldsSeq(string(g)) {
		if strings.HasSuffix(entry, "!") && len(entry) > 2 && strings.HasPrefix(entry, name) {
			return true
		}
	}
	return false
}

// A style says how a program reads its arguments.
type style int

const (
	// loose programs are harmless but for the options that are marked.
	loose style = 0
	// strict programs are known only for the options that are listed.
	strict style = 1 << iota
	// ordered programs take no options after their first operand.
	ordered
)

type option struct {
	name  string
	value word
}

// parsed is a command line taken apart.
type parsed struct {
	options  []option
	operands []word
	// unclear says that an option wasn't understood, so operands may be its values.
	unclear bool
}

// values returns the values of the named options, in order.
func (p parsed) values(names string) []word {
	var values []word
	for _, o := range p.options {
		if among(o.name, names) {
			values = append(values, o.value)
		}
	}
	return values
}

func (p parsed) has(names string) bool { return p.values(names) != nil }

type parser struct {
	*call
	parsed
	grammar grammar
	style   style
	rest    []word
	// risky says that some option can do harm.
	risky bool
	// unsure says that the last option was unknown, and may take the next word.
	unsure bool
}

// parse reads the call's arguments as getopt does. It makes the call
// destructive if they hold, or may come to hold, a harmful option.
func (k *call) parse(g grammar, s style) parsed {
	p := parser{call: k, grammar: g, style: s, rest: k.args, risky: s&strict != 0 || strings.Contains(string(g), "!")}
	for len(p.rest) > 0 {
		w, afterUnknown := p.rest[0], p.unsure && p.risky
		p.rest, p.unsure = p.rest[1:], false
		switch {
		case w.is("--") && !afterUnknown:
			p.operands, p.rest = append(p.operands, p.rest...), nil
		case w.is("--"):
		case !w.mayBeOption() || w.splits || !strings.HasPrefix(w.text, "-"):
			if w.mayBeOption() {
				p.unforeseen()
			}
			p.operands = append(p.operands, w)
			if s&ordered != 0 {
				p.operands, p.rest = append(p.operands, p.rest...), nil
			}
		case strings.HasPrefix(w.text, "--"):
			p.long(w, afterUnknown)
		default:
			p.short(w, afterUnknown)
		}
	}
	return p.parsed
}

func (p *parser) unforeseen() {
	p.unclear = true
	if p.risky {
		p.harm("a word that is unknown until it runs could be a harmful option of " + p.name)
	}
}

func (p *parser) long(w word, afterUnknown bool) {
	name, _, attached := strings.Cut(w.text[2:], "=")
	if w.open && !attached {
		p.unforeseen()
		return
	}
	ending, found := p.grammar.lookup(name)
	if len(name) == 1 {
		ending, found = "", false
	}
	if !found && p.grammar.abbreviates(name) {
		ending, found = "!", true
	}
	var value *word
	if attached {
		v := w.from(len(name) + 3)
		value = &v
	}
	p.take("--", name, ending, found, value, afterUnknown)
}

func (p *parser) short(w word, afterUnknown bool) {
	for i := 1; i < len(w.text); i++ {
		name := w.text[i : i+1]
		ending, found := p.grammar.lookup(name)
		if !found && onlyOf(name, digits) && p.style&strict == 0 {
			continue
		}
		if ending == "" || ending == "!" {
			p.take("-", name, ending, found, nil, afterUnknown)
			afterUnknown = afterUnknown || !found
			continue
		}
		var value *word
		if i+1 < len(w.text) || w.open {
			v := w.from(i + 1)
			value = &v
		}
		if i+1 == len(w.text) && w.open {
			p.unforeseen() // If it comes to nothing, the next word is the value.
		}
		p.take("-", name, ending, found, value, afterUnknown)
		return
	}
	if w.open {
		p.unforeseen()
	}
}

// take records one option, with the words that belong to it.
func (p *parser) take(dashes, name, ending string, found bool, attached *word, afterUnknown bool) {
	o := option{name: name}
	switch {
	case ending == "!":
		p.harm(p.name + " " + dashes + name + " can change something or run a program")
	case !found:
		p.unclear, p.unsure = true, attached == nil
		if p.style&strict != 0 {
			p.harm("the effect of " + p.name + " " + dashes + name + " is unknown")
		}
	}
	if attached != nil {
		o.value = *attached
	} else if ending != "!" && ending != "?" {
		for range min(len(ending), len(p.rest)) {
			o.value, p.rest = p.rest[0], p.rest[1:]
			// After an unknown option, this one may be a value and its value an option.
			if (o.value.many || afterUnknown && p.risky) && o.value.mayBeOption() {
				p.unforeseen()
			}
			if o.value.many {
				p.operands = append(p.operands, o.value)
			}
		}
	}
	if strings.HasSuffix(ending, "<") {
		p.reads(o.value)
		p.vague = p.vague || name == "files0-from"
	}
	p.options = append(p.options, o)
}

// atMost reports whether there can be no more than n words.
func atMost(n int, words []word) bool {
	return len(words) <= n && !slices.ContainsFunc(words, func(w word) bool { return w.many })
}
