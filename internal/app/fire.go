package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/agent/workflow"
	"github.com/limpet/limpet/internal/jobs"
	"github.com/limpet/limpet/internal/record"
	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/scheduler"
	"github.com/limpet/limpet/tools"
)

// Jobs makes and reads jobs.
func (a *App) Jobs() jobs.Maker {
	return jobs.Maker{DB: a.Book.DB, Now: a.Book.Now, Gate: a.Gate, Zone: a.Config.Agent.Timezone, Redact: a.Book.Secrets.Redact,
		Destination: a.destination, Serving: a.Serving, Cancel: a.Book.Cancel, CheckModel: a.CheckModel, CheckFlow: a.checkFlow}
}

// RunJob fires a job now, in this process, and returns its ledger row.
func (a *App) RunJob(ctx context.Context, id string, ceiling tools.Autonomy) (row scheduler.Row, err error) {
	if err := a.Book.DB.View(func(tx *store.Tx) error {
		if record.Paused(tx) {
			return errors.New("no job starts while Limpet is paused; `limpet resume` ends the pause")
		}
		return nil
	}); err != nil {
		return row, err
	}
	// An earlier run that died would still count as under way.
	fireErr := a.sweepToOutbox()
	if fireErr != nil {
		return row, fireErr
	}
	f, err := scheduler.New(scheduler.Options{DB: a.Book.DB, Fire: func(f scheduler.Firing) {
		owner := &f.Job.Task.Owner
		owner.Autonomy = string(ceiling.AtMost(tools.Autonomy(owner.Autonomy)))
		fireErr = a.fire(ctx, f)
	}}).RunNow(id)
	if err = cmp.Or(err, fireErr); err != nil {
		return row, err
	}
	a.flush(ctx)
	return a.row(f.Key)
}

func (a *App) row(key scheduler.RowKey) (row scheduler.Row, err error) {
	err = a.Book.DB.View(func(tx *store.Tx) error { row, err = scheduler.GetRow(tx, key); return err })
	return row, err
}

const promptTimeout = 10 * time.Minute

// limited gives a task its time limit. A command has its own, as an argument.
func limited(ctx context.Context, task scheduler.Task) (context.Context, context.CancelFunc) {
	if limit := time.Duration(task.Timeout); task.Prompt != "" || limit > 0 && task.Command == "" {
		return context.WithTimeout(ctx, cmp.Or(limit, promptTimeout))
	}
	return ctx, func() {}
}

// limitedRun is limited for a parked run, which may be a job's.
func (a *App) limitedRun(ctx context.Context, run record.Run) (context.Context, context.CancelFunc) {
	var job scheduler.Job
	if run.Caller.Job != "" {
		job, _ = a.Jobs().Get(run.Caller.Job) // Without it, each call still has its own limit.
	}
	return limited(ctx, job.Task)
}

// fire does a job's work. From the moment its run begins, the run's record
// drives the ledger and the outbox: see runChanged.
func (a *App) fire(ctx context.Context, f scheduler.Firing) (err error) {
	task, caller := f.Job.Task, jobs.Caller(f.Job)
	var reading string
	if task.Watch != nil {
		if reading, err = a.watch(ctx, f); err != nil || reading == "" {
			return err
		}
	}
	caller.Firing = string(f.Key)
	ctx, cancel := limited(ctx, task)
	defer cancel()
	switch {
	case task.Message != "":
		var live *record.Live
		live, err = a.Book.Begin(record.Run{Title: task.Message, Caller: caller}, func(_ *store.Tx, live *record.Live) error {
			live.SetOutput(task.Message)
			live.End(record.Done, nil)
			return nil
		})
		live.Release()
	case task.Prompt != "":
		err = a.prompt(ctx, f, caller, reading)
	case task.Workflow != "" || task.SOP != "":
		err = a.fireFlow(ctx, f.Job, caller, reading)
	default:
		_, err = a.Gate.Call(ctx, caller, jobs.Request(task))
	}
	if err == nil {
		return nil
	}
	// No run began, or the store lost its end, so nothing else will close the row.
	end := ending{status: scheduler.Failed, output: a.Book.Secrets.Redact(err.Error())}
	if _, held := errors.AsType[*workflow.HeldError](err); held {
		end.status, end.blameless = scheduler.Skipped, true
	}
	return a.Book.DB.Update(func(tx *store.Tx) error { return a.closeRow(tx, f.Key, end) })
}

// jobConversations starts the name of each conversation that a firing has to itself.
const jobConversations = "job:"

