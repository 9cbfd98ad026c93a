package shell

import (
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// variables tracks what arithmetic depends on. Bash evaluates a variable's
// text as an expression, in which a subscript can run a command, so arithmetic
// is harmless only over variables that never hold anything but numbers.
type variables struct {
	counted, numeric, textual []string
}

// harmless reports whether setting a variable leaves commands doing what they seem to.
func harmless(name string, value word, exported bool) bool {
	switch {
	case !syntax.ValidName(name):
		return false
	case among(name, "PAGER GIT_PAGER SYSTEMD_PAGER MANPAGER"):
		return !value.open && (value.text == "" || value.text == "cat")
	case strings.HasPrefix(name, "LC_"), among(name, "LANG LANGUAGE"):
		// In other encodings, a backslash can be half of a character.
		return !value.open && (among(value.text, "C POSIX") || strings.HasSuffix(strings.ToLower(strings.ReplaceAll(value.text, "-", "")), ".utf8"))
	case among(name, "TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CI DEBUG VERBOSE TIME_STYLE TIMEFORMAT GOOS GOARCH GOARM CGO_ENABLED GOMAXPROCS RUST_BACKTRACE RUST_LOG NODE_ENV PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE"):
		return true
	case exported, strings.HasSuffix(name, "_proxy"), strings.HasPrefix(name, "npm_"):
		return false
	}
	// What is in the environment already stays exported.
	_, inherited := os.LookupEnv(name)
	return !inherited && !steersShell(name)
}

func steersShell(name string) bool {
	for prefix := range strings.FieldsSeq("BASH GIT_ LD_ DYLD_ XDG_ HIST COMP_ PROMPT") {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return among(name, `_ PATH HOME IFS ENV CDPATH PWD OLDPWD SHELL SHELLOPTS TMPDIR GLOBIGNORE GLOBSORT EXECIGNORE POSIXLY_CORRECT
		PS0 PS1 PS2 PS3 PS4 RANDOM SRANDOM SECONDS OPTIND OPTARG LINENO REPLY MAPFILE PIPESTATUS DIRSTACK GROUPS FUNCNAME COPROC
		TEXTDOMAIN TEXTDOMAINDIR MAILCHECK USER LOGNAME auto_resume histchars`)
}

// set records an assignment. The command, if any, is the one that it is made for.
func (c *classifier) set(name string, value word, exported bool, command []word) {
	if !value.open && onlyOf(value.text, digits) {
		c.variables.numeric = append(c.variables.numeric, name)
	} else {
		c.variables.textual = append(c.variables.textual, name)
	}
	p := c.newPart("it sets a variable", name+"="+value.text)
	p.minor = true
	if harmless(name, value, exported) || name == "IFS" && len(command) > 0 && command[0].is("read") {
		return
	}
	p.harm("setting " + name + " can change what a command does")
	if texts, all := leading(command); all && !value.open && len(texts) > 0 {
		p.Grant = c.exactly(append([]string{name + "=" + value.text}, texts...))
	}
}

func (c *classifier) assignment(a *syntax.Assign, exported bool, command []word) {
	c.expansions(a)
	var value word
	if a.Value != nil {
		value = c.evaluate(a.Value.Parts, false)
	}
	if a.Name == nil || a.Index != nil || a.Array != nil {
		c.doubt("a subscript or option in an assignment can run a command")
		return
	}
	if a.Value != nil && isArithmetic(a.Value) && harmless(a.Name.Value, value, exported) {
		c.count(a.Name.Value)
		return
	}
	value.open = value.open || a.Append || a.Naked
	c.set(a.Name.Value, value, exported, command)
}

func isArithmetic(w *syntax.Word) bool {
	if len(w.Parts) != 1 {
		return false
	}
	_, ok := w.Parts[0].(*syntax.ArithmExp)
	return ok
}

// count records that a variable is set to some number.
func (c *classifier) count(name string) {
	c.variables.numeric = append(c.variables.numeric, name)
	p := c.newPart("it sets a variable", name+"=")
	p.minor = true
	if !harmless(name, word{open: true}, false) {
		p.harm("setting " + name + " can change what a command does")
	}
}

func (c *classifier) declaration(d *syntax.DeclClause) {
	c.newPart("it sets variables", d.Variant.Value).Open = len(d.Args) > 0
	for _, a := range d.Args {
		if a.Name == nil && c.source(a) == "-p" && len(d.Args) == 1 {
			continue
		}
		c.assignment(a, d.Variant.Value == "export", nil)
	}
}

func (c *classifier) loopHead(f *syntax.ForClause) {
	each, ok := f.Loop.(*syntax.WordIter)
	if !ok {
		c.expansions(f.Loop)
		return
	}
	value := word{text: "0", open: !each.InPos.IsValid() || f.Select}
	for _, item := range each.Items {
		isRange := onlyOf(c.source(item), digits+"{.}") && strings.HasPrefix(c.source(item), "{")
		for _, w := range c.arguments(item) {
			value.open = value.open || !isRange && (w.open || !onlyOf(w.text, digits))
		}
	}
	c.set(each.Name.Value, value, false, nil)
}

// parameter classifies the forms of ${...} that assign or evaluate.
func (c *classifier) parameter(p *syntax.ParamExp) {
	if p.Param == nil || p.Excl || p.Exp != nil && p.Exp.Op == syntax.OtherParamOps {
		c.doubt("this form of ${...} can run a command")
		return
	}
	if p.Exp != nil && (p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull) {
		c.set(p.Param.Value, word{open: true}, false, nil)
	}
	if p.Index != nil && !among(c.source(p.Index), "@ *") {
		c.arithmetic(p.Index)
	}
	if p.Slice != nil {
		c.arithmetic(p.Slice.Offset, p.Slice.Length)
	}
}

// evaluated finds the other places where bash reads text as arithmetic.
func (c *classifier) evaluated(n syntax.Node) {
	switch n := n.(type) {
	case *syntax.ArithmExp:
		c.arithmetic(n.X)
	case *syntax.ArithmCmd:
		c.arithmetic(n.X)
	case *syntax.LetClause:
		c.doubt("let expands its words before it evaluates them")
	case *syntax.CStyleLoop:
		c.arithmetic(n.Init, n.Cond, n.Post)
	case *syntax.UnaryTest:
		if n.Op == syntax.TsVarSet || n.Op == syntax.TsRefVar {
			c.doubt("testing a variable by name can run a command")
		}
	case *syntax.BinaryTest:
		if among(n.Op.String(), "-eq -ne -lt -le -gt -ge") {
			c.number(n.X)
			c.number(n.Y)
		}
	}
}

func (c *classifier) arithmetic(exprs ...syntax.ArithmExpr) {
	for _, x := range exprs {
		switch x := x.(type) {
		case nil:
		case *syntax.BinaryArithm:
			if among(x.Op.String(), "= += -= *= /= %= &= |= ^= <<= >>=") {
				c.count(c.source(x.X))
			}
			c.arithmetic(x.X, x.Y)
		case *syntax.UnaryArithm:
			if x.Op == syntax.Inc || x.Op == syntax.Dec {
				c.count(c.source(x.X))
			}
			c.arithmetic(x.X)
		case *syntax.ParenArithm:
			c.arithmetic(x.X)
		default:
			c.number(x)
		}
	}
}

// number records an operand of arithmetic.
func (c *classifier) number(n syntax.Node) {
	s := c.source(n)
	if w, ok := n.(*syntax.Word); ok && isArithmetic(w) || among(s, "$? $$ $#") {
		return
	}
	if onlyOf(s, digits+"abcdefxABCDEF") && onlyOf(s[:1], digits) {
		return
	}
	if name := strings.Trim(s, `"${}`); !among(name, "RANDOM SECONDS") {
		c.variables.counted = append(c.variables.counted, name)
	}
}

func (c *classifier) checkArithmetic() {
	v := c.variables
	slices.Sort(v.numeric)
	slices.Sort(v.textual)
	for _, name := range v.counted {
		_, numeric := slices.BinarySearch(v.numeric, name)
		if _, textual := slices.BinarySearch(v.textual, name); textual || !numeric {
			c.doubt("arithmetic on text that is unknown until it runs can run a command")
			return
		}
	}
}

// builtin classifies the shell's own commands that can set variables or options.
func (k *call) builtin() {
	switch k.name {
	case "read":
		for _, name := range k.parse("r s d= n= N= t= p= u=", strict).operands {
			k.setNamed(name, word{open: true}, false)
		}
	case "export", "local", "readonly", "declare", "typeset":
		for _, w := range k.args {
			name, value, found := strings.Cut(w.text, "=")
			k.setNamed(word{text: name, open: w.many || w.open && !found}, word{text: value, open: w.open || !found}, k.name == "export")
		}
	case "set":
		for _, w := range k.args {
			if !w.is("pipefail errexit nounset xtrace") && (w.open || len(w.text) < 2 || !onlyOf(w.text[:1], "-+") || !onlyOf(w.text[1:], "euxvo")) {
				k.harm("set can change what later commands do")
			}
		}
	case "printf":
		if len(k.args) > 0 && k.args[0].is("--") {
			k.args = k.args[1:]
		} else if len(k.args) > 0 && strings.HasPrefix(k.args[0].text, "-v") {
			k.harm("printf -v sets a variable")
		}
		if len(k.args) > 0 && (k.args[0].open || storesCount(k.args[0].text)) {
			k.harm("printf can set a variable, depending on its format")
		}
	default: // test and [
		for i, w := range k.args {
			subscript := i+1 < len(k.args) && (k.args[i+1].open || strings.Contains(k.args[i+1].text, "["))
			if w.many || subscript && (w.is("-v -R") || w.open && w.mayBeOption()) {
				k.harm("an unquoted word or -v can make test run a command")
			}
		}
	}
}

func (k *call) setNamed(name, value word, exported bool) {
	if name.open || !syntax.ValidName(name.text) {
		k.doubt("a variable's name can run a command")
		return
	}
	k.set(name.text, value, exported, nil)
}

// storesCount reports whether a printf format has %n.
func storesCount(format string) bool {
	for _, verb := range strings.Split(strings.ReplaceAll(format, "%%", ""), "%")[1:] {
		if strings.HasPrefix(strings.TrimLeft(verb, digits+"#'-+ .*hjlLtz"), "n") {
			return true
		}
	}
	return false
}
