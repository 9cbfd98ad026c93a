package board

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/limpet/limpet/internal/text"
)

// A Region is a range of addresses.
type Region struct {
	Name string `json:"name"`
	// Kind is "flash", "ram", "rom" or "other".
	Kind  string `json:"kind"`
	Start uint64 `json:"start"`
	Size  uint64 `json:"size"`
}

// HostMap lists the physical memory of the computer whose proc folder is in
// root. A region that lies within another is named "outer / inner". If Linux
// hides the addresses, every Start and Size is zero and the note says why.
func HostMap(root string) (regions []Region, note string, err error) {
	path := filepath.Join(cmp.Or(root, "/"), "proc/iomem")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("this computer shows no memory map, which needs Linux's /proc/iomem: %w", err)
	} else if err != nil {
		return nil, "", err
	}
	var outer []string
	for line := range strings.Lines(string(data)) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		span, name, _ := strings.Cut(line, " : ")
		from, to, _ := strings.Cut(strings.TrimSpace(span), "-")
		start, err1 := strconv.ParseUint(from, 16, 64)
		end, err2 := strconv.ParseUint(to, 16, 64)
		if err1 != nil || err2 != nil {
			return nil, "", fmt.Errorf("%s: %q is not a range of addresses", path, text.Line(line, 80))
		}
		depth := (len(span) - len(strings.TrimLeft(span, " "))) / 2
		outer = append(outer[:min(depth, len(outer))], strings.TrimSpace(name))
		region := Region{Name: strings.Join(outer, " / "), Kind: "other", Start: start}
		if end > 0 && end >= start {
			region.Size = end - start + 1
		}
		if outer[0] == "System RAM" {
			region.Kind = "ram"
		} else if strings.HasSuffix(region.Name, " ROM") {
			region.Kind = "rom"
		}
		regions = append(regions, region)
	}
	if len(regions) == 0 {
		note = "The kernel lists no regions."
	} else if !slices.ContainsFunc(regions, func(r Region) bool { return r.Size > 0 }) {
		note = "Linux hides the addresses from all but root: `sudo cat /proc/iomem` shows them."
	}
	return regions, note, nil
}

// ChipMap gives the memory of a known chip, in order of address. For "" it
// gives the ranges that every Cortex-M sets aside for code and for SRAM.
func ChipMap(chip string) ([]Region, error) {
	const k = 1024
	flash := func(start, size uint64) Region { return Region{"flash", "flash", start, size} }
	sram := func(size uint64) Region { return Region{"SRAM", "ram", 0x20000000, size} }
	name := strings.ToLower(strings.TrimSpace(chip))
	if name == "" {
		return []Region{{"code", "flash", 0, 0x20000000}, sram(0x20000000)}, nil
	}
	// A name that covers several sizes has those of the part on common boards.
	chips := map[string][]Region{
		"mps2-an385":  {{"SSRAM1", "ram", 0, 4096 * k}, {"SSRAM2 and 3", "ram", 0x20000000, 4096 * k}, {"PSRAM", "ram", 0x21000000, 16384 * k}},
		"nrf51822":    {flash(0, 256*k), sram(16 * k)},
		"nrf52840":    {flash(0, 1024*k), sram(256 * k)},
		"rp2040":      {{"boot ROM", "rom", 0, 16 * k}, flash(0x10000000, 2048*k), sram(264 * k)},
		"stm32f103":   {flash(0x08000000, 128*k), sram(20 * k)},
		"stm32f401re": {flash(0x08000000, 512*k), sram(96 * k)},
		"stm32f405":   {flash(0x08000000, 1024*k), {"CCM", "ram", 0x10000000, 64 * k}, sram(128 * k)},
		"stm32f411":   {flash(0x08000000, 512*k), sram(128 * k)},
	}
	if regions, ok := chips[name]; ok {
		return regions, nil
	}
	known := strings.Join(slices.Sorted(maps.Keys(chips)), ", ")
	return nil, fmt.Errorf("unknown chip %q: use one of %s, or leave it out for any Cortex-M", chip, known)
}

// Dump writes data as lines of 16 bytes, in hex and as text.
func Dump(address uint64, data []byte) string {
	var out strings.Builder
	for row := range slices.Chunk(data, 16) {
		shown := slices.Clone(row)
		for i, b := range shown {
			if b < ' ' || b > '~' {
				shown[i] = '.'
			}
		}
		fmt.Fprintf(&out, "%08x  %-47s  |%s|\n", address, fmt.Sprintf("% x", row), shown)
		address += 16
	}
	return out.String()
}
