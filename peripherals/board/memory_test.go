package board

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func tree(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestHostMap(t *testing.T) {
	got, note, err := HostMap(tree(t, map[string]string{"proc/iomem": "00000000-3b3fffff : System RAM\n" +
		"  00210000-0110ffff : Kernel code\n1f00030000-1f000300ff : serial\n"}))
	want := []Region{{"System RAM", "ram", 0, 0x3b400000}, {"System RAM / Kernel code", "ram", 0x210000, 0xf00000}, {"serial", "other", 0x1f00030000, 256}}
	if err != nil || note != "" || !slices.Equal(got, want) {
		t.Error(got, note, err)
	}
	got, note, err = HostMap(tree(t, map[string]string{"proc/iomem": "00000000-00000000 : System RAM\n"}))
	if err != nil || !strings.Contains(note, "root") || !slices.Equal(got, []Region{{"System RAM", "ram", 0, 0}}) {
		t.Error(got, note, err)
	}
	_, _, err = HostMap(t.TempDir())
	wantError(t, err, "no memory map")
}

func TestPlain(t *testing.T) {
	for _, c := range []struct {
		chip    string
		address uint64
		length  int
		want    bool
	}{
		{"STM32F401RE", 0x0807fffc, 4, true},
		{"stm32f401re", 0x0807fffc, 5, false},
		{"stm32f401re", 0x07ffffff, 2, false},
		{"rp2040", 0x18000000, 4, false},
		{"", 0x1ffffffe, 4, true},
		{"", 0x3ffffffe, 4, false},
		{"", 1<<64 - 1, 2, false},
		{"", 0, 0, false},
		{"z80", 0, 4, false},
	} {
		if got := (Target{Chip: c.chip}).Plain(c.address, c.length); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	_, err := ChipMap("z80")
	wantError(t, err, "nrf52840, rp2040")
}

func TestDump(t *testing.T) {
	want := "08000041  6c 69 6d 70 65 74 00 ff 1b 30 31 32 33 34 35 36  |limpet...0123456|\n" +
		"08000051  37                                               |7|\n"
	if got := Dump(0x08000041, []byte("limpet\x00\xff\x1b01234567")); got != want {
		t.Errorf("got\n%s", got)
	}
}
