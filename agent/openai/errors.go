package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/limpet/limpet/agent"
	"github.com/limpet/limpet/internal/text"
)

// An apiError is a refusal in the provider's own terms.
type apiError struct {
	Message, Type, Code, Param loose
	// Detail is how servers built on FastAPI give the message.
	Detail loose
	// Metadata is where OpenRouter puts the words of the provider behind it.
	Metadata struct{ Raw loose }
	Window   int `json:"n_ctx"`

	// status is 0 for an error that came after status 200.
	status     int
	retryAfter time.Duration
}

// loose is a string, or the JSON text of any other value that came in its place.
type loose string

func (l *loose) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(l))
	}
	*l = loose(data)
	return nil
}

// parseError finds an error in any of the forms that servers use, or returns nil.
func parseError(data []byte) *apiError {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		data = list[0]
	}
	var outer struct {
		apiError
		Error   json.RawMessage
		Choices json.RawMessage
	}
	_ = json.Unmarshal(data, &outer) // Whatever fits is kept.
	if e := innerError(outer.Error); e != nil {
		return e
	}
	if outer.Choices != nil || outer.Message == "" && outer.Detail == "" {
		return nil
	}
	return &outer.apiError
}

// innerError reads the value of an "error" field, and returns nil for an empty one.
func innerError(value json.RawMessage) *apiError {
	if len(value) == 0 {
		return nil
	}
	var e apiError
	if value[0] == '"' {
		_ = json.Unmarshal(value, &e.Message) // It is part of a valid document.
	} else {
		_ = json.Unmarshal(value, &e) // Whatever fits is kept.
	}
	if e == (apiError{}) {
		return nil
	}
	return &e
}

func httpError(resp *http.Response, body []byte) *apiError {
	e := parseError(body)
	if e == nil {
		e = &apiError{Message: loose(cmp.Or(gist(body), http.StatusText(resp.StatusCode)))}
	}
	e.status, e.retryAfter = resp.StatusCode, retryAfter(resp.Header)
	return e
}

func retryAfter(h http.Header) time.Duration {
	if wait, err := time.ParseDuration(h.Get("Retry-After-Ms") + "ms"); err == nil {
		return max(wait, 0)
	}
	if wait, err := time.ParseDuration(h.Get("Retry-After") + "s"); err == nil {
		return max(wait, 0)
	}
	at, err := http.ParseTime(h.Get("Retry-After"))
	if err != nil {
		return 0
	}
	// The server's clock is the one that it meant.
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(at.Sub(now), 0)
}

func (e *apiError) Error() string {
	words := string(cmp.Or(e.Message, e.Detail, e.Code, e.Type))
	if e.Metadata.Raw != "" {
		words += ": " + string(e.Metadata.Raw)
	}
	return words
}

// says looks for any of some lower-case phrases, in every field.
func (e *apiError) says(phrases ...string) bool {
	return containsAny(strings.ToLower(fmt.Sprint(e.Error(), " ", e.Code, " ", e.Type, " ", e.Param)), phrases...)
}

func containsAny(s string, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(s, phrase) {
			return true
		}
	}
	return false
}

func (e *apiError) fault() agent.Fault {
	status := e.status
	if code, err := strconv.Atoi(string(e.Code)); status == 0 && err == nil && code >= 400 && code < 600 {
		status = code
	}
	switch {
	// Gemini words a passing rate limit as an exceeded quota, so that phrase proves nothing.
	case e.says("insufficient_quota", "credit_balance_exhausted", "spend_limit_exceeded", "billing_hard_limit",
		"credit balance is too low", "key limit exceeded"),
		status == http.StatusPaymentRequired && e.retryAfter == 0:
		return agent.Quota
	case status == http.StatusRequestEntityTooLarge, e.says("request too large"),
		status != http.StatusTooManyRequests && e.says("context_length_exceeded", "exceed_context_size_error",
			"maximum context length", "exceeds the context", "prompt is too long", "input token count",
			"reduce the length", "maximum prompt length", "available context size"):
		return agent.Overflow
	case status == http.StatusUnauthorized, e.says("invalid_api_key", "api key not valid", "valid api key", "api key expired"),
		status == http.StatusForbidden && !e.says("moderation", "flagged", "model"):
		return agent.Unauthorized
	case status == http.StatusNotImplemented, e.says("--jinja", "not support tools"):
		return agent.Rejected
	// A call that Groq's model botched may come out right the next time.
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusPaymentRequired,
		status == http.StatusRequestTimeout, status == http.StatusConflict, e.says("tool_use_failed", "capacity_exceeded"),
		status == 0 && !e.says("invalid", "policy", "content_filter", "not_found", "not found", "unsupported"):
		return agent.Unavailable
	}
	return agent.Rejected
}

