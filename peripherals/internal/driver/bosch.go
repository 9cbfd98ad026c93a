package driver

import "errors"

const boschIDRegister = 0xd0

// boschName tells apart the chips that share addresses 0x76 and 0x77.
func boschName(id byte) string {
	switch id {
	case 0x55:
		return "bmp180"
	case 0x56, 0x57, 0x58:
		return "bmp280"
	case 0x60:
		return "bme280"
	case 0x61:
		return "bme680"
	}
	return ""
}

// readBosch reads a BME280 or BMP280 in forced mode, unfiltered and without oversampling.
func readBosch(d *device, c Config) []Value {
	id := d.tx(1, boschIDRegister)[0]
	switch name := boschName(id); name {
	case c.Driver:
	case "bme280", "bmp280":
		d.fail("the chip id %#02x is a %s's: set driver = %[2]q", id, name)
	default:
		d.fail("the chip id %#02x is not a %s's: run i2c_scan to see what is there", id, c.Driver)
	}
	humid := c.Driver == "bme280"
	d.write(0xf4, 0) // sleep first: a running chip may ignore its config register
	d.write(0xf5, 0)
	size := 6
	if humid {
		d.write(0xf2, 1) // takes effect at the next write to 0xf4
		size = 8
	}
	var rawT, rawP, rawH int
	// The markers for "skipped" are also ordinary readings (near 26 °C), which noise soon moves off.
	for range 3 {
		d.write(0xf4, 0x25)
		d.await(10, func() bool { return d.tx(1, 0xf3)[0]&0x09 == 0 })
		b := d.tx(size, 0xf7)
		d.refuseBlank(b)
		rawP, rawT = word(b)<<4|int(b[2]>>4), word(b[3:])<<4|int(b[5]>>4)
		if humid {
			rawH = word(b[6:])
		}
		if rawT != 0x80000 && rawP != 0x80000 && rawH != 0x8000 {
			break
		}
	}
	if rawT == 0x80000 {
		d.fail("the chip skipped its temperature measurement: check its power supply")
	}
	cal := d.tx(26, 0x88)
	d.refuseBlank(cal[:24])
	fine := boschFine(cal, float64(rawT))
	values := []Value{ranged(fine/5120, -40, 85), ranged(boschPascals(cal, fine, float64(rawP))/100, 300, 1100)}
	if values[0].Err != nil { // the others are computed from it
		d.fail("temperature: %w", values[0].Err)
	}
	skipped := Value{Err: errors.New("the chip skipped this measurement")}
	if rawP == 0x80000 {
		values[1] = skipped
	}
	if !humid {
		return values
	}
	calH := d.tx(7, 0xe1)
	d.refuseBlank(calH)
	switch rawH {
	case 0x8000:
		return append(values, skipped)
	case 0, 0xffff:
		return append(values, Value{Err: errors.New("the humidity element reads as open or shorted")})
	}
	return append(values, Value{Value: boschHumidity(cal[25], calH, fine, float64(rawH))})
}

// trim is the i-th little-endian calibration word. Only T1 and P1 are unsigned.
func trim(cal []byte, i int) float64 {
	v := int(cal[2*i]) | int(cal[2*i+1])<<8
	if i == 0 || i == 3 {
		return float64(v)
	}
	return float64(signed(v, 16))
}

// boschFine is the datasheet's t_fine, 5120 to a degree.
func boschFine(cal []byte, raw float64) float64 {
	x := raw/131072 - trim(cal, 0)/8192
	return 8*x*trim(cal, 1) + x*x*trim(cal, 2)
}

func boschPascals(cal []byte, fine, raw float64) float64 {
	p := func(n int) float64 { return trim(cal, 2+n) }
	t := fine/2 - 64000
	offset := (t*t*p(6)/32768+t*p(5)*2)/4 + p(4)*65536
	gain := (1 + (p(3)*t*t/524288+p(2)*t)/524288/32768) * p(1)
	x := (1048576 - raw - offset/4096) * 6250 / gain
	return x + (p(9)*x*x/2147483648+x*p(8)/32768+p(7))/16
}

func boschHumidity(h1 byte, cal []byte, fine, raw float64) float64 {
	h2, h3 := float64(signed(int(cal[0])|int(cal[1])<<8, 16)), float64(cal[2])
	h4 := float64(signed(int(cal[3])<<4|int(cal[4]&15), 12))
	h5 := float64(signed(int(cal[5])<<4|int(cal[4]>>4), 12))
	h6 := float64(signed(int(cal[6]), 8))
	t := fine - 76800
	x := (raw - (h4*64 + h5/16384*t)) * h2 / 65536 * (1 + h6/67108864*t*(1+h3/67108864*t))
	return min(max(x*(1-float64(h1)*x/524288), 0), 100)
}
