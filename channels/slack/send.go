package slack

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	api "github.com/slack-go/slack"

	"github.com/limpet/limpet/channels"
	"github.com/limpet/limpet/channels/slack/internal/mrkdwn"
	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/text"
)

// maxPart is the most characters in a section block.
const maxPart = 3000

// A post is one Slack message. Text and Footer are safe mrkdwn.
type post struct {
	// Mark is its first block's id, by which it can be found in the history.
	Mark    string `json:"mark"`
	Text    string `json:"text"`
	Footer  string `json:"footer,omitempty"`
	buttons []api.BlockElement
}

func (p post) content() api.MsgOption {
	// Verbatim stops Slack from making a ping of a bare @here.
	markup := func(s string) *api.TextBlockObject { return api.NewTextBlockObject(api.MarkdownType, s, false, true) }
	var blocks []api.Block
	footerID := p.Mark
	if p.Text != "" {
		blocks, footerID = append(blocks, &api.SectionBlock{Type: api.MBTSection, BlockID: p.Mark, Text: markup(p.Text), Expand: true}), ""
	}
	if len(p.buttons) > 0 {
		blocks = append(blocks, api.NewActionBlock("", p.buttons...))
	}
	if p.Footer != "" {
		blocks = append(blocks, api.NewContextBlock(footerID, markup(p.Footer)))
	}
	return api.MsgOptionCompose(api.MsgOptionText(cmp.Or(p.Text, p.Footer), false), api.MsgOptionBlocks(blocks...))
}

func line(s string) string { return mrkdwn.Escape(text.Line(s, 300)) }

func postLimit(at address) string { return "chat.postMessage " + at.Channel }

const editLimit = "chat.update"

// post adds a message. A channel's posts queue, since they share one limit.
func (s *Slack) post(ctx context.Context, at address, p post, patience time.Duration) (ts string, err error) {
	defer s.pace.hold(postLimit(at))()
	// A fetched link could carry data out, with nobody having clicked it.
	options := []api.MsgOption{p.content(), api.MsgOptionDisableLinkUnfurl(), api.MsgOptionDisableMediaUnfurl()}
	if at.Thread != "" {
		options = append(options, api.MsgOptionTS(at.Thread))
	}
	return call(ctx, s, postLimit(at), patience, func(ctx context.Context) (string, error) {
		_, ts, err := s.api.PostMessageContext(ctx, at.Channel, options...)
		return ts, err
	})
}

func (s *Slack) edit(ctx context.Context, at address, ts string, p post, patience time.Duration) error {
	_, err := call(ctx, s, editLimit, patience, func(ctx context.Context) (string, error) {
		_, _, _, err := s.api.UpdateMessageContext(ctx, at.Channel, ts, p.content())
		return "", err
	})
	return err
}

// posted returns the ts of each mark, and each file's name and size, that bots
// have posted since about a time. If Slack refuses to say, a repeat is better
// than a loss.
func (s *Slack) posted(ctx context.Context, at address, since time.Time) (map[string]string, error) {
	const clockError = 5 * time.Minute
	found := map[string]string{}
	err := s.history(ctx, at, strconv.FormatInt(max(since.Add(-clockError).Unix(), 0), 10), shortWait, func(m api.Message) {
		if e := fetched(at, m); e.Bot == "" && !s.own(e) {
			return
		}
		for _, block := range m.Blocks.BlockSet {
			found[block.ID()] = m.Timestamp
		}
		for _, f := range m.Files {
			found[fileMark(f.Name, int64(f.Size))] = m.Timestamp
		}
	})
	if refused(err) {
		return found, nil
	}
	return found, err
}

func fileMark(name string, size int64) string { return fmt.Sprintf("file %d %s", size, name) }

