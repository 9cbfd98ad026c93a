package sandbox

import (
	"errors"
	"os"
	"syscall"
)

const descriptors = "/dev/fd"

// ABI returns the kernel's Landlock version, or 0 when it has none.
func ABI() int { return 0 }

func self() (string, error) { return os.Executable() }

func confine(job) error { return errors.ErrUnsupported }

// macOS has no subreaper, so a process that leaves its group is out of reach.
func adopt(*syscall.SysProcAttr) {}

func children() []int { return nil }
