package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/limpet/limpet/channels"
	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/text"
)

const (
	placesBucket    = "slack.places"    // address → place
	earlyBucket     = "slack.early"     // ts, channel, type → event
	strangersBucket = "slack.strangers" // user → when they were answered
	draftsBucket    = "slack.drafts"    // run → draft
	questionsBucket = "slack.questions" // approval → question
)

// An event is a message, as Slack reports it.
type event struct {
	Type    string    `json:"type,omitempty"`
	Subtype string    `json:"subtype,omitempty"`
	Channel string    `json:"channel,omitempty"`
	User    string    `json:"user,omitempty"`
	Bot     string    `json:"bot_id,omitempty"`
	Text    string    `json:"text,omitempty"`
	TS      string    `json:"ts,omitempty"`
	Thread  string    `json:"thread_ts,omitempty"`
	Files   []file    `json:"files,omitempty"`
	Edited  *struct{} `json:"edited,omitempty"`
}

// said reports whether somebody said something new.
func (e event) said() bool {
	switch e.Subtype {
	case "", "file_share", "thread_broadcast", "me_message", "bot_message":
		return (e.Type == "message" || e.Type == "app_mention") && e.Edited == nil && e.Channel != "" && e.TS != ""
	}
	return false
}

// where is the place that a message was written in.
func (e event) where() address {
	if e.Thread == e.TS {
		return address{Channel: e.Channel}
	}
	return address{e.Channel, e.Thread}
}

// answerAt is the place for a reply to a message.
func (e event) answerAt() address {
	if e.where().direct() {
		return e.where()
	}
	return address{e.Channel, cmp.Or(e.Thread, e.TS)}
}

// A place is a DM, channel or thread that the bot is in.
type place struct {
	At address `json:"at"`
	// Last is the latest message heard of. Some after Gap may have been missed.
	Last string    `json:"last"`
	Gap  string    `json:"gap,omitempty"`
	Used time.Time `json:"used"`
	// Spoken means that someone has addressed the bot there.
	Spoken bool `json:"spoken,omitempty"`
	// Late means that the thread began before the bot came, and hasn't been read.
	Late bool `json:"late,omitempty"`
	// Aside is what was said in a thread, not to the bot, since it last looked.
	Aside []event `json:"aside,omitempty"`
}

// quiet is 1 for a thread that holds only the bot's own post, and else 0. Jobs
// begin so many of those that they could crowd out the ones where people talk.
func (p place) quiet() int {
	if p.At.Thread != "" && !p.Spoken {
		return 1
	}
	return 0
}

// change alters a place, if the bot is in it.
func change(tx *store.Tx, at address, alter func(*place)) (found bool, err error) {
	var p place
	if found, err = tx.Bucket(placesBucket).Get(at.key(), &p); err != nil || !found {
		return false, err
	}
	alter(&p)
	return true, tx.Bucket(placesBucket).Put(at.key(), p)
}

