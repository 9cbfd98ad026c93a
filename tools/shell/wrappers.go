package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// wraps is for programs that run the command that follows their options and
// their first few operands.
func wraps(g grammar, skip int) func(*call) {
	return func(k *call) {
		p := k.parse(g, strict|ordered)
		skip := min(skip, len(p.operands))
		p.unclear = p.unclear || !atMost(skip, p.operands[:skip])
		k.run(p, p.operands[skip:])
	}
}

// run classifies the command that a wrapper runs.
func (k *call) run(p parsed, command []word) {
	k.Reason = strings.Replace(k.Reason, "only reads", "runs another command", 1)
	if p.unclear {
		k.doubt("the program that " + k.name + " runs is unknown")
	}
	if len(command) > 0 {
		k.command(command)
	}
}

// also makes a wrapper destructive in itself.
func also(effect string, classify func(*call)) func(*call) {
	return func(k *call) {
		k.harm(k.name + " " + effect)
		classify(k)
	}
}

// wrapper is the table of programs that run other commands.
func wrapper(name string) func(*call) {
	switch name {
	case "env":
		return (*call).env
	case "time":
		return wraps("p v l f= format= verbose portability", 0)
	case "nice":
		return wraps("n= adjustment= 0 1 2 3 4 5 6 7 8 9", 0)
	case "ionice":
		return wraps("c= n= t", 0)
	case "timeout":
		return wraps("s= k= v signal= kill-after= foreground preserve-status", 1)
	case "stdbuf":
		return wraps("i= o= e=", 0)
	case "nohup", "builtin":
		return wraps("", 0)
	case "command":
		return func(k *call) {
			if !among(k.first(), "-v -V") {
				wraps("p", 0)(k)
			}
		}
	case "exec", "busybox", "setsid", "strace", "ltrace", "chronic", "unbuffer", "caffeinate":
		return also("changes how commands run", wraps("", 0))
	case "flock", "taskset", "chroot":
		return also("changes how commands run", wraps("", 1))
	case "sudo", "doas", "pkexec":
		return (*call).sudo
	case "su", "runuser":
		return func(k *call) {
			k.privilege(k.name + " acts as another user")
			k.inline(k.parse("c= command= s= l m p", loose).values("c command"), syntax.LangBash)
		}
	case "xargs":
		return (*call).xargs
	case "sh", "dash", "bash", "zsh", "ksh", "ash":
		return (*call).shell
	case "eval":
		return also("runs text as shell code", func(k *call) { k.inline(k.args, k.dialect) })
	case "watch":
		return also("runs text as shell code", func(k *call) {
			k.inline(k.parse("n= interval= d t", strict|ordered).operands, syntax.LangPOSIX)
		})
	case "trap":
		return also("runs text as shell code", func(k *call) { k.inline(k.args[:min(1, len(k.args))], k.dialect) })
	case "parallel", "alias", "hash", "enable", "fish", "csh", "tcsh":
		return also("can run any command", func(k *call) { k.doubt("what " + k.name + " runs is unknown") })
	}
	return nil
}

// inline classifies words that are joined and given to a shell.
func (k *call) inline(words []word, dialect syntax.LangVariant) {
	texts, all := leading(words)
	if !all || len(texts) == 0 {
		k.doubt("the script is unknown until it runs")
		return
	}
	k.script(strings.Join(texts, " "), dialect)
}

func (k *call) shell() {
	if len(k.args) == 1 && k.args[0].is("--version") {
		return
	}
	p := k.parse("c e u x n o= norc noprofile", strict|ordered)
	for _, w := range p.values("o") {
		if !w.is("pipefail errexit nounset") {
			k.harm("the option changes what the script does")
		}
	}
	dialect := syntax.LangBash
	if among(k.name, "sh dash ash") {
		dialect = syntax.LangPOSIX
	} else if k.name != "bash" {
		k.harm(k.name + " has syntax of its own")
	}
	switch {
	case len(p.operands) == 0, strings.HasPrefix(p.operands[0].text, "+"), p.operands[0].is("- /dev/stdin"):
		k.doubt("the script is unknown until it runs")
	case p.has("c"):
		k.run(parsed{}, nil)
		k.inline(p.operands[:1], dialect)
	case p.has("n"):
		k.reads(p.operands[0])
	default:
		k.harm("the effect of the script is unknown")
		k.reads(p.operands[0])
	}
}

func (k *call) env() {
	p := k.parse("0 null i! u= unset=", strict|ordered)
	if p.has("u unset") {
		k.harm("unsetting a variable can change what a command does")
	}
	k.run(p, k.exports(p.operands))
}

func (k *call) sudo() {
	k.privilege(k.name + " acts as another user")
	p := k.parse("n E H S k b u= g= p= user= non-interactive preserve-env?", strict|ordered)
	k.run(p, k.exports(p.operands))
}

// exports records leading NAME=value words, and returns the command after them.
func (k *call) exports(words []word) []word {
	n := slices.IndexFunc(words, func(w word) bool { return w.many || !strings.Contains(w.text, "=") })
	if n < 0 {
		n = len(words)
	}
	for _, w := range words[:n] {
		name, _, _ := strings.Cut(w.text, "=")
		k.set(name, w.from(len(name)+1), true, words[n:])
	}
	return words[n:]
}

func (k *call) xargs() {
	p := k.parse(`0 r t x n= P= L= s= d= E= I= i? l? a< null no-run-if-empty verbose max-args= max-procs= max-lines? delimiter= replace? arg-file<`, strict|ordered)
	command := slices.Clone(p.operands)
	if len(command) == 0 {
		k.run(p, nil)
		return
	}
	marks := p.values("I i replace")
	if len(marks) > 0 {
		mark := marks[len(marks)-1]
		p.unclear = p.unclear || mark.open || len(marks) > 1
		if mark.text == "" {
			mark.text = "{}"
		}
		for i, w := range command {
			command[i] = w.filled(mark.text, word{})
		}
	}
	// A later count of lines or arguments turns replacement off again.
	if marks == nil || p.has("n L l max-args max-lines") {
		command = append(command, anything())
	}
	k.run(p, command)
}
