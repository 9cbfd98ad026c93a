package app

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/agent/openai"
	"github.com/limpet/limpet/internal/config"
	"github.com/limpet/limpet/tools"
)

func modelOptions(m config.Model) openai.Options {
	return openai.Options{Provider: m.Provider, Model: m.Name, BaseURL: m.BaseURL, APIKey: m.APIKey,
		MaxTokens: m.MaxTokens, Temperature: m.Temperature, ReasoningEffort: m.ReasoningEffort}
}

func newModel(m config.Model) agent.Model { return openai.New(modelOptions(m)) }

var errNoToolCall = errors.New("it answered, but did not call the tool that it was asked to; it may not support tools")

// tryModel makes one real request that asks for a tool call. Nothing is run.
func tryModel(ctx context.Context, m config.Model) error {
	// A local server may have to load the model first.
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("it gave no answer in two minutes"))
	defer cancel()
	reply, err := newModel(m).Reply(ctx, agent.Request{
		System: "This is a connection test.",
		Tools: []tools.Definition{{Name: "ping", Description: "Confirm that tools work.",
			Parameters: json.RawMessage(`{"type":"object","properties":{}}`)}},
		Messages: []agent.Message{{Role: agent.User, Text: "Call the ping tool."}},
	}, func(string) {})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && len(reply.Message.Calls) == 0:
		return errNoToolCall
	}
	return err
}
