package userfile

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	noBreak      = "\u00a0"
	retypeSpaces = "has a no-break space, so retype its spaces"
	useStraight  = `has curly quotes; use straight quotes (")`
)

// Hint names what copying from a page or a terminal left in a file that failed
// to parse at a line, since parsers report that obscurely. It is "" or a clause
// to add to the message, and quotes nothing of the file, which may hold secrets.
func Hint(src string, line int) string {
	if strings.HasPrefix(strings.TrimSpace(src), "```") {
		return "; remove the ``` lines (Markdown fences) around the file"
	}
	if !json.Valid([]byte(src)) && json.Valid(regexp.MustCompile(`,\s*([}\]]|$)`).ReplaceAll([]byte(src), []byte("$1"))) {
		return "; remove the comma after the last item"
	}
	// YAML notices a bad space some lines later, so those count on any line.
	spaced := regexp.MustCompile(`^[\s-]*("?[\w.-]+"?\s*[:=]?\s*)?` + noBreak)
	quoted := regexp.MustCompile(`(^|[=:,\[{])\s*[“”‘’]`)
	n, elsewhere := 0, ""
	for s := range strings.Lines(src) {
		switch n++; {
		case strings.Contains(s, "\x1b"):
			return fmt.Sprintf("; line %d has terminal colour codes, so remove them", n)
		case n == line && strings.HasPrefix(s, "```"):
			return "; remove the ``` lines (Markdown fences)"
		case n == line && strings.HasPrefix(strings.TrimSpace(s), "//"):
			return "; remove the // comment, which this kind of file can't have"
		case n == line && quoted.MatchString(s):
			return "; the line " + useStraight
		case n == line && strings.Contains(s, noBreak):
			return "; the line " + retypeSpaces
		case elsewhere == "" && strings.Contains(s, noBreak) && spaced.MatchString(s):
			elsewhere = fmt.Sprintf("; line %d %s", n, retypeSpaces)
		}
	}
	return elsewhere
}

// misread finds the pasted spaces and quotes that YAML takes for plain text
// without complaint. afterKey says that the node is on the line of its key.
func misread(file string, node *yaml.Node, afterKey bool) error {
	if s := node.Value; node.Kind == yaml.ScalarNode && node.Style == 0 {
		word, _, spaced := strings.Cut(s, noBreak)
		switch {
		case spaced && (word == "" || !afterKey && !strings.Contains(word, " ") && (word == "-" || strings.HasSuffix(word, ":"))):
			return Errorf(file, node.Line, "the line %s", retypeSpaces)
		case wrapped(s, "“", "”"), wrapped(s, "‘", "’"):
			return Errorf(file, node.Line, "the line %s in their place, or around them to keep them", useStraight)
		}
	}
	for i, child := range node.Content {
		if err := misread(file, child, node.Kind == yaml.MappingNode && i%2 == 1 && node.Content[i-1].Line == child.Line); err != nil {
			return err
		}
	}
	return nil
}

func wrapped(s, opening, closing string) bool {
	return strings.HasPrefix(s, opening) && strings.HasSuffix(s, closing) && strings.Count(s, opening) == 1
}
