package jobs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/scheduler"
	"github.com/limpet/limpet/tools"
)

// Caller is the authority that a job runs with.
func Caller(job scheduler.Job) tools.Caller {
	o := job.Task.Owner
	return tools.Caller{Person: o.Person, Workspace: o.Workspace, Autonomy: tools.Autonomy(o.Autonomy), Scope: job.Task.Recall,
		ReplyTo: job.Task.To, Job: cmp.Or(job.ID, "new"), Allow: job.Task.Allow, Model: job.Task.Model}
}

// Request is a task's command or tool call. Its Tool is empty if it has neither.
func Request(t scheduler.Task) tools.Request {
	req := tools.Request{Tool: t.Tool, Args: t.Args, Approved: t.Approved != "", Confined: t.Approved != "none"}
	if t.Command != "" {
		req.Tool = "shell"
		req.Args, _ = json.Marshal(struct {
			Command string  `json:"command"`
			Timeout float64 `json:"timeout,omitempty"`
		}{t.Command, time.Duration(t.Timeout).Seconds()})
	}
	return req
}

// Inputs are a task's arguments as a workflow takes them.
func Inputs(t scheduler.Task) map[string]string {
	var args map[string]json.RawMessage
	_ = json.Unmarshal(t.Args, &args) // They are an object, or absent.
	inputs := map[string]string{}
	for name, value := range args {
		inputs[name] = text.FromJSON(value)
	}
	return inputs
}

// Save stores a draft of old, or a new job if old is the zero Job.
func (m Maker) Save(old, job scheduler.Job) (saved scheduler.Job, err error) {
	err = m.DB.Update(func(tx *store.Tx) error {
		now := m.Now()
		// A time that was ahead in the draft may have passed during a question, or a wait for the store.
		if at := job.Schedule.At; !at.IsZero() && !at.Equal(old.Schedule.At) && at.Before(now) {
			job.Schedule.At = now
		}
		if saved = job; old.ID == "" {
			return scheduler.Add(tx, &saved, now)
		}
		// It may have fired since it was read, so only what was edited is replaced.
		saved, err = scheduler.Update(tx, old.ID, now, func(j *scheduler.Job) error {
			if job.Task.Watch != old.Task.Watch {
				j.Watched = scheduler.WatchState{}
			}
			if job.Enabled != old.Enabled || job.Schedule != old.Schedule && old.Next.IsZero() && !old.Schedule.At.IsZero() {
				j.Enabled, j.Health = job.Enabled || job.Enabled == old.Enabled, scheduler.Health{}
			}
			j.Name, j.Schedule, j.Task = job.Name, job.Schedule, job.Task
			return nil
		})
		return err
	})
	return saved, err
}

// Get returns a job by its id or name.
func (m Maker) Get(id string) (job scheduler.Job, err error) {
	err = m.DB.View(func(tx *store.Tx) error { job, err = scheduler.Get(tx, id); return err })
	return job, err
}

// List returns every job.
func (m Maker) List() (list []scheduler.Job, err error) {
	err = m.DB.View(func(tx *store.Tx) error { list, err = scheduler.List(tx); return err })
	return list, err
}

// Rows returns a job's ledger, newest first.
func (m Maker) Rows(id string, limit int) (rows []scheduler.Row, err error) {
	err = m.DB.View(func(tx *store.Tx) error { rows, err = scheduler.Rows(tx, id, limit); return err })
	return rows, err
}

// Remove removes a job and its ledger, and withdraws any question that it asked.
func (m Maker) Remove(id string) error {
	return m.DB.Update(func(tx *store.Tx) error {
		rows, err := scheduler.Rows(tx, id, 0)
		err = cmp.Or(err, scheduler.Remove(tx, id))
		for _, row := range rows {
			if err == nil && row.Status == scheduler.Waiting {
				_, err = m.Cancel(tx, row.Run, "its job was removed")
			}
		}
		return err
	})
}

// Label names a job for a person.
func Label(job scheduler.Job) string {
	if job.Name == "" {
		return job.ID
	}
	return fmt.Sprintf("%s (%s)", job.Name, job.ID)
}

// When puts a schedule in a few words.
func When(s scheduler.Schedule) string {
	words := "once"
	switch {
	case s.Cron != "":
		words = s.Cron + " " + s.Zone
	case s.Every > 0:
		words = "every " + text.Span(time.Duration(s.Every))
	}
	return strings.TrimSpace(words + " " + s.Hours)
}

// What puts a task in words, in full.
func What(t scheduler.Task) string {
	words := strings.TrimSpace("call " + t.Tool + " " + string(t.Args))
	switch {
	case t.Message != "":
		words = "say: " + t.Message
	case t.Prompt != "":
		words = "ask the model: " + t.Prompt
	case t.Command != "":
		words = "run: " + t.Command
	case t.Workflow != "":
		words = strings.TrimSpace("run the workflow " + t.Workflow + " " + string(t.Args))
	case t.SOP != "":
		words = "follow the procedure " + t.SOP
	}
	if w := t.Watch; w != nil {
		words = fmt.Sprintf("when %s, %s", strings.Join(strings.Fields(w.Tool+" "+string(w.Args)+" "+w.When), " "), words)
	}
	return words
}

// Local writes a time as the job's own clock shows it.
func Local(job scheduler.Job, t time.Time) string {
	if zone, err := text.Zone(job.Schedule.Zone); err == nil {
		t = t.In(zone)
	}
	if t.Second() != 0 {
		return t.Format("Mon 2006-01-02 15:04:05 MST")
	}
	return t.Format("Mon 2006-01-02 15:04 MST")
}

// Confirmation tells whoever made or changed a job when it will run.
func Confirmation(job scheduler.Job) string {
	if job.Next.IsZero() {
		return fmt.Sprintf("Job %s is paused.", Label(job))
	}
	var times []string
	for t := job.Next; !t.IsZero() && len(times) < 3; t = job.Schedule.Next(t) {
		times = append(times, Local(job, t))
	}
	return fmt.Sprintf("Job %s runs at %s (%s). Results go to %s.", Label(job), strings.Join(times, ", then "), job.Schedule.Zone, job.Task.To)
}

// NotServing is what to say about a job that nothing is there to run.
const NotServing = "`limpet serve` isn't running, so no job will run until it is; `limpet service install` starts it at boot."
