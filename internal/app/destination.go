package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/limpet/limpet/channels"
	"github.com/limpet/limpet/channels/web"
	"github.com/limpet/limpet/internal/pushover"
	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/scheduler"
	"github.com/limpet/limpet/tools"
)

// destination checks where a job's results should go, and whose memory the job
// may use: the destination's, unless that would open it to the job's maker.
func (a *App) destination(ctx context.Context, caller tools.Caller, to string) (name, scope string, err error) {
	if strings.HasPrefix(to, "#") {
		to = "slack:" + to
	}
	kind, place, _ := strings.Cut(to, ":")
	switch name, scope = strings.ToLower(to), caller.MemoryScope(); {
	case name == "" || name == "here" || kind == "web" && to == caller.ReplyTo:
		return cmp.Or(caller.ReplyTo, "terminal"), scope, nil
	case name == "terminal" || name == "none":
		return name, scope, nil
	case name == "pushover":
		return name, scope, a.checkPushover()
	case !strings.EqualFold(kind, "slack") || place == "":
		return "", "", fmt.Errorf("there is no destination %q; use terminal, pushover, slack:#channel or none%s", to, text.Suggest(to, []string{"terminal", "pushover", "none"}))
	case !a.hasSlack():
		return "", "", errNoSlack
	}
	name, theirs, err := a.slack().Resolve(ctx, place)
	if err == nil {
		a.keepChannelName(name, place)
	}
	if scope != "owner" && scope != theirs {
		// Its maker can read its results, and so can the destination: it gets
		// the memory of neither.
		theirs = scope + "-to-" + strings.TrimPrefix(name, "slack:")
	}
	return name, theirs, err
}

const channelNamesBucket = "slack.names" // a channel's id → the name that it was last found by

// slackChannel is the channel of a place or destination, less any thread.
func slackChannel(to string) string {
	channel, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(to, "slack:")), "/")
	return channel
}

// keepChannelName lets a listing name a channel without asking Slack.
func (a *App) keepChannelName(to, given string) {
	id, name := slackChannel(to), slackChannel(given)
	if direct := strings.HasPrefix(id, "D"); direct || name == id {
		return
	}
	// If it can't be saved, the listing has the id alone.
	_ = a.Book.DB.Update(func(tx *store.Tx) error {
		return tx.Bucket(channelNamesBucket).Put([]byte(id), "#"+strings.ToLower(strings.TrimPrefix(name, "#")))
	})
}

// DescribeDestinations words each job's destination, with a Slack channel's
// name if someone has given it by name.
func (a *App) DescribeDestinations(jobs []scheduler.Job) (places []string, err error) {
	err = a.Book.DB.View(func(tx *store.Tx) error {
		for _, job := range jobs {
			var name string
			if _, err := tx.Bucket(channelNamesBucket).Get([]byte(slackChannel(job.Task.To)), &name); err != nil {
				return err
			} else if name == "" {
				places = append(places, job.Task.To)
			} else {
				places = append(places, fmt.Sprintf("%s (%s)", name, job.Task.To))
			}
		}
		return nil
	})
	return places, err
}

// notify is where the owner is told.
func (a *App) notify() string {
	switch {
	case a.Config.Agent.Notify != "":
		return a.Config.Agent.Notify
	case a.hasSlack() && len(a.Config.Slack.AllowedUsers) > 0:
		return "slack:" + a.Config.Slack.AllowedUsers[0]
	case a.checkPushover() == nil:
		return "pushover"
	}
	return "terminal"
}

func (a *App) pushover() pushover.Client {
	p := a.Config.Pushover
	return pushover.Client{URL: p.URL, Token: p.Token, User: p.User, HTTP: a.network.Client("pushover")}
}

func (a *App) checkPushover() error {
	if p := a.Config.Pushover; p.Token == "" || p.User == "" {
		return errors.New("there are no keys for Pushover; set pushover.token and pushover.user")
	}
	return nil
}

// sendPushover can't ask whether an earlier try arrived, so it says that one may have.
func (a *App) sendPushover(ctx context.Context, m channels.Message) (conversation string, err error) {
	if err := a.checkPushover(); err != nil {
		return "", &channels.DeliveryError{Err: err, Permanent: true}
	}
	title := text.Line(cmp.Or(m.Title, "Limpet"), 200)
	if m.Title = ""; m.Doubt {
		title += " (may be a repeat)"
	}
	plain := strings.NewReplacer("```\n", "", "\n```", "", "**", "").Replace(m.Markdown())
	err = a.pushover().Send(ctx, pushover.Message{Title: title, Text: pushover.Fit(plain)})
	if refused, ok := errors.AsType[*pushover.Error](err); ok {
		err = &channels.DeliveryError{Err: err, Permanent: refused.Permanent, Doubt: refused.Doubt}
	}
	return "", err
}

// senders are the channels that any process can deliver to.
func (a *App) senders() map[string]channels.Sender {
	return map[string]channels.Sender{"pushover": a.sendPushover, "slack": a.sendSlack, "web": web.ChatSender(a.Book.DB)}
}

// flush delivers what waits, if no serve is there to.
func (a *App) flush(ctx context.Context) {
	for channel, send := range a.senders() {
		a.Outbox.Flush(ctx, channel, send)
	}
}
