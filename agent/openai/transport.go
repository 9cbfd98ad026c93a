package openai

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	goopenai "github.com/sashabaranov/go-openai"

	"github.com/limpet/limpet/agent"
)

const (
	maxSilence = 5 * time.Minute
	// maxKeepAlive is how long comments alone can hold a stream open.
	maxKeepAlive = 30 * time.Minute
	// maxDrain is how long a whole reply waits for its connection to come free.
	maxDrain = 100 * time.Millisecond
	// maxReply bounds one line, a plain JSON body, and what is kept of a stream.
	maxReply = 8 << 20
	// maxStream bounds a stream with its framing, which is most of it.
	maxStream = 256 << 20
	maxError  = 64 << 10
)

// An exchange is one HTTP request, and go-openai's HTTPDoer for it. It sends a
// body of its own, since the library's structs drop fields, and keeps the error
// bodies and headers that the library would lose.
type exchange struct {
	client *client
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	body   []byte

	response io.ReadCloser
	// whole is the response, if it is plain JSON and not a stream.
	whole []byte
}

func (c *client) begin(ctx context.Context, body []byte) *exchange {
	x := &exchange{client: c, body: body}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	x.timer = time.AfterFunc(maxSilence, func() {
		x.cancel(failure(agent.Unavailable, "the model's server sent nothing for 5 minutes"))
	})
	return x
}

// drain reads what follows a whole reply, so that the connection is reused.
func (x *exchange) drain() {
	x.timer.Reset(maxDrain)
	_, _ = io.CopyN(io.Discard, x.response, maxError)
}

func (x *exchange) end() {
	if x.response != nil {
		x.response.Close()
	}
	x.timer.Stop()
	x.cancel(nil)
}

// cause puts the reason that the exchange was given up in place of its effect.
func (x *exchange) cause(err error) error {
	if cause := context.Cause(x.ctx); cause != nil {
		return cause
	}
	return err
}

func (x *exchange) library() *goopenai.Client {
	config := goopenai.DefaultConfig(x.client.APIKey)
	config.BaseURL, config.HTTPClient = x.client.BaseURL, x
	return goopenai.NewClientWithConfig(config)
}

func (x *exchange) Do(req *http.Request) (*http.Response, error) {
	if strings.ContainsFunc(x.client.APIKey, unicode.IsControl) {
		return nil, failure(agent.Unauthorized, "the API key has a line break or control character in it; check model.api_key")
	}
	var connected atomic.Bool
	req = req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	if x.body != nil {
		// llama.cpp closes a connection after a stream without saying so. This
		// header isn't sent, but lets net/http move to a new connection when a
		// reused one turns out to be dead.
		req.Header["Idempotency-Key"] = nil
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.body)), nil }
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(x.body)), int64(len(x.body))
	}
	resp, err := x.client.Client.Do(req)
	if err != nil {
		return nil, x.client.connectionError(err, connected.Load())
	}
	x.response = resp.Body
	if resp.StatusCode >= http.StatusMultipleChoices {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxError)) // The status says enough if this fails.
		return nil, httpError(resp, body)
	}
	body, err := x.open(bufio.NewReader(resp.Body))
	resp.Body = io.NopCloser(body)
	return resp, err
}

// open tells a stream from plain JSON by its first byte, since servers give
// both the wrong content type.
func (x *exchange) open(r *bufio.Reader) (io.Reader, error) {
	for first := ' '; unicode.IsSpace(first) || first == '\ufeff'; {
		var err error
		if first, _, err = r.ReadRune(); err != nil {
			return nil, cut(err)
		}
	}
	_ = r.UnreadRune() // It follows a ReadRune.
	if start, _ := r.Peek(1); start[0] != '{' && start[0] != '[' && x.body != nil {
		return newEvents(r, x.timer), nil
	}
	data, err := io.ReadAll(io.LimitReader(r, maxReply+1))
	switch {
	case err != nil:
		return nil, cut(err)
	case len(data) > maxReply:
		return nil, tooLong()
	case !json.Valid(data):
		if err := json.NewDecoder(bytes.NewReader(data)).Decode(new(any)); errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, cut(nil)
		}
		return nil, garbage(data)
	}
	if e := parseError(data); e != nil {
		return nil, e
	}
	x.whole = data
	return bytes.NewReader(data), nil
}

