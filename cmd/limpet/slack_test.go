package main

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/limpet/limpet/internal/fake"
	"github.com/limpet/limpet/scheduler"
)

const atBot = "<@" + fake.SlackBot + "> "

// A team is a user with a Slack workspace. Ada owns the bot, Bob may use it,
// and Eve may not.
type team struct {
	*user
	*fake.Slack
	ada, adaDM, bob, bobDM, eve, eveDM, general string
}

// newTeam's model plays the script, and then names the tags that it is answering.
func newTeam(t testing.TB, script ...fake.Reply) *team {
	w := &team{user: newUser(t, script...), Slack: fake.NewSlack(t)}
	w.ada, w.adaDM = w.AddUser("Ada")
	w.bob, w.bobDM = w.AddUser("Bob")
	w.eve, w.eveDM = w.AddUser("Eve")
	w.general = w.AddChannel("general", true)
	w.workspace = filepath.Join(w.home, "workspace") // Where serve works.
	w.write(".keep", "")
	w.model.Handle(nameTags)
	w.settings("")
	return w
}

// settings writes the config. Keys at the start of more belong to [slack].
func (w *team) settings(more string) {
	w.configure(fmt.Sprintf("[slack]\napi_url = %q\nbot_token = %q\napp_token = %q\nallowed_users = [%q, %q]\n%s", w.URL, w.BotToken, w.AppToken, w.ada, w.bob, more))
}

func (w *team) connect() *daemon {
	w.t.Helper()
	d := w.serve()
	if !strings.Contains(d.text(), "slack connected") {
		d.logs("slack connected")
	}
	w.t.Cleanup(func() {
		if log := d.text(); w.t.Failed() {
			w.t.Logf("serve's log ends:\n%s", log[max(0, len(log)-1500):])
		}
	})
	return d
}

// tags finds the words, such as tag7, that tests mark messages with.
func tags(text string) []string { return regexp.MustCompile(`tag\d+`).FindAllString(text, -1) }

// spoken is a message without Limpet's notes, which can recall other messages.
func spoken(m fake.Message) string {
	return regexp.MustCompile(`(?s)<context>.*?</context>`).ReplaceAllString(m.Text, "")
}

func nameTags(r fake.Request) fake.Reply {
	var open []string
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			open = nil
		} else {
			open = append(open, tags(spoken(m))...)
		}
	}
	return fake.Say("Answering " + strings.Join(open, " ") + ".")
}

// shown is all that the bot shows in a thread or channel.
func (w *team) shown(channel, thread string) string {
	var all []string
	for _, m := range w.Posts(channel, thread) {
		all = append(all, m.Shown())
	}
	return strings.Join(all, "\n")
}

// exchange says something with a tag at its end, and returns the request that
// answered it.
func (w *team) exchange(user, channel, thread, text string) string {
	w.t.Helper()
	w.Say(user, channel, thread, text)
	w.See(channel, thread, tags(text)[0]+".")
	request := w.lastRequest()
	all := request.System
	for _, m := range request.Messages {
		all += "\n" + m.Text
	}
	return all
}

func (w *team) question(channel, thread string) (asked fake.SlackMessage) {
	w.t.Helper()
	w.Until("buttons", func() bool {
		return slices.ContainsFunc(w.Posts(channel, thread), func(m fake.SlackMessage) bool { asked = m; return len(m.Buttons()) > 1 })
	})
	return asked
}

func inOrder(t testing.TB, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("want %q, in the order %q, in:\n%s", part, parts, text)
		}
	}
}

func TestSlackSetUp(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	printed := w.run(0, "slack", "manifest")
	manifest := decode[struct {
		OAuth struct{ Scopes struct{ Bot []string } } `json:"oauth_config"`
	}](printed)
	link, _ := url.QueryUnescape(printed.stderr)
	has(t, link, "manifest_json={", "socket_mode_enabled", "/limpet")

	refused := func(parts ...string) {
		t.Helper()
		serve := w.command("serve")
		defer time.AfterFunc(10*time.Second, func() { _ = serve.Process.Kill() }).Stop()
		said := w.finish(serve, 2).stderr
		has(t, said, parts...)
		lacks(t, said, w.BotToken, w.AppToken, "-wrong")
		has(t, w.run(1, "doctor").stdout, parts...)
	}
	good := w.read(w.home + "/config.toml")
	for key, token := range map[string]string{"bot_token": w.BotToken, "app_token": w.AppToken} {
		w.write(w.home+"/config.toml", strings.Replace(good, token, token+"-wrong", 1))
		refused(key)
	}
	w.settings("")
	w.SetScopes("chat:write")
	refused("app_mentions:read", "im:history", "files:write")

	w.SetScopes(manifest.OAuth.Scopes.Bot...)
	has(t, w.run(0, "doctor").stdout, "slack")
	d := w.connect()
	w.exchange(w.ada, w.adaDM, "", "tag1")
	d.stop()

	// Tokens that once worked don't keep the jobs from running.
	w.SetScopes("chat:write")
	w.serve().logs("im:history").stop()
}

