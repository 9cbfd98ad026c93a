package sandbox

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's seccomp_data, on a little-endian machine.
const (
	atCall = 0
	atArch = 4
	atArg0 = 16
	atArg1 = 24
)

// filterCalls denies a read-only child what Landlock doesn't govern: changes
// to a file's mode, owner, times and attributes, and some kinds of socket.
// A filter can't see paths, so this holds in the temp folder too.
func filterCalls(abi int, network bool) error {
	arch, older := architecture()
	if arch == 0 {
		return nil
	}
	const x32 = 0x40000000 // marks a second table of calls on amd64
	deny := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	allow := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	load := func(at uint32) []unix.SockFilter {
		return []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: at}}
	}
	when := func(value uint32, then ...unix.SockFilter) []unix.SockFilter {
		return append([]unix.SockFilter{{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jf: uint8(len(then))}}, then...)
	}
	filter := slices.Concat(
		load(atArch), []unix.SockFilter{{Code: unix.BPF_JMP | unix.BPF_JEQ, K: arch, Jt: 1}, deny},
		load(atCall), []unix.SockFilter{{Code: unix.BPF_JMP | unix.BPF_JGE, K: x32, Jf: 1}, deny})
	for _, call := range append(older,
		unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT, unix.SYS_FILE_SETATTR,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
		unix.SYS_TRUNCATE, unix.SYS_IO_URING_SETUP) {
		filter = append(filter, when(call, deny)...)
	}
	const setXattrFlags = 0x401c5820 // FS_IOC_FSSETXATTR
	filter = append(filter, when(unix.SYS_IOCTL, slices.Concat(
		load(atArg1), when(unix.FS_IOC_SETFLAGS, deny), when(setXattrFlags, deny), []unix.SockFilter{allow})...)...)

	local := allow
	if abi < abiSockets {
		local = deny // name lookup falls back on files and DNS
	}
	socket := slices.Concat(load(atArg0), when(unix.AF_UNIX, local))
	if !network { // for older kernels, and for multipath TCP
		const typeMask = 0xf
		socket = slices.Concat(socket, load(atArg1), []unix.SockFilter{{Code: unix.BPF_ALU | unix.BPF_AND, K: typeMask}}, when(unix.SOCK_STREAM, deny))
	}
	filter = append(append(filter, when(unix.SYS_SOCKET, socket...)...), allow)

	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("seccomp: %w", errno)
	}
	return nil
}

// architecture returns this machine's audit number, and the calls to deny that
// only it has.
func architecture() (arch uint32, calls []uint32) {
	switch runtime.GOARCH {
	case "amd64": // chmod, chown, lchown, utime, utimes, futimesat
		return unix.AUDIT_ARCH_X86_64, []uint32{90, 92, 94, 132, 235, 261}
	case "arm": // chmod, lchown, chown, truncate64, the three chown32, utimes, futimesat, utimensat_time64
		return unix.AUDIT_ARCH_ARM, []uint32{15, 16, 182, 193, 198, 207, 212, 269, 326, 412}
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64, nil
	}
	return 0, nil
}
