// Package fake has strict stand-ins for outside services. Each refuses what
// the real service refuses, and shares no code with the client that it tests.
package fake

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

// A Model is a model server on loopback that plays a script. It serves
// /chat/completions, /responses and /models, which lists "fake".
type Model struct {
	// URL is the base URL, which ends in /v1.
	URL string

	closing chan struct{}

	mu       sync.Mutex
	script   []Reply
	handle   func(Request) Reply
	key      string
	window   int
	flavour  string
	requests []Request
	problems []string
	// issued maps each call id that was handed out to the model name that was
	// asked for, which decides whose reasoning must come back.
	issued map[string]string
	// goodTools is the last tool list that passed, so that it is checked once.
	goodTools toolList
	last      stream
}

// A Request is what a client sent, in the same form for both wire formats.
type Request struct {
	Body     []byte
	Model    string
	System   string
	Tools    []string
	Messages []Message
}

// Last returns the newest message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// A Message has the role "user", "assistant" or "tool".
type Message struct {
	Role   string
	Text   string
	Images int
	Calls  []ToolCall
	CallID string
}

// A ToolCall is one call. In a Reply, the server fills in an empty ID.
type ToolCall struct{ ID, Name, Args string }

// A Reply is one entry of a script.
type Reply struct {
	Text  string
	Calls []ToolCall
	// Length ends the reply at the output limit.
	Length bool
	// Null sends null in place of empty content.
	Null bool
	// Cut ends the stream half way, with no finish reason.
	Cut bool
	// Status, if set, makes the reply an HTTP error with Body.
	Status int
	Body   string
	Header http.Header
	// Raw, if set, is sent as it is, with status 200.
	Raw []byte
	// Wait holds the reply until the channel is closed or yields a value, or
	// the client goes away.
	Wait <-chan struct{}
}

// Say is a reply of text.
func Say(text string) Reply { return Reply{Text: text} }

// Call is a reply that calls one tool.
func Call(name, argsJSON string) Reply { return Reply{}.And(name, argsJSON) }

// And adds a parallel call.
func (r Reply) And(name, argsJSON string) Reply {
	r.Calls = append(slices.Clip(r.Calls), ToolCall{Name: name, Args: argsJSON})
	return r
}

// NewModel starts a server that plays the replies in order. A request that a
// provider would reject, or one that finds the script used up, gets status 400
// and fails the test at cleanup.
func NewModel(t testing.TB, script ...Reply) *Model {
	m := &Model{script: slices.Clone(script), closing: make(chan struct{}), issued: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(m.serve))
	m.URL = server.URL + "/v1"
	t.Cleanup(func() {
		close(m.closing)
		server.CloseClientConnections()
		server.Close()
		m.locked(func() {
			for _, problem := range m.problems {
				t.Errorf("fake model: %s", problem)
			}
		})
	})
	return m
}

func (m *Model) locked(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

// Add appends replies to the script.
func (m *Model) Add(script ...Reply) { m.locked(func() { m.script = append(m.script, script...) }) }

// Handle answers requests once the script is used up. Calls of f may overlap.
func (m *Model) Handle(f func(Request) Reply) { m.locked(func() { m.handle = f }) }

// SetKey makes any other API key get status 401, which doesn't fail the test.
func (m *Model) SetKey(key string) { m.locked(func() { m.key = key }) }

// SetWindow sets the context size in tokens of four bytes. A larger request
// gets context_length_exceeded, uses up no reply, and doesn't fail the test.
func (m *Model) SetWindow(tokens int) { m.locked(func() { m.window = tokens }) }

// SetFlavour turns on the stream shape, reasoning rules and rejections of
// "deepseek", "gemini", "groq", "openrouter" or "openai".
func (m *Model) SetFlavour(provider string) {
	if !slices.Contains([]string{"", "deepseek", "gemini", "groq", "openrouter", "openai"}, provider) {
		panic("fake: no flavour " + provider)
	}
	m.locked(func() { m.flavour, m.goodTools = provider, toolList{} })
}

// Requests returns the valid requests so far, with those that were too large
// for the window and those that are still waiting.
func (m *Model) Requests() (requests []Request) {
	m.locked(func() { requests = slices.Clone(m.requests) })
	return requests
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		return // The client was killed while it wrote.
	}
	s := &stream{responses: r.URL.Path == "/v1/responses"}
	var reply Reply
	var handle func(Request) Reply
	m.locked(func() { reply, handle = m.choose(r, body.Bytes(), s) })
	if handle != nil {
		reply = handle(s.request)
	}
	if reply.Wait != nil {
		select {
		case <-reply.Wait:
		case <-r.Context().Done():
			return
		case <-m.closing:
			return
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
	}
	maps.Copy(w.Header(), reply.Header)
	switch {
	case reply.Status != 0:
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, reply.Body)
	case reply.Raw != nil:
		_, _ = w.Write(reply.Raw)
	default:
		_, _ = w.Write(s.render(m.issue(reply, s.request.Model)))
	}
}

