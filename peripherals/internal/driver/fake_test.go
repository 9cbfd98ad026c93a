package driver

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"periph.io/x/conn/v3"
)

// fake is a chip that knows only the listed commands, written in hex.
type fake struct {
	setup      []string          // writes that must come, in order, before a start
	starts     map[string]string // commands that start a conversion, and its result
	conversion time.Duration
	result     string            // the command that fetches the result
	registers  map[string]string // readable at any time
	after      map[string]string // readable once a conversion has ended
	data       string
	left       time.Duration
}

func (*fake) String() string      { return "fake" }
func (*fake) Duplex() conn.Duplex { return conn.Half }

func (f *fake) sleep(d time.Duration) error { f.left -= d; return nil }

func (f *fake) Tx(w, r []byte) error {
	cmd := hex.EncodeToString(w)
	if len(r) == 0 {
		if len(f.setup) > 0 && f.setup[0] == cmd {
			f.setup = f.setup[1:]
			return nil
		}
		if f.data, f.left = f.starts[cmd], f.conversion; f.data == "" || len(f.setup) > 0 {
			return fmt.Errorf("fake refuses the write %s", cmd)
		}
		return nil
	}
	key := fmt.Sprintf("%s/%d", cmd, len(r))
	reply, ok := f.registers[key]
	if !ok && f.data != "" && f.left <= 0 {
		if reply, ok = f.after[key]; key == f.result {
			reply, ok = f.data, true
		}
	}
	if !ok {
		return fmt.Errorf("fake refuses the read %s", key)
	}
	_, err := hex.Decode(r, []byte(strings.ReplaceAll(reply, " ", "")))
	return err
}

// with sets what a read returns.
func (f *fake) with(key, reply string) *fake {
	if f.registers == nil {
		f.registers = map[string]string{}
	}
	f.registers[key] = reply
	return f
}

func bmp280(data string) *fake {
	var cal []byte
	for _, v := range []int{27504, 26435, -1000, 36477, -10685, 3024, 2855, 140, -7, 15500, -14600, 6000, 75 << 8} {
		cal = binary.LittleEndian.AppendUint16(cal, uint16(v&0xffff))
	}
	f := &fake{
		setup: []string{"f400", "f500"}, starts: map[string]string{"f425": data}, conversion: 6425 * time.Microsecond,
		result: "f7/6", after: map[string]string{"f3/1": "00"},
	}
	return f.with("d0/1", "58").with("88/26", hex.EncodeToString(cal))
}

// bme280 has H1 to H6 of 75, 362, 0, 313, 50 and 30.
func bme280(data string) *fake {
	f := bmp280(data).with("d0/1", "60").with("e1/7", "6a01 00 13 29 03 1e")
	f.setup, f.result, f.conversion = append(f.setup, "f201"), "f7/8", 9300*time.Microsecond
	return f
}

func summed(data string) string {
	b, _ := hex.DecodeString(data)
	return hex.EncodeToString(append(b, crc8(b)))
}

func sht3x(data string) *fake {
	return &fake{starts: map[string]string{"2400": data}, conversion: 15500 * time.Microsecond, result: "/6"}
}

func sht4x(data string) *fake {
	return &fake{starts: map[string]string{"fd": data}, conversion: 8300 * time.Microsecond, result: "/6"}
}

func aht20(status, data string) *fake {
	f := &fake{starts: map[string]string{"ac3300": data}, conversion: 80 * time.Millisecond, result: "/7"}
	if status == "10" {
		f.setup = []string{"be0800"}
	}
	return f.with("/1", status)
}

func bh1750(data string) *fake {
	return &fake{setup: []string{"01", "42", "65"}, starts: map[string]string{"20": data}, conversion: 180 * time.Millisecond, result: "/2"}
}

func ina219(shunt, bus string) *fake {
	f := &fake{starts: map[string]string{"00399b": shunt}, conversion: 1172 * time.Microsecond, result: "01/2", after: map[string]string{"02/2": bus}}
	return f.with("00/2", "399b")
}

// ads1115 converts input 2, in the narrow range and the wide one.
type ads1115 struct{ *fake }

func newADS1115(narrow, wide string) ads1115 {
	return ads1115{&fake{starts: map[string]string{"01e383": narrow, "01e183": wide}, conversion: 8700 * time.Microsecond, result: "00/2"}}
}

func (a ads1115) Tx(w, r []byte) error {
	if len(w) == 3 {
		a.after = map[string]string{"01/2": hex.EncodeToString(w[1:])}
	}
	return a.fake.Tx(w, r)
}

func mcp3008(data string) *fake { return new(fake).with("01a000/3", data) }
