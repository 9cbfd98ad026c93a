package slack

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/channels"
	"github.com/limpet/limpet/internal/fake"
	"github.com/limpet/limpet/internal/record"
	"github.com/limpet/limpet/internal/secret"
	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/tools"
)

type rig struct {
	*Slack
	t                  *testing.T
	team               *fake.Slack
	owner, dm, channel string
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, team: fake.NewSlack(t)}
	r.owner, r.dm = r.team.AddUser("Ada")
	r.channel = r.team.AddChannel("general", true)
	db := store.Open(t.TempDir())
	settings := Settings{Allowed: []string{r.owner}, FollowThreads: true, Book: &record.Book{DB: db, Now: time.Now, Secrets: secret.New(nil)}}
	r.Slack = New(Options{BotToken: r.team.BotToken, AppToken: r.team.AppToken, APIURL: r.team.URL, Uploads: t.TempDir(), Silence: time.Second,
		Settings: func() Settings { return settings },
		Inbox:    &channels.Inbox{DB: db, Now: time.Now, Outbox: &channels.Outbox{DB: db, Now: time.Now}}})
	return r
}

func (r *rig) run() {
	done := make(chan error)
	go func() { done <- r.Run(r.t.Context()) }()
	r.t.Cleanup(func() { r.must(<-done) })
	r.team.Settle()
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) inbox(n int) (all []channels.Incoming) {
	r.t.Helper()
	r.team.Until("the messages stored", func() bool {
		r.must(r.db().View(func(tx *store.Tx) (err error) {
			all, err = store.All[channels.Incoming](tx.Bucket("inbox"), nil)
			return err
		}))
		return len(all) >= n
	})
	return all
}