func (e *apiError) remedy(fault agent.Fault) string {
	switch {
	case fault == agent.Unauthorized:
		return "check model.api_key"
	case fault == agent.Quota:
		return "add credit or raise the limit with the provider, or change model.api_key"
	case fault != agent.Rejected:
		return ""
	case e.says("/v1/responses"):
		return `set model.provider to "openai", which uses that API`
	case e.says("--jinja", "tool-choice", "tool-call-parser"):
		return "restart the server with tool calling on"
	case e.says("not support tools", "support tool use"):
		return "set model.name to a model that can call tools"
	case e.says("effort", "support thinking"):
		return "check model.reasoning_effort"
	case e.says("max_tokens", "max_output_tokens", "max_completion_tokens"):
		return "check model.max_tokens"
	case e.says("temperature"):
		return "check model.temperature"
	case e.says("model"):
		return "check model.name"
	}
	return "check model.base_url and model.name"
}

// window returns the limit that an overflow names. Where that is a budget of
// tokens a minute, no larger request can pass, so it serves as the window.
func (e *apiError) window() int {
	match := regexp.MustCompile(`(?i)(?:(?:context|prompt) (?:length|window|size)(?: is| of)?|tokens allowed|limit(?: of)?|tokens >) \(?(\d[\d,]*)`).
		FindStringSubmatch(e.Error())
	if e.Window > 0 || match == nil {
		return e.Window
	}
	n, _ := strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
	return n
}

// explain turns any error into the one that a caller sees.
func (c *client) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var out agent.ModelError
	var remedy string
	var known *agent.ModelError
	var refusal *apiError
	switch {
	case errors.As(err, &known):
		out = *known
	case errors.As(err, &refusal):
		out = agent.ModelError{Fault: refusal.fault(), RetryAfter: refusal.retryAfter, Message: c.address + " answered"}
		if refusal.status != 0 {
			out.Message += " " + strconv.Itoa(refusal.status)
		}
		out.Message += ": " + refusal.Error()
		if remedy = refusal.remedy(out.Fault); out.Fault == agent.Overflow {
			out.Window = refusal.window()
		}
	default:
		out, remedy = agent.ModelError{Fault: agent.Rejected, Message: cause(err).Error()}, "check model.base_url"
	}
	var odd *garbageError
	if errors.As(err, &odd) {
		out.Message = c.address + " " + out.Message
	}
	// The key goes before the text is shortened, which could leave half of it.
	// A placeholder of a letter or two would only garble the words.
	if len(c.APIKey) > 3 {
		out.Message = strings.ReplaceAll(out.Message, c.APIKey, "[key]")
	}
	out.Message = text.Line(strings.ToValidUTF8(out.Message, "?"), 600)
	if remedy != "" {
		out.Message = strings.TrimSuffix(out.Message, ".") + "; " + remedy
	}
	return &out
}

// cause drops the URL that net/http puts before its errors.
func cause(err error) error {
	var wrapped *url.Error
	if errors.As(err, &wrapped) {
		return wrapped.Err
	}
	return err
}

func (c *client) connectionError(err error, connected bool) error {
	if connected {
		return cut(cause(err))
	}
	return failure(agent.Unreachable, fmt.Sprintf("can't reach %s: %v; check model.base_url, and that the server is up", c.address, cause(err)))
}

func failure(fault agent.Fault, message string) error {
	return &agent.ModelError{Fault: fault, Message: message}
}

// cut is the error for a response that ended early, unless err already says more.
func cut(err error) error {
	const message = "the model's reply broke off before its end"
	var known *agent.ModelError
	var refusal *apiError
	var odd *garbageError
	switch {
	case errors.As(err, &known), errors.As(err, &refusal), errors.As(err, &odd):
		return err
	case err == nil, errors.Is(err, io.EOF):
		return failure(agent.Unavailable, message)
	}
	return failure(agent.Unavailable, message+": "+err.Error())
}

func tooLong() error {
	return failure(agent.Rejected, "the model's reply is over the limit of 8 MiB (256 MiB as a stream); set model.max_tokens, or check model.base_url")
}

type garbageError struct{ gist string }

func (e *garbageError) Error() string { return "sent something that is not a model's reply: " + e.gist }

func garbage(data []byte) error { return &garbageError{gist(data)} }

// gist is a body as text, with a web page cut down to its title.
func gist(data []byte) string {
	data = bytes.TrimSpace(data)
	if !bytes.HasPrefix(data, []byte("<")) {
		return string(data)
	}
	if _, rest, ok := bytes.Cut(data, []byte("<title>")); ok {
		title, _, _ := bytes.Cut(rest, []byte("<"))
		return "a web page titled " + string(title)
	}
	return "a web page"
}
