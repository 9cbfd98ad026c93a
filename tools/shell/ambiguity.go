package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ambiguity names a construct on which the parser and a real shell may
// disagree, so that a command could hide in it. It returns "" if there is none.
func (c *classifier) ambiguity(file *syntax.File) (why string) {
	switch {
	case strings.ContainsAny(c.text, "\r\x00\x01\x7f"):
		return "its control characters"
	case strings.Contains(c.text, "$\\\n"), strings.Contains(c.text, "\\\\\\\n"):
		return "its continued line"
	case c.dialect == syntax.LangPOSIX && hasBashSyntax(c.text):
		return "its bash syntax"
	}
	for n := range syntax.Preorder(file) {
		if why = c.ambiguous(n); why != "" {
			break
		}
	}
	return why
}

// hasBashSyntax looks for what parses as POSIX but means something else where sh is bash.
func hasBashSyntax(text string) bool {
	text = strings.ReplaceAll(text, "$((", "")
	return strings.Contains(text, "$'") || strings.Contains(text, "$[") || strings.Contains(text, "((") || strings.Contains(text, "}>") || strings.Contains(text, "}<")
}

func (c *classifier) ambiguous(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Comment:
		at := min(int(n.Hash.Offset()), len(c.text))
		line, _, _ := strings.Cut(c.text[at:], "\n")
		if strings.HasSuffix(line, `\`) || at > 0 && !onlyOf(c.text[at-1:at], " \t\n;") || strings.HasSuffix(c.text[:at], "\\\n") {
			return "its comment"
		}
	case *syntax.ExtGlob:
		return "its extended pattern"
	case *syntax.CmdSubst:
		if n.TempFile || n.ReplyVar {
			return "its substitution"
		}
		// Backquotes end at the next one, whatever is quoted or commented out.
		if s := c.source(n); n.Backquotes && (strings.Count(s, "`") != 2 || strings.Contains(s, `\\`) || strings.Contains(s, `\$`) || strings.Contains(s, `\"`)) {
			return "its backquotes"
		}
	case *syntax.ParamExp:
		if s := c.source(n); strings.Contains(s, "'") && strings.ContainsAny(s[1:len(s)-1], "$`}\"") || strings.Contains(s, "<(") || strings.Contains(s, ">(") {
			return "what is inside its ${...}"
		}
	case *syntax.Redirect:
		if n.Hdoc != nil && c.unclearEnd(n) {
			return "its here-document"
		}
	}
	return ""
}

// unclearEnd reports whether a shell could end a here-document early.
func (c *classifier) unclearEnd(r *syntax.Redirect) bool {
	written := c.source(r.Word)
	end := strings.Trim(written, `'"\`)
	if !onlyOf(end, lower+upper+digits+"_-.") {
		return true
	}
	body := c.source(r.Hdoc)
	if written == end {
		body = strings.ReplaceAll(body, "\\\n", "")
	}
	// The node's extent takes in the closing line.
	lines := strings.Split(body, "\n")
	for i, line := range lines {
		rest, ok := strings.CutPrefix(strings.TrimLeft(line, "\t"), end)
		if ok && (rest == "" && i < len(lines)-1 || strings.Contains(rest, ")")) {
			return true
		}
	}
	return false
}
