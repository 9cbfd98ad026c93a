package serial

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	tty "go.bug.st/serial"
)

const (
	maxLine   = 4096
	pingWait  = 250 * time.Millisecond
	pings     = 24 // six seconds, which outlasts a bootloader
	replyWait = 5 * time.Second
	readWait  = 50 * time.Millisecond // how soon a cancellation is noticed
)

var errSilent = errors.New("no reply in time")

type request struct {
	ID   string `json:"id"`
	Cmd  string `json:"cmd"`
	Args args   `json:"args"`
}

type args struct {
	Pin   *int `json:"pin,omitempty"`
	Value *int `json:"value,omitempty"`
}

type reply struct {
	ID     string          `json:"id"`
	OK     *bool           `json:"ok"` // nil in an echo of the request
	Result json.RawMessage `json:"result"`
	Error  string          `json:"error"`
}

// text is the result, without its quotes if it is a string.
func (r reply) text() string {
	var s string
	if json.Unmarshal(r.Result, &s) != nil {
		return string(r.Result)
	}
	return s
}

// newID is random, so that a late reply to another process matches nothing, and
// short, for firmware with small buffers.
func newID() string { return strconv.Itoa(rand.IntN(1e9)) }

// A link is an open port, with the part of a line that has come so far.
type link struct {
	port tty.Port
	line []byte
}

// wake pings until the board answers, since opening the port may have reset it.
func (l *link) wake(ctx context.Context) error {
	if err := l.port.SetReadTimeout(readWait); err != nil {
		return err
	}
	// Every ping has one id, so that a slow answer to any of them counts.
	ping := request{ID: newID(), Cmd: "ping"}
	for range pings {
		if _, err := l.exchange(ctx, ping, pingWait); !errors.Is(err, errSilent) {
			return cmp.Or(err, ctx.Err())
		}
	}
	return errSilent
}

// exchange sends req once and waits for its reply, passing over all else.
func (l *link) exchange(ctx context.Context, req request, wait time.Duration) (reply, error) {
	data, err := json.Marshal(req)
	if err != nil {
		return reply{}, err
	}
	if _, err := l.port.Write(append(data, '\n')); err != nil {
		return reply{}, err
	}
	buf := make([]byte, 256)
	for end := time.Now().Add(wait); time.Now().Before(end); {
		n, err := l.port.Read(buf)
		for _, c := range buf[:n] {
			if c != '\n' {
				if len(l.line) <= maxLine {
					l.line = append(l.line, c)
				}
				continue
			}
			line := l.line
			l.line = nil
			if len(line) > maxLine && bytes.Contains(line, []byte(strconv.Quote(req.ID))) {
				return reply{}, fmt.Errorf("its reply is longer than %d bytes", maxLine)
			}
			if rep, ok := parse(line, req.ID); ok {
				return rep, nil
			}
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return reply{}, err
		}
	}
	return reply{}, errSilent
}

// parse finds the reply to id in a line, which may begin with boot noise.
func parse(line []byte, id string) (reply, bool) {
	for i, c := range line {
		var rep reply
		if c == '{' && json.Unmarshal(line[i:], &rep) == nil && rep.ID == id && rep.OK != nil {
			return rep, true
		}
	}
	return reply{}, false
}
