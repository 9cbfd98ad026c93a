package mcp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/limpet/limpet/internal/secret"
	"github.com/limpet/limpet/internal/userfile"
)

// An entry is one server as it is written, with its variables unexpanded.
type entry struct {
	Type     string            `json:"type"`
	Command  string            `json:"command"`
	Args     []string          `json:"args"`
	Env      map[string]string `json:"env"`
	Cwd      string            `json:"cwd"`
	URL      string            `json:"url"`
	BaseURL  string            `json:"baseUrl"`
	Headers  map[string]string `json:"headers"`
	Auth     string            `json:"auth"`
	Disabled bool              `json:"disabled"`
	Allowed  []string          `json:"allowedTools"`
	Blocked  []string          `json:"blockedTools"`

	name, file string
	line       int
}

func (e entry) digest() string {
	data, _ := json.Marshal(e)
	return fmt.Sprintf("%x", sha256.Sum256(append(data, e.file...)))
}

func (e entry) offers(tool string) bool {
	return (e.Allowed == nil || slices.Contains(e.Allowed, tool)) && !slices.Contains(e.Blocked, tool)
}

// readConfig returns a file's servers, and what is wrong with the rest.
func readConfig(file string) (entries []entry, problems []error) {
	src, err := userfile.Read(file)
	if err != nil {
		return nil, []error{err}
	} else if strings.TrimSpace(src) == "" {
		return nil, nil
	}
	root, err := hujson.Parse([]byte(src + "\n"))
	if err != nil {
		var line int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line) // The library gives the place only as text.
		return nil, []error{userfile.Errorf(file, line, "it is not valid JSON: %v%s", cmp.Or(errors.Unwrap(err), err), userfile.Hint(src, line))}
	}
	root.Standardize()
	lineOf := func(v hujson.Value) int { return 1 + strings.Count(src[:v.StartOffset], "\n") }
	top, _ := root.Value.(*hujson.Object)
	found := false
	for _, section := range cmp.Or(top, &hujson.Object{}).Members {
		key := strings.ToLower(section.Name.Value.(hujson.Literal).String())
		if list, ok := section.Value.Value.(*hujson.Array); ok && key == "imports" && len(list.Elements) > 0 {
			problems = append(problems, userfile.Errorf(file, lineOf(section.Name), "imports are not followed; copy the servers you want into mcpServers"))
		}
		servers, ok := section.Value.Value.(*hujson.Object)
		if !ok || key != "mcpservers" && key != "servers" {
			continue
		}
		found = true
		for _, m := range servers.Members {
			e := entry{name: m.Name.Value.(hujson.Literal).String(), file: file, line: lineOf(m.Name)}
			if err := e.decode(m.Value.Pack()); err != nil {
				problems = append(problems, userfile.Errorf(file, e.line, "the server %q is left out: %v", e.name, err))
			} else if !e.Disabled {
				entries = append(entries, e)
			}
		}
	}
	if !found && (top == nil || len(top.Members) > 0) {
		problems = append(problems, userfile.Errorf(file, lineOf(root), `it must have the form {"mcpServers": {"NAME": {...}}}`))
	}
	return entries, problems
}

