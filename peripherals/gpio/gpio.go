// Package gpio reads and drives the pins of a Raspberry Pi's header, by their
// BCM numbers.
//
// The kernel gives a line to one process, until that process ends. So while
// one process runs [Pins.Serve], the others ask it. Once a line is released,
// the kernel decides whether it keeps its level or becomes an input.
package gpio

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/limpet/limpet/internal/store"
)

// Options configure Pins.
type Options struct {
	Root     string       // where dev/ and sys/ are; "/" if empty
	Writable func() []int // the pins that may be driven, asked at each write
	DB       *store.DB
}

// A Level is the state of a pin.
type Level struct {
	Pin    int  `json:"pin"`
	Value  int  `json:"value"`
	Output bool `json:"output"`
	// Held says who holds an output: "serve", or "process" when it lasts only
	// as long as this one. It is empty for an output that nothing holds.
	Held string `json:"held,omitempty"`
}

// Pins is the header. It is safe for concurrent use.
type Pins struct {
	opts Options
	open func(path string) (chip, error)

	mu      sync.Mutex
	outputs map[int]line
	serving bool
}

// New returns the header's pins, and touches nothing.
func New(opts Options) *Pins {
	opts.Root = cmp.Or(opts.Root, "/")
	return &Pins{opts: opts, open: openChip, outputs: map[int]line{}}
}

// Read returns a pin's level. It never changes a line's direction or level,
// and fails where reading would.
func (p *Pins) Read(ctx context.Context, pin int) (Level, error) {
	return p.route(ctx, action{Pin: pin})
}

// Write makes a writable pin an output at value, 0 or 1, and holds it there.
func (p *Pins) Write(ctx context.Context, pin, value int) (Level, error) {
	return p.route(ctx, action{Pin: pin, Value: value, Write: true})
}

type action struct {
	Pin   int  `json:"pin"`
	Value int  `json:"value"`
	Write bool `json:"write"`
}

func (p *Pins) route(ctx context.Context, a action) (Level, error) {
	if err := cmp.Or(ctx.Err(), p.permit(a)); err != nil {
		return Level{}, err
	}
	p.mu.Lock()
	if p.serving || p.outputs[a.Pin] != nil || !p.opts.DB.Held(serveLock) {
		defer p.mu.Unlock()
		return p.do(a)
	}
	p.mu.Unlock()
	return p.ask(ctx, a)
}

func (p *Pins) permit(a action) error {
	switch {
	case !a.Write:
		return nil
	case a.Value != 0 && a.Value != 1:
		return fmt.Errorf("a pin's value is 0 or 1, not %d", a.Value)
	case p.opts.Writable == nil || !slices.Contains(p.opts.Writable(), a.Pin):
		return fmt.Errorf("pin %d may not be driven: to allow it, add it to peripherals.writable_pins", a.Pin)
	}
	return nil
}

// do carries out a permitted action, with p.mu held.
func (p *Pins) do(a action) (Level, error) {
	held := p.outputs[a.Pin]
	if held == nil {
		return p.take(a)
	}
	if a.Write {
		return p.output(a.Pin, a.Value), failure(a.Pin, held.set(a.Value))
	}
	value, err := held.get()
	return p.output(a.Pin, value), failure(a.Pin, err)
}

// take acts on a line that this process doesn't hold yet.
func (p *Pins) take(a action) (Level, error) {
	header, err := p.header()
	if err != nil {
		return Level{}, err
	}
	defer header.close()
	state, err := available(header, a.Pin)
	if err != nil {
		return Level{}, err
	}
	if !a.Write && state.output && !p.outputsPersist(header) {
		return Level{}, fmt.Errorf("pin %d is an output that Limpet didn't set, and on this kernel reading it could make it an input; `pinctrl get %d` shows it safely", a.Pin, a.Pin)
	}
	taken, err := header.request(a)
	if err != nil {
		return Level{}, failure(a.Pin, err)
	}
	if a.Write {
		p.outputs[a.Pin] = taken
		return p.output(a.Pin, a.Value), nil
	}
	defer taken.close()
	value, err := taken.get()
	return Level{Pin: a.Pin, Value: value, Output: state.output}, failure(a.Pin, err)
}

func (p *Pins) output(pin, value int) Level {
	level := Level{Pin: pin, Value: value, Output: true, Held: "process"}
	if p.serving {
		level.Held = "serve"
	}
	return level
}

func failure(pin int, err error) error {
	if err != nil {
		return fmt.Errorf("can't use pin %d: %w", pin, err)
	}
	return nil
}
