// Package serial talks to a microcontroller that takes one JSON object a line
// on a serial port, and answers each with another.
package serial

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/text"
)

// A Board is a microcontroller. Its port is open only during a call.
type Board struct {
	Port string
	Baud int       // 115200 if zero
	DB   *store.DB // for a lock, so that processes take turns
}

// Capabilities returns what the board says that it can do.
func (b Board) Capabilities(ctx context.Context) (string, error) {
	return b.call(ctx, request{Cmd: "capabilities"})
}

// Read returns a pin's level, 0 or 1.
func (b Board) Read(ctx context.Context, pin int) (int, error) {
	result, err := b.call(ctx, request{Cmd: "gpio_read", Args: args{Pin: &pin}})
	if err != nil {
		return 0, err
	}
	switch strings.TrimSpace(result) {
	case "0":
		return 0, nil
	case "1":
		return 1, nil
	}
	return 0, fmt.Errorf("the board on %s gave %q for pin %d, which is neither 0 nor 1", b.Port, text.Line(result, 80), pin)
}

// Write drives a pin to 0 or 1. The command is sent once, even if no answer
// comes. Which pins may be driven is for the caller to check.
func (b Board) Write(ctx context.Context, pin, value int) error {
	if value != 0 && value != 1 {
		return fmt.Errorf("a pin's value is 0 or 1, not %d", value)
	}
	_, err := b.call(ctx, request{Cmd: "gpio_write", Args: args{Pin: &pin, Value: &value}})
	return err
}

func (b Board) call(ctx context.Context, req request) (string, error) {
	if pin := req.Args.Pin; pin != nil && (*pin < 0 || *pin > 255) {
		// Firmware may keep a pin in a byte, where 269 would be 13.
		return "", fmt.Errorf("there is no pin %d: a board's pins are numbered from 0 to at most 255", *pin)
	}
	if b.Baud < 0 {
		return "", fmt.Errorf("%d isn't a baud rate; most boards use 115200", b.Baud)
	}
	// Two names for one port share a lock.
	path, err := filepath.EvalSymlinks(b.Port)
	if err != nil {
		return "", explain(b.Port, err)
	}
	lock, err := b.DB.Lock(ctx, fmt.Sprintf("serial-%.8x", sha256.Sum256([]byte(path))))
	if err != nil {
		return "", err
	}
	defer lock.Release()
	baud := cmp.Or(b.Baud, 115200)
	port, err := open(b.Port, baud)
	if err != nil {
		return "", err
	}
	defer port.Close()
	// Unsent bytes would hold up the close, or reach the board too late.
	defer func() { _ = port.ResetOutputBuffer() }()
	l := link{port: port}
	if err := l.wake(ctx); err != nil {
		return "", fmt.Errorf("the board on %s didn't answer a ping (%w): check that its firmware speaks JSON lines at %d baud", b.Port, err, baud)
	}
	req.ID = newID()
	rep, err := l.exchange(ctx, req, replyWait)
	switch {
	case err != nil && req.Args.Value != nil:
		return "", fmt.Errorf("the board on %s didn't confirm the write (%w): the pin may or may not have been set, so read it", b.Port, err)
	case err != nil:
		return "", fmt.Errorf("the board on %s didn't answer %s: %w", b.Port, req.Cmd, err)
	case !*rep.OK:
		return "", fmt.Errorf("the board on %s refused %s: %s", b.Port, req.Cmd, text.Line(cmp.Or(rep.Error, "no reason given"), 200))
	}
	return rep.text(), nil
}