// Send delivers a message. It is a channels.Sender, and doesn't need Run.
func (s *Slack) Send(ctx context.Context, m channels.Message) (conversation string, err error) {
	at := parseAddress(m.To)
	if !isID(at.Channel, "CGD") {
		to, _, err := s.Resolve(ctx, m.To)
		if err != nil {
			return "", err
		}
		at = parseAddress(to)
	}
	var found map[string]string
	if m.Doubt {
		if found, err = s.posted(ctx, at, m.Created); err != nil {
			return "", failure(err)
		}
	}
	var first string
	if m.File != "" {
		err = s.upload(ctx, at, m, found)
	} else {
		first, err = s.say(ctx, at, m, found)
	}
	if err != nil {
		return "", failure(err)
	}
	if at = (event{Channel: at.Channel, Thread: at.Thread, TS: first}).answerAt(); m.Run != "" || !at.direct() && at.Thread == "" {
		return "", nil
	}
	if first != "" {
		s.warn(ctx, "can't record a thread", s.db().Update(func(tx *store.Tx) error { return enter(tx, at, first) }))
	}
	return at.conversation(), nil
}

func body(m channels.Message) []string {
	parts := mrkdwn.Render(m.Text)
	if m.Title != "" {
		parts = slices.Insert(parts, 0, "*"+line(m.Title)+"*")
	}
	return parts
}

// pack joins neighbouring parts that fit in one post.
func pack(parts []string) (posts []post) {
	for _, part := range parts {
		if n := len(posts) - 1; n >= 0 && len(posts[n].Text)+1+len(part) <= maxPart {
			posts[n].Text += "\n" + part
		} else {
			posts = append(posts, post{Text: part})
		}
	}
	return posts
}

// say posts the parts of a message that aren't there yet, and returns the first one's ts.
func (s *Slack) say(ctx context.Context, at address, m channels.Message, found map[string]string) (first string, err error) {
	asked, buttons, err := s.ask(m)
	if err != nil {
		return "", err
	}
	posts := pack(append(body(m), asked...))
	if len(posts) == 0 {
		posts = []post{{Footer: "Nothing to say."}}
	}
	last, mark := &posts[len(posts)-1], fmt.Sprintf("limpet-%d-%x", m.ID, uint64(m.Created.UnixNano()))
	last.Footer, last.buttons = cmp.Or(line(m.Receipt), last.Footer), buttons
	ts := ""
	for i := range posts {
		p := &posts[i]
		p.Mark = mark + "-" + strconv.Itoa(i)
		if ts = found[p.Mark]; ts == "" && i == 0 && m.Run != "" {
			ts, err = s.replaceDraft(ctx, m.Run, at, *p)
		}
		if ts == "" && err == nil {
			ts, err = s.post(ctx, at, *p, shortWait)
		}
		if err != nil {
			f := failure(err)
			f.Doubt = f.Doubt || i > 0
			return "", f
		}
		first = cmp.Or(first, ts)
	}
	if len(buttons) > 0 {
		err = s.db().Update(func(tx *store.Tx) error {
			tx.Nudge()
			return tx.Bucket(questionsBucket).Put([]byte(m.Approval+" "+ts), question{m.Approval, at, ts, *last})
		})
	}
	return first, err
}

func (s *Slack) upload(ctx context.Context, at address, m channels.Message, found map[string]string) error {
	content, err := os.Open(m.File)
	if err != nil {
		return permanent("can't send the file: %w", err)
	}
	defer content.Close()
	info, err := content.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return permanent("can't send %s: Slack takes only a file with something in it", m.File)
	}
	name := filepath.Base(m.File)
	if found[fileMark(name, info.Size())] != "" {
		return nil
	}
	comment := strings.Join(body(m), "\n")
	if len(comment) > maxPart {
		if _, err := s.say(ctx, at, channels.Message{ID: m.ID, Created: m.Created, Title: m.Title, Text: m.Text}, found); err != nil {
			return err
		}
	}
	upload := api.UploadFileParameters{Reader: content, FileSize: int(info.Size()), Filename: name, Title: name, Channel: at.Channel, ThreadTimestamp: at.Thread}
	if len(comment) <= maxPart {
		upload.InitialComment = comment
	}
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	if _, err = s.api.UploadFileContext(ctx, upload); err != nil {
		f := failure(err)
		f.Doubt = f.Doubt || len(comment) > maxPart
		return f
	}
	return nil
}
