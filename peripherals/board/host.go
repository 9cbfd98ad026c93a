// Package board describes the computer that Limpet runs on, and reads the
// memory of a microcontroller through a GDB server.
package board

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// Info describes a computer. Whatever could not be learned is left empty.
type Info struct {
	Model        string `json:"model,omitempty"`
	Revision     string `json:"revision,omitempty"`
	SoC          string `json:"soc,omitempty"`
	Manufacturer string `json:"manufacturer,omitempty"`
	Arch         string `json:"arch,omitempty"`
	Kernel       string `json:"kernel,omitempty"`
	MemoryMB     int    `json:"memory_mb,omitempty"`
	Cores        int    `json:"cores,omitempty"`
	// The buses are device paths, such as /dev/i2c-1.
	I2C     []string `json:"i2c,omitempty"`
	SPI     []string `json:"spi,omitempty"`
	GPIO    []string `json:"gpio,omitempty"`
	Serial  []string `json:"serial,omitempty"`
	OneWire bool     `json:"one_wire"`
	// Hints say, on a Raspberry Pi, how to enable each bus that is off.
	Hints []string `json:"hints,omitempty"`
}

// Host describes the computer whose proc, sys and dev folders are in root.
// An empty root means "/".
func Host(root string) Info {
	root = filepath.Clean(cmp.Or(root, "/"))
	read := func(path string) string {
		data, _ := os.ReadFile(filepath.Join(root, path)) // no computer has them all
		return strings.Trim(string(data), "\x00 \t\r\n")
	}
	cpu := read("proc/cpuinfo")
	info := Info{
		Model:        cmp.Or(read("proc/device-tree/model"), first(cpu, "Model"), read("sys/class/dmi/id/product_name")),
		Revision:     cmp.Or(first(cpu, "Revision"), read("sys/class/dmi/id/product_version")),
		SoC:          cmp.Or(treeSoC(read("proc/device-tree/compatible")), first(cpu, "model name")),
		Manufacturer: read("sys/class/dmi/id/sys_vendor"),
		Arch:         cmp.Or(read("proc/sys/kernel/arch"), runtime.GOARCH),
		Kernel:       read("proc/sys/kernel/osrelease"),
		Cores:        len(fields(cpu, "processor")),
		I2C:          entries(root, "/dev", "i2c-"),
		SPI:          entries(root, "/dev", "spidev"),
		GPIO:         entries(root, "/dev", "gpiochip"),
		Serial:       entries(root, "/dev", "serial0", "serial1", "ttyAMA", "ttyACM", "ttyUSB", "cu.usb"),
		OneWire:      len(entries(root, "/sys/bus/w1/devices", "")) > 0,
	}
	if kb, err := strconv.Atoi(strings.TrimSuffix(first(read("proc/meminfo"), "MemTotal"), " kB")); err == nil {
		info.MemoryMB = kb / 1024
	}
	if root == "/" {
		info.askSystem()
	}
	if strings.HasPrefix(info.Model, "Raspberry Pi") {
		info.decodeRevision()
		info.addHints()
	}
	return info
}

// fields returns the value of each "key: value" line with that key.
func fields(text, key string) (values []string) {
	for line := range strings.Lines(text) {
		if k, v, ok := strings.Cut(line, ":"); ok && strings.TrimSpace(k) == key {
			values = append(values, strings.TrimSpace(v))
		}
	}
	return values
}

func first(text, key string) string { return cmp.Or(fields(text, key)...) }

// treeSoC picks the chip from a device tree's list, which ends with it.
func treeSoC(compatible string) string {
	return strings.ToUpper(compatible[strings.LastIndex(compatible, ",")+1:])
}

// entries lists the paths in dir whose names have one of the prefixes.
func entries(root, dir string, prefixes ...string) (paths []string) {
	list, _ := os.ReadDir(filepath.Join(root, dir)) // a missing folder has none
	for _, entry := range list {
		if slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(entry.Name(), p) }) {
			paths = append(paths, dir+"/"+entry.Name())
		}
	}
	return paths
}

// decodeRevision reads a Raspberry Pi's revision code. The earliest boards
// have a plain number instead, which is left alone.
func (i *Info) decodeRevision() {
	code, err := strconv.ParseUint(i.Revision, 16, 32)
	if err != nil || code&(1<<23) == 0 {
		return
	}
	chips := [16]string{"BCM2835", "BCM2836", "BCM2837", "BCM2711", "BCM2712"}
	makers := [16]string{"Sony UK", "Egoman", "Embest", "Sony Japan", "Embest", "Stadium"}
	i.Revision = "1." + strconv.FormatUint(code&15, 10) + " (" + i.Revision + ")"
	i.SoC = cmp.Or(chips[code>>12&15], i.SoC)
	i.Manufacturer = cmp.Or(makers[code>>16&15], i.Manufacturer)
	if size := code >> 20 & 7; size != 7 {
		i.MemoryMB = 256 << size
	}
}

// addHints looks for the header's own buses, since a Pi also has internal ones
// (for HDMI and its boot flash) that are there whatever the settings.
func (i *Info) addHints() {
	hint := func(on bool, bus, setting string) {
		if !on {
			i.Hints = append(i.Hints, bus+" is off on the header: run `sudo raspi-config nonint "+setting+" 0` and reboot.")
		}
	}
	hint(slices.Contains(i.I2C, "/dev/i2c-1"), "I2C", "do_i2c")
	hint(slices.Contains(i.SPI, "/dev/spidev0.0"), "SPI", "do_spi")
	hint(i.OneWire, "1-Wire", "do_onewire")
}
