// Package send has the tool that gives the user a file.
package send

import (
	"context"
	"fmt"
	"io"

	"github.com/limpet/limpet/internal/place"
	"github.com/limpet/limpet/internal/sandbox"
	"github.com/limpet/limpet/tools"
)

const maxFile = 50 << 20

type args struct {
	Path    string `json:"path"`
	Comment string `json:"comment,omitempty"`
}

// New returns send_file. deliver takes a file to the caller's conversation or
// the job's destination, and says what became of it.
func New(b sandbox.Bounds, deliver func(call tools.Call, path string, content io.Reader, comment string) (string, error)) *tools.Tool {
	spec := tools.Spec{ID: "send_file", Access: tools.Write, Description: "Send a file, chart or image to the user, in this conversation."}
	return tools.NewPlanned(spec, func(_ context.Context, caller tools.Caller, a args) (tools.Plan, error) {
		p, err := place.ToRead(b, caller, a.Path)
		if err != nil {
			return tools.Plan{}, err
		}
		plan := p.Plan(func(_ context.Context, call tools.Call) (tools.Result, error) {
			file, err := p.Open()
			if err != nil {
				return tools.Result{}, err
			}
			defer file.Close()
			if info, err := file.Stat(); err == nil && (info.Size() > maxFile || info.Size() == 0) {
				return tools.Result{}, fmt.Errorf("%s is empty, or over the limit of 50 MiB", p.Name())
			}
			output, err := deliver(call, p.Path, io.LimitReader(file, maxFile), call.Redact(a.Comment))
			return tools.Result{Output: output}, err
		})
		plan.Parts = append(plan.Parts, tools.Part{Access: tools.Write, Grant: tools.WholeTool})
		return plan, nil
	})
}
