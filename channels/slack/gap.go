package slack

import (
	"cmp"
	"context"
	"slices"
	"time"

	api "github.com/slack-go/slack"

	"github.com/limpet/limpet/internal/store"
)

const (
	// maxPlaces are searched for missed messages, the most recently used first.
	maxPlaces = 100
	// A thread is searched for a week after its last use, and followed for 90 days.
	recent, remembered = 7 * 24 * time.Hour, 90 * 24 * time.Hour
	// maxBehind is how long new messages wait for missed ones to go first.
	maxBehind = 3 * time.Second
)

// catchUp fetches what was said while there was no link. Call it before reading
// from the new one, whose messages would move the marks.
func (s *Slack) catchUp(ctx context.Context) (stop func()) {
	var gaps []place
	s.warn(ctx, "can't look for missed messages", s.db().Update(func(tx *store.Tx) (err error) {
		s.behind.Store(true)
		gaps, err = openGaps(tx)
		return err
	}))
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for limit, rest := maxBehind, time.Second; ; limit, rest = time.Minute, min(2*rest, time.Minute) {
			pass, cancel := context.WithTimeout(ctx, limit)
			var missed []event
			var closed []address
			gaps = slices.DeleteFunc(gaps, func(p place) bool {
				events, err := s.missed(pass, p)
				if err != nil && !refused(err) {
					return false
				}
				s.warn(ctx, "can't fetch missed messages in "+p.At.String(), err)
				missed, closed = append(missed, events...), append(closed, p.At)
				return true
			})
			cancel()
			for err := s.release(missed, closed); err != nil; err = s.release(missed, closed) {
				if s.warn(ctx, "can't store missed messages", err); !pause(ctx, 5*time.Second) {
					return
				}
			}
			if len(gaps) == 0 || !pause(ctx, rest) {
				return
			}
		}
	}()
	return func() { cancel(); <-done }
}

// openGaps marks the places to search, so that a crash doesn't end the search,
// and forgets old threads.
func openGaps(tx *store.Tx) (gaps []place, err error) {
	bucket := tx.Bucket(placesBucket)
	places, err := store.All[place](bucket, nil)
	slices.SortFunc(places, func(a, b place) int { return b.Used.Compare(a.Used) })
	for _, p := range places {
		switch thread, idle := p.At.Thread != "", time.Since(p.Used); {
		case thread && idle > remembered:
			err = cmp.Or(err, bucket.Delete(p.At.key()))
		case len(gaps) < maxPlaces && (!thread || idle < recent):
			p.Gap = cmp.Or(p.Gap, p.Last)
			gaps, err = append(gaps, p), cmp.Or(err, bucket.Put(p.At.key(), p))
		}
	}
	// DMs and channels go first: they are few, and new threads begin there.
	// Then the oldest gaps, or frequent reconnects could starve them.
	slices.SortFunc(gaps, func(a, b place) int {
		return cmp.Or(min(len(a.At.Thread), 1)-min(len(b.At.Thread), 1), cmp.Compare(a.Gap, b.Gap))
	})
	return gaps, err
}

// missed returns the messages in a place's gap, and in threads that began there.
func (s *Slack) missed(ctx context.Context, p place) (events []event, err error) {
	var threads []string
	err = s.history(ctx, p.At, p.Gap, 0, func(m api.Message) {
		if e := fetched(p.At, m); e.said() && e.TS > p.Gap {
			if events = append(events, e); m.ReplyCount > 0 && p.At.Thread == "" && len(threads) < maxPlaces {
				threads = append(threads, e.TS)
			}
		}
	})
	for _, thread := range threads {
		at := address{p.At.Channel, thread}
		replies, replyErr := s.missed(ctx, place{At: at, Gap: thread})
		events, err = append(events, replies...), cmp.Or(err, replyErr)
	}
	return events, err
}

func fetched(at address, m api.Message) event {
	e := event{Type: "message", Subtype: m.SubType, Channel: at.Channel, User: m.User, Bot: m.BotID, Text: m.Text, TS: m.Timestamp, Thread: m.ThreadTimestamp}
	for _, f := range m.Files {
		e.Files = append(e.Files, fileOf(f))
	}
	// Alerts often say everything in attachments.
	for _, a := range m.Attachments {
		if e.Bot != "" {
			e.Text += "\n" + cmp.Or(a.Text, a.Fallback)
		}
	}
	return e
}

// setAside keeps a message safe until its turn. The keys sort by time.
func setAside(tx *store.Tx, e event) error {
	return tx.Bucket(earlyBucket).Put([]byte(e.TS+" "+e.Channel+" "+e.Type), e)
}

// release takes in missed messages, and those that waited for them, in order.
func (s *Slack) release(missed []event, closed []address) error {
	defer s.opts.Inbox.Wake()
	settings := s.opts.Settings()
	return settings.Book.DB.Update(func(tx *store.Tx) (err error) {
		for _, e := range missed {
			err = cmp.Or(err, setAside(tx, e))
		}
		for _, at := range closed {
			_, changeErr := change(tx, at, func(p *place) { p.Gap = "" })
			err = cmp.Or(err, changeErr)
		}
		events, readErr := store.All[event](tx.Bucket(earlyBucket), nil)
		for _, e := range events {
			err = cmp.Or(err, s.take(tx, settings, e))
		}
		s.behind.Store(false)
		return cmp.Or(err, readErr, tx.Bucket(earlyBucket).DeletePrefix(nil))
	})
}
