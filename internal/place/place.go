// Package place turns a tool's path argument into a file: it resolves the
// path, says what reaching it means to the gate, and opens the very file that
// was judged.
package place

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/limpet/limpet/internal/sandbox"
	"github.com/limpet/limpet/tools"
)

// A Place is a path that a call wants to use.
type Place struct {
	// Path is absolute and holds no symbolic link. It may not exist.
	Path string
	// Part is what the gate must judge before Path is used.
	Part tools.Part
	// Workspace is the caller's, resolved like Path.
	Workspace string
	// Area judges the paths below Path.
	Area *sandbox.Area

	home string
}

// ToRead finds a file or folder that a call will read. A closed one gives a
// *tools.RefusedError.
func ToRead(b sandbox.Bounds, c tools.Caller, path string) (Place, error) {
	return find(b, c, path, tools.Read)
}

// ToWrite is ToRead for a file that a call will create or add to.
func ToWrite(b sandbox.Bounds, c tools.Caller, path string) (Place, error) {
	return find(b, c, path, tools.Write)
}

func find(b sandbox.Bounds, c tools.Caller, path string, access tools.Access) (Place, error) {
	workspace, err := sandbox.Resolve(c.Workspace, ".")
	if err != nil {
		return Place{}, err
	}
	resolved, err := sandbox.Resolve(workspace, path)
	if err != nil {
		return Place{}, err
	}
	area := b.In
	if access == tools.Read {
		area = b.Lately
	}
	p := Place{Path: resolved, Workspace: workspace, Area: area(workspace), home: b.Home}
	p.Part = tools.Part{Access: access, Words: []string{resolved}, Grant: tools.WholeTool}
	write := access != tools.Read
	switch p.Area.Reach(resolved, write) {
	case sandbox.Closed:
		return Place{}, &tools.RefusedError{Rule: resolved + " is among Limpet's own files or the user's credentials, which are closed to tools at every level of autonomy"}
	case sandbox.Outside:
		p.outside(write)
	}
	// The path as given counts too, since .git may itself be a link.
	if why := cmp.Or(sandbox.RunsLater(workspace, resolved), sandbox.RunsLater(workspace, filepath.Clean(path))); write && why != "" {
		p.Part.Access, p.Part.Sensitive, p.Part.Grant = tools.Destructive, true, ""
		p.Part.Reason = strings.TrimSuffix(why+"; "+p.Part.Reason, "; ")
	}
	return p, nil
}

func (p *Place) outside(write bool) {
	verb, setting := "read", "tools.read_roots"
	if write {
		verb, setting = "write", "tools.file_roots"
	}
	folder := p.Path
	if write || !isFolder(folder) {
		folder = filepath.Dir(folder)
	}
	p.Part.Access, p.Part.Sensitive = tools.Destructive, true
	p.Part.Reason = fmt.Sprintf("%s is outside the workspace and %s", p.Path, setting)
	p.Part.Grant = verb + " in " + folder
}

// Plan is the plan of a call that uses only this place. Its stamp is the path,
// so an approval goes stale if a link leads elsewhere by the time it is given.
func (p Place) Plan(run func(context.Context, tools.Call) (tools.Result, error)) tools.Plan {
	return tools.Plan{Parts: []tools.Part{p.Part}, Summary: p.Name(), Stamp: p.Path, Run: run}
}

// listable refuses to show the names of saved outputs. Knowing a name is what
// entitles a conversation to read one.
func (p Place) listable() error {
	output, err := sandbox.Resolve(p.home, "output")
	if p.home != "" && err == nil && strings.HasPrefix(p.Path+"/", output+"/") {
		return errors.New("saved outputs can't be listed; use the exact path that a result gave")
	}
	return nil
}

// Overwrite marks a write as one that replaces what is there.
func (p *Place) Overwrite() {
	if p.Part.Access != tools.Destructive {
		p.Part.Access, p.Part.Reason = tools.Destructive, "it overwrites "+p.Name()
	}
}

// Name is Path as it is shown: relative, if it is in the workspace.
func (p Place) Name() string { return p.Show(p.Path) }

// Show is Name for any resolved path.
func (p Place) Show(path string) string {
	if path == p.Workspace {
		return "."
	}
	rel, ok := strings.CutPrefix(path, p.Workspace+"/")
	if ok && strings.HasPrefix(rel, "~") {
		return "./" + rel // or it would be read back as the home folder
	}
	return rel
}
