package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/tools"
)

// pageSize is under the gate's cap, which would cut out a page's middle.
const pageSize = 24_000

type fetchArgs struct {
	URL    string `json:"url"`
	Offset int    `json:"offset,omitempty"`
}

func fetchTool(o Options) *tools.Tool {
	spec := tools.Spec{ID: "web_fetch", Description: "Read a web page or PDF as Markdown.", Access: tools.Read, Everyday: true}
	return tools.NewPlanned(spec, func(ctx context.Context, _ tools.Caller, a fetchArgs) (tools.Plan, error) {
		a.URL = strings.TrimSpace(a.URL)
		part, host, err := o.Network.Part(ctx, a.URL, tools.Read)
		if err != nil {
			return tools.Plan{}, err
		}
		run := func(ctx context.Context, call tools.Call) (tools.Result, error) {
			p, err := fetch(ctx, o, a.URL, host)
			if p.text == "" {
				return tools.Result{}, err
			}
			p.text = call.Redact(p.text)
			if err == nil && (a.Offset < 0 || a.Offset >= len(p.text)) {
				err = fmt.Errorf("offset must be from 0 to %d", len(p.text)-1)
				return tools.Result{}, err
			}
			size := pageSize
			if call.Whole { // A program can't turn pages.
				size = len(p.text)
			}
			return tools.Result{Output: p.from(a.Offset, size)}, err
		}
		return tools.Plan{Parts: []tools.Part{part}, Summary: shown(a.URL), Detail: "GET " + shown(a.URL), Run: run}, nil
	})
}

// Fetcher lets another tool read a URL as web_fetch does. It gives the part for
// that tool's plan, and a function to call once the gate has passed it. The text
// is whole and isn't marked as outside content, since it is for storing.
func Fetcher(o Options) func(ctx context.Context, rawURL string) (tools.Part, func(context.Context) (string, error), error) {
	return func(ctx context.Context, rawURL string) (tools.Part, func(context.Context) (string, error), error) {
		part, host, err := o.Network.Part(ctx, rawURL, tools.Read)
		if err != nil {
			return part, nil, err
		}
		return part, func(ctx context.Context) (string, error) {
			p, err := fetch(ctx, o, rawURL, host)
			if err != nil {
				return "", err
			}
			return p.text, nil
		}, nil
	}
}

const needsScripts = "the page seems to need scripts to show its content; use browser"

type page struct {
	source, text string
	// scripted says that the page has scripts and next to no text.
	scripted bool
}

// from returns one stretch of the page, and says how to get the next.
func (p page) from(offset, size int) string {
	start := len(text.Head(p.text, max(offset, 0)))
	part := text.Head(p.text[start:], size)
	out := outside(p.source, part)
	if end := start + len(part); end < len(p.text) {
		out += fmt.Sprintf("\nBytes %d to %d of %d. For more, call again with offset %d.", start, end, len(p.text), end)
	}
	if p.scripted {
		out += "\nIf something is missing: " + needsScripts + "."
	}
	return out
}

// fetch may give an error page's text along with the error.
func fetch(ctx context.Context, o Options, rawURL, host string) (page, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
	if err != nil {
		return page{}, err
	}
	r, err := send(o.Network.Guarded("web", host), req)
	if err != nil {
		return page{}, err
	}
	p, err := read(ctx, o, r)
	switch {
	case r.status >= http.StatusBadRequest:
		p.text = text.Head(p.text, 2000)
		return p, errors.New(r.statusLine())
	case err != nil:
		return page{}, err
	case strings.TrimSpace(p.text) != "":
		return p, nil
	case p.scripted:
		return page{}, errors.New(needsScripts)
	}
	return page{}, errors.New("the page has no text")
}

func read(ctx context.Context, o Options, r reply) (p page, err error) {
	p.source = r.url.Redacted()
	if bytes.HasPrefix(r.body, []byte("%PDF-")) || r.mediaType() == "application/pdf" {
		if o.PDF == nil {
			return p, errors.New("this is a PDF, and no PDF reader is set up")
		}
		p.text, err = o.PDF(ctx, r.body)
		return p, err
	}
	var ok bool
	if p.text, ok = r.text(); !ok {
		return p, fmt.Errorf("this is %s, not a page, text or a PDF", text.Line(r.mediaType(), 60))
	}
	if r.isHTML() {
		p.text, p.scripted, err = markdown(p.text, r.url)
	}
	return p, err
}

func (r reply) mediaType() string {
	kind, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	if kind == "" {
		kind, _, _ = mime.ParseMediaType(http.DetectContentType(r.body))
	}
	return kind
}

func (r reply) isHTML() bool {
	kind := r.mediaType()
	return kind == "text/html" || kind == "application/xhtml+xml"
}

// text decodes the body, and reports whether it is text at all.
func (r reply) text() (string, bool) {
	encoding, name, certain := charset.DetermineEncoding(r.body, r.header.Get("Content-Type"))
	data := r.body
	// The library guesses windows-1252 from the first kilobyte alone.
	if guessed := !certain && (name == "windows-1252" || !r.isHTML()); !guessed || !utf8.Valid(data) {
		var err error
		if data, err = encoding.NewDecoder().Bytes(data); err != nil {
			return "", false
		}
	}
	if !r.isHTML() && bytes.IndexByte(data, 0) >= 0 {
		return "", false
	}
	return strings.TrimPrefix(string(data), "\ufeff"), true
}
