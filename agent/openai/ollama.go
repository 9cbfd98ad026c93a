package openai

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/limpet/limpet/agent"
)

// checkTruncation catches Ollama answering a request that it cut to fit, which
// it does without a word. It either fills the window exactly, or drops old
// messages and so counts too few tokens for the text that was sent.
func (c *client) checkTruncation(ctx context.Context, req agent.Request, read int) error {
	size := textSize(req)
	if read == 0 || read%256 != 0 && size < 6*read {
		return nil
	}
	window := c.ollamaWindow(ctx)
	if window == 0 || read < window && size < max(4*window, 6*read) {
		return nil
	}
	return &agent.ModelError{Fault: agent.Overflow, Window: window, Message: fmt.Sprintf(
		"Ollama cut the request to fit its context of %d tokens; restart it with OLLAMA_CONTEXT_LENGTH=64000 or more", window)}
}

// ollamaWindow returns the context size that the model is loaded with, or 0.
func (c *client) ollamaWindow(ctx context.Context) int {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(c.BaseURL, "/v1")+"/api/ps", nil)
	if err != nil {
		return 0
	}
	if c.APIKey != "" {
		req.Header.Set("Authorization", "Bearer "+c.APIKey)
	}
	resp, err := c.Client.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	var loaded struct {
		Models []struct {
			Name   string
			Window int `json:"context_length"`
		}
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxError)).Decode(&loaded) // A failure leaves no models.
	for _, m := range loaded.Models {
		if strings.EqualFold(m.Name, c.Model) || strings.EqualFold(m.Name, c.Model+":latest") {
			return m.Window
		}
	}
	return 0
}

// Ollama names a call after the first tool name in the model's text. Many
// models start theirs with the tag <tool_call>, so if a tool has that name,
// every call is taken for it. There the tool goes by another.
const toolCall, toolCallStandIn = "tool_call", "use_tool"

// misnamedByOllama spots that fault in a server that wasn't known to be Ollama.
func (c *client) misnamedByOllama(ctx context.Context, reply agent.Reply) bool {
	return slices.ContainsFunc(reply.Message.Calls, func(call agent.ToolCall) bool {
		return call.Name == toolCall && !strings.Contains(call.Args, `"id"`)
	}) && c.ollamaWindow(ctx) > 0
}

func hideToolCall(req agent.Request) agent.Request {
	req.System = strings.ReplaceAll(req.System, " "+toolCall, " "+toolCallStandIn)
	req.Tools, req.Messages = slices.Clone(req.Tools), slices.Clone(req.Messages)
	for i := range req.Tools {
		t := &req.Tools[i]
		if t.Description = strings.ReplaceAll(t.Description, toolCall, toolCallStandIn); t.Name == toolCall {
			t.Name = toolCallStandIn
		}
	}
	for i, m := range req.Messages {
		req.Messages[i].Calls = renamed(m.Calls, toolCall, toolCallStandIn)
	}
	return req
}

func restoreToolCall(reply agent.Reply) agent.Reply {
	reply.Message.Calls = renamed(reply.Message.Calls, toolCallStandIn, toolCall)
	return reply
}

func renamed(calls []agent.ToolCall, from, to string) []agent.ToolCall {
	calls = slices.Clone(calls)
	for i := range calls {
		if calls[i].Name == from {
			calls[i].Name = to
		}
	}
	return calls
}
