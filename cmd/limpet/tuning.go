// Limpet mostly waits, so following a container's CPU limit gains it nothing,
// and costs reads of /proc at the start and of the limit while it runs.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

package main

import (
	"os"
	"runtime/debug"
)

func tuneForShortRuns() {
	// A short turn ends just after the default's first collection, which would be a tenth of its work.
	collectAt(150)
	growStack(0)
}

// collectAt sets how far the heap may grow between collections, unless the user has.
func collectAt(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// growStack makes room for a whole turn while there are few frames to move.
// Left to double as it goes, the stack is copied at its deepest each time.
//
//go:noinline
func growStack(i int) byte {
	var room [20 << 10]byte
	return room[i]
}
