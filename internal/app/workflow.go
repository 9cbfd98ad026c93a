package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/agent/workflow"
	"github.com/limpet/limpet/channels"
	"github.com/limpet/limpet/internal/flow"
	"github.com/limpet/limpet/internal/jobs"
	"github.com/limpet/limpet/internal/record"
	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/scheduler"
	"github.com/limpet/limpet/tools"
)

// Engine runs workflows and procedures.
func (a *App) Engine() *workflow.Engine {
	return &workflow.Engine{Gate: a.Gate, Book: a.Book, Shelf: a.Shelf(),
		Agent: func(model string) (*agent.Agent, error) { return a.agent(), a.CheckModel(model) }}
}

// Drive takes a workflow's run on, at a terminal.
func (a *App) Drive(ctx context.Context, run *workflow.Run, s Streams) (result workflow.Result) {
	defer a.flush(ctx)
	_, _ = a.terminalOn(a.agent(), "", a.Caller(), s).Run(ctx, func(ctx context.Context, hooks agent.Hooks) (agent.Result, error) {
		result = run.Drive(ctx, hooks)
		hooks.Event(agent.Event{Kind: agent.Said, Text: result.Text})
		return result.Result, nil
	})
	return result
}

// Validate lists entries with every fault that can be found without running them.
func (a *App) Validate(ctx context.Context, entries []flow.Entry) []workflow.Listing {
	for i, entry := range entries {
		if entry.Err == nil {
			entries[i].Err = entry.Workflow.Check(ctx, a.Gate, a.Caller())
		}
	}
	return workflow.List(entries)
}

func (a *App) checkWorkflows(ctx context.Context) (Health, string) {
	library := a.Engine().Library(a.Caller())
	workflows, workflowsErr := library.Workflows()
	sops, sopsErr := library.SOPs()
	err := errors.Join(workflowsErr, sopsErr)
	for _, l := range a.Validate(ctx, append(workflows, sops...)) {
		if fault := cmp.Or(l.Error, l.Warning); fault != "" {
			err = errors.Join(err, errors.New(fault))
		}
	}
	switch n := len(workflows) + len(sops); {
	case err != nil:
		return Warning, strings.ReplaceAll(err.Error(), "\n", "; ")
	case n > 0:
		return Healthy, fmt.Sprint(n, " valid")
	}
	return "", ""
}

func (a *App) jobFlow(job scheduler.Job) (*flow.Workflow, error) {
	return a.Engine().Load(job.Task.SOP != "", cmp.Or(job.Task.SOP, job.Task.Workflow), jobs.Caller(job))
}

func (a *App) checkFlow(ctx context.Context, job scheduler.Job) error {
	w, err := a.jobFlow(job)
	if err != nil {
		return err
	}
	return a.Engine().Check(ctx, w, jobs.Inputs(job.Task), jobs.Caller(job))
}

// fireFlow runs a job's workflow or procedure. An error means that no run began.
func (a *App) fireFlow(ctx context.Context, job scheduler.Job, caller tools.Caller, reading string) error {
	w, err := a.jobFlow(job)
	if err != nil {
		return err
	}
	inputs := jobs.Inputs(job.Task)
	if w.SOP != nil {
		inputs = workflow.Payload(reading)
	}
	run, err := a.Engine().Begin(ctx, w, inputs, caller)
	if err == nil {
		run.Drive(ctx, agent.Hooks{})
	}
	return err
}

// flowChanged posts how a workflow stands, unless a job's row does that.
func (a *App) flowChanged(tx *store.Tx, r record.Report) error {
	m := channels.Message{To: r.Caller.ReplyTo, Title: fmt.Sprintf("%s (%s)", r.Workflow, r.ID), Text: r.Output}
	if m.To == "none" && r.Outcome != record.Done {
		m.To = a.notify()
	}
	if r.Outcome == record.Done && r.Inbox && r.Output != "" && m.To != a.notify() {
		if err := a.Outbox.Post(tx, channels.Message{To: a.notify(), Title: r.Workflow, Text: r.Output}); err != nil {
			return err
		}
	}
	switch {
	case r.Caller.Firing != "" || m.To == "" || m.To == "none" || r.Outcome == record.Running:
		return nil
	case r.Outcome == record.Waiting && r.Question() != "":
		return a.postQuestion(tx, r, m.To, m.Title)
	case r.Outcome == record.Waiting || r.Outcome == record.Done && r.Output == "":
		return nil
	case r.Outcome == record.Done:
		m.Text = result(r)
	default:
		m.Text = r.Abandoned()
	}
	return a.Outbox.Post(tx, m)
}
