// Package jobs turns what a person or a model asks for into a checked job. The
// commands and the tools both make jobs through it.
package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/scheduler"
	"github.com/limpet/limpet/tools"
)

// A Spec is a job, or a change to one, as it is written. What is empty is left
// as it was.
type Spec struct {
	Cron     string `json:"cron,omitempty" jsonschema:"five fields"`
	Every    string `json:"every,omitempty" jsonschema:"such as 5m"`
	RunAt    string `json:"run_at,omitempty" jsonschema:"once, at a local date and time"`
	Delay    string `json:"delay,omitempty" jsonschema:"once, after such as 20m"`
	Timezone string `json:"timezone,omitempty"`
	Hours    string `json:"hours,omitempty" jsonschema:"only within such as 08:00-20:00"`
	Missed   string `json:"missed,omitempty" enum:"run,skip"`

	Message  string         `json:"message,omitempty" jsonschema:"sent as it is, with no model"`
	Prompt   string         `json:"prompt,omitempty" jsonschema:"a task for a model that won't see this conversation"`
	Command  string         `json:"command,omitempty"`
	Tool     string         `json:"tool,omitempty"`
	Workflow string         `json:"workflow,omitempty"`
	SOP      string         `json:"-"`
	Args     map[string]any `json:"args,omitempty" jsonschema:"for the tool or workflow"`
	Watch    *Watch         `json:"watch,omitempty" jsonschema:"act only when a read tool's result meets a condition"`

	Name    string   `json:"name,omitempty"`
	Model   string   `json:"model,omitempty"`
	Timeout string   `json:"timeout,omitempty"`
	To      string   `json:"to,omitempty" jsonschema:"default: here. Else terminal, pushover, slack:#channel or none"`
	Allow   []string `json:"allow,omitempty" jsonschema:"tools that it may use unasked"`
	Enabled *bool    `json:"enabled,omitempty"`
}

// A Watch is a Spec's condition.
type Watch struct {
	Tool   string         `json:"tool,omitempty"`
	Args   map[string]any `json:"args,omitempty"`
	When   string         `json:"when,omitempty" jsonschema:"changed, or such as $.value < 4"`
	Clear  string         `json:"clear,omitempty" jsonschema:"must hold before it can act again"`
	Repeat string         `json:"repeat,omitempty"`
}

// A Maker checks and stores jobs.
type Maker struct {
	DB   *store.DB
	Now  func() time.Time
	Gate *tools.Gate
	// Zone is the default time zone's name.
	Zone string
	// Redact keeps secrets out of what is stored.
	Redact func(string) string
	// Destination checks where results should go, and gives its lasting name
	// and its memory scope.
	Destination func(ctx context.Context, caller tools.Caller, to string) (name, scope string, err error)
	// CheckModel says whether a prompt could run on the named model.
	CheckModel func(name string) error
	// CheckFlow says whether a job's workflow or procedure could run.
	CheckFlow func(context.Context, scheduler.Job) error
	// Cancel ends a parked run.
	Cancel func(tx *store.Tx, run, reason string) (bool, error)
	// Serving reports whether a serve is there to run jobs.
	Serving func() bool
}

func invalid(format string, args ...any) error {
	return &tools.ArgumentError{Problem: fmt.Sprintf(format, args...)}
}

