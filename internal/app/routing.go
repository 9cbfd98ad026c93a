package app

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/limpet/limpet/internal/config"
	"github.com/limpet/limpet/tools"
	"github.com/limpet/limpet/tools/routing"
)

func (a *App) routingTool() *tools.Tool {
	home := a.Config.Home
	return routing.New(routing.File{
		Read:      func() (routing.Settings, error) { return readRouting(home) },
		CheckName: config.CheckName,
		Check:     func(changes []routing.Change) error { return routingEdit(changes).Check(home) },
		Save: func(changes []routing.Change) error {
			if err := routingEdit(changes).Apply(home); err != nil {
				return err
			}
			return a.reloadModels()
		},
	})
}

// readRouting reads the file afresh, since an edit is made against it, and
// through Get, which masks a secret wherever it was expanded.
func readRouting(home string) (routing.Settings, error) {
	var file struct {
		routing.Settings
		Model routing.Model `json:"model"`
	}
	c, err := config.Load(home)
	if err != nil {
		return file.Settings, err
	}
	all, err := c.Get("")
	if err != nil {
		return file.Settings, err
	}
	data, err := json.Marshal(all)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if file.Default = cmp.Or(c.Agent.Model, config.DefaultName); err == nil && c.Model.Provider != "" {
		file.Models[config.DefaultName] = file.Model
	}
	return file.Settings, err
}

// routingEdit escapes each ${, or a model could read a variable by saving its name.
func routingEdit(changes []routing.Change) (edit config.Edit) {
	for _, c := range changes {
		if c.Value == "" {
			edit.Remove = append(edit.Remove, c.Key)
			continue
		}
		var value string
		if json.Unmarshal([]byte(c.Value), &value) != nil {
			value = c.Value // Set reads a number or a list as JSON writes it.
		}
		edit.Set = append(edit.Set, config.Setting{Key: c.Key, Value: strings.ReplaceAll(value, "${", "$${")})
	}
	return edit
}
