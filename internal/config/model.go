package config

import (
	"cmp"
	"fmt"
	"strings"
)

// Model is the [model] section, completed from its provider's defaults.
type Model struct {
	Provider        string   `toml:"provider" is:"provider"`
	Name            string   `toml:"name" is:"word"`
	BaseURL         string   `toml:"base_url" is:"url"`
	APIKey          string   `toml:"api_key" is:"secret"`
	ContextTokens   int      `toml:"context_tokens" min:"1"`
	MaxTokens       int      `toml:"max_tokens" min:"0"`
	Temperature     *float64 `toml:"temperature" min:"0" max:"2"`
	ReasoningEffort string   `toml:"reasoning_effort" oneof:"none minimal low medium high xhigh max default"`

	section string // where it is in the file, for messages
	unset   string // a variable that api_key names and nothing sets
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
		{"openrouter", "OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openai/gpt-6-sol"},
		{"gemini", "Google Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "gemini-flash-latest"},
		{"groq", "Groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b"},
		{"deepseek", "DeepSeek", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-flash"},
		{"ollama", "Ollama", "http://127.0.0.1:11434/v1", "", ""},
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
	apiKey := at.child("api_key").String()
	m.section, m.unset = at.String(), d.unset[apiKey]
	if m.Provider == "" {
		m.Provider = m.detect(d)
	}
	p := provider(m.Provider)
	m.Name = cmp.Or(m.Name, p.DefaultModel)
	// Servers' manuals often give the whole endpoint.
	m.BaseURL = strings.TrimSuffix(strings.TrimRight(cmp.Or(m.BaseURL, p.BaseURL), "/"), "/chat/completions")
	if usual := d.secrets[p.KeyEnv]; usual != "" && m.APIKey == "" && m.unset == "" {
		m.APIKey, d.shown[apiKey] = usual, "${"+p.KeyEnv+"}"
	}
	if m.Provider == "ollama" {
		m.ContextTokens = cmp.Or(m.ContextTokens, 4096) // Ollama silently cuts what doesn't fit its own default.
	}
	m.ContextTokens = cmp.Or(m.ContextTokens, 128000)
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
	if len(todo) == 0 {
		return nil
	}
	return &Error{Message: strings.Join(todo, "; ")}
}