// Draft returns old with a spec applied and checked, without storing it. For a
// new job, old is the zero Job.
func (m Maker) Draft(ctx context.Context, caller tools.Caller, old scheduler.Job, s Spec) (job scheduler.Job, err error) {
	job, level := old, caller.Autonomy.AtMost(m.Gate.Policy().Autonomy)
	if old.ID == "" {
		job.Enabled, job.Schedule.Zone = true, m.Zone
		job.Task.Owner = scheduler.Owner{Person: caller.Person, Workspace: caller.Workspace, Scope: caller.MemoryScope(), ReplyTo: caller.ReplyTo}
	}
	// Whoever changes a job can't borrow more authority than they have.
	job.Task.Owner.Autonomy = string(tools.Autonomy(job.Task.Owner.Autonomy).AtMost(level))
	if s.Enabled != nil {
		job.Enabled = *s.Enabled
	}
	if job.Name = cmp.Or(strings.TrimSpace(s.Name), job.Name); len(job.Name) > 100 {
		return job, invalid("a job's name can have at most 100 characters")
	}
	now := m.Now()
	if job.Schedule, err = schedule(job.Schedule, s, now); err != nil {
		return job, err
	}
	if job.Schedule != old.Schedule || job.Enabled && !old.Enabled {
		if err := job.Schedule.Check(now); err != nil {
			return job, invalid("%v", err)
		}
	}
	if job.Task, err = m.task(job.Task, s); err != nil {
		return job, err
	}
	if s.To != "" || old.ID == "" {
		if job.Task.To, job.Task.Recall, err = m.Destination(ctx, caller, strings.TrimSpace(s.To)); err != nil {
			return job, invalid("%v", err)
		}
		// Those who could see it where it was made mustn't see what it recalls now.
		job.Task.Owner.Scope = caller.MemoryScope()
	}
	// Nor can they borrow its maker's grants.
	if What(job.Task) != What(old.Task) && job.Task.Owner.Person != caller.Person {
		job.Task.Owner.Person, job.Task.Owner.ReplyTo, job.Task.Approved = caller.Person, caller.ReplyTo, ""
	}
	if given(s.Workflow, s.SOP) > 0 || job.Task.Workflow != "" && len(s.Args) > 0 {
		if err := m.CheckFlow(ctx, job); err != nil {
			return job, err
		}
	}
	if s.Watch != nil && job.Task.Watch != nil {
		err = m.checkWatch(ctx, job)
	}
	return job, err
}

func given(values ...string) (n int) {
	for _, v := range values {
		if strings.TrimSpace(v) != "" {
			n++
		}
	}
	return n
}

// length reads a duration into d, unless it is empty.
func length(s string, d *scheduler.Duration) error {
	if s == "" {
		return nil
	}
	parsed, err := text.Duration(s)
	if *d = scheduler.Duration(parsed); err != nil {
		return invalid("%v", err)
	}
	return nil
}

func schedule(when scheduler.Schedule, s Spec, now time.Time) (scheduler.Schedule, error) {
	var every, delay scheduler.Duration
	if err := cmp.Or(length(s.Every, &every), length(s.Delay, &delay)); err != nil {
		return when, err
	}
	// A zero beside a real value is a model filling in what it doesn't use.
	if n := given(s.Cron, s.RunAt, s.Every, s.Delay); n > 1 && s.Every != "" && every == 0 {
		s.Every = ""
	}
	if n := given(s.Cron, s.RunAt, s.Every, s.Delay); n > 1 && delay == 0 {
		s.Delay = ""
	}
	when.Hours, when.Missed = cmp.Or(s.Hours, when.Hours), cmp.Or(strings.ToLower(s.Missed), when.Missed)
	zone, err := text.Zone(cmp.Or(s.Timezone, when.Zone))
	if err != nil {
		return when, invalid("%v", err)
	}
	when.Zone = zone.String()
	switch n := given(s.Cron, s.RunAt, s.Every, s.Delay); {
	case n > 1 || n == 0 && when.Cron == "" && when.Every == 0 && when.At.IsZero():
		return when, invalid("say when in exactly one way: a cron expression, an interval, a time or a delay")
	case n == 0:
		return when, nil
	case s.Every != "" && every == 0 || s.Delay != "" && delay == 0:
		return when, invalid("an interval or delay must be at least 1s")
	}
	when.Cron, when.Every, when.At, when.Start = strings.TrimSpace(s.Cron), every, time.Time{}, time.Time{}
	if delay > 0 {
		when.At = now.Add(time.Duration(delay))
	} else if when.At, err = at(s.RunAt, now.In(zone)); err != nil {
		return when, invalid("%v", err)
	}
	return when, nil
}

// at reads a time. One with no date means the next time that the clock shows it.
func at(s string, now time.Time) (time.Time, error) {
	t, err := text.Time(s, now.Location())
	for days := 0; err != nil && days < 2; days++ {
		if soon, bad := text.Time(now.AddDate(0, 0, days).Format(time.DateOnly)+" "+s, now.Location()); bad == nil && soon.After(now) {
			return soon, nil
		}
	}
	return t, err
}

// maxTask keeps a job small, since it is rewritten at every firing.
const maxTask = 64 << 10

