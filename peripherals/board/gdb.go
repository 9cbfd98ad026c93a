package board

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	visitTime  = 30 * time.Second // for all of one Map or Read, with the wait for its turn
	answerTime = 10 * time.Second
	detachTime = 2 * time.Second // for each step of leaving
	maxResends = 3
)

// A client is one connection to a GDB server.
type client struct {
	conn   net.Conn
	in     *bufio.Reader
	piece  int // the most bytes to ask for at once
	hasMap bool
}

// attach connects, which halts the target, runs fn, and sets the target
// running again whatever became of fn or ctx.
func (t Target) attach(ctx context.Context, fn func(*client) error) error {
	if _, port, err := net.SplitHostPort(t.Address); err != nil || port == "" {
		return fmt.Errorf("the GDB server's address must be host:port, as in localhost:3333, not %q", t.Address)
	}
	ctx, cancel := context.WithTimeout(ctx, visitTime)
	defer cancel()
	if t.DB != nil {
		lock, err := t.DB.Lock(ctx, "gdb-"+url.QueryEscape(t.Address))
		if err != nil {
			return fmt.Errorf("waiting for a turn at %s: %w", t.Address, err)
		}
		defer lock.Release()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Not cancellable: dropping a connection just made would leave a halt.
	conn, err := net.DialTimeout("tcp", t.Address, 3*time.Second)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf("no GDB server at %s: start OpenOCD, pyOCD (gdbserver --persist) or QEMU (-gdb) there", t.Address)
	} else if err != nil {
		return fmt.Errorf("can't reach the GDB server: %w", err)
	}
	defer conn.Close()
	c := &client{conn: conn, in: bufio.NewReader(conn)}
	if err = c.greet(ctx); err == nil {
		err = fn(c)
	}
	if stuck := c.detach(); stuck != nil {
		err = errors.Join(err, fmt.Errorf("the target may still be halted: %w", stuck))
	}
	if err != nil {
		return fmt.Errorf("GDB server %s: %w", t.Address, err)
	}
	return nil
}

func (c *client) greet(ctx context.Context) error {
	// OpenOCD waits for a first byte, which from GDB is an acknowledgement.
	if err := c.send("+"); err != nil {
		return err
	}
	reply, err := c.ask(ctx, "qSupported")
	c.piece = 128
	for feature := range strings.SplitSeq(reply, ";") {
		c.hasMap = c.hasMap || feature == "qXfer:memory-map:read+"
		if value, ok := strings.CutPrefix(feature, "PacketSize="); ok {
			if size, err := strconv.ParseInt(value, 16, 32); err == nil {
				// Two digits a byte, less the frame, and in whole words.
				c.piece = min(max((int(size)-4)/2&^3, 1), maxRead)
			}
		}
	}
	return err
}

// detach sets the target running and leaves.
func (c *client) detach() error {
	step := func(request string) (string, error) {
		if err := c.conn.SetReadDeadline(time.Now().Add(detachTime)); err != nil {
			return "", err
		}
		// The answer to an abandoned request may still arrive first.
		return c.exchange(request, func(reply string) bool { return reply == "OK" || reply == "" || refused(reply) })
	}
	// OpenOCD stays halted after a detach unless told "monitor resume". Other
	// servers don't know that command and don't need it.
	_, _ = step("qRcmd," + hex.EncodeToString([]byte("resume")))
	reply, err := step("D")
	if err == nil && refused(reply) {
		// Once a real GDB has visited, QEMU insists on a process number.
		reply, err = step("D;1")
	}
	if err == nil && reply != "OK" {
		return fmt.Errorf("asked to detach, the server answered %.40q", reply)
	}
	return err
}

// ask sends a request and returns its reply.
func (c *client) ask(ctx context.Context, request string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if err := c.conn.SetReadDeadline(time.Now().Add(answerTime)); err != nil {
		return "", err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.conn.SetReadDeadline(time.Now())
		close(interrupted)
	})
	reply, err := c.exchange(request, func(reply string) bool { return !unsolicited(reply) })
	if !stop() {
		<-interrupted // or it could cut the detach short
		return "", ctx.Err()
	}
	return reply, err
}

// exchange sends a request and reads until a packet that is wanted.
func (c *client) exchange(request string, wanted func(string) bool) (string, error) {
	err := c.send(frame(request))
	for resends := 0; err == nil; {
		var reply string
		reply, err = readPacket(c.in)
		switch {
		case err == nil:
			// A server may hang up right after its last reply.
			if err = c.send("+"); wanted(reply) {
				return reply, nil
			}
		case errors.Is(err, errRejected) && resends < maxResends:
			resends, err = resends+1, c.send(frame(request))
		case errors.Is(err, errChecksum) && resends < maxResends:
			resends, err = resends+1, c.send("-")
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return "", fmt.Errorf("no answer; check that this is the GDB port and that no debugger is attached: %w", err)
	}
	return "", err
}

func (c *client) send(data string) error {
	if err := c.conn.SetWriteDeadline(time.Now().Add(detachTime)); err != nil {
		return err
	}
	_, err := io.WriteString(c.conn, data)
	return err
}
