// Package pdf extracts the text of PDF files.
//
// A crafted file can make the parser recurse, loop or allocate without end,
// and Go can recover from none of those. So parsing happens in a copy of this
// program, which ends itself when it passes a limit.
package pdf

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// MaxSize is the largest file that is read, in bytes.
const MaxSize = 50 << 20

const (
	maxText  = 16 << 20
	maxPages = 50_000
	maxTime  = time.Minute
)

// An Error says why a file can't be read.
type Error string

func (e Error) Error() string { return string(e) }

// The reasons.
const (
	ErrNotPDF    Error = "the file is not a PDF"
	ErrTooLarge  Error = "the PDF is over the limit of 50 MiB; split it into smaller files"
	ErrEncrypted Error = "the PDF is encrypted, with a password or a cipher that can't be read here; save a copy without protection"
	ErrDamaged   Error = "the PDF is damaged or uses a feature that can't be read here; get it again, or print it to a new PDF"
	ErrComplex   Error = "the PDF is damaged or too complex: reading it passed a limit on memory, time or size; try fewer pages"
	ErrScanned   Error = "the PDF has no readable text: it is scanned, blank or drawn as shapes, and needs OCR"
)

// A Range is the pages from First to Last, counted from 1.
type Range struct{ First, Last int }

// A Page is the text of one page.
type Page struct {
	Number int
	Text   string
	// Damaged says that some or all of the page's text is missing.
	Damaged bool
}

// A Document is the pages that were read, and how many the file has.
type Document struct {
	Pages []Page
	Total int
}

// Text returns the whole text, with a blank line between pages.
func Text(ctx context.Context, data []byte) (string, error) {
	doc, err := Read(ctx, data, []Range{{1, maxPages}}, maxText)
	if err != nil {
		return "", err
	}
	if len(doc.Pages) < doc.Total {
		return "", ErrComplex
	}
	var parts []string
	found := false
	for _, p := range doc.Pages {
		if p.Text != "" {
			parts, found = append(parts, p.Text), true
		}
		if p.Damaged {
			parts = append(parts, fmt.Sprintf("[Page %d could not be read in full.]", p.Number))
		}
	}
	if !found {
		return "", ErrScanned
	}
	return strings.Join(parts, "\n\n"), nil
}

// Read returns the pages that lie in any of the ranges, in the file's order.
// It stops after the page that takes the text past enough bytes.
func Read(ctx context.Context, data []byte, ranges []Range, enough int) (Document, error) {
	if len(data) > MaxSize {
		return Document{}, ErrTooLarge
	}
	start := bytes.Index(data[:min(len(data), 1024)], []byte("%PDF-"))
	if start < 0 {
		return Document{}, ErrNotPDF
	}
	data = data[start:]
	program, err := self()
	if err != nil {
		return Document{}, err
	}
	job, err := json.Marshal(request{len(data), ranges, min(enough, maxText)})
	if err != nil {
		return Document{}, err
	}
	limited, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	cmd := exec.CommandContext(limited, program)
	cmd.Args, cmd.Env, cmd.Stdin = []string{childName, string(job)}, []string{"GOTRACEBACK=none"}, bytes.NewReader(data)
	out, err := cmd.Output()
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return Document{}, ctx.Err()
	case errors.As(err, &exit):
		return Document{}, ErrComplex
	case err != nil:
		return Document{}, fmt.Errorf("starting the PDF reader: %w", err)
	}
	var r reply
	if err := json.Unmarshal(out, &r); err != nil {
		return Document{}, fmt.Errorf("the PDF reader's reply: %w", err)
	}
	if r.Err != "" {
		return Document{}, r.Err
	}
	return r.Document, nil
}

func self() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // valid even after an upgrade replaces the file
	}
	return os.Executable()
}
