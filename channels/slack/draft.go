package slack

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/channels/slack/internal/mrkdwn"
	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/tools"
)

// draftEvery is also how long a turn can take and still cost only one post.
const draftEvery = 1200 * time.Millisecond

// A draft is the post that shows a run until its reply takes its place.
type draft struct {
	Run string  `json:"run"`
	At  address `json:"at"`
	// TS is empty from just before the post is made until Slack confirms it.
	TS   string    `json:"ts,omitempty"`
	Time time.Time `json:"time"`
	// Became is the mark of the post that has taken its place.
	Became string `json:"became,omitempty"`
}

func (d draft) mark() string { return "limpet-draft-" + d.Run }

func (s *Slack) loadDraft(run string) (d draft, found bool, err error) {
	err = s.db().View(func(tx *store.Tx) error { found, err = tx.Bucket(draftsBucket).Get([]byte(run), &d); return err })
	return d, found, err
}

func (s *Slack) saveDraft(d draft) error {
	return s.db().Update(func(tx *store.Tx) error { return tx.Bucket(draftsBucket).Put([]byte(d.Run), d) })
}

func (s *Slack) forget(bucket, key string) error {
	return s.db().Update(func(tx *store.Tx) error { return tx.Bucket(bucket).Delete([]byte(key)) })
}

// locate looks for a draft whose posting was never confirmed.
func (s *Slack) locate(ctx context.Context, d *draft) error {
	if d.TS != "" {
		return nil
	}
	found, err := s.posted(ctx, d.At, d.Time)
	d.TS = found[d.mark()]
	return err
}

// A watch is what a turn has to show.
type watch struct {
	stop context.CancelFunc

	mu     sync.Mutex
	said   string
	status string
	// stale means that said is from an earlier step.
	stale bool
}

func (w *watch) event(e agent.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch e.Kind {
	case agent.Thinking:
		w.stale, w.status = true, ""
	case agent.Said:
		if w.stale {
			w.said, w.stale = "", false
		}
		// Only the first part is shown.
		if w.status = "Writing…"; len(w.said) < 4*maxPart {
			w.said += e.Text
		}
	case agent.Called:
		w.status = "Working: " + e.Call.Tool + " " + e.Call.Summary
	case agent.Noticed:
		w.status = e.Text
	}
}

func (w *watch) post() post {
	w.mu.Lock()
	said, status := w.said, w.status
	w.mu.Unlock()
	p := post{Footer: line(cmp.Or(status, "Working…"))}
	if parts := mrkdwn.Render(said); len(parts) > 0 {
		p.Text = parts[0]
	}
	return p
}

// Watch shows a turn in a post that it keeps editing, when the limits have room.
func (s *Slack) Watch(caller tools.Caller, run string) (event func(agent.Event), done func()) {
	ctx, stop := context.WithCancel(context.Background())
	w, at := &watch{stop: stop}, parseAddress(caller.ReplyTo)
	s.watches.Store(run, w)
	go func() {
		var shown post
		for limit := postLimit(at); pause(ctx, draftEvery); {
			p := w.post()
			if p.Text == shown.Text && p.Footer == shown.Footer || !s.pace.spare(limit) {
				continue
			}
			if err := s.show(ctx, run, at, p); err == nil {
				shown, limit = p, editLimit
			} else if refused(err) {
				return
			}
		}
	}()
	return w.event, func() {
		stop()
		s.watches.CompareAndDelete(run, w)
	}
}

func (s *Slack) show(ctx context.Context, run string, at address, p post) error {
	defer s.pace.hold(run)()
	d, found, err := s.loadDraft(run)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	// A call that was cut short could still land, on top of the reply.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if p.Mark = (draft{Run: run}).mark(); found && d.Became == "" {
		if err := s.locate(ctx, &d); err != nil {
			return err
		}
		if d.TS != "" {
			return s.edit(ctx, d.At, d.TS, p, 0)
		}
	}
	d = draft{Run: run, At: at, Time: time.Now()}
	if err := s.saveDraft(d); err != nil {
		return err
	}
	if d.TS, err = s.post(ctx, at, p, 0); err == nil {
		return s.saveDraft(d)
	} else if !failure(err).Doubt {
		return cmp.Or(s.forget(draftsBucket, run), err)
	}
	return err
}

// replaceDraft puts a post in the place of its run's draft. It returns no ts if
// there is none.
func (s *Slack) replaceDraft(ctx context.Context, run string, at address, p post) (ts string, err error) {
	if w, ok := s.watches.Load(run); ok {
		w.(*watch).stop()
	}
	defer s.pace.hold(run)()
	d, found, err := s.loadDraft(run)
	if err != nil || !found || d.At != at || d.Became != "" && d.Became != p.Mark {
		return "", err
	}
	if err := s.locate(ctx, &d); err != nil || d.TS == "" {
		return "", err
	}
	// Recorded first, so that a reply is never taken for a stray draft.
	d.Became, d.Time = p.Mark, time.Now()
	if err := s.saveDraft(d); err != nil {
		return "", err
	}
	if err = s.edit(ctx, at, d.TS, p, shortWait); refused(err) && !badToken(err) {
		d.Became = ""
		return "", s.saveDraft(d)
	}
	return d.TS, err
}

// sweepDrafts deletes the drafts of turns that ended with no reply, and the
// records of those that are long since replaced.
func (s *Slack) sweepDrafts(ctx context.Context) error {
	var drafts []draft
	err := s.db().View(func(tx *store.Tx) (err error) {
		drafts, err = store.All[draft](tx.Bucket(draftsBucket), nil)
		return err
	})
	for _, d := range drafts {
		if _, watched := s.watches.Load(d.Run); !watched && (d.Became == "" || time.Since(d.Time) > 48*time.Hour) {
			err = cmp.Or(err, s.dropDraft(ctx, d.Run))
		}
	}
	return err
}

func (s *Slack) dropDraft(ctx context.Context, run string) error {
	defer s.pace.hold(run)()
	d, found, err := s.loadDraft(run)
	if err != nil || !found || d.Became != "" && time.Since(d.Time) < time.Hour {
		return err
	}
	if d.Became == "" {
		if err = s.locate(ctx, &d); err == nil && d.TS != "" {
			_, err = call(ctx, s, "chat.delete", 0, func(ctx context.Context) (string, error) {
				_, _, err := s.api.DeleteMessageContext(ctx, d.At.Channel, d.TS)
				return "", err
			})
		}
		if err != nil && !refused(err) {
			return err
		}
	}
	return s.forget(draftsBucket, run)
}
