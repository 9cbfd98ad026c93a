package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/limpet/limpet/internal/config"
	"github.com/limpet/limpet/internal/tty"
)

// ErrWantsDemo means that the user chose the tour instead of a model.
var ErrWantsDemo = errors.New("no model was chosen")

// Setup asks for a provider and a model, checks one call, and saves the choice.
// Nothing is saved unless the call works. Open the home again afterwards.
func (a *App) Setup(ctx context.Context, s Streams) error {
	w := a.newSetup(s)
	if m := a.DefaultModel(); m.Check() == nil {
		if keep, err := w.ask.Confirm(ctx, fmt.Sprintf("Keep the model %s (%s)?", tty.Clean(m.Name), m.Provider), true); keep || err != nil {
			return err
		}
	}
	providers := config.Providers()
	var choices []string
	for _, p := range providers {
		choices = append(choices, p.Title)
	}
	choices = append(choices, "None yet: show me the demo")
	for {
		i, err := w.ask.Choose(ctx, "Where does your model run?", choices)
		if err != nil {
			return err
		} else if i == len(providers) {
			return ErrWantsDemo
		}
		m, err := w.choose(ctx, providers[i])
		if failed, ok := errors.AsType[*attemptError](err); ok && ctx.Err() == nil {
			fmt.Fprintf(s.Err, "%s %s\n\n", w.style.Red("That didn't work:"), tty.Clean(failed.Error()))
			continue
		} else if err != nil {
			return err
		}
		return w.save(providers[i], m)
	}
}

type setup struct {
	*App
	Streams
	ask   *tty.Prompter
	style tty.Style
}

func (a *App) newSetup(s Streams) setup {
	return setup{App: a, Streams: s, ask: tty.NewPrompter(s.In, s.Err), style: tty.NewStyle(s.Err)}
}

// An attemptError is the provider's fault or a typing slip, so it is worth another go.
type attemptError struct{ error }

func (w setup) choose(ctx context.Context, p config.Provider) (m config.Model, err error) {
	m = config.Model{Provider: p.Name, BaseURL: p.BaseURL}
	if p.KeyEnv == "" {
		if m.BaseURL, err = w.ask.Line(ctx, "Server address", cmp.Or(p.BaseURL, "http://127.0.0.1:8080/v1")); err != nil {
			return m, err
		}
		if m.BaseURL = strings.TrimRight(m.BaseURL, "/"); !strings.Contains(m.BaseURL, "://") {
			m.BaseURL = "http://" + m.BaseURL
		}
		if strings.Count(m.BaseURL, "/") == 2 && p.Name != "ollama" {
			m.BaseURL += "/v1"
		}
	}
	if m.APIKey, err = w.key(ctx, p); err != nil {
		return m, err
	}
	if m.Name, err = w.model(ctx, p, m); err != nil {
		return m, err
	}
	fmt.Fprintf(w.Err, "Trying %s…\n", tty.Clean(m.Name))
	if err := w.tryModel(ctx, m); errors.Is(err, errNoToolCall) {
		fmt.Fprintln(w.Err, w.style.Yellow("Take care: "+err.Error()+"."))
	} else if err != nil {
		return m, &attemptError{err}
	}
	return m, nil
}

func (w setup) key(ctx context.Context, p config.Provider) (string, error) {
	prompt, known := "API key", ""
	switch {
	case p.Name == "ollama":
		return "", nil
	case p.KeyEnv == "":
		prompt += " (Enter for none)"
	case w.Config.Env(p.KeyEnv) != "":
		prompt, known = prompt+" (Enter to use "+p.KeyEnv+")", w.Config.Env(p.KeyEnv)
	}
	key, err := w.ask.Secret(ctx, prompt)
	if key = cmp.Or(strings.TrimSpace(key), known); err == nil && key == "" && p.KeyEnv != "" {
		err = &attemptError{fmt.Errorf("%s needs a key", p.Title)}
	}
	return key, err
}

// maxChoices is about what fits on a screen.
const maxChoices = 20

func (w setup) model(ctx context.Context, p config.Provider, m config.Model) (string, error) {
	listing, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	names, err := w.listModels(listing, m)
	if err != nil {
		// Some servers have no list and still work.
		fmt.Fprintln(w.Err, w.style.Yellow("Its models can't be listed: "+tty.Clean(err.Error())))
	}
	for len(names) > maxChoices {
		word, err := w.ask.Line(ctx, fmt.Sprintf("%d models. Type a name, or part of one", len(names)), p.DefaultModel)
		if err != nil || slices.Contains(names, word) {
			return word, err
		}
		matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !strings.Contains(strings.ToLower(name), strings.ToLower(word))
		})
		if len(matches) == 0 {
			fmt.Fprintln(w.Err, "None of them matches.")
			continue
		}
		names = matches
	}
	if len(names) == 0 {
		name, err := w.ask.Line(ctx, "Model name", p.DefaultModel)
		if err == nil && name == "" {
			err = &attemptError{errors.New("there is no model to use")}
		}
		return name, err
	}
	i, err := w.ask.Choose(ctx, "Which model?", names)
	if err != nil {
		return "", err
	}
	return names[i], nil
}

// saveKey puts a key in .env, and returns the way for the config to refer to it.
func (w setup) saveKey(variable, key string) (reference string, err error) {
	if key = strings.TrimSpace(key); key == "" {
		return "", nil
	}
	// The environment outranks .env, so a stale key there needs another name.
	for os.Getenv(variable) != "" && os.Getenv(variable) != key {
		variable += "_2"
	}
	return "${" + variable + "}", config.SetEnv(w.Config.Home, variable, key)
}

func (w setup) save(p config.Provider, m config.Model) error {
	home := w.Config.Home
	reference, err := w.saveKey(cmp.Or(p.KeyEnv, "LIMPET_API_KEY"), m.APIKey)
	if err != nil {
		return err
	}
	if m.BaseURL == p.BaseURL {
		m.BaseURL = ""
	}
	err = config.Set(home,
		config.Setting{Key: "model.provider", Value: m.Provider}, config.Setting{Key: "model.name", Value: m.Name},
		config.Setting{Key: "model.base_url", Value: m.BaseURL}, config.Setting{Key: "model.api_key", Value: reference})
	if err == nil {
		fmt.Fprintf(w.Err, "%s Saved in %s.\n", w.style.Green("It works."), config.Path(home))
	}
	return err
}