// stream sends body and passes each event to read, until the answer is whole.
func (c *client) stream(ctx context.Context, body []byte, a *answer, read func([]byte) error) error {
	x := c.begin(ctx, body)
	defer x.end()
	var events interface{ RecvRaw() ([]byte, error) }
	var err error
	if c.Provider == "openai" {
		events, err = x.library().CreateResponseStream(x.ctx, goopenai.CreateResponseRequest{})
	} else {
		events, err = x.library().CreateChatCompletionStream(x.ctx, goopenai.ChatCompletionRequest{})
	}
	if err != nil {
		return x.cause(err)
	}
	if x.whole != nil {
		if err := read(x.whole); err != nil || a.finish != "" {
			return err
		}
		return garbage(x.whole)
	}
	for !a.ended {
		event, err := events.RecvRaw()
		if err != nil {
			// Only usage follows the finish reason, and the reply is good without it.
			if a.finish == "" || ctx.Err() != nil {
				return x.cause(cut(err))
			}
			break
		}
		if err := read(event); err != nil {
			return err
		}
		if a.size > maxReply {
			return tooLong()
		}
	}
	x.drain()
	return nil
}

// events gives go-openai only the data lines of a stream. Left to itself, it
// hoards comments, has no limit on a line, and drops a last line with no end.
type events struct {
	lines    *bufio.Scanner
	silence  *time.Timer
	lastData time.Time
	total    int
	started  bool
	unended  bool
	pending  bytes.Buffer
}

func newEvents(r io.Reader, silence *time.Timer) *events {
	e := &events{lines: bufio.NewScanner(r), silence: silence, lastData: time.Now()}
	e.lines.Buffer(nil, maxReply)
	e.lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		e.unended = atEOF && bytes.IndexByte(data, '\n') < 0
		return bufio.ScanLines(data, atEOF)
	})
	return e
}

func (e *events) Read(p []byte) (int, error) {
	for e.pending.Len() == 0 {
		if !e.lines.Scan() {
			if errors.Is(e.lines.Err(), bufio.ErrTooLong) {
				return 0, tooLong()
			}
			return 0, cut(e.lines.Err())
		}
		if err := e.take(e.lines.Bytes()); err != nil {
			return 0, err
		}
	}
	return e.pending.Read(p)
}

func (e *events) take(line []byte) error {
	if e.total += len(line) + 1; e.total > maxStream {
		return tooLong()
	}
	if time.Since(e.lastData) < maxKeepAlive {
		e.silence.Reset(maxSilence)
	}
	field, data, _ := bytes.Cut(line, []byte(":"))
	data = bytes.TrimSpace(data)
	switch string(field) {
	case "data":
	case "error": // Older llama.cpp.
		data = []byte(`{"error":` + string(data) + "}")
	case "", "event", "id", "retry":
		data = nil
	default:
		if !e.started {
			return garbage(line)
		}
		if refusal := parseError(line); refusal != nil {
			return refusal
		}
		data = nil
	}
	e.started = true
	switch {
	case len(data) == 0:
		return nil
	case e.unended && !json.Valid(data):
		return cut(nil)
	case bytes.HasPrefix(data, []byte(`{"error":`)):
		// The space hides it from the library, which would keep only part of it.
		data = append([]byte("{ "), data[1:]...)
	}
	e.lastData = time.Now()
	e.pending.WriteString("data:")
	e.pending.Write(data)
	return e.pending.WriteByte('\n')
}
