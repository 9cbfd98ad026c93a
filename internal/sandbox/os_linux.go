package sandbox

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const descriptors = "/proc/self/fd"

// self names this program even after its file was replaced or removed.
func self() (string, error) { return "/proc/self/exe", nil }

// adopt makes this process the parent of every orphan below it, and has the
// command die with it.
func adopt(attr *syscall.SysProcAttr) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // in every kernel that Go runs on
	attr.Pdeathsig = syscall.SIGKILL
}

// children reads all of /proc, since not every kernel lists a task's children.
func children() []int {
	var pids []int
	me := strconv.Itoa(os.Getpid())
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // "pid (name) state parent ..."
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 && string(fields[1]) == me {
			pids = append(pids, pid)
		}
	}
	return pids
}
