package driver

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"periph.io/x/conn/v3"
	"periph.io/x/conn/v3/physic"
)

// The buses use Linux's ioctls directly. periph's sysfs package opens only
// under /dev, turns errno into text, and cannot probe an address safely.
const (
	i2cSlave   = 0x0703
	i2cFuncs   = 0x0705
	i2cRdwr    = 0x0707
	i2cSMBus   = 0x0720
	spiMessage = 0x40206b00
	spiSetMode = 0x40016b01
)

var (
	errNoAnswer = errors.New("no answer: check the wiring and power, and run i2c_scan to see which addresses answer")
	errInUse    = errors.New("a kernel driver holds this address: use the sensor that the kernel shows, or remove its dtoverlay")
)

// node is an open device file.
type node struct{ f *os.File }

// openNode opens a device of the given kind, "i2c" or "spi", which is also its group and its dtparam's stem.
func openNode(root, name, kind string) (node, error) {
	f, err := os.OpenFile(filepath.Join(devDir(root), name), os.O_RDWR, 0)
	return node{f}, explainOpen(err, kind)
}

func devDir(root string) string {
	if root == "" {
		root = "/"
	}
	return filepath.Join(root, "dev")
}

func explainOpen(err error, kind string) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		param := kind
		if kind == "i2c" {
			param = "i2c_arm"
		}
		return fmt.Errorf("%w: check the bus number, or enable %s with `sudo raspi-config nonint do_%s 0` (dtparam=%s=on in /boot/firmware/config.txt) and reboot",
			err, strings.ToUpper(kind), kind, param)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w: join the %s group with `sudo usermod -aG %[2]s $USER`, then log in again", err, kind)
	}
	return err
}

func (n node) String() string { return n.f.Name() }

// close drops the error: a bus buffers nothing, so nothing can be lost.
func (n node) close() { _ = n.f.Close() }

func (n node) ioctl(request uintptr, arg unsafe.Pointer) error {
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, n.f.Fd(), request, uintptr(arg)); errno != 0 {
		return errno
	}
	return nil
}

// i2cBus is an i2c.Bus on /dev/i2c-N.
type i2cBus struct {
	node
	funcs uint // what the adapter can do
}

func openI2C(root, bus string) (*i2cBus, error) {
	n, err := openNode(root, "i2c-"+bus, "i2c")
	if err != nil {
		if others := Buses(root); errors.Is(err, fs.ErrNotExist) && len(others) > 0 {
			err = fmt.Errorf("%w; the buses present are %s", err, strings.Join(others, ", "))
		}
		return nil, err
	}
	b := &i2cBus{node: n}
	if err := n.ioctl(i2cFuncs, unsafe.Pointer(&b.funcs)); err != nil {
		n.close()
		return nil, fmt.Errorf("%s is not an I2C bus: %w", n, err)
	}
	return b, nil
}

func (*i2cBus) SetSpeed(physic.Frequency) error { return errors.ErrUnsupported }

// claim selects an address. I2C_RDWR alone would talk over a kernel driver.
func (b *i2cBus) claim(addr uint16) error {
	switch _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, b.f.Fd(), i2cSlave, uintptr(addr)); errno {
	case 0:
		return nil
	case syscall.EBUSY:
		return errInUse
	default:
		return errno
	}
}

// i2cMessage is the kernel's struct i2c_msg.
type i2cMessage struct {
	addr, flags, size uint16
	data              *byte
}

func (b *i2cBus) Tx(addr uint16, w, r []byte) error {
	if err := b.claim(addr); err != nil {
		return err
	}
	var messages [2]i2cMessage
	arg := struct {
		messages *[2]i2cMessage
		count    uint32
	}{messages: &messages}
	for flags, data := range [][]byte{w, r} { // flag 1 marks a read
		if len(data) > 0 {
			messages[arg.count] = i2cMessage{addr, uint16(flags & 1), uint16(len(data) & 0xffff), &data[0]}
			arg.count++
		}
	}
	return unanswered(b.ioctl(i2cRdwr, unsafe.Pointer(&arg)))
}

// unanswered explains a failed transfer. Adapters differ in the errno that they give for silence.
func unanswered(err error) error {
	if err != nil {
		return fmt.Errorf("%w (%w)", errNoAnswer, err)
	}
	return nil
}

// probe asks whether anything acknowledges addr, by SMBus "receive byte" or "quick write".
func (b *i2cBus) probe(addr uint16, read bool) error {
	if err := b.claim(addr); err != nil {
		return err
	}
	arg := struct {
		read, _ uint8
		size    uint32
		data    *[34]byte
	}{}
	need := uint(0x10000)
	if read {
		arg.read, arg.size, arg.data, need = 1, 1, new([34]byte), 0x20000
	}
	if b.funcs&need == 0 {
		return fmt.Errorf("%s cannot be probed safely: take the address from the sensor's datasheet", b)
	}
	err := b.ioctl(i2cSMBus, unsafe.Pointer(&arg))
	if errors.Is(err, syscall.ETIMEDOUT) {
		return fmt.Errorf("%s is stuck: check SDA and SCL for a short or missing pull-ups: %w", b, err)
	}
	return unanswered(err)
}

// spiPort is a full-duplex conn.Conn on /dev/spidevB.C, in mode 0.
type spiPort struct{ node }

func openSPI(root, bus string) (spiPort, error) {
	n, err := openNode(root, "spidev"+bus, "spi")
	if err != nil {
		return spiPort{}, err
	}
	if err := n.ioctl(spiSetMode, unsafe.Pointer(new(uint8))); err != nil {
		n.close()
		return spiPort{}, fmt.Errorf("%s is not an SPI bus: %w", n, err)
	}
	return spiPort{n}, nil
}

func (spiPort) Duplex() conn.Duplex { return conn.Full }

// spiTransfer is the kernel's struct spi_ioc_transfer.
type spiTransfer struct {
	tx, rx   uint64
	size, hz uint32
	_        uint16
	bits     uint8
	_        [5]uint8
}

func (p spiPort) Tx(w, r []byte) error {
	if len(w) == 0 || len(w) != len(r) {
		return errors.New("an SPI transfer reads as many bytes as it writes")
	}
	var pin runtime.Pinner // the kernel gets the addresses as integers, which the runtime cannot follow
	defer pin.Unpin()
	pin.Pin(&w[0])
	pin.Pin(&r[0])
	return p.ioctl(spiMessage, unsafe.Pointer(&spiTransfer{
		tx: uint64(uintptr(unsafe.Pointer(&w[0]))), rx: uint64(uintptr(unsafe.Pointer(&r[0]))),
		size: uint32(len(w) & 0xffff), hz: 1_000_000, bits: 8, // the MCP3008 allows 1.35 MHz at its lowest supply
	}))
}
