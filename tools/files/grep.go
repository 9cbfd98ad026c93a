package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/limpet/limpet/internal/place"
	"github.com/limpet/limpet/tools"
)

const (
	defaultResults = 200
	maxContext     = 100
	// maxLine is the longest line that is searched; snippetBytes of it are shown.
	maxLine      = 16 << 20
	snippetBytes = 400
)

type grepArgs struct {
	Pattern       string `json:"pattern"`
	Path          string `json:"path,omitempty" jsonschema:"file or folder"`
	Include       string `json:"include,omitempty" jsonschema:"glob such as *.go"`
	OutputMode    string `json:"output_mode,omitempty" enum:"content,files_with_matches,count"`
	CaseSensitive *bool  `json:"case_sensitive,omitempty" jsonschema:"default true"`
	Before        int    `json:"context_before,omitempty"`
	After         int    `json:"context_after,omitempty"`
	MaxResults    int    `json:"max_results,omitempty"`
}

// A grep is a search of what files hold. Its buffers serve every file.
type grep struct {
	search
	grepArgs
	re     *regexp.Regexp
	reader *bufio.Reader
	line   []byte
	redact func(string) string
}

func (f *family) grep(_ context.Context, c tools.Caller, a grepArgs) (tools.Plan, error) {
	re, err := a.compile()
	if err != nil {
		return tools.Plan{}, err
	}
	p, err := place.ToRead(f.bounds, c, a.Path)
	if err != nil {
		return tools.Plan{}, err
	}
	plan := p.Plan(func(ctx context.Context, call tools.Call) (tools.Result, error) {
		g := grep{search: search{Place: p, max: cmp.Or(a.MaxResults, defaultResults), chosen: a.MaxResults > 0}, grepArgs: a, re: re, redact: call.Redact, reader: bufio.NewReaderSize(nil, 32<<10)}
		return g.result(g.start(ctx), "No matches.", "Narrow the pattern, path or include, or raise max_results.")
	})
	plan.Summary = a.Pattern
	if p.Name() != "." {
		plan.Summary += " in " + p.Name()
	}
	return plan, nil
}

// compile checks the arguments, and returns the expression to look for.
func (a grepArgs) compile() (*regexp.Regexp, error) {
	switch {
	case a.Pattern == "":
		return nil, errors.New("pattern is empty; to find files by name, use glob_search")
	case a.Before < 0 || a.After < 0 || a.MaxResults < 0:
		return nil, errors.New("context_before, context_after and max_results can't be negative")
	case a.Before > maxContext || a.After > maxContext:
		return nil, fmt.Errorf("the limit for context is %d lines; use file_read for more", maxContext)
	}
	if err := checkGlob(cmp.Or(a.Include, "*")); err != nil {
		return nil, fmt.Errorf("include %w", err)
	}
	pattern := a.Pattern
	if a.CaseSensitive != nil && !*a.CaseSensitive {
		pattern = "(?i)" + pattern
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w; put \\ before a character such as ( to match it as it is", err)
	}
	return re, nil
}

var errBinary = errors.New("is a binary file, so it was not searched")

func (g *grep) start(ctx context.Context) error {
	file, err := g.Open()
	if err == nil {
		if err = g.scan(ctx, file, g.Name()); errors.Is(err, errBinary) {
			return fmt.Errorf("%s %w", g.Name(), err)
		}
		return err
	}
	if !errors.Is(err, place.ErrFolder) {
		return err
	}
	g.descend = func(string) bool { return true }
	g.visit = func(dir place.Dir, entry fs.DirEntry, rel string) error {
		name := g.Show(dir.Path(entry.Name()))
		if !entry.Type().IsRegular() || !g.includes(rel, name) {
			return nil
		}
		file, err := dir.Open(entry.Name(), os.O_RDONLY)
		if err != nil {
			return err
		}
		if err := g.scan(ctx, file, name); !errors.Is(err, errBinary) {
			return err
		}
		return nil
	}
	return g.run(ctx)
}

// includes matches a file's own name, its path from the top of the search, and
// its path as it is shown: a model may mean any of them.
func (g *grep) includes(rel, shown string) bool {
	glob := strings.TrimPrefix(g.Include, "./")
	return glob == "" || doublestar.MatchUnvalidated(glob, filepath.Base(rel)) ||
		doublestar.MatchUnvalidated(glob, rel) || doublestar.MatchUnvalidated(glob, shown)
}

// scan searches one file, and closes it.
func (g *grep) scan(ctx context.Context, file *os.File, name string) error {
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	g.reader.Reset(stoppable{ctx, file})
	head, err := sniff(g.reader)
	if err != nil {
		return err
	}
	if isBinary(head) {
		return errBinary
	}
	r := asText(g.reader, head)
	if cmp.Or(g.OutputMode, "content") == "content" {
		return g.showLines(r, quoted(name))
	}
	count := 0
	for g.next(r, &err) {
		if !g.re.Match(g.line) {
			continue
		}
		if g.OutputMode == "files_with_matches" {
			return g.add(quoted(name))
		}
		count++
	}
	if err != nil || count == 0 {
		return err
	}
	return g.add(fmt.Sprintf("%s:%d", quoted(name), count))
}

// next reads g.line. It returns false at the end of the file, or sets *failed.
func (g *grep) next(r *bufio.Reader, failed *error) bool {
	var err error
	if g.line, err = readLine(r, g.line[:0], 0, maxLine); len(g.line) > maxLine {
		err = errors.New("a line is over the limit of 16 MiB")
	} else if len(g.line) > snippetBytes { // A cut could leave half of a secret.
		g.line = append(g.line[:0], g.redact(string(g.line))...)
	}
	if !errors.Is(err, io.EOF) {
		*failed = err
	}
	return err == nil
}

// showLines prints matches as name:line:text, and context as name-line-text.
func (g *grep) showLines(r *bufio.Reader, name string) (err error) {
	var before []string
	printed, until := 0, 0
	for n := 1; err == nil && g.next(r, &err); n++ {
		switch {
		case g.re.Match(g.line):
			var lines strings.Builder
			if g.Before+g.After > 0 && g.found > 0 && (printed == 0 || n-len(before) > printed+1) {
				lines.WriteString("--\n")
			}
			for i, line := range before {
				fmt.Fprintf(&lines, "%s-%d-%s\n", name, n-len(before)+i, line)
			}
			fmt.Fprintf(&lines, "%s:%d:%s", name, n, snippet(g.line, g.re.FindIndex(g.line)[0]))
			err = g.add(lines.String())
			before, printed, until = before[:0], n, n+g.After
		case n <= until:
			err = g.print(fmt.Sprintf("%s-%d-%s", name, n, snippet(g.line, 0)))
			printed = n
		case g.Before > 0:
			before = append(before[max(0, len(before)+1-g.Before):], snippet(g.line, 0))
		}
	}
	return err
}

// snippet is a line or, of a long one, the part around the byte at.
func snippet(line []byte, at int) string {
	start := max(0, min(at-snippetBytes/4, len(line)-snippetBytes))
	end := min(len(line), start+snippetBytes)
	open, shut := "", ""
	if start > 0 {
		for open = "…"; start < at && !utf8.RuneStart(line[start]); {
			start++
		}
	}
	if end < len(line) {
		for shut = "…"; end > at && !utf8.RuneStart(line[end]); {
			end--
		}
	}
	return open + string(valid(line[start:end])) + shut
}
