package channels

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/internal/record"
	"github.com/limpet/limpet/internal/store"
)

const (
	// maxTurns bounds memory, and how long an acknowledgement waits for the store.
	maxTurns = 24
	// maxResumes keeps a turn that kills the process from doing so for ever.
	maxResumes = 20
)

// Run runs a channel's conversations until ctx ends. Turns under way then go
// on until they finish or work ends, and the rest wait for the next start.
func (in *Inbox) Run(ctx, work context.Context, name string, c Channel) {
	in.trouble(in.DB.View(func(tx *store.Tx) error {
		for key := range tx.Bucket(inboxBucket).Range([]byte(name+":"), nil) {
			conversation, _, _ := strings.Cut(string(key), "\x00")
			in.touch(conversation)
		}
		return nil
	}))
	desks, closed, turns := map[string]*desk{}, make(chan *desk), make(chan struct{}, maxTurns)
	for done := ctx.Done(); done != nil || len(desks) > 0; {
		for conversation := range in.touched() {
			if d := desks[conversation]; d != nil {
				poke(d.news)
			} else if done != nil {
				d = &desk{Inbox: in, channel: c, conversation: conversation, news: make(chan struct{}, 1), turns: turns, work: work}
				desks[conversation] = d
				go func() {
					d.serve(ctx)
					closed <- d
				}()
			}
		}
		select {
		case <-in.signal():
		case <-done:
			done = nil
		case d := <-closed:
			if delete(desks, d.conversation); len(d.news) > 0 {
				in.touch(d.conversation)
			}
		}
	}
}

func (in *Inbox) trouble(err error) {
	if err != nil && in.Trouble != nil {
		in.Trouble(err)
	}
}

// A desk works through one conversation's messages.
type desk struct {
	*Inbox
	channel      Channel
	conversation string
	news         chan struct{}
	turns        chan struct{}
	work         context.Context

	// turn is the one under way, if any.
	turn *activeTurn
	// prepared is kept for a message that couldn't join a turn, so that its
	// files aren't fetched twice.
	prepared struct {
		id    uint64
		input agent.Input
	}
}

type activeTurn struct {
	entry uint64
	stop  context.CancelFunc
	ended chan error
}

// serve returns when nothing is left to do.
func (d *desk) serve(ctx context.Context) {
	for done := ctx.Done(); ; {
		var later <-chan time.Time
		var slot chan<- struct{}
		var ended chan error
		next, err := d.advance()
		switch wait := next.Hold.Sub(d.Now()); {
		case err != nil:
			d.trouble(err)
			later = time.After(5 * time.Second)
		case next.ID != 0 && wait > 0 && wait < time.Minute:
			later = time.After(wait)
		case next.ID != 0 && d.turn == nil:
			slot = d.turns
		}
		if d.turn != nil {
			ended = d.turn.ended
		} else if ctx.Err() != nil || next.ID == 0 && err == nil {
			return
		}
		select {
		case slot <- struct{}{}:
			d.start(next)
		case err := <-ended:
			if d.turn = nil; err != nil {
				d.trouble(err)
				d.Outbox.pause(ctx, nil)
			}
		case <-d.news:
		case <-later:
		case <-done:
			done = nil
		}
	}
}

// advance does what needs no turn of its own, and returns the next message that does.
func (d *desk) advance() (next Incoming, err error) {
	var waiting []Incoming
	if err := d.DB.View(func(tx *store.Tx) error {
		waiting, err = store.All[Incoming](tx.Bucket(inboxBucket), append([]byte(d.conversation), 0))
		return err
	}); err != nil {
		return next, err
	}
	for _, m := range waiting {
		handled := d.turn != nil && m.ID == d.turn.entry
		switch {
		case handled:
		case urgent(m):
			handled, err = true, d.interject(m, waiting)
			if err == nil && m.Text == "/stop" {
				return d.advance()
			}
		case next.ID == 0 && d.turn != nil:
			handled, err = d.join(m)
		}
		if err != nil {
			return Incoming{}, err
		}
		if !handled && next.ID == 0 {
			next = m
		}
	}
	return next, nil
}

// reply answers a message without a model, and is done with it.
func (d *desk) reply(tx *store.Tx, m Incoming, text string) error {
	if text != "" {
		if err := d.Outbox.Post(tx, Message{To: m.Caller.ReplyTo, Text: text, Aside: true}); err != nil {
			return err
		}
	}
	return tx.Bucket(inboxBucket).Delete(m.key())
}

func (d *desk) finish(m Incoming, text string) error {
	return d.DB.Update(func(tx *store.Tx) error { return d.reply(tx, m, text) })
}

