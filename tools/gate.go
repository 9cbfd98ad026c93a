package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"github.com/limpet/limpet/internal/record"
)

// GateOptions configure a Gate.
type GateOptions struct {
	Registry *Registry
	Book     *record.Book
	Policy   Policy
	// Timeout is the default time limit of a call.
	Timeout time.Duration
	// ApprovalTimeout is how long a question waits for its answer.
	ApprovalTimeout time.Duration
	// Retries is how often an outside tool is tried again after a failure that may pass.
	Retries int
}

// A Gate is the one path from any caller to any tool.
type Gate struct {
	registry        *Registry
	book            *record.Book
	policy          atomic.Pointer[Policy]
	timeout         time.Duration
	approvalTimeout time.Duration
	retries         int
}

// NewGate returns a gate.
func NewGate(o GateOptions) *Gate {
	g := &Gate{registry: o.Registry, book: o.Book, retries: o.Retries,
		timeout: cmp.Or(o.Timeout, 2*time.Minute), approvalTimeout: cmp.Or(o.ApprovalTimeout, 24*time.Hour)}
	g.SetPolicy(o.Policy)
	return g
}

// Registry returns the tools behind the gate.
func (g *Gate) Registry() *Registry { return g.registry }

// Policy returns the policy in force.
func (g *Gate) Policy() Policy { return *g.policy.Load() }

// SetPolicy replaces the policy, from the next call on.
func (g *Gate) SetPolicy(p Policy) {
	p.Autonomy = cmp.Or(p.Autonomy, Medium)
	g.policy.Store(&p)
}

// A Request asks for one call.
type Request struct {
	// Key names the call within its run; see Gate.Do. A later try of one call
	// adds # and a number, which its tool doesn't see.
	Key  string
	Tool string
	// Own is the tool, if it is the caller's own and in no registry.
	Own *Tool
	// ReadOnly refuses the call unless it is a read.
	ReadOnly bool
	Args     json.RawMessage
	// Approved says that a person has just confirmed this call. It answers a
	// question, and lifts no refusal.
	Approved bool
	// Confined limits that approval to a call that still runs in the sandbox.
	Confined bool
	// AdvancedShell is the caller's half of the consent that such a tool needs.
	AdvancedShell bool
	// Summary replaces the call's own in the record. What a person approves stays exact.
	Summary string
	// Timeout replaces the call's time limit.
	Timeout time.Duration
	// Invalid fails the call with this error, without running it.
	Invalid error
}

// Explain gives the verdict on a call without running it. It fails if the
// call couldn't be made at all, as with an unknown tool or bad arguments.
func (g *Gate) Explain(ctx context.Context, caller Caller, req Request) (Verdict, error) {
	d, err := g.decide(ctx, caller, req)
	return d.Verdict, cmp.Or(err, d.invalid)
}

// Call makes one call as a run of its own. How the call went is in the report;
// the error is the store's.
func (g *Gate) Call(ctx context.Context, caller Caller, req Request) (record.Report, error) {
	return g.call(ctx, caller, req, false)
}

// Read is Call for a program that takes a reading. It changes nothing, whatever
// the call is. The report has the whole result, and the record only an excerpt.
func (g *Gate) Read(ctx context.Context, caller Caller, req Request) (record.Report, error) {
	caller.DryRun = true
	return g.call(ctx, caller, req, true)
}

func (g *Gate) call(ctx context.Context, caller Caller, req Request, whole bool) (record.Report, error) {
	caller.Autonomy = caller.Autonomy.AtMost(g.Policy().Autonomy)
	live, err := g.book.Begin(record.Run{Kind: record.DirectCall, Title: req.Tool, Caller: caller}, nil)
	if err != nil {
		return record.Report{}, err
	}
	return g.finishCall(ctx, live, req, whole)
}

// ResumeCall finishes a run that Call left waiting.
func (g *Gate) ResumeCall(ctx context.Context, run string) (record.Report, error) {
	live, err := g.book.Resume(run, nil)
	if err != nil {
		return record.Report{}, err
	}
	return g.finishCall(ctx, live, Request{}, false)
}

func (g *Gate) finishCall(ctx context.Context, live *record.Live, req Request, whole bool) (record.Report, error) {
	defer live.Release()
	req.Key = "call"
	batch := Batch{Requests: []Request{req}, Whole: whole}
	calls, err := g.Do(ctx, live, batch)
	for err == nil && calls[0].State == record.CallWaiting {
		if parked, err := live.Park(calls[0].Approval, ctx.Err() != nil); parked || err != nil {
			return live.Report(), err
		}
		calls, err = g.Do(ctx, live, batch)
	}
	switch {
	case err != nil:
		live.End(record.Failed, err)
	case calls[0].OK():
		live.End(record.Done, nil)
	case ctx.Err() != nil:
		live.End(record.Cut(ctx))
	default:
		live.End(record.Failed, errors.New(calls[0].Error))
	}
	if calls = live.Report().Calls; whole {
		live.Abridge(req.Key)
	}
	err = cmp.Or(err, live.Save(nil))
	return record.Report{Run: live.Run(), Calls: calls}, err
}
