// Package driver reads I2C and SPI sensors that the kernel has no driver bound to.
//
// Nothing stays open between readings. Callers hold the lock that Config.Lock
// names around Read and Scan, because a reading spans several transfers.
package driver

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"periph.io/x/conn/v3"
	"periph.io/x/conn/v3/i2c"
)

// Config says which chip is wired where.
type Config struct {
	Driver, Bus          string // Bus is "1" for /dev/i2c-1, "0.0" for /dev/spidev0.0
	Address              int
	Channels             []int   // a converter's inputs; all of them when empty
	ShuntOhms, Reference float64 // zero means 0.1 ohm and 3.3 V
}

// Quantity is one thing that a chip measures. Name ends the sensor's id.
type Quantity struct{ Name, Quantity, Unit string }

// Value is a reading, or the reason why this quantity has none.
type Value struct {
	Quantity
	Value float64
	Err   error
}

type chip struct {
	name       string
	addresses  []int // none on SPI
	inputs     int   // converters only
	quantities []Quantity
	read       func(*device, Config) []Value // in the order of the quantities; may be nil once the device has failed
}

func chips() []chip {
	t, h := Quantity{"temperature", "temperature", "°C"}, Quantity{"humidity", "humidity", "%"}
	p := Quantity{"pressure", "pressure", "hPa"}
	return []chip{
		{"ads1115", span(0x48, 4), 4, nil, readADS1115},
		{"aht20", span(0x38, 1), 0, []Quantity{t, h}, readAHT20},
		{"bh1750", []int{0x23, 0x5c}, 0, []Quantity{{"illuminance", "illuminance", "lx"}}, readBH1750},
		{"bme280", span(0x76, 2), 0, []Quantity{t, p, h}, readBosch},
		{"bmp280", span(0x76, 2), 0, []Quantity{t, p}, readBosch},
		{"ina219", span(0x40, 16), 0, []Quantity{{"voltage", "voltage", "V"}, {"current", "current", "A"}, {"power", "power", "W"}}, readINA219},
		{"mcp3008", nil, 8, nil, readMCP3008},
		{"sht3x", span(0x44, 2), 0, []Quantity{t, h}, readSHT3x},
		{"sht4x", span(0x44, 3), 0, []Quantity{t, h}, readSHT4x},
	}
}

func span(first, n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = first + i
	}
	return s
}

// Names lists the drivers in order.
func Names() []string {
	var names []string
	for _, ch := range chips() {
		names = append(names, ch.name)
	}
	return names
}

// Quantities checks c, touching no hardware, and lists what Read returns for it.
func Quantities(c Config) ([]Quantity, error) {
	ch, _, err := resolve(c)
	return ch.quantities, err
}

// Lock names c's bus in a form that is safe as a file name. The chip selects
// of one SPI controller share its wires, and so its lock.
func (c Config) Lock() string {
	controller, _, isSPI := strings.Cut(c.Bus, ".")
	switch {
	case !isNumber(controller):
		return "bus-invalid"
	case isSPI:
		return "spi-" + controller
	}
	return "i2c-" + controller
}

// isNumber accepts one spelling of each number, so that a bus has one lock.
func isNumber(s string) bool {
	n, err := strconv.Atoi(s)
	return err == nil && n >= 0 && strconv.Itoa(n) == s
}

// resolve finds c's chip, checks c and fills in its defaults.
func resolve(c Config) (chip, Config, error) {
	i := slices.Index(Names(), strings.ToLower(c.Driver))
	if i < 0 {
		return chip{}, c, fmt.Errorf("unknown driver %q: use one of %s", c.Driver, strings.Join(Names(), ", "))
	}
	ch := chips()[i]
	c.Driver = ch.name
	if err := errors.Join(ch.checkWiring(c), ch.checkOptions(c)); err != nil {
		return chip{}, c, fmt.Errorf("%s: %w", ch.name, err)
	}
	if len(c.Channels) == 0 {
		c.Channels = span(0, ch.inputs)
	}
	for _, n := range c.Channels {
		ch.quantities = append(ch.quantities, Quantity{"voltage" + strconv.Itoa(n), "voltage", "V"})
	}
	if c.ShuntOhms == 0 {
		c.ShuntOhms = 0.1
	}
	if c.Reference == 0 {
		c.Reference = 3.3
	}
	return ch, c, nil
}

func checkI2CBus(bus string) error {
	if !isNumber(bus) {
		return fmt.Errorf(`bus %q is not an I2C bus number: write "1" for /dev/i2c-1, the bus on a Pi's header`, bus)
	}
	return nil
}