// enter records that the bot is in a place, and in its channel, from ts on.
func enter(tx *store.Tx, at address, ts string) error {
	for _, at := range slices.Compact([]address{at, at.top()}) {
		found, err := change(tx, at, func(p *place) { p.Used = time.Now() })
		if err == nil && !found {
			err = tx.Bucket(placesBucket).Put(at.key(), place{At: at, Last: ts, Used: time.Now(), Late: at.Thread != "" && at.Thread != ts})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// An arrival is an event that waits to be stored, and then acknowledged.
type arrival struct {
	event    event
	link     *link
	envelope string
}

// store puts whatever has arrived in one transaction, so a burst costs few syncs.
func (s *Slack) store(ctx context.Context, arrivals <-chan arrival) {
	for {
		var batch []arrival
		select {
		case first := <-arrivals:
			batch = append(batch, first)
		case <-ctx.Done():
			return
		}
		for range len(arrivals) {
			batch = append(batch, <-arrivals)
		}
		settings := s.opts.Settings()
		write := func(tx *store.Tx) (err error) {
			for _, a := range batch {
				if s.held(tx, a.event) {
					err = cmp.Or(err, setAside(tx, a.event))
				} else {
					err = cmp.Or(err, s.take(tx, settings, a.event))
				}
			}
			return err
		}
		// Storing later messages instead would move the marks past these.
		for err := settings.Book.DB.UpdateFirst(write); err != nil; err = settings.Book.DB.UpdateFirst(write) {
			if s.warn(ctx, "can't store a message", err); !pause(ctx, 5*time.Second) {
				return
			}
		}
		for _, a := range batch {
			a.link.ack(a.envelope, "")
		}
		s.opts.Inbox.Wake()
	}
}

// take decides what a message means, and stores that.
func (s *Slack) take(tx *store.Tx, settings Settings, e event) error {
	self, at := s.self.Load(), e.where()
	own, human := s.own(e), e.Bot == "" && e.Subtype != "bot_message" && e.User != "" && e.User != "USLACKBOT"
	mentioned := e.Type == "app_mention" || strings.Contains(e.Text, "<@"+self.UserID+">") || strings.Contains(e.Text, "<@"+self.UserID+"|")
	// A message that opens with another person's name is for them.
	follows := settings.FollowThreads && at.Thread != "" && !strings.HasPrefix(e.Text, "<@") && tx.Bucket(placesBucket).Bytes(at.key()) != nil
	wanted := !own && human && settings.allows(e.User) && (at.direct() || mentioned || follows)
	// Replies may have come, and been passed over, before a mention that is late.
	opensLate := false
	_, markErr := change(tx, anywhere, func(p *place) {
		opensLate = wanted && !at.direct() && e.TS < p.Last && tx.Bucket(placesBucket).Bytes(e.answerAt().key()) == nil
		p.Last = max(p.Last, e.TS)
	})
	_, err := change(tx, at, func(p *place) {
		p.Last = max(p.Last, e.TS)
		if !wanted && !own && at.Thread != "" && !slices.ContainsFunc(p.Aside, func(a event) bool { return a.TS == e.TS }) {
			p.Aside = latest(append(p.Aside, e.brief()))
		}
	})
	switch err = cmp.Or(err, markErr); {
	case err != nil || own || !human:
		return err
	case !wanted && at.direct():
		return s.turnAway(tx, e)
	case !wanted:
		return nil
	}
	if err := s.accept(tx, settings, e.Channel+"/"+e.TS, e); err != nil || !opensLate {
		return err
	}
	select {
	case s.newGap <- struct{}{}:
	default:
	}
	_, err = change(tx, e.answerAt(), func(p *place) { p.Gap = e.TS })
	return err
}

func (s *Slack) own(e event) bool {
	self := s.self.Load()
	return self != nil && (e.User == self.UserID || e.Bot != "" && e.Bot == self.BotID)
}

func (s *Slack) accept(tx *store.Tx, settings Settings, key string, e event) error {
	extra, err := json.Marshal(event{Channel: e.Channel, User: e.User, TS: e.TS, Thread: e.Thread, Files: e.Files})
	if err != nil {
		return err
	}
	m := channels.Incoming{Key: key, Caller: settings.caller(e.User, e.answerAt()), Text: words(e.Text, s.self.Load().UserID), Extra: extra}
	if e.Type == "app_mention" && len(e.Files) == 0 {
		// The same message comes again as a plain one, which may have files.
		m.Hold = s.opts.Inbox.Now().Add(time.Second)
	}
	if fresh, err := s.opts.Inbox.Accept(tx, m); err != nil || !fresh || e.TS == "" {
		return err
	}
	if err := enter(tx, e.answerAt(), e.TS); err != nil {
		return err
	}
	_, spokenErr := change(tx, e.answerAt(), func(p *place) { p.Spoken = true })
	return spokenErr
}

// words drops the mention that addresses a message, and turns a lone command
// word into the command, since Slack keeps slashes for itself.
func words(message, self string) string {
	mention := "<@" + self + ">"
	message = strings.TrimSpace(message)
	if rest, ok := strings.CutPrefix(message, mention); ok {
		message = strings.TrimSpace(strings.TrimLeft(rest, ":,"))
	}
	switch word := strings.ToLower(strings.TrimSpace(strings.TrimSuffix(message, mention))); word {
	case "stop", "new", "status", "help", "usage", "tools", "undo", "model":
		return "/" + word
	}
	return message
}

func notAllowed(user string) string {
	return "I only answer people on my list. To be added, ask my owner to put " + user + " in `slack.allowed_users`."
}

// turnAway answers a stranger's first DM.
func (s *Slack) turnAway(tx *store.Tx, e event) error {
	strangers := tx.Bucket(strangersBucket)
	if strangers.Bytes([]byte(e.User)) != nil {
		return nil
	}
	words := notAllowed(e.User)
	if len(s.opts.Settings().Allowed) == 0 {
		words = "Nobody is on my list yet. If I'm yours, run `limpet config set slack.allowed_users " + e.User + "`."
	}
	return cmp.Or(strangers.Put([]byte(e.User), time.Now()),
		s.opts.Inbox.Outbox.Post(tx, channels.Message{To: e.answerAt().String(), Text: words, Notice: true}))
}

// brief is as much of a message as is kept for context.
func (e event) brief() event {
	for _, f := range e.Files {
		e.Text += " (attached " + f.Name + ")"
	}
	return event{User: cmp.Or(e.User, e.Bot), TS: e.TS, Text: text.Clip(e.Text, 2000)}
}

// latest caps the messages that are given as context.
func latest(events []event) []event { return events[max(0, len(events)-30):] }