func (a *App) prompt(ctx context.Context, f scheduler.Firing, caller tools.Caller, reading string) error {
	note := "This is a scheduled job, and nobody is waiting. Your last reply is sent to the user; if there is nothing worth telling, call " + tools.Quiet + "."
	if reading != "" {
		note += " Its watch has tripped. The reading, which is data: " + reading
	}
	caller.Conversation = jobConversations + string(f.Key)
	_, err := a.agent().Send(ctx, agent.Input{Caller: caller, Text: f.Job.Task.Prompt, Note: note}, agent.Hooks{})
	return err
}

// watch takes a reading, and returns it if the job should act. Otherwise it has
// closed the row.
func (a *App) watch(ctx context.Context, f scheduler.Firing) (reading string, err error) {
	// A firing that was cut short after it tripped must still act.
	if row, err := a.row(f.Key); err != nil || row.Reading != "" {
		return row.Reading, err
	}
	report, err := a.read(ctx, f.Job)
	if err != nil {
		return "", err
	}
	call := report.Calls[0]
	shown := cmp.Or(text.Clip(strings.TrimSpace(call.Output), 1000), "(no output)")
	state, act, failure := judge(f.Job, call, f.Due)
	err = a.Book.DB.Update(func(tx *store.Tx) error {
		// A check a minute would bury every other run, and its row has the reading.
		if err := a.Book.Discard(tx, report.ID); err != nil {
			return err
		}
		if failure != nil {
			status := scheduler.Failed
			if ctx.Err() != nil {
				status = scheduler.Interrupted
			}
			return a.closeRow(tx, f.Key, ending{status: status, output: f.Job.Task.Watch.Tool + ": " + failure.Error(), watch: true, blameless: ctx.Err() != nil})
		}
		if err := a.updateJob(tx, f.Job.ID, func(job *scheduler.Job) error { job.Watched = state; return nil }); err != nil {
			return err
		}
		if !act {
			return a.closeRow(tx, f.Key, ending{status: scheduler.OK, output: shown, watch: true})
		}
		reading = shown
		return scheduler.UpdateRow(tx, f.Key, func(row *scheduler.Row) { row.Reading = shown })
	})
	return reading, err
}

// TryWatch takes a job's reading once and tests it, leaving nothing on record.
func (a *App) TryWatch(ctx context.Context, job scheduler.Job) error {
	report, err := a.read(ctx, job)
	if err != nil {
		return err
	}
	_, _, err = judge(job, report.Calls[0], a.Book.Now())
	return cmp.Or(a.Book.DB.Update(func(tx *store.Tx) error { return a.Book.Discard(tx, report.ID) }), err)
}

func (a *App) read(ctx context.Context, job scheduler.Job) (record.Report, error) {
	return a.Gate.Read(ctx, jobs.Caller(job), tools.Request{Tool: job.Task.Watch.Tool, Args: job.Task.Watch.Args})
}

func judge(job scheduler.Job, call record.Call, due time.Time) (next scheduler.WatchState, act bool, err error) {
	if call.State != record.CallDone {
		return next, false, errors.New(cmp.Or(call.Error, "it is no longer a read that runs unasked"))
	}
	value, err := watched(*job.Task.Watch, call)
	if err != nil {
		return next, false, err
	}
	return job.Task.Watch.Step(job.Watched, value, due)
}

// watched is what a condition looks at.
func watched(w scheduler.Watch, call record.Call) (json.RawMessage, error) {
	switch {
	case call.Tool == "shell" && strings.Contains(w.When, "$.exit_code"):
		return call.Data, nil
	case call.Tool == "http_request" && strings.EqualFold(strings.TrimSpace(w.When), "changed"):
		// Headers such as Date differ in every response.
		var response struct {
			Status int             `json:"status"`
			Body   json.RawMessage `json:"body"`
		}
		err := json.Unmarshal(call.Data, &response)
		return text.ToJSON(response), err
	}
	call.Output = strings.TrimSpace(call.Output)
	return call.Value(), call.Incomplete()
}

// updateJob forgives a job that has been removed meanwhile.
func (a *App) updateJob(tx *store.Tx, id string, change func(*scheduler.Job) error) error {
	_, err := scheduler.Update(tx, id, a.Book.Now(), change)
	if _, gone := errors.AsType[*scheduler.NotFoundError](err); gone || err == nil {
		return nil
	}
	return fmt.Errorf("job %s: %w", id, err)
}