func (ch chip) checkWiring(c Config) error {
	if ch.addresses == nil {
		if controller, cs, _ := strings.Cut(c.Bus, "."); !isNumber(controller) || !isNumber(cs) {
			return fmt.Errorf(`bus %q is not an SPI bus and chip select: write "0.0" for /dev/spidev0.0`, c.Bus)
		}
		if c.Address != 0 {
			return errors.New("an SPI chip has no address: remove it")
		}
		return nil
	}
	if err := checkI2CBus(c.Bus); err != nil || slices.Contains(ch.addresses, c.Address) {
		return err
	}
	valid := strings.Trim(fmt.Sprintf("%#x", ch.addresses), "[]")
	if c.Address == 0 {
		return fmt.Errorf("the address is missing: use one of %s (i2c_scan shows which)", valid)
	}
	return fmt.Errorf("the address cannot be %#x (decimal %[1]d): use one of %s (i2c_scan shows which)", c.Address, valid)
}

func (ch chip) checkOptions(c Config) error {
	for i, n := range c.Channels {
		switch {
		case ch.inputs == 0:
			return errors.New("only ads1115 and mcp3008 have channels: remove them")
		case n < 0 || n >= ch.inputs:
			return fmt.Errorf("there is no channel %d: use 0 to %d", n, ch.inputs-1)
		case slices.Contains(c.Channels[:i], n):
			return fmt.Errorf("channel %d is listed twice", n)
		}
	}
	switch {
	case c.ShuntOhms != 0 && ch.name != "ina219":
		return errors.New("only ina219 has a shunt: remove it")
	case c.ShuntOhms != 0 && !within(c.ShuntOhms, 1e-6, 1e6):
		return fmt.Errorf("the shunt cannot be %g ohms: give a positive resistance, such as 0.1", c.ShuntOhms)
	case c.Reference != 0 && ch.name != "mcp3008":
		return errors.New("only mcp3008 has a reference: remove it")
	case c.Reference != 0 && !within(c.Reference, 0.25, 5.5):
		return fmt.Errorf("the reference cannot be %g V: use 0.25 to 5.5", c.Reference)
	}
	return nil
}

// Read opens the bus under root, takes one fresh reading and closes the bus.
// A fault of the whole chip is the error; a fault of one quantity is in its Value.
func Read(ctx context.Context, root string, c Config) ([]Value, error) {
	ch, filled, err := resolve(c)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	d := &device{sleep: func(wait time.Duration) error { return sleep(ctx, wait) }}
	if ch.addresses == nil {
		port, err := openSPI(root, c.Bus)
		if err != nil {
			return nil, err
		}
		defer port.close()
		d.conn = port
	} else {
		bus, err := openI2C(root, c.Bus)
		if err != nil {
			return nil, err
		}
		defer bus.close()
		d.conn = &i2c.Dev{Bus: bus, Addr: uint16(c.Address & 0x7f)}
	}
	return ch.measure(d, filled)
}

func (ch chip) measure(d *device, c Config) ([]Value, error) {
	values := ch.read(d, c)
	if d.err != nil {
		if ch.addresses == nil {
			return nil, fmt.Errorf("%s on SPI bus %s: %w", ch.name, c.Bus, d.err)
		}
		return nil, fmt.Errorf("%s at %#x on I2C bus %s: %w", ch.name, c.Address, c.Bus, d.err)
	}
	for i := range values {
		values[i].Quantity = ch.quantities[i]
	}
	return values, nil
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
		return nil
	}
}

// device is a conversation with one chip. It keeps its first error and does
// nothing after it, so that a driver reads like its datasheet's sequence.
type device struct {
	conn  conn.Conn
	sleep func(time.Duration) error
	err   error
}

// tx writes w, then reads n bytes.
func (d *device) tx(n int, w ...byte) []byte {
	r := make([]byte, n)
	if d.err == nil {
		d.err = d.conn.Tx(w, r)
	}
	return r
}

func (d *device) write(w ...byte) { d.tx(0, w...) }

func (d *device) wait(ms time.Duration) {
	if d.err == nil {
		d.err = d.sleep(ms * time.Millisecond)
	}
}

// await waits out a conversion, allowing a slow chip three times as long.
func (d *device) await(ms time.Duration, ready func() bool) {
	for range 3 {
		if d.wait(ms); ready() {
			return
		}
	}
	d.fail("still busy long after a measurement should have ended: check its power supply")
}

func (d *device) fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

// refuseBlank catches a data line stuck high or low.
func (d *device) refuseBlank(b []byte) {
	if (b[0] == 0 || b[0] == 0xff) && !slices.ContainsFunc(b, func(x byte) bool { return x != b[0] }) {
		d.fail("every byte read was %#02x: check the wiring and power", b[0])
	}
}

func within(v, low, high float64) bool { return !math.IsNaN(v) && v >= low && v <= high }

// ranged refuses a value that the chip cannot measure.
func ranged(v, low, high float64) Value {
	if !within(v, low, high) {
		return Value{Err: fmt.Errorf("the reading is outside the chip's range of %g to %g", low, high)}
	}
	return Value{Value: v}
}

func word(b []byte) int { return int(b[0])<<8 | int(b[1]) }

// signed reads the low bits of v as two's complement.
func signed(v, bits int) int { return v - (v>>(bits-1)&1)<<bits }