func (m Maker) task(t scheduler.Task, s Spec) (scheduler.Task, error) {
	before := Request(t)
	switch n := given(s.Message, s.Prompt, s.Command, s.Tool, s.Workflow, s.SOP); {
	case n > 1 || n == 0 && given(t.Message, t.Prompt, t.Command, t.Tool, t.Workflow, t.SOP) == 0:
		return t, invalid("say what to do in exactly one way: a message, a prompt, a command, a tool or a workflow")
	case n == 1:
		t.Message, t.Prompt, t.Command, t.Tool, t.Args = m.Redact(s.Message), m.Redact(s.Prompt), s.Command, s.Tool, nil
		t.Workflow, t.SOP = s.Workflow, s.SOP
	}
	if len(s.Args) > 0 {
		if t.Args = encode(s.Args); t.Tool == "" && t.Workflow == "" {
			return t, invalid("arguments go with a tool or a workflow, and this job has neither")
		}
	}
	if after := Request(t); after.Tool != before.Tool || string(after.Args) != string(before.Args) {
		t.Approved = ""
	}
	if len(s.Allow) > 0 {
		t.Allow = s.Allow
	}
	t.Model = cmp.Or(s.Model, t.Model)
	if err := cmp.Or(length(s.Timeout, &t.Timeout), m.watch(&t, s.Watch)); err != nil {
		return t, err
	}
	whole, _ := json.Marshal(t)
	switch {
	case len(whole) > maxTask:
		return t, invalid("a job is limited to 64 KiB; put the long part in a file")
	case m.Redact(string(whole)) != string(whole):
		return t, invalid("the job holds a secret, and jobs can be listed; pass it in a variable named in tools.pass_env")
	case s.Prompt != "" || s.Model != "":
		return t, m.CheckModel(t.Model)
	}
	return t, nil
}

func encode(args map[string]any) json.RawMessage {
	if len(args) == 0 {
		return nil
	}
	raw, _ := json.Marshal(args) // They came from JSON.
	return raw
}

func (m Maker) watch(t *scheduler.Task, s *Watch) error {
	if s == nil || given(s.Tool, s.When, s.Clear, s.Repeat)+len(s.Args) == 0 {
		return nil
	}
	w := *cmp.Or(t.Watch, &scheduler.Watch{})
	if s.Tool != "" || len(s.Args) > 0 {
		w.Tool, w.Args = cmp.Or(s.Tool, w.Tool), encode(s.Args)
	}
	w.When, w.Clear = cmp.Or(s.When, w.When), cmp.Or(s.Clear, w.Clear)
	if err := length(s.Repeat, &w.Repeat); err != nil {
		return err
	}
	if w.Tool == "" || w.When == "" {
		return invalid("a watch needs a tool to read and a condition")
	} else if err := w.Check(); err != nil {
		return invalid("%v", err)
	}
	t.Watch = &w
	return nil
}

func (m Maker) checkWatch(ctx context.Context, job scheduler.Job) error {
	w := job.Task.Watch
	v, err := m.explain(ctx, job, tools.Request{Tool: w.Tool, Args: w.Args})
	if err == nil && (v.Access != tools.Read || v.Decision != tools.Run) {
		err = invalid("a watch must be a read that runs unasked, and this %s call is %s: %s", v.Tool, v.Access, v.Rule)
	}
	return err
}

// Verdict says what the gate would now do with a job's command or tool call. A
// job with neither is a read.
func (m Maker) Verdict(ctx context.Context, job scheduler.Job) (tools.Verdict, error) {
	req := Request(job.Task)
	if req.Tool == "" {
		return tools.Verdict{Access: tools.Read, Decision: tools.Run}, nil
	}
	v, err := m.explain(ctx, job, req)
	if err == nil && v.Decision == tools.Refuse {
		err = &tools.RefusedError{Rule: "the job's call would be refused: " + v.Rule}
	}
	return v, err
}

// explain forgives a call that can't be planned yet, such as an edit of a file
// that will only exist later.
func (m Maker) explain(ctx context.Context, job scheduler.Job, req tools.Request) (tools.Verdict, error) {
	v, err := m.Gate.Explain(ctx, Caller(job), req)
	_, unknown := errors.AsType[*tools.UnknownError](err)
	if _, bad := errors.AsType[*tools.ArgumentError](err); err == nil || bad || unknown {
		return v, err
	}
	v.Decision = tools.Run
	return v, nil
}
