package driver

import "errors"

const wrongChip = "the chip did not keep its settings, so it may be another kind: run i2c_scan"

// readINA219 works out current and power from the shunt voltage, which loses
// nothing to the rounding of the chip's calibration register.
func readINA219(d *device, c Config) []Value {
	const ready, overflow = 2, 1
	d.write(0, 0x39, 0x9b) // 32 V, ±320 mV, 12 bits, one conversion of each
	if word(d.tx(2, 0)) != 0x399b {
		d.fail(wrongChip)
	}
	var bus int
	d.await(2, func() bool { bus = word(d.tx(2, 2)); return bus&ready != 0 })
	shunt := signed(word(d.tx(2, 1)), 16)
	volts := ranged(float64(bus>>3)*0.004, 0, 26)
	if bus&overflow != 0 || shunt >= 32000 || shunt <= -32000 {
		over := Value{Err: errors.New("the current overflowed the chip's range: check the load, or fit a smaller shunt")}
		return []Value{volts, over, over}
	}
	amps := float64(shunt) * 10e-6 / c.ShuntOhms
	return []Value{volts, {Value: amps}, {Value: volts.Value * amps, Err: volts.Err}}
}

func readADS1115(d *device, c Config) []Value {
	values := make([]Value, len(c.Channels))
	for i, n := range c.Channels {
		values[i] = convertADS1115(d, byte(n&3))
	}
	return values
}

// convertADS1115 measures one input against ground, widening the range if it clips.
func convertADS1115(d *device, input byte) Value {
	for _, r := range []struct {
		gain  byte
		volts float64
	}{{1, 4.096}, {0, 6.144}} {
		config := []byte{0xc1 | input<<4 | r.gain<<1, 0x83} // start one conversion at 128 a second, no comparator
		d.write(1, config[0], config[1])
		d.await(9, func() bool {
			got := word(d.tx(2, 1))
			if got|0x8000 != word(config) {
				d.fail(wrongChip)
			}
			return got&0x8000 != 0
		})
		if raw := signed(word(d.tx(2, 0)), 16); raw != 32767 && raw != -32768 {
			return Value{Value: float64(raw) * r.volts / 32768}
		}
	}
	return Value{Err: errors.New("the input is beyond the chip's range of 6.144 V")}
}

// readMCP3008 cannot tell 0 V from an absent chip whose data line is pulled
// low: SPI has no acknowledgement, and the chip has no id.
func readMCP3008(d *device, c Config) []Value {
	values := make([]Value, len(c.Channels))
	for i, n := range c.Channels {
		b := d.tx(3, 1, 0x80|byte(n&7)<<4, 0)
		if b[1]&4 != 0 { // the chip sends a zero before its ten bits
			d.fail("no answer: check the wiring, power and chip select")
		}
		values[i].Value = float64(word(b[1:])&0x3ff) * c.Reference / 1024
	}
	return values
}
