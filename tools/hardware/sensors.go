// Package hardware has the tools that read sensors, pins and attached boards.
package hardware

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/peripherals"
	"github.com/limpet/limpet/peripherals/gpio"
	"github.com/limpet/limpet/peripherals/history"
	"github.com/limpet/limpet/tools"
)

// Options configure the tools.
type Options struct {
	// Root is where sys/, proc/ and dev/ are.
	Root     string
	DB       *store.DB
	Sensors  *peripherals.Sensors
	Pins     *gpio.Pins
	Writable []int
	Boards   []Board
	// History finds a sensor's readings between two times, written as people write them.
	History func(id, since, until string) (history.Series, error)
	// OutputDir is where a run's charts are kept.
	OutputDir func(run string) string
}

type family Options

// New returns the sensor_, gpio_ and hardware_ tools, and i2c_scan.
func New(o Options) []*tools.Tool {
	f := family(o)
	read := func(id, description string) tools.Spec {
		return tools.Spec{ID: id, Access: tools.Read, Description: description, Everyday: id == "sensor_read"}
	}
	return []*tools.Tool{
		tools.New(read("sensor_list", "List the sensors, without reading them."), f.list),
		tools.New(read("sensor_read", "Read one sensor (temperature, humidity, voltage and so on), or all. For an alert, watch it with cron_add."), f.read),
		tools.New(read("sensor_history", "Give a sensor's minimum, mean and maximum over a past period, and plot a chart of it."), f.history),
		tools.New(read("i2c_scan", "Scan an I2C bus for wired chips, and suggest the config for each."), f.scan),
		tools.New(read("gpio_read", "Read the level of a GPIO pin (BCM number), or of a pin on an attached board."), f.readPin),
		tools.NewPlanned(tools.Spec{ID: "gpio_write", Access: tools.Write, Description: "Set a GPIO pin to 0 or 1, to switch a relay or LED."}, f.writePin),
		tools.New(read("hardware_board_info", "Describe this computer or an attached board: model, chip, memory and buses."), f.info),
		tools.New(read("hardware_memory_map", "Give the memory map of this computer or of an attached microcontroller."), f.memoryMap),
		tools.NewPlanned(tools.Spec{ID: "hardware_memory_read", Access: tools.Destructive,
			Description: "Read up to 4096 bytes of an attached microcontroller's memory or registers, through its debug link."}, f.readMemory),
	}
}

const noSensors = "No sensor was found. i2c_scan looks for wired ones."

func (f family) list(context.Context, tools.Call, struct{}) (tools.Result, error) {
	sensors := f.Sensors.List()
	var lines []string
	for _, s := range sensors {
		lines = append(lines, fmt.Sprintf("%s: %s %s, from %s", s.ID, s.Quantity, s.Unit, s.Source))
	}
	return tools.Result{Output: cmp.Or(strings.Join(lines, "\n"), noSensors), Data: sensors}, nil
}

type readArgs struct {
	ID string `json:"id,omitempty"`
}

func (f family) read(ctx context.Context, _ tools.Call, a readArgs) (tools.Result, error) {
	readings, err := f.Sensors.Read(ctx, a.ID)
	if err != nil {
		return tools.Result{}, err
	}
	var lines []string
	for _, r := range readings {
		if r.Value == nil {
			lines = append(lines, r.ID+": no reading: "+r.Error)
		} else {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s %s", r.ID, text.Number(*r.Value), r.Unit)))
		}
	}
	result := tools.Result{Output: cmp.Or(strings.Join(lines, "\n"), noSensors), Data: readings}
	if a.ID != "" && !slices.ContainsFunc(readings, func(r peripherals.Reading) bool { return r.Value != nil }) {
		return tools.Result{}, errors.New(result.Output)
	} else if a.ID != "" && len(readings) == 1 {
		result.Data = readings[0]
	}
	return result, nil
}

type historyArgs struct {
	ID    string `json:"id"`
	Since string `json:"since,omitempty" jsonschema:"such as 24h (the default), or a local time"`
	Until string `json:"until,omitempty"`
	Plot  bool   `json:"plot,omitempty"`
}

func (f family) history(_ context.Context, call tools.Call, a historyArgs) (tools.Result, error) {
	series, err := f.History(a.ID, a.Since, a.Until)
	if err != nil {
		return tools.Result{}, err
	} else if len(series.Points) == 0 {
		return tools.Result{}, fmt.Errorf("%s has no readings in that period; they are recorded only while `limpet serve` runs", series.ID)
	}
	const layout = "Mon " + time.DateOnly + " 15:04"
	stats, n := series.Stats(), text.Number
	data := struct {
		ID   string `json:"id"`
		Unit string `json:"unit"`
		history.Stats
		Chart string `json:"chart,omitempty"`
	}{ID: series.ID, Unit: series.Unit, Stats: stats}
	result := tools.Result{Output: fmt.Sprintf("%s in %s, %s from %s to %s: minimum %s (%s), mean %s, maximum %s (%s), latest %s.\n%s",
		series.ID, series.Unit, text.Count(stats.Count, "reading"), series.Points[0].Time.Format(layout), series.Points[stats.Count-1].Time.Format(layout),
		n(stats.Min), stats.MinAt.Format(layout), n(stats.Mean), n(stats.Max), stats.MaxAt.Format(layout), n(stats.Last), series.Sparkline(48))}
	if a.Plot {
		var chart bytes.Buffer
		data.Chart = filepath.Join(f.OutputDir(call.Run), strings.ToLower(rand.Text()[:8]), filepath.Base(series.ID)+".png")
		if err := cmp.Or(series.PNG(&chart), os.MkdirAll(filepath.Dir(data.Chart), 0o700), os.WriteFile(data.Chart, chart.Bytes(), 0o600)); err != nil {
			return result, err
		}
		result.Images = []tools.Image{{Type: "image/png", Data: chart.Bytes()}}
		result.Output += "\nThe chart is at " + data.Chart + "; send_file shows it to the user."
	}
	result.Data = data
	return result, nil
}

type scanArgs struct {
	Bus string `json:"bus,omitempty" jsonschema:"default: all"`
}

func (f family) scan(ctx context.Context, _ tools.Call, a scanArgs) (tools.Result, error) {
	found, err := f.Sensors.ScanI2C(ctx, a.Bus)
	var out strings.Builder
	for _, chip := range found {
		fmt.Fprintf(&out, "Bus %s, address 0x%02x: %s\n", chip.Bus, chip.Address, cmp.Or(chip.Guess, "unknown"))
		if chip.InUse {
			out.WriteString("A kernel driver has it, so it needs no config.\n")
		} else if chip.Config != "" {
			fmt.Fprintf(&out, "To use it, add this to config.toml:\n%s\n", chip.Config)
		}
	}
	if len(found) == 0 && err == nil {
		out.WriteString("Nothing answers. Check the power, and that SDA and SCL aren't swapped.")
	}
	return tools.Result{Output: out.String(), Data: append([]peripherals.Found{}, found...)}, err
}