func TestSlackConversations(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	d := w.connect()
	w.exchange(w.ada, w.adaDM, "", "is 1 &lt; 2? tag1")
	w.exchange(w.ada, w.adaDM, "", "tag2")
	has(t, w.lastRequest().Messages[0].Text, "is 1 < 2?")

	root := w.Say(w.bob, w.general, "", "The kettle is broken")
	w.Say(w.ada, w.general, root, "Since Monday")
	w.Say(w.bob, w.general, root, "It leaks")
	request := w.exchange(w.ada, w.general, root, atBot+"ideas? tag3")
	inOrder(t, request, "Bob", "The kettle is broken", "Ada", "Since Monday", "Bob", "It leaks", "ideas?")
	has(t, request, `From: "Ada"`)
	lacks(t, request, "tag2")
	equal(t, "copies of the context", strings.Count(w.exchange(w.bob, w.general, root, "tag4"), "Since Monday"), 1)
	has(t, w.lastRequest().Last().Text, `From: "Bob"`)
	d.stop()

	w.settings("follow_threads = false")
	d = w.connect()
	w.Say(w.bob, w.general, root, "just between us")
	w.Settle()
	has(t, w.exchange(w.bob, w.general, root, atBot+"tag5"), "tag4")
	d.stop()
	equal(t, "requests", len(w.model.Requests()), 5)
	equal(t, "replies in the thread", len(w.Posts(w.general, root)), 3)
	equal(t, "replies in the channel", len(w.Posts(w.general, "")), 3)
}

func TestSlackHearsOnlyAllowedPeople(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	d := w.connect()
	w.Say(w.eve, w.eveDM, "", "hello")
	w.See(w.eveDM, "", w.eve)
	w.Say(w.eve, w.eveDM, "", "hello?")
	w.Say(w.eve, w.general, "", atBot+"hello")
	w.Send(fake.SlackMessage{Channel: w.general, User: w.ada, BotID: "B0OTHER01", Text: atBot + "beep"}, 0)
	w.Send(fake.SlackMessage{Channel: w.general, User: w.ada, Subtype: "channel_topic", Text: "a topic"}, 0)
	w.Edit(w.general, w.Say(w.ada, w.general, "", "lunch?"), atBot+"lunch?")
	other := w.AddChannel("other", true)
	w.Slash(w.eve, other, "/limpet", "status")
	w.Settle()
	w.Slash(w.ada, w.adaDM, "/limpet", "status")
	w.See(w.adaDM, "", "utonomy")
	w.exchange(w.ada, w.adaDM, "", "tag1")
	w.Settle()
	d.stop()
	equal(t, "requests", len(w.model.Requests()), 1)
	equal(t, "replies to the stranger", len(w.Posts(w.eveDM, "")), 1)
	lacks(t, w.shown(other, ""), "utonomy")
	for _, m := range w.Posts(w.general, "") {
		equal(t, "who sees "+m.Shown(), m.OnlyFor, w.eve)
	}
}

func TestSlackLowerAutonomy(t *testing.T) {
	t.Parallel()
	write := func(name string) fake.Reply { return fake.Call("file_write", `{"path":"`+name+`","content":"x"}`) }
	w := newTeam(t, write("bob"), fake.Say("tag1."), write("channel"), fake.Say("tag2."), write("ada"), fake.Say("tag3."))
	w.settings(fmt.Sprintf("low_autonomy = [%q, %q]", w.bob, w.general))
	w.connect()
	w.exchange(w.bob, w.bobDM, "", "tag1")
	w.exchange(w.ada, w.general, "", atBot+"tag2")
	w.exchange(w.ada, w.adaDM, "", "tag3")
	equal(t, "files", w.read("bob")+w.read("channel")+w.read("ada"), "<missing><missing>x")
	w.See(w.adaDM, "", "1 wrote")
}