// choose checks a request, and returns its reply or the function that gives it.
func (m *Model) choose(r *http.Request, body []byte, s *stream) (Reply, func(Request) Reply) {
	if m.key != "" && r.Header.Get("Authorization") != "Bearer "+m.key {
		given := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		return failure(http.StatusUnauthorized, "invalid_api_key", "Incorrect API key provided: "+given), nil
	}
	var err error
	s.flavour, s.request.Body = m.flavour, body
	switch route := r.Method + " " + r.URL.Path; {
	case route == "GET /v1/models":
		return Reply{Status: http.StatusOK, Body: `{"object":"list","data":[{"id":"fake","object":"model"}]}`}, nil
	case route != "POST /v1/responses" && route != "POST /v1/chat/completions":
		m.problems = append(m.problems, "no route "+route)
		return failure(http.StatusNotFound, "unknown_url", "Unknown request URL: "+route), nil
	case r.Header.Get("Content-Type") != "application/json":
		err = errors.New("the content type must be application/json")
	case !utf8.Valid(body):
		err = errors.New("the body is not valid UTF-8")
	case m.readMore(s):
	case s.responses:
		err = m.readResponses(s)
	default:
		err = m.readChat(s)
	}
	if err == nil {
		err = checkRequest(s.request)
	}
	if err != nil {
		return m.reject(err.Error()), nil
	}
	m.requests, m.last = append(m.requests, s.request), *s
	switch {
	case m.window > 0 && tokens(len(body)) > m.window:
		return failure(http.StatusBadRequest, "context_length_exceeded", fmt.Sprintf(
			"This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.",
			m.window, tokens(len(body)))), nil
	case len(m.script) > 0:
		reply := m.script[0]
		m.script = m.script[1:]
		return reply, nil
	case m.handle != nil:
		return Reply{}, m.handle
	}
	last := s.request.Last()
	return m.reject(fmt.Sprintf("the script has no reply for request %d (%s: %.300q)", len(m.requests), last.Role, last.Text)), nil
}

func (m *Model) reject(problem string) Reply {
	m.problems = append(m.problems, problem)
	return failure(http.StatusBadRequest, "invalid_value", problem)
}

// issue gives the reply's calls their ids.
func (m *Model) issue(reply Reply, model string) Reply {
	reply.Calls = slices.Clone(reply.Calls)
	m.locked(func() {
		for i := range reply.Calls {
			call := &reply.Calls[i]
			if call.ID == "" {
				call.ID = fmt.Sprintf("call_%s_%d", m.URL[strings.LastIndex(m.URL, ":")+1:len(m.URL)-len("/v1")], len(m.issued)+1)
				m.issued[call.ID] = model
			}
		}
	})
	return reply
}

func failure(status int, code, message string) Reply {
	return Reply{Status: status, Body: fmt.Sprintf(
		`{"error":{"message":%s,"type":"invalid_request_error","param":null,"code":%q}}`, quote(message), code)}
}

func tokens(size int) int { return (size + 3) / 4 }
