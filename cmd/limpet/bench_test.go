package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/limpet/limpet/internal/fake"
)

// cost is what finished processes used.
type cost struct {
	cpu  time.Duration
	peak int64
}

func (c *cost) add(cmd *exec.Cmd) {
	c.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	peak := int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // It is int32 on 32-bit systems.
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	c.peak = max(c.peak, peak)
}

func (c *cost) report(b *testing.B) {
	b.ReportMetric(c.cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
	b.ReportMetric(float64(c.peak)/(1<<20), "peak-MiB")
}

// BenchmarkHello is a whole process for a one-shot turn, against an instant model.
func BenchmarkHello(b *testing.B) {
	u := newUser(b)
	u.model.Handle(func(fake.Request) fake.Reply { return fake.Say("Hello.") })
	var c cost
	for b.Loop() {
		cmd := u.command("ask", "hello")
		u.finish(cmd, 0)
		c.add(cmd)
	}
	c.report(b)
	b.ReportMetric(float64(len(u.lastRequest().Body)), "request-bytes")
}

// BenchmarkStep is the time from one request to the next, over a turn of 20
// file reads. It includes the fake model's own work.
func BenchmarkStep(b *testing.B) {
	const steps = 20
	u := newUser(b)
	for i := range steps {
		u.write(fmt.Sprint(i, ".txt"), fmt.Sprintf("File %d has a line of text.\nAnd another one.\n", i))
	}
	stamps := make(chan time.Time, 2)
	u.model.Handle(func(r fake.Request) fake.Reply {
		done := len(r.Messages) / 2
		if done == 0 || done == steps {
			stamps <- time.Now()
		}
		if done == steps {
			return fake.Say("Read them.")
		}
		return fake.Call("file_read", fmt.Sprintf(`{"path":"%d.txt"}`, done))
	})
	var c cost
	var total time.Duration
	for b.Loop() {
		cmd := u.command("ask", "read the files")
		u.finish(cmd, 0)
		c.add(cmd)
		first := <-stamps
		total += (<-stamps).Sub(first)
	}
	c.report(b)
	b.ReportMetric(total.Seconds()*1000/float64(b.N*steps), "ms/step")
}