func TestSlackTwinsAndFiles(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	d := w.connect()
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		t.Fatal(err)
	}
	for i, how := range []fake.SlackDelivery{fake.SlackTwice, fake.SlackMentionFirst} {
		root := w.Send(fake.SlackMessage{User: w.ada, Channel: w.general, Text: fmt.Sprint(atBot, "tag", i), Files: []fake.SlackFile{
			{Name: "notes.txt", Type: "text/plain", Content: []byte("buy samphire")}, {Name: "dot.png", Type: "image/png", Content: picture.Bytes()},
		}}, how)
		w.See(w.general, root, "Answering")
		has(t, w.lastRequest().Last().Text, "notes.txt", "buy samphire")
		equal(t, "images", w.lastRequest().Last().Images, 1)
	}
	w.write("report.csv", "a,b\n")
	w.model.Add(fake.Call("send_file", `{"path":"report.csv","comment":"For <!channel>"}`), fake.Say("Sent."))
	root := w.Say(w.ada, w.general, "", atBot+"the report, please")
	w.See(w.general, root, "Sent.")
	upload := w.See(w.general, root, "For ")
	if len(upload.Files) != 1 || upload.Files[0].Name != "report.csv" || string(upload.Files[0].Content) != "a,b\n" {
		t.Errorf("uploaded: %+v", upload.Files)
	}
	d.stop()
	equal(t, "requests", len(w.model.Requests()), 4)
	equal(t, "answers", strings.Count(w.shown(w.general, ""), "Answering"), 2)
}

func TestSlackReplacesLinksAndFillsGaps(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	w.settings(`silence = "2s"`)
	d := w.connect()
	root := w.Say(w.ada, w.general, "", atBot+"tag1")
	w.See(w.general, root, "tag1.")
	w.Disconnect("warning")
	w.Settle()
	w.exchange(w.ada, w.adaDM, "", "tag2")
	miss := func(user, channel, thread, text string) string {
		return w.Send(fake.SlackMessage{User: user, Channel: channel, Thread: thread, Text: text}, fake.SlackLost)
	}

	w.Silence()
	miss(w.ada, w.general, root, "tag3")
	miss(w.ada, w.adaDM, "", "tag4")
	fresh := miss(w.bob, w.general, "", atBot+"tag5")
	w.See(w.general, root, "tag3.")
	w.See(w.adaDM, "", "tag4.")
	w.See(w.general, fresh, "tag5.")

	d.stop()
	miss(w.ada, w.adaDM, "", "tag6")
	d = w.connect()
	w.See(w.adaDM, "", "tag6.")
	w.Drop()
	w.exchange(w.bob, w.general, root, "tag7")
	d.stop()
	equal(t, "requests", len(w.model.Requests()), 7)
}

func TestSlackFetchesWhatWasMissedInNewPlaces(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	d := w.connect()
	w.exchange(w.ada, w.adaDM, "", "tag1")
	d.stop()
	w.Send(fake.SlackMessage{User: w.bob, Channel: w.bobDM, Text: "tag2"}, fake.SlackLost)
	root := w.Send(fake.SlackMessage{User: w.bob, Channel: w.general, Text: atBot + "tag3"}, fake.SlackLost)
	w.connect()
	w.See(w.bobDM, "", "tag2.")
	w.See(w.general, root, "tag3.")
}

func TestSlackCrashBetweenPostingAndRecording(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	d := w.connect()
	w.Hang("chat.postMessage")
	root := w.Say(w.ada, w.general, "", atBot+"tag1")
	w.Until("a post", func() bool { return len(w.Posts(w.general, root)) > 0 })
	d.kill()
	d = w.connect()
	w.See(w.general, root, "tag1.")
	w.Throttle("chat.postMessage", 1)
	w.exchange(w.ada, w.general, root, "tag2")
	d.stop()
	equal(t, "answers", fmt.Sprint(tags(w.shown(w.general, ""))), "[tag1 tag2]")
	equal(t, "posts", len(w.Posts(w.general, "")), 2)
}

