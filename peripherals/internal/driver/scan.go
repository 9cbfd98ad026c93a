package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"periph.io/x/conn/v3/i2c"
)

// Found is an address that answered.
type Found struct {
	Bus     string `json:"bus"`
	Address int    `json:"address"`
	InUse   bool   `json:"in_use"` // a kernel driver holds it
	Guess   string `json:"guess,omitempty"`
	Config  string `json:"config,omitempty"` // TOML lines to add
}

// Buses lists the I2C buses under root in numeric order.
func Buses(root string) []string {
	entries, _ := os.ReadDir(devDir(root)) // no directory, no buses
	var buses []string
	for _, e := range entries {
		if n, ok := strings.CutPrefix(e.Name(), "i2c-"); ok && isNumber(n) {
			buses = append(buses, n)
		}
	}
	slices.SortFunc(buses, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	return buses
}

// Scan probes an I2C bus as i2cdetect does, and guesses what answered.
func Scan(ctx context.Context, root, bus string) ([]Found, error) {
	if err := checkI2CBus(bus); err != nil {
		return nil, err
	}
	b, err := openI2C(root, bus)
	if err != nil {
		return nil, err
	}
	defer b.close()
	return scan(ctx, b, bus)
}

type prober interface {
	i2c.Bus
	probe(addr uint16, read bool) error
}

func scan(ctx context.Context, b prober, bus string) ([]Found, error) {
	var found []Found
	for addr := uint16(0x08); addr <= 0x77; addr++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		// A quick write can corrupt an EEPROM; elsewhere a read can hang a write-only chip.
		err := b.probe(addr, addr&0x78 == 0x30 || addr&0x70 == 0x50)
		if errors.Is(err, errNoAnswer) {
			continue
		}
		f := Found{Bus: bus, Address: int(addr), InUse: errors.Is(err, errInUse)}
		if err != nil && !f.InUse {
			return nil, err
		}
		names := candidates(addr)
		if addr >= 0x76 && !f.InUse {
			names = identify(b, addr)
		}
		f.Guess = strings.Join(names, " or ")
		if !f.InUse && len(names) > 0 && slices.Contains(Names(), names[0]) {
			f.Config = configLines(f, names)
		}
		found = append(found, f)
	}
	return found, nil
}

func identify(b i2c.Bus, addr uint16) []string {
	id := []byte{0}
	if b.Tx(addr, []byte{boschIDRegister}, id) != nil || boschName(id[0]) == "" {
		return nil
	}
	return []string{boschName(id[0])}
}

// candidates lists the chips that use addr, likeliest first: those with the fewest addresses to choose from.
func candidates(addr uint16) []string {
	switch addr {
	case 0x3c, 0x3d:
		return []string{"ssd1306 display"}
	case 0x50, 0x57:
		return []string{"EEPROM"}
	case 0x68:
		return []string{"ds3231 clock", "mpu6050"}
	}
	all := chips()
	slices.SortStableFunc(all, func(a, b chip) int { return len(a.addresses) - len(b.addresses) })
	var names []string
	for _, ch := range all {
		if slices.Contains(ch.addresses, int(addr)) {
			names = append(names, ch.name)
		}
	}
	return names
}

func configLines(f Found, names []string) string {
	others := ""
	if len(names) > 1 {
		others = " # or " + strings.Join(names[1:], " or ") + ": see the board's label"
	}
	return fmt.Sprintf("[[peripherals.sensors]]\nname = \"%s-%s-%02x\"\ndriver = %[1]q%[4]s\nbus = %[2]q\naddress = %#02[3]x\n",
		names[0], f.Bus, f.Address, others)
}
