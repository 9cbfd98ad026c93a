package documents

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/limpet/limpet/internal/text"
)

// EXIF is read here, and only its everyday tags, because the library tried for
// it cost a tenth of every start of the program.

// maxEXIF is more than a JPEG can hold.
const maxEXIF = 1 << 20

// findEXIF returns the TIFF structure within an image, or nil.
func findEXIF(r io.ReaderAt, format string) []byte {
	at := map[string]int64{"jpeg": 2, "png": 8, "webp": 12}[format]
	head := make([]byte, 8)
	for chunks := 0; at > 0 && chunks < 100_000; chunks++ {
		if _, err := r.ReadAt(head, at); err != nil {
			break
		}
		start := at + 8
		var size int64
		var found bool
		switch format {
		case "jpeg":
			if head[0] != 0xff || head[1] == 0xda { // The picture itself begins.
				return nil
			}
			start, size, found = at+4, max(int64(binary.BigEndian.Uint16(head[2:]))-2, 0), head[1] == 0xe1 && string(head[4:]) == "Exif"
			at = start + size
		case "png":
			size, found = int64(binary.BigEndian.Uint32(head)), string(head[4:]) == "eXIf"
			at = start + size + 4
		default:
			size, found = int64(binary.LittleEndian.Uint32(head[4:])), string(head[:4]) == "EXIF"
			at = start + size + size%2
		}
		if found {
			data, _ := io.ReadAll(io.NewSectionReader(r, start, min(size, maxEXIF)))
			return bytes.TrimPrefix(data, []byte("Exif\x00\x00"))
		}
	}
	return nil
}

type tiff struct {
	data    []byte
	order   binary.ByteOrder
	damaged bool
}

// A field is text or numbers.
type field struct {
	text    string
	numbers []float64
}

func (t *tiff) slice(at, size uint64) []byte {
	if at+size > uint64(len(t.data)) {
		t.damaged = true
		return nil
	}
	return t.data[at : at+size]
}

// directory reads the fields at an offset. It follows no links, so it can't loop.
func (t *tiff) directory(at uint64) map[uint16]field {
	fields := map[uint16]field{}
	count := t.slice(at, 2)
	for i := uint64(0); count != nil && i < min(uint64(t.order.Uint16(count)), 500); i++ {
		entry := t.slice(at+2+12*i, 12)
		if entry == nil {
			break
		}
		const ascii, short, long, rational = 2, 3, 4, 5
		kind := t.order.Uint16(entry[2:])
		width := map[uint16]uint64{ascii: 1, short: 2, long: 4, rational: 8}[kind]
		size := width * uint64(t.order.Uint32(entry[4:]))
		value := entry[8 : 8+min(size, 4)]
		if size > 4 {
			value = t.slice(uint64(t.order.Uint32(entry[8:])), size)
		}
		var f field
		for ; kind != ascii && len(value) > 0 && len(f.numbers) < 4; value = value[width:] {
			switch kind {
			case short:
				f.numbers = append(f.numbers, float64(t.order.Uint16(value)))
			case long:
				f.numbers = append(f.numbers, float64(t.order.Uint32(value)))
			default:
				f.numbers = append(f.numbers, float64(t.order.Uint32(value))/float64(t.order.Uint32(value[4:])))
			}
		}
		if kind == ascii {
			f.text, _, _ = strings.Cut(string(value[:min(len(value), 2000)]), "\x00")
		}
		fields[t.order.Uint16(entry)] = f
	}
	return fields
}

func (t *tiff) follow(link field) map[uint16]field {
	if len(link.numbers) != 1 || math.IsNaN(link.numbers[0]) || link.numbers[0] >= maxEXIF {
		return nil
	}
	return t.directory(uint64(link.numbers[0]))
}

// degrees reads a coordinate, which is NaN if it is missing.
func degrees(value, side field, negative string) float64 {
	if len(value.numbers) != 3 {
		return math.NaN()
	}
	n := value.numbers[0] + value.numbers[1]/60 + value.numbers[2]/3600
	if side.text == negative {
		return -n
	}
	return n
}

func exif(r io.ReaderAt, format string, redact func(string) string) string {
	t := &tiff{data: findEXIF(r, format), order: binary.BigEndian}
	if len(t.data) < 8 {
		return "No EXIF data."
	} else if t.data[0] == 'I' {
		t.order = binary.LittleEndian
	}
	top := t.directory(uint64(t.order.Uint32(t.data[4:])))
	photo, gps := t.follow(top[0x8769]), t.follow(top[0x8825])
	var lines []string
	if lat, long := degrees(gps[2], gps[1], "S"), degrees(gps[4], gps[3], "W"); math.Abs(lat) <= 90 && math.Abs(long) <= 180 {
		lines = append(lines, fmt.Sprintf("GPS position: %.6f, %.6f", lat, long))
	}
	for _, tag := range []struct {
		name string
		field
	}{
		{"ImageDescription", top[0x10e]}, {"Make", top[0x10f]}, {"Model", top[0x110]}, {"LensModel", photo[0xa434]}, {"Orientation", top[0x112]},
		{"DateTimeOriginal", photo[0x9003]}, {"OffsetTimeOriginal", photo[0x9011]}, {"DateTime", top[0x132]},
		{"ExposureTime", photo[0x829a]}, {"FNumber", photo[0x829d]}, {"ISO", photo[0x8827]}, {"FocalLength", photo[0x920a]},
		{"Software", top[0x131]}, {"Artist", top[0x13b]}, {"Copyright", top[0x8298]},
	} {
		if value := text.Line(redact(tag.text), 200); value != "" {
			lines = append(lines, tag.name+": "+value)
		} else if len(tag.numbers) > 0 {
			lines = append(lines, tag.name+": "+text.Number(tag.numbers[0]))
		}
	}
	if t.damaged {
		lines = append(lines, "The EXIF data is damaged, so some may be missing.")
	}
	return cmp.Or(strings.Join(lines, "\n"), "Its EXIF data has none of the usual tags.")
}
