package pdf

import (
	"encoding/json"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

const (
	childName = "limpet-pdf"
	maxMemory = 256 << 20
	maxStack  = 16 << 20
	// maxStall is the time allowed for opening the file, and for each page.
	maxStall = 10 * time.Second
)

type request struct {
	Size   int
	Ranges []Range
	Enough int
}

type reply struct {
	Document Document
	Err      Error
}

// Starting here lets any program that imports the package be its own child.
func init() {
	if len(os.Args) == 2 && os.Args[0] == childName {
		if serve(os.Args[1]) != nil {
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
}

func serve(job string) error {
	out := os.Stdout
	os.Stdout = os.Stderr // the parser prints some complaints
	debug.SetMaxStack(maxStack)
	debug.SetMemoryLimit(maxMemory * 3 / 4)
	go watchMemory()
	stall := time.AfterFunc(maxStall, func() { syscall.Exit(1) })
	var req request
	if err := json.Unmarshal([]byte(job), &req); err != nil {
		return err
	}
	data := make([]byte, req.Size)
	if _, err := io.ReadFull(os.Stdin, data); err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(parse(data, req, func() { stall.Reset(maxStall) }))
}

// watchMemory stands in for a resource limit, which macOS doesn't enforce.
func watchMemory() {
	s := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		if metrics.Read(s); s[0].Value.Uint64()-s[1].Value.Uint64() > maxMemory {
			syscall.Exit(1)
		}
	}
}