func TestSlackRendersLongReplies(t *testing.T) {
	t.Parallel()
	var code strings.Builder
	for i := range 600 {
		fmt.Fprintf(&code, "if a < %d && b { line%d() }\n", i, i)
	}
	w := newTeam(t, fake.Say("Hi <!channel>, `<!here>` and &lt;!everyone&gt;. See [the docs](https://example.com/d).\n\n- one\n- two\n\n"+
		"| Fruit | Price |\n|---|---|\n| fig | 3 |\n\nProse between.\n\n| Fish | Depth |\n|---|---|\n| cod | 90 |\n\n```go\n"+code.String()+"```\n\nThe end."))
	d := w.connect()
	w.Say(w.ada, w.adaDM, "", "go on")
	w.See(w.adaDM, "", "The end.")
	d.stop()
	shown := w.shown(w.adaDM, "")
	inOrder(t, shown, "https://example.com/d", "one", "two", "Fruit", "fig", "Prose between.", "Fish", "cod", "line0()", "line599()", "The end.")
	equal(t, "lines of code", strings.Count(shown, "() }"), 600)
	for _, m := range w.Posts(w.adaDM, "") {
		if fences := strings.Count(m.Shown(), "```"); fences%2 != 0 || fences == 0 && strings.Contains(m.Shown(), "() }") {
			t.Errorf("a code block is broken in %v", m)
		}
	}
}

func TestSlackShowsAReplyAsItIsWritten(t *testing.T) {
	t.Parallel()
	more := make(chan struct{})
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, chunk := range []string{`{"content":"The first half, <!here>.\n\n"}`, `{"content":"The second half."},"finish_reason":"stop"`} {
			select {
			case <-more:
			case <-t.Context().Done():
			}
			fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":%s}]}\n\n", chunk)
			_ = http.NewResponseController(w).Flush()
		}
		fmt.Fprintln(w, "data: [DONE]")
	}))
	t.Cleanup(model.Close)
	w := newTeam(t)
	w.model.URL = model.URL
	w.settings("")
	d := w.connect()
	w.Say(w.ada, w.adaDM, "", "go on")
	w.Until("a sign of work", func() bool { all := w.Messages(); return len(all) > 1 || len(all[0].Reactions) > 0 })
	more <- struct{}{}
	draft := w.See(w.adaDM, "", "The first half")
	close(more)
	equal(t, "the finished message", w.See(w.adaDM, "", "The second half.").TS, draft.TS)
	d.stop()
	equal(t, "posts", len(w.Posts(w.adaDM, "")), 1)
}

func TestSlackApprovals(t *testing.T) {
	t.Parallel()
	const command = "rm old; echo x >> log"
	w := newTeam(t, shell(command), fake.Say("Removed."), shell("rm kept"), fake.Say("Left alone."), shell("rm -f a"), fake.Say("tag1."), shell("rm -f a"), fake.Say("tag2."))
	w.write("old", "x")
	w.write("kept", "x")
	d := w.connect()
	root := w.Say(w.ada, w.general, "", atBot+"tidy up")
	asked := w.question(w.general, root)
	has(t, strings.ReplaceAll(asked.Shown(), "&gt;", ">"), command)
	w.Settle()
	d.kill()

	d = w.connect()
	w.Press(w.eve, asked, "Approve")
	w.Settle()
	equal(t, "waiting after a stranger's press", len(w.status().Approvals), 1)
	w.Press(w.ada, asked, "Approve")
	w.Press(w.ada, asked, "Approve")
	w.See(w.general, root, "Removed.")
	w.Press(w.bob, asked, "Deny")
	settled := func(m fake.SlackMessage) (now fake.SlackMessage) {
		w.Until("the buttons go", func() bool {
			return slices.ContainsFunc(w.Messages(), func(o fake.SlackMessage) bool { now = o; return o.TS == m.TS && len(o.Buttons()) == 0 })
		})
		return now
	}
	settled(asked)
	equal(t, "what ran", w.read("old")+w.read("log"), "<missing>x\n")

	w.Say(w.ada, w.adaDM, "", "and the other")
	denied := w.question(w.adaDM, "")
	w.Press(w.ada, denied, "Deny")
	w.See(w.adaDM, "", "Left alone.")
	has(t, strings.ToLower(settled(denied).Shown()), "denied")
	equal(t, "the file", w.read("kept"), "x")

	w.Say(w.ada, w.adaDM, "", "tag1")
	w.Press(w.ada, w.question(w.adaDM, ""), "Always")
	w.See(w.adaDM, "", "tag1.")
	w.exchange(w.ada, w.adaDM, "", "tag2")
	d.stop()
	verdict := strings.NewReplacer("<@"+w.ada+">", "Ada", "<@"+w.bob+">", "Bob").Replace(settled(asked).Shown())
	has(t, verdict, "pproved", "Ada", "rm old")
	lacks(t, verdict, "Bob")
	equal(t, "requests", len(w.model.Requests()), 8)
}

