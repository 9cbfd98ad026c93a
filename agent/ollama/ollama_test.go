package ollama

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/tools"
)

const done = `{"done":true,"done_reason":"stop","prompt_eval_count":10,"eval_count":3}` + "\n"

func says(pieces ...string) (s string) {
	for _, piece := range pieces {
		s += fmt.Sprintf(`{"message":{"content":%q}}`+"\n", piece)
	}
	return s
}

// serve answers every chat alike, and keeps the last request. Its models take
// 2048 tokens at most, and only "seer" has vision.
func serve(t *testing.T, status int, reply string) (agent.Endpoint, *atomic.Value) {
	var last atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch r.Method + " " + r.URL.Path {
		case "POST /api/show":
			can := "tools"
			if bytes.Contains(body, []byte("seer")) {
				can = "vision"
			}
			fmt.Fprintf(w, `{"capabilities":[%q],"model_info":{"general.architecture":"x","x.context_length":2048,"y":null}}`, can)
		case "POST /api/chat", "GET /api/tags":
			last.Store(string(body))
			w.WriteHeader(status)
			fmt.Fprint(w, reply)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return agent.Endpoint{Model: "m", BaseURL: server.URL + "/v1/", APIKey: "hunter2"}, &last
}

func hello() agent.Request {
	return agent.Request{Messages: []agent.Message{{Role: agent.User, Text: "hi"}}}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		fault  agent.Fault
		words  string
	}{
		{400, `{"error":"m does not support tools"}`, agent.Rejected, "a model that can call tools"},
		{400, `{"error":"m does not support thinking"}`, agent.Rejected, "model.reasoning_effort"},
		{404, `{"error":"model 'm' not found"}`, agent.Rejected, "ollama pull m"},
		{404, "404 page not found", agent.Rejected, "model.base_url"},
		{401, `{"error":"bad key hunter2"}`, agent.Unauthorized, "bad key [key]"},
		{429, `{"error":"you have reached your usage limit"}`, agent.Quota, "usage limit"},
		{500, `{"error":"model requires more system memory"}`, agent.Rejected, "lower model.context_tokens"},
		{503, `{"error":"server busy"}`, agent.Unavailable, "503: server busy"},
		{200, "", agent.Unavailable, "broke off"},
		{200, says("a"), agent.Unavailable, "broke off"},
		{200, says("a") + `{"mess`, agent.Unavailable, "broke off"},
		{200, says("a") + `{"error":"runner stopped"}`, agent.Unavailable, "runner stopped"},
		{200, "<html><title>Sign in</title>", agent.Rejected, "Sign in; check model.base_url"},
		{200, `{"status":"ok"}`, agent.Rejected, "not a model's reply"},
		{200, strings.Repeat(`{"message":{"tool_calls":[{}]}}`+"\n", 3000), agent.Rejected, "limit of 8 MiB"},
	} {
		o, _ := serve(t, c.status, c.body)
		_, err := New(o).Reply(t.Context(), hello(), nil)
		if e, ok := errors.AsType[*agent.ModelError](err); !ok || e.Fault != c.fault || !strings.Contains(e.Message, c.words) {
			t.Errorf("%.60s: got %#v, want %s with %q", c.body, err, c.fault, c.words)
		}
	}
}

func TestOverflowNamesTheWindow(t *testing.T) {
	for status, body := range map[int]string{400: `{"error":"the input length exceeds the context length"}`, 200: `{"done":true,"prompt_eval_count":4096}`} {
		for asked, want := range map[int]int{1024: 1024, 4096: 2048} {
			o, _ := serve(t, status, body)
			o.ContextTokens = asked
			_, err := New(o).Reply(t.Context(), hello(), nil)
			if e, ok := errors.AsType[*agent.ModelError](err); !ok || e.Fault != agent.Overflow || e.Window != want {
				t.Errorf("%s at %d: got %#v", body, asked, err)
			}
		}
	}
}

func TestReplies(t *testing.T) {
	const tagged = `<tool_call>{"name":"g","arguments":{"x":1}}</tool_call>`
	for stream, want := range map[string]string{
		"\ufeff" + says("<think>a</think>", "h", "i") + "\r\n" + done:                 "hi",
		says(tagged[:5], tagged[5:]) + done:                                           `|g {"x":1}`,
		says("Write ", tagged) + done:                                                 "Write " + tagged,
		says("hi") + strings.Replace(done, "stop", "length", 1):                       "hi|cut",
		`{"message":{"tool_calls":[{"function":{"name":"use_tool"}}]}}` + "\n" + done: "|tool_call {}",
	} {
		o, _ := serve(t, http.StatusOK, stream)
		var got string
		reply, err := New(o).Reply(t.Context(), hello(), func(s string) { got += s })
		if err != nil || got != reply.Message.Text || reply.Usage != (agent.Usage{Input: 10, Output: 3}) {
			t.Errorf("%s: showed %q of %+v, %v", stream, got, reply, err)
		}
		for _, call := range reply.Message.Calls {
			got += "|" + call.Name + " " + call.Args
		}
		if reply.Cut {
			got += "|cut"
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRequest(t *testing.T) {
	o, last := serve(t, http.StatusOK, `{"message":{"thinking":"hm","tool_calls":[{"id":"a","function":{"name":"use_tool","arguments":{"x":1}}}]}}`+"\n"+done)
	o.ReasoningEffort, o.MaxTokens = "none", 5
	req := hello()
	req.Tools = []tools.Definition{{Name: "tool_call"}}
	reply, err := New(o).Reply(t.Context(), req, nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Messages = append(req.Messages, reply.Message, agent.Message{Role: agent.Tool, CallID: "a", Images: []tools.Image{{Data: []byte("png")}}})
	for model, parts := range map[string][2]string{
		"m":    {`"thinking":"hm",`, `"\n[An image was here, but the model could not take it.]"`},
		"seer": {"", `"","images":["cG5n"]`},
	} {
		o.Model = model
		want := `{"model":"` + model + `","truncate":false,"shift":false,"think":false,"options":{"num_ctx":8192,"num_predict":5},` +
			`"tools":[{"type":"function","function":{"name":"use_tool","description":"","parameters":{"type":"object","properties":{}}}}],` +
			`"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":"",` + parts[0] +
			`"tool_calls":[{"id":"a","function":{"name":"use_tool","arguments":{"x":1}}}]},` +
			`{"role":"tool","content":` + parts[1] + `,"tool_name":"use_tool","tool_call_id":"a"}]}`
		if _, err := New(o).Reply(t.Context(), req, nil); err != nil || last.Load() != want {
			t.Errorf("%v\ngot  %s\nwant %s", err, last.Load(), want)
		}
	}
}

func TestListModels(t *testing.T) {
	o, _ := serve(t, http.StatusOK, `{"models":[{"name":"b"},{"name":"a"}]}`)
	if names, err := ListModels(t.Context(), o); err != nil || !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("got %v, %v", names, err)
	}
}