func (e *entry) decode(data []byte) (err error) {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(data, e)); ok && !e.Disabled {
		return fmt.Errorf("%s can't be a JSON %s", cmp.Or(wrong.Field, "it"), wrong.Value)
	}
	e.URL, e.Command = cmp.Or(e.URL, e.BaseURL), strings.TrimSpace(e.Command)
	kind := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(e.Type))
	switch {
	case e.Disabled:
	case e.name == "" || strings.ContainsAny(e.name, "*\n"):
		return errors.New("it needs a name on one line, without *")
	case kind == "sse":
		return errors.New(`the sse transport is not supported; use "type": "http" with its streamable HTTP address, which often ends in /mcp`)
	case !slices.Contains([]string{"", "stdio", "http", "streamablehttp"}, kind):
		return fmt.Errorf("its type must be stdio or http, not %q", e.Type)
	case (e.Command == "") == (e.URL == ""):
		return errors.New("it needs either a command or a url")
	case kind != "" && (kind == "stdio") != (e.Command != ""):
		return errors.New("type stdio goes with a command, and type http with a url")
	case strings.EqualFold(e.Auth, "oauth") && e.URL != "" && len(e.Headers) == 0:
		return errors.New("OAuth is not supported; give it a token in headers")
	case len(e.Args) == 0 && strings.ContainsAny(e.Command, " \t") && userfile.Stamp(e.Command) == "":
		if e.Args, err = splitCommand(e.Command); len(e.Args) == 0 {
			return fmt.Errorf(`its command must be one program and its arguments, or else go through "sh -c": %w`, cmp.Or(err, errors.New("it is empty")))
		}
		e.Command, e.Args = e.Args[0], e.Args[1:]
	}
	return nil
}

// splitCommand undoes a command line's quoting. Variables stay as written, so
// that a value with spaces is still one argument.
func splitCommand(line string) (args []string, err error) {
	var join func(parts []syntax.WordPart, escapes string) string
	join = func(parts []syntax.WordPart, escapes string) (word string) {
		for _, part := range parts {
			switch p := part.(type) {
			case *syntax.Lit:
				word += regexp.MustCompile(`\\(`+escapes+`)`).ReplaceAllString(p.Value, "$1")
			case *syntax.SglQuoted:
				word += p.Value
			case *syntax.DblQuoted:
				word += join(p.Parts, "[\"$`\\\\]")
			default:
				word += line[p.Pos().Offset():p.End().Offset()]
			}
		}
		return word
	}
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line)) {
		if err != nil {
			return nil, err
		}
		args = append(args, join(word.Parts, "."))
	}
	return args, nil
}

// expanded fills in the variables, and has the secrets among them hidden.
func (e entry) expanded(o Options) (_ entry, err error) {
	variable := regexp.MustCompile(`\$\{(?:env:)?(\w+)(:-[^}]*)?\}|\$env:(\w+)`)
	account, _ := os.UserHomeDir()
	hide := func(name, value string) string {
		if secret.Named(name) {
			o.Hide(name, value)
			o.Hide(name, strings.TrimPrefix(value, "Bearer "))
		}
		return value
	}
	fill := func(s string) string {
		if s == "~" || strings.HasPrefix(s, "~/") {
			s = account + s[1:]
		}
		return variable.ReplaceAllStringFunc(s, func(use string) string {
			m := variable.FindStringSubmatch(use)
			name := m[1] + m[3]
			if o.Env(name) == "" && m[2] == "" {
				err = fmt.Errorf("%s is not set; put it in %s", name, filepath.Join(o.Home, ".env"))
			}
			return hide(name, cmp.Or(o.Env(name), strings.TrimPrefix(m[2], ":-")))
		})
	}
	fillAll := func(values map[string]string) map[string]string {
		filled := map[string]string{}
		for name, value := range values {
			filled[name] = hide(name, fill(value))
		}
		return filled
	}
	e.Command, e.URL, e.Cwd, e.Env, e.Headers, e.Args = fill(e.Command), fill(e.URL), fill(e.Cwd), fillAll(e.Env), fillAll(e.Headers), slices.Clone(e.Args)
	for i, arg := range e.Args {
		e.Args[i] = fill(arg)
	}
	// Many servers load the .env of the folder they start in, so that isn't Limpet's home.
	if dir := filepath.Dir(e.file); e.Cwd == "" && dir == filepath.Clean(o.Home) {
		e.Cwd = cmp.Or(account, "/")
	} else if !filepath.IsAbs(e.Cwd) {
		e.Cwd = filepath.Join(dir, e.Cwd)
	}
	return e, err
}
