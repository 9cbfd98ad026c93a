package config

import (
	"cmp"
	"fmt"
	"strings"
)

// Model is [model] or a [models.NAME] section, completed from its provider's defaults.
type Model struct {
	Provider        string   `toml:"provider" is:"provider"`
	Name            string   `toml:"name" is:"word"`
	BaseURL         string   `toml:"base_url" is:"url"`
	APIKey          string   `toml:"api_key" is:"secret"`
	ContextTokens   int      `toml:"context_tokens" min:"1"`
	MaxTokens       int      `toml:"max_tokens" min:"0"`
	Temperature     *float64 `toml:"temperature" min:"0" max:"2"`
	ReasoningEffort string   `toml:"reasoning_effort" oneof:"none minimal low medium high xhigh max default"`
	Fallback        []string `toml:"fallback" is:"word"`
	Profile         string   `toml:"profile" default:"auto" oneof:"auto small full"`

	// Prices are in dollars per million tokens. After Check, input and output are both set or both nil.
	InputPrice      *float64 `toml:"input_price" min:"0"`
	OutputPrice     *float64 `toml:"output_price" min:"0"`
	CachedPrice     *float64 `toml:"cached_price" min:"0"`
	CacheWritePrice *float64 `toml:"cache_write_price" min:"0"`

	section  string // where it is in the file, for messages
	unset    string // a variable that api_key names and nothing sets
	inherits bool   // it is served by the server of [model]
}

// Provider is a value of model.provider and the defaults that come with it.
// A field is empty where the provider has no such default.
type Provider struct {
	Name, Title, BaseURL, KeyEnv, DefaultModel string
}

// Providers lists the providers, in the order in which their keys are looked for.
func Providers() []Provider {
	return []Provider{
		{"openai", "OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-6-sol"},
		{"anthropic", "Anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", "claude-sonnet-5-6"},
		{"openrouter", "OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openai/gpt-6-sol"},
		{"gemini", "Google Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "gemini-flash-latest"},
		{"groq", "Groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b"},
		{"deepseek", "DeepSeek", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-flash"},
		{"ollama", "Ollama", "http://127.0.0.1:11434", "", ""},
		{"compatible", "Another OpenAI-compatible server", "", "", ""},
	}
}

func provider(name string) Provider {
	for _, p := range Providers() {
		if p.Name == name {
			return p
		}
	}
	return Provider{}
}

func providerNames() (names []string) {
	for _, p := range Providers() {
		names = append(names, p.Name)
	}
	return names
}

func usualKeys() (names []string) {
	for _, p := range Providers() {
		if p.KeyEnv != "" {
			names = append(names, p.KeyEnv)
		}
	}
	return names
}

func (m *Model) finish(d *decoder, at key) {
	m.section, m.unset = at.String(), d.unset[at.child("api_key").String()]
	// One that inherits must wait for [model], which may come later in the file.
	if m.inherits = len(at) > 1 && m.Provider == "" && m.BaseURL == ""; !m.inherits {
		m.complete(d, at)
	}
}

func (m *Model) inherit(d *decoder, at key, from Model) {
	names := []string{"base_url"}
	m.Provider, m.BaseURL = from.Provider, from.BaseURL
	if m.APIKey == "" && m.unset == "" {
		m.APIKey, m.unset, names = from.APIKey, from.unset, append(names, "api_key")
	}
	for _, name := range names {
		if shown, ok := d.shown["model."+name]; ok {
			d.shown[at.child(name).String()] = shown
		}
	}
	m.complete(d, at)
}

func (m *Model) complete(d *decoder, at key) {
	if m.Provider == "" {
		m.Provider = m.detect(d)
	}
	p := provider(m.Provider)
	m.Name = cmp.Or(m.Name, p.DefaultModel)
	// Servers' manuals often give the whole endpoint.
	m.BaseURL = strings.TrimSuffix(strings.TrimRight(cmp.Or(m.BaseURL, p.BaseURL), "/"), "/chat/completions")
	if usual := d.secrets[p.KeyEnv]; usual != "" && m.APIKey == "" && m.unset == "" {
		m.APIKey, d.shown[at.child("api_key").String()] = usual, "${"+p.KeyEnv+"}"
	}
	window := 128000
	switch m.Provider {
	case "anthropic":
		window, m.BaseURL = 200000, strings.TrimSuffix(strings.TrimSuffix(m.BaseURL, "/v1/messages"), "/v1")
	case "ollama":
		window, m.BaseURL = 8192, strings.TrimSuffix(strings.TrimSuffix(m.BaseURL, "/api/chat"), "/v1")
	}
	m.ContextTokens = cmp.Or(m.ContextTokens, window)
}

// detect picks the provider when the file names none. An api_key must be that
// provider's usual key, or a guess could send it to the wrong company.
func (m *Model) detect(d *decoder) string {
	if m.BaseURL != "" {
		return "compatible"
	}
	for _, p := range Providers() {
		if usual := d.secrets[p.KeyEnv]; usual != "" && m.unset == "" && (m.APIKey == "" || m.APIKey == usual) {
			return p.Name
		}
	}
	return ""
}

// Check returns nil when the model is usable, or else an *Error that says what to set.
func (m Model) Check() error {
	section := cmp.Or(m.section, "model")
	set := func(name, value string) string {
		return fmt.Sprintf("run `limpet config set %s.%s %s`", section, name, value)
	}
	const where = "in the environment or in the .env file of Limpet's home"
	var todo []string
	if m.unset != "" {
		todo = append(todo, fmt.Sprintf("%s.api_key refers to ${%s}, which is not set: set it %s", section, m.unset, where))
	}
	switch {
	case m.Provider == "" && (m.APIKey != "" || m.unset != ""):
		todo = append(todo, fmt.Sprintf("%s.provider is not set: %s with %s", section, set("provider", "NAME"), either(providerNames())))
	case m.Provider == "":
		todo = append(todo, fmt.Sprintf("no model is set up: run `limpet init`, or set %s %s, or set %s.base_url and %[3]s.name for a local server",
			either(usualKeys()), where, section))
	default:
		if m.BaseURL == "" {
			todo = append(todo, "the model server has no address: "+set("base_url", "URL"))
		}
		if m.Name == "" {
			todo = append(todo, "the model has no name: "+set("name", "NAME"))
		}
		if p := provider(m.Provider); p.KeyEnv != "" && m.APIKey == "" && m.unset == "" {
			todo = append(todo, fmt.Sprintf("%s needs a key: set %s %s, or set %s.api_key", p.Title, p.KeyEnv, where, section))
		}
	}
	// This is no fault of the file, since prices are set one at a time.
	if priced := cmp.Or(m.InputPrice, m.OutputPrice, m.CachedPrice, m.CacheWritePrice) != nil; priced && m.InputPrice == nil {
		todo = append(todo, "the model's prices lack one for input: "+set("input_price", "DOLLARS"))
	} else if priced && m.OutputPrice == nil {
		todo = append(todo, "the model's prices lack one for output: "+set("output_price", "DOLLARS"))
	}
	if len(todo) == 0 {
		return nil
	}
	return &Error{Message: strings.Join(todo, "; ")}
}
