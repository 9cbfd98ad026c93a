package driver

import "errors"

// checkCRC checks the last byte of b: CRC-8, polynomial 0x31, start 0xff.
func (d *device) checkCRC(b []byte) {
	if crc8(b[:len(b)-1]) != b[len(b)-1] {
		d.fail("the reading failed its CRC: check the wiring, and that the driver matches the chip")
	}
}

func crc8(b []byte) byte {
	crc := byte(0xff)
	for _, x := range b {
		crc ^= x
		for range 8 {
			crc = crc<<1 ^ (crc>>7)*0x31
		}
	}
	return crc
}

// sensirion fetches a finished measurement: °C, and humidity as a fraction of full scale.
func sensirion(d *device) (Value, float64) {
	b := d.tx(6)
	d.refuseBlank(b)
	d.checkCRC(b[:3])
	d.checkCRC(b[3:])
	d.refuseBlank([]byte{b[0], b[1], b[3], b[4]})
	return ranged(-45+175*float64(word(b))/65535, -40, 125), float64(word(b[3:])) / 65535
}

func readSHT3x(d *device, _ Config) []Value {
	d.write(0x24, 0x00) // high repeatability, without the clock stretching that older Pis get wrong
	d.wait(16)
	t, h := sensirion(d)
	return []Value{t, {Value: 100 * h}}
}

func readSHT4x(d *device, _ Config) []Value {
	d.write(0xfd) // high precision
	d.wait(10)
	t, h := sensirion(d)
	return []Value{t, {Value: min(max(-6+125*h, 0), 100)}}
}

func readAHT20(d *device, _ Config) []Value {
	const busy, calibrated = 0x80, 0x08
	if d.tx(1)[0]&calibrated == 0 {
		d.write(0xbe, 0x08, 0x00)
		d.wait(10)
	}
	d.write(0xac, 0x33, 0x00)
	d.await(80, func() bool { return d.tx(1)[0]&busy == 0 })
	b := d.tx(7)
	d.checkCRC(b)
	d.refuseBlank(b[1:6])
	if b[0]&calibrated == 0 {
		d.fail("the chip has not loaded its calibration: turn its power off and on")
	}
	h, t := word(b[1:])<<4|int(b[3]>>4), int(b[3]&15)<<16|word(b[4:])
	return []Value{ranged(float64(t)*200/(1<<20)-50, -40, 85), {Value: float64(h) * 100 / (1 << 20)}}
}

func readBH1750(d *device, _ Config) []Value {
	d.write(0x01) // power on
	d.write(0x42) // the default sensitivity, 69, in two halves: another program may have changed it
	d.write(0x65)
	d.write(0x20) // one measurement at high resolution
	d.wait(180)
	raw := word(d.tx(2))
	if raw == 0xffff {
		return []Value{{Err: errors.New("the light is beyond the chip's range of 54612 lx, or its data line is stuck")}}
	}
	return []Value{{Value: float64(raw) / 1.2}}
}