// interject carries out /stop or /status at once.
func (d *desk) interject(m Incoming, waiting []Incoming) error {
	chat, err := d.Chat()
	if err != nil {
		return d.finish(m, err.Error())
	}
	here, err := chat.Agent.Conversation(d.conversation)
	if err != nil {
		return err
	}
	if chat.Caller = m.Caller; m.Text == "/status" {
		text, err := chat.status(here)
		return cmp.Or(err, d.finish(m, text))
	}
	if d.turn != nil {
		d.turn.stop()
	}
	return d.DB.Update(func(tx *store.Tx) error {
		parked, err := chat.Book.Cancel(tx, here.Open, "it was told to stop")
		// Starting on what was sent before the word would not be stopping.
		for _, earlier := range waiting {
			if earlier.ID < m.ID && !urgent(earlier) && (d.turn == nil || earlier.ID != d.turn.entry) {
				parked, err = true, cmp.Or(err, d.reply(tx, earlier, ""))
			}
		}
		text := "Nothing is running here."
		if d.turn != nil {
			text = "" // The turn's own reply says that it stopped.
		} else if parked {
			text = "Stopped."
		}
		return cmp.Or(err, d.reply(tx, m, text))
	})
}

// join hands a message to the turn under way, if that can take it.
func (d *desk) join(m Incoming) (bool, error) {
	chat, err := d.Chat()
	if err != nil || m.Run != "" || m.Hold.After(d.Now()) || chat.Command(m.Text) != nil {
		return false, nil // Its own turn will report the error.
	}
	if d.prepared.id != m.ID {
		d.prepared.id, d.prepared.input = m.ID, d.prepare(d.work, m, false)
	}
	input := d.prepared.input
	input.Accept = func(tx *store.Tx, _ string) error { return d.reply(tx, m, "") }
	joined, err := chat.Agent.Join(input)
	if _, bad := errors.AsType[*agent.InputError](err); bad {
		err = nil
	}
	return joined, err
}

func (d *desk) prepare(ctx context.Context, m Incoming, first bool) agent.Input {
	input := d.channel.Prepare(ctx, m, first)
	input.Caller = m.Caller
	return input
}

func (d *desk) start(m Incoming) {
	ctx, stop := context.WithCancel(d.work)
	t, prepared := &activeTurn{m.ID, stop, make(chan error, 1)}, d.prepared
	d.turn, d.prepared.id, d.prepared.input = t, 0, agent.Input{}
	go func() {
		defer stop()
		var input *agent.Input
		if prepared.id == m.ID {
			input = &prepared.input
		}
		err := d.handle(ctx, m, input)
		<-d.turns
		t.ended <- err
	}()
}

// handle takes a message through its turn, and then out of the inbox.
func (d *desk) handle(ctx context.Context, m Incoming, input *agent.Input) error {
	chat, err := d.Chat()
	if err != nil {
		return d.finish(m, "I can't answer: "+err.Error())
	}
	if chat.Caller = m.Caller; m.Run == "" {
		if command := chat.Command(m.Text); command != nil {
			return d.carryOut(m, command)
		}
	}
	result, err := d.converse(ctx, chat.Agent, m, input)
	_, ended := errors.AsType[*record.EndedError](err)
	_, busy := errors.AsType[*record.BusyError](err)
	_, pruned := errors.AsType[*record.NotFoundError](err)
	switch bad, _ := errors.AsType[*agent.InputError](err); {
	case bad != nil:
		return d.finish(m, "I can't take that: "+bad.Error()+".")
	case result.Outcome == record.Interrupted || err != nil && d.work.Err() != nil:
		return nil // The next start takes it up.
	case err != nil && !ended && !busy && !pruned && ctx.Err() == nil:
		return err
	}
	return d.finish(m, "")
}

// carryOut runs a chat command at most once, since /undo twice undoes two runs.
func (d *desk) carryOut(m Incoming, command func() (string, error)) error {
	if m.Resumes++; m.Resumes > 1 {
		return d.finish(m, "Limpet stopped while carrying out "+code(m.Text)+", and has not repeated it.")
	} else if err := d.DB.Update(func(tx *store.Tx) error { return tx.Bucket(inboxBucket).Put(m.key(), m) }); err != nil {
		return err
	}
	text, err := command()
	if err != nil {
		text = err.Error()
	}
	return d.finish(m, text)
}

func (d *desk) converse(ctx context.Context, ag *agent.Agent, m Incoming, input *agent.Input) (agent.Result, error) {
	var event func(agent.Event)
	var watching sync.Once
	done := func() {}
	defer func() { done() }()
	hooks := agent.Hooks{Event: func(e agent.Event) {
		if m.Run != "" {
			watching.Do(func() {
				event, done = d.channel.Watch(m.Caller, m.Run)
				poke(d.news) // What came meanwhile can join now.
			})
			event(e)
		}
	}}
	save := func(tx *store.Tx) error { return tx.Bucket(inboxBucket).Put(m.key(), m) }
	if m.Run != "" {
		if m.Resumes++; m.Resumes > maxResumes {
			return agent.Result{}, &agent.InputError{Problem: fmt.Sprintf("run %s has been interrupted %d times, so I gave it up", m.Run, maxResumes)}
		} else if err := d.DB.Update(save); err != nil {
			return agent.Result{}, err
		}
		return ag.Resume(ctx, m.Run, hooks)
	}
	if input == nil {
		here, err := ag.Conversation(d.conversation)
		if err != nil {
			return agent.Result{}, err
		}
		input = new(d.prepare(ctx, m, here.Steps == 0))
	}
	input.Accept = func(tx *store.Tx, run string) error {
		m.Run, m.Extra = run, nil
		return save(tx)
	}
	return ag.Send(ctx, *input, hooks)
}
