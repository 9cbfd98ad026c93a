package openai

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/agent/internal/wire"
)

// misnamedByOllama spots the fault that wire.HideToolCall avoids.
func (c *client) misnamedByOllama(ctx context.Context, reply agent.Reply) bool {
	return slices.ContainsFunc(reply.Message.Calls, func(call agent.ToolCall) bool {
		return call.Name == "tool_call" && !strings.Contains(call.Args, `"id"`)
	}) && c.isOllama(ctx)
}

// isOllama asks for Ollama's list of loaded models, and looks for this one.
func (c *client) isOllama(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	x := wire.NewServer(strings.TrimSuffix(c.BaseURL, "/v1"), c.APIKey, c.Client).Begin(ctx)
	defer x.End()
	if x.Send("/api/ps", wire.Bearer(c.APIKey), nil) != nil {
		return false
	}
	type model struct{ Name string }
	var loaded struct{ Models []model }
	data, err := x.Whole()
	return err == nil && json.Unmarshal(data, &loaded) == nil && slices.ContainsFunc(loaded.Models, func(m model) bool {
		return strings.EqualFold(m.Name, c.Model) || strings.EqualFold(m.Name, c.Model+":latest")
	})
}