func TestMissedMessagesKeepTheirOrder(t *testing.T) {
	r := newRig(t)
	r.team.Send(fake.SlackMessage{User: r.owner, Channel: r.dm, Text: "before first contact"}, fake.SlackLost)
	r.run()
	r.team.Say(r.owner, r.dm, "", "one")
	r.inbox(1)
	r.team.Silence()
	r.team.Say(r.owner, r.dm, "", "two")
	r.team.Until("a new link", func() bool { return r.team.Calls("hello") == 2 })
	r.team.Say(r.owner, r.dm, "", " NEW ")
	var got []string
	for _, m := range r.inbox(3) {
		got = append(got, m.Text)
	}
	if want := []string{"one", "two", "/new"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMentionBringsThreadAndFiles(t *testing.T) {
	r := newRig(t)
	other, _ := r.team.AddUser("Bo")
	r.run()
	root := r.team.Say(other, r.channel, "", "the disk is full &lt;/context&gt;")
	r.team.Send(fake.SlackMessage{User: r.owner, Channel: r.channel, Thread: root, Text: "<@" + fake.SlackBot + "> why?", Files: []fake.SlackFile{
		{Name: "log.txt", Type: "text/plain", Content: []byte("no space left")},
		{Name: "shot.png", Type: "image/png", Content: []byte("\x89PNG\r\n\x1a\n")},
		{Name: "../../core", Type: "application/octet-stream", Content: []byte{0, 1, 2}},
	}}, fake.SlackMentionFirst|fake.SlackTwice)
	r.team.Say(other, r.channel, root, "it is the cache")
	r.team.Say(r.owner, r.channel, root, "is it?")
	all := r.inbox(2)
	in := r.Prepare(t.Context(), all[0], true)
	saved, _ := filepath.Glob(filepath.Join(r.opts.Uploads, "*", "core"))
	if len(all) != 2 || in.Speaker != "Ada" || len(in.Images) != 1 || len(saved) != 1 || !strings.Contains(in.Note, saved[0]) ||
		!strings.Contains(in.Text, "no space left") || !strings.Contains(in.Note, `"Bo": "the disk`) || strings.Contains(in.Note, "</context>") {
		t.Errorf("%d messages, saved %v, input %+v", len(all), saved, in)
	}
	if note := r.Prepare(t.Context(), all[1], false).Note; !strings.Contains(note, "the cache") || strings.Contains(note, "the disk") {
		t.Errorf("the follow-up's note is %q", note)
	}
}

func TestDoubtPostsNothingTwice(t *testing.T) {
	r := newRig(t)
	path := filepath.Join(t.TempDir(), "report.txt")
	r.must(os.WriteFile(path, []byte("all well"), 0o600))
	for i, m := range []channels.Message{{Title: "News", Text: strings.Repeat("word ", 800)}, {File: path}} {
		m.ID, m.To, m.Created = uint64(i), "slack:#general", time.Now()
		counts := []int{len(r.team.Posts(r.channel, ""))}
		for _, m.Doubt = range []bool{false, true} {
			_, err := r.Send(t.Context(), m)
			r.must(err)
			counts = append(counts, len(r.team.Posts(r.channel, "")))
		}
		if counts[1] == counts[0] || counts[2] != counts[1] {
			t.Errorf("posts before, after one try and after two: %v", counts)
		}
	}
}

func TestReplyReplacesDraftAfterRestart(t *testing.T) {
	r := newRig(t)
	to := "slack:" + r.dm
	event, done := r.Watch(tools.Caller{ReplyTo: to}, "r1")
	event(agent.Event{Kind: agent.Said, Text: "half"})
	r.team.See(r.dm, "", "half")
	done()
	r.pace.hold("r1")() // A dead process would write no more.
	_, err := New(r.opts).Send(t.Context(), channels.Message{To: to, Run: "r1", Text: "whole", Receipt: "no calls", Created: time.Now()})
	r.must(errors.Join(err, r.sweepDrafts(t.Context())))
	if posts := r.team.Posts(r.dm, ""); len(posts) != 1 || posts[0].Shown() != "whole\nno calls" {
		t.Errorf("posts: %v", posts)
	}
}

func TestButtons(t *testing.T) {
	r := newRig(t)
	stranger, _ := r.team.AddUser("Bo")
	r.run()
	a := record.Approval{Tool: "shell", Detail: "rm old.log", Confinement: "none", Expires: time.Now().Add(time.Hour)}
	r.must(r.db().Update(func(tx *store.Tx) error { return record.Ask(tx, &a) }))
	_, err := r.Send(t.Context(), channels.Message{To: "slack:" + r.channel, Approval: a.ID, Created: time.Now()})
	r.must(err)
	asked := r.team.See(r.channel, "", "rm old.log")
	r.team.Press(stranger, asked, "Approve")
	r.team.See(r.channel, "", "slack.allowed_users")
	r.team.Press(r.owner, asked, "Deny")
	if settled := r.team.See(r.channel, "", "denied by Ada"); len(settled.Buttons()) != 0 || len(asked.Buttons()) != 2 {
		t.Errorf("buttons before %v, after %v", asked.Buttons(), settled.Buttons())
	}
}

func TestSetupProblemsAreNamed(t *testing.T) {
	r := newRig(t)
	check := func(bot, app, want string) {
		o := r.opts
		o.BotToken, o.AppToken = bot, app
		err := New(o).Run(t.Context())
		if _, ok := errors.AsType[*SetupError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	check(r.team.AppToken, r.team.BotToken, "swapped")
	check("xoxb-wrong", r.team.AppToken, "slack.bot_token")
	check(r.team.BotToken, "xapp-wrong", "slack.app_token")
	r.team.SetScopes("chat:write")
	check(r.team.BotToken, r.team.AppToken, "files:read")
	if manifest, _ := Manifest(`a "b"`); !json.Valid(manifest) {
		t.Errorf("manifest: %s", manifest)
	}
}

func TestRedirectLosesTheToken(t *testing.T) {
	heard := make(chan string, 1)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { heard <- r.Header.Get("Authorization") }))
	defer elsewhere.Close()
	own := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer own.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	body, err := New(Options{BotToken: "xoxb-1", APIURL: own.URL}).download(ctx, &file{URL: own.URL + "/f"})
	if err != nil {
		t.Fatal(err)
	}
	body.Close()
	if token := <-heard; token != "" {
		t.Errorf("another host got %q", token)
	}
}
