package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/limpet/limpet/internal/place"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/internal/undo"
	"github.com/limpet/limpet/tools"
)

// maxEdit is the size of the largest file that is held in memory to change it.
const maxEdit = 10 << 20

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Append  bool   `json:"append,omitempty"`
}

func (f *family) write(_ context.Context, c tools.Caller, a writeArgs) (tools.Plan, error) {
	if a.Path == "" || strings.HasSuffix(a.Path, "/") {
		return tools.Plan{}, errors.New("path must name a file; its folders are made as needed")
	}
	p, err := place.ToWrite(f.bounds, c, a.Path)
	if err != nil {
		return tools.Plan{}, err
	}
	change := undo.Change{Path: p.Path, Data: []byte(a.Content), Append: a.Append}
	file, old, err := openOld(p.Path)
	if err == nil {
		defer file.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return failing(p, p.Explain(err))
	}
	if change.Stamp, err = undo.Stamp(old, a.Append); err != nil {
		return failing(p, err)
	}
	var verb, detail string
	switch {
	case old == nil:
		verb, detail = "Created", diff("/dev/null", p.Name(), "", a.Content)
	case a.Append:
		verb, detail = "Appended to", diff(p.Name(), p.Name()+" (added at the end)", "", a.Content)
		change.Data, err = encodeLike(old, change.Data)
	default:
		p.Overwrite()
		verb = "Overwrote"
		detail, err = overwriteDiff(p.Name(), old, a.Content)
	}
	if err != nil {
		return failing(p, err)
	}
	return f.changing(p, change, detail, fmt.Sprintf("%s %s (%s).", verb, p.Name(), text.Count(len(change.Data), "byte"))), nil
}

// openOld opens the file that a change starts from.
func openOld(path string) (*os.File, *io.SectionReader, error) {
	file, err := place.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, io.NewSectionReader(file, 0, info.Size()), nil
}

// encodeLike makes text fit to be appended to old, which may be UTF-16.
func encodeLike(old *io.SectionReader, data []byte) ([]byte, error) {
	head := make([]byte, 2)
	n, _ := old.ReadAt(head, 0)
	if enc := utf16Of(head[:n]); enc != nil {
		return enc.NewEncoder().Bytes(data)
	}
	return data, nil
}

func overwriteDiff(name string, old *io.SectionReader, content string) (string, error) {
	if old.Size() <= maxDiff {
		data, err := io.ReadAll(old)
		if err != nil {
			return "", err
		}
		if !isBinary(data) && utf16Of(data) == nil {
			return diff(name, name, string(data), content), nil
		}
	}
	return diff(fmt.Sprintf("%s (all %d bytes are replaced; they are not shown)", name, old.Size()), name, "", content), nil
}

// changing is the plan to make a change, and then to say output.
func (f *family) changing(p place.Place, change undo.Change, detail, output string) tools.Plan {
	plan := p.Plan(func(ctx context.Context, call tools.Call) (tools.Result, error) {
		if err := f.undo.Apply(ctx, call.Run, change); err != nil {
			return tools.Result{}, fmt.Errorf("%s: %w", p.Name(), err)
		}
		return tools.Result{Output: output}, nil
	})
	plan.Detail = detail
	plan.Stamp += " " + change.Stamp
	return plan
}

// failing is the plan of a change that can't be made. It is judged like any
// other before it fails, since the error tells something of the file, and that
// may be a file that the caller isn't allowed to read.
func failing(p place.Place, err error) (tools.Plan, error) {
	return p.Plan(func(context.Context, tools.Call) (tools.Result, error) { return tools.Result{}, err }), nil
}
