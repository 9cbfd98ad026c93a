package wire

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/limpet/limpet/agent"
)

// MisnamedByOllama spots the fault that HideToolCall avoids.
func (s Server) MisnamedByOllama(ctx context.Context, model string, reply agent.Reply) bool {
	return slices.ContainsFunc(reply.Message.Calls, func(call agent.ToolCall) bool {
		return call.Name == toolCall && !strings.Contains(call.Args, `"id"`)
	}) && s.isOllama(ctx, model)
}

// isOllama asks for Ollama's list of loaded models, and looks for this one.
func (s Server) isOllama(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	x := NewServer(Root(s.URL), s.Key, s.Client).Begin(ctx)
	defer x.End()
	if x.Send("/api/ps", Bearer(s.Key), nil) != nil {
		return false
	}
	type model struct{ Name string }
	var loaded struct{ Models []model }
	data, err := x.Whole()
	return err == nil && json.Unmarshal(data, &loaded) == nil && slices.ContainsFunc(loaded.Models, func(m model) bool {
		return strings.EqualFold(m.Name, name) || strings.EqualFold(m.Name, name+":latest")
	})
}