func TestSlackStopNewAndStatus(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	asked := make(chan struct{}, 1)
	w.model.Handle(func(r fake.Request) fake.Reply {
		if !strings.HasSuffix(r.Last().Text, "think hard") {
			return nameTags(r)
		}
		asked <- struct{}{}
		return fake.Reply{Text: "Too late.", Wait: t.Context().Done()}
	})
	w.connect()
	root := w.Say(w.ada, w.general, "", atBot+"think hard")
	w.Until("the model asked", func() bool { return len(asked) > 0 })
	w.exchange(w.bob, w.bobDM, "", "tag1") // One conversation doesn't hold up another.
	w.Say(w.ada, w.general, root, "status")
	w.See(w.general, root, "running")
	w.Say(w.ada, w.general, root, "Stop")
	w.See(w.general, root, "topped")
	w.Say(w.ada, w.general, root, atBot+"new")
	w.See(w.general, root, "afresh")
	lacks(t, w.exchange(w.ada, w.general, root, "tag2"), "think hard")
	equal(t, "requests", len(w.model.Requests()), 3)
}

func TestSlackJobs(t *testing.T) {
	t.Parallel()
	w := newTeam(t, fake.Call("schedule", `{"delay":"1s","message":"Stretch now"}`), fake.Say("Will do."))
	news, old := w.AddChannel("news", true), w.AddChannel("old", true)
	w.AddChannel("closed", false)
	add := func(to string) output {
		return w.run(2, "cron", "add", "--every", "1h", "--message", "x", "--to", to)
	}
	has(t, add("slack:#closed").stderr, "invite")
	has(t, add("slack:#nowhere").stderr, "nowhere")
	d := w.connect()
	w.See(w.general, w.Say(w.ada, w.general, "", atBot+"remind me"), "Stretch now")

	post := func(message, to string) {
		job := w.addJob("--every", "1h", "--message", message, "--to", to)
		w.run(0, "cron", "run", job)
		w.awaitDelivery(job)
	}
	post("Owls, Newts, Moths", "slack:#news")
	headlines := w.See(news, "", "Newts")
	equal(t, "its thread", headlines.Thread, "")
	has(t, w.exchange(w.bob, news, headlines.TS, "more on the second tag1"), "Owls, Newts, Moths")
	post("Figs, Plums", "slack:"+w.bob)
	w.See(w.bobDM, "", "Plums")
	has(t, w.exchange(w.bob, w.bobDM, "", "more on the second tag2"), "Figs, Plums")

	job := w.addJob("--every", "1h", "--message", "The tide tables", "--to", "slack:#old")
	w.Archive(old)
	_ = w.command("cron", "run", job).Run() // Its code depends on how soon serve tries.
	has(t, w.See(w.adaDM, "", "The tide tables").Shown(), "archived")
	d.stop()
	equal(t, "delivery", w.ledger(job)[0].Delivery, scheduler.Undelivered)
}

func TestSlackMemoryFollowsPersonAndChannel(t *testing.T) {
	t.Parallel()
	w := newTeam(t)
	w.connect()
	tag := 0
	call := func(user, channel, tool, args string) string {
		tag++
		w.model.Add(fake.Call(tool, args), fake.Say(fmt.Sprintf("tag%d.", tag)))
		return w.exchange(user, channel, "", fmt.Sprint(atBot, "the locker code tag", tag))
	}
	for _, place := range [][3]string{{w.ada, w.adaDM, "ada-quartz"}, {w.bob, w.bobDM, "bob-basalt"}, {w.bob, w.general, "our-gneiss"}} {
		call(place[0], place[1], "memory_store", `{"key":"locker","content":"The locker code is `+place[2]+`"}`)
	}
	recall := func(user, channel, want string, others ...string) {
		t.Helper()
		lacks(t, call(user, channel, "memory_recall", `{"query":"locker code"}`), others...)
		has(t, w.lastRequest().Last().Text, want)
	}
	recall(w.ada, w.adaDM, "ada-quartz", "bob-basalt")
	recall(w.bob, w.bobDM, "bob-basalt", "ada-quartz")
	recall(w.ada, w.general, "our-gneiss", "ada-quartz", "bob-basalt")
	recall(w.bob, w.AddChannel("other", true), "", "ada-quartz", "bob-basalt", "our-gneiss")
}
