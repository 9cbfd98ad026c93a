package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/peripherals"
	"github.com/limpet/limpet/peripherals/board"
	"github.com/limpet/limpet/peripherals/gpio"
	"github.com/limpet/limpet/peripherals/history"
	"github.com/limpet/limpet/tools"
	"github.com/limpet/limpet/tools/hardware"
)

// openHardware checks the configured sensors and boards, and touches none of them.
func (a *App) openHardware(earlier *App) error {
	p := a.Config.Peripherals
	var sensors []peripherals.SensorConfig
	for i, s := range p.Sensors {
		if sensors = append(sensors, peripherals.SensorConfig(s)); sensors[i].Check() != nil {
			return a.Config.Fault(fmt.Sprint("peripherals.sensors.", i), sensors[i].Check())
		}
	}
	for i, b := range p.Boards {
		_, err := board.ChipMap(b.Chip)
		if b.Name == "" || b.GDB == "" && b.Serial == "" {
			err = errors.New("a board needs a name, and a gdb address or a serial port")
		}
		if err != nil {
			return a.Config.Fault(fmt.Sprint("peripherals.boards.", i), err)
		}
	}
	a.Sensors = peripherals.NewSensors(peripherals.Options{Root: p.Root, Sensors: sensors, DB: a.Book.DB})
	if earlier != nil { // Its pins hold their levels.
		a.pins, a.history = earlier.pins, earlier.history
		return nil
	}
	a.history = history.New(a.Book.DB)
	a.pins = gpio.New(gpio.Options{Root: p.Root, DB: a.Book.DB, Writable: func() []int { return a.latest.Load().Config.Peripherals.WritablePins }})
	return nil
}

func (a *App) hardwareTools() []*tools.Tool {
	p := a.Config.Peripherals
	var boards []hardware.Board
	for _, b := range p.Boards {
		boards = append(boards, hardware.Board(b))
	}
	return hardware.New(hardware.Options{Root: p.Root, DB: a.Book.DB, Sensors: a.Sensors, Pins: a.pins, Writable: p.WritablePins,
		Boards: boards, History: a.SensorHistory, OutputDir: a.Book.OutputDir})
}

// SensorHistory returns a sensor's readings. since and until are each a time, or
// how long ago.
func (a *App) SensorHistory(id, since, until string) (history.Series, error) {
	from, fromErr := a.moment(cmp.Or(since, "24h"))
	to, toErr := a.moment(cmp.Or(until, "0"))
	if err := cmp.Or(fromErr, toErr); err != nil {
		return history.Series{}, err
	} else if !from.Before(to) {
		return history.Series{}, Usagef("the period must start before it ends")
	}
	ids, err := a.history.IDs()
	if err != nil {
		return history.Series{}, err
	}
	for _, s := range a.Sensors.List() {
		ids = append(ids, s.ID)
	}
	id, ids = strings.ToLower(strings.TrimSpace(id)), slices.Compact(slices.Sorted(slices.Values(ids)))
	switch device := slices.DeleteFunc(slices.Clone(ids), func(known string) bool { return !strings.HasPrefix(known, id+".") }); {
	case slices.Contains(ids, id):
	case len(device) == 1:
		id = device[0]
	case len(device) > 1:
		return history.Series{}, Usagef("%s measures several things; choose one of %s", id, strings.Join(device, ", "))
	default:
		return history.Series{}, Usagef("there is no sensor %q%s", id, text.Suggest(id, ids))
	}
	return a.history.Query(id, from, to)
}

func (a *App) moment(s string) (time.Time, error) {
	if ago, err := text.Duration(strings.TrimSuffix(s, "ago")); err == nil {
		return a.Book.Now().Add(-ago), nil
	}
	t, err := text.Time(s, a.Config.Location())
	if err != nil {
		return t, Usagef("%v, or like 24h for how long ago", err)
	}
	return t.In(a.Config.Location()), nil
}

// flushEvery is how often sampled readings are synced, which is what wears an SD card.
const flushEvery = 15 * time.Minute

// sample records the sensors' readings until ctx ends.
func (s *server) sample(ctx context.Context) {
	failing, flushed := map[string]bool{}, time.Now()
	defer func() { s.trouble(s.current().history.Flush()) }()
	for {
		a := s.current()
		p := a.Config.Peripherals
		next := time.After(max(p.SampleEvery.Duration, time.Second))
		if p.History {
			s.trouble(s.sampleOnce(ctx, a, failing))
		}
		if time.Since(flushed) >= flushEvery {
			flushed = time.Now()
			s.trouble(a.history.Flush())
		}
		select {
		case <-ctx.Done():
			return
		case <-next:
		}
	}
}

func (s *server) sampleOnce(ctx context.Context, a *App, failing map[string]bool) error {
	readings, err := a.Sensors.Read(ctx, "")
	if err != nil || len(readings) == 0 || ctx.Err() != nil {
		return err
	}
	var samples []history.Sample
	for _, r := range readings {
		if r.Value != nil {
			samples = append(samples, history.Sample{ID: r.ID, Unit: r.Unit, Time: time.Now(), Value: *r.Value})
		} else if !failing[r.ID] {
			s.log.Warn("a sensor gave no reading", "id", r.ID, "error", r.Error)
		}
		failing[r.ID] = r.Value == nil
	}
	defer s.log.Debug("sampled", "sensors", len(samples))
	return a.history.Add(samples...)
}

func (a *App) checkSensors(ctx context.Context) (Health, string) {
	readings, err := a.Sensors.Read(ctx, "")
	if err != nil {
		return Warning, err.Error()
	} else if len(readings) == 0 {
		return "", ""
	}
	for _, r := range readings {
		if r.Value == nil {
			return Warning, r.ID + ": " + r.Error
		}
	}
	return Healthy, text.Count(len(readings), "reading")
}
