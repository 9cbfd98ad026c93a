package board

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// askSystem fills in what macOS, which has no /proc, tells through sysctl.
func (i *Info) askSystem() {
	i.Manufacturer, i.Cores = "Apple", runtime.NumCPU()
	i.Model, _ = unix.Sysctl("hw.model")
	i.SoC, _ = unix.Sysctl("machdep.cpu.brand_string")
	i.Kernel, _ = unix.Sysctl("kern.osrelease")
	if size, err := unix.SysctlUint64("hw.memsize"); err == nil {
		i.MemoryMB = int(size >> 20)
	}
}
