package serial

import (
	"errors"
	"fmt"
	"io/fs"

	tty "go.bug.st/serial"
	"golang.org/x/sys/unix"
)

// open opens a port and clears its HUPCL, for which the library has no option.
// With it set, closing drops DTR, and the next open resets an Arduino.
func open(path string, baud int) (tty.Port, error) {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, explain(path, err)
	}
	defer func() { _ = unix.Close(fd) }()
	settings, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return nil, fmt.Errorf("%s isn't a serial port: %w", path, err)
	}
	settings.Cflag &^= unix.HUPCL
	if err := unix.IoctlSetTermios(fd, setTermios, settings); err != nil {
		return nil, explain(path, err)
	}
	port, err := tty.Open(path, &tty.Mode{BaudRate: baud})
	if err != nil {
		return nil, explain(path, err)
	}
	return port, nil
}

func explain(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("no permission to use %s: join the dialout group with `sudo usermod -aG dialout $USER`, then log in again", path)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no serial port %s: plug the board in, and look for it in /dev/serial/by-id (/dev/cu.* on macOS)", path)
	case errors.Is(err, unix.EBUSY):
		return fmt.Errorf("another program has %s open: close it (a serial monitor, perhaps) and try again", path)
	}
	return fmt.Errorf("can't open %s: %w", path, err)
}
