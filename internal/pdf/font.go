package pdf

import (
	"bytes"
	"strings"
	"unicode/utf16"

	"github.com/ledongthuc/pdf"
	"golang.org/x/text/encoding/charmap"
)

const maxCode = 0xffff

// A font gives the text and the width of each character code.
type font struct {
	codeSize int
	chars    map[int]string
	widths   map[int]float64
	missing  float64 // the width of other codes
	em       float64 // the glyphs' height at size 1
}

func newFont(v pdf.Value) *font {
	f := &font{codeSize: 1, chars: map[int]string{}, widths: map[int]float64{}, em: 1}
	if v.Key("Subtype").Name() == "Type0" {
		f.composite(v)
	} else {
		f.simpleWidths(v)
		f.encoding(v)
	}
	scan(contents(v.Key("ToUnicode")), f.toUnicode)
	return f
}

func (f *font) composite(v pdf.Value) {
	f.codeSize, f.missing = 2, 1
	if name := v.Key("Encoding").Name(); strings.Contains(name, "UCS2") || strings.Contains(name, "UTF16") {
		for code := range maxCode {
			f.chars[code] = string(rune(code))
		}
		return
	}
	child := v.Key("DescendantFonts").Index(0)
	if dw := child.Key("DW"); !dw.IsNull() {
		f.missing = dw.Float64() / 1000
	}
	w := child.Key("W")
	for i := 0; i < w.Len(); i += 2 {
		first, next := int(w.Index(i).Int64()), w.Index(i+1)
		for j := range next.Len() {
			f.widths[first+j] = next.Index(j).Float64() / 1000
		}
		if next.Kind() != pdf.Array {
			i++
			width := w.Index(i + 1).Float64()
			for code := max(first, 0); code <= int(min(next.Int64(), maxCode)); code++ {
				f.widths[code] = width / 1000
			}
		}
	}
}

func (f *font) simpleWidths(v pdf.Value) {
	unit, widest := 0.001, 0.0
	matrix := v.Key("FontMatrix")
	if matrix.Len() > 0 {
		unit = matrix.Index(0).Float64()
	}
	first, widths := int(v.Key("FirstChar").Int64()), v.Key("Widths")
	for i := range widths.Len() {
		f.widths[first+i] = widths.Index(i).Float64() * unit
		widest = max(widest, f.widths[first+i])
	}
	if matrix.Len() > 0 && widest > 2 {
		f.em = widest // a bitmap font may use any scale
	}
	if widths.Len() > 0 {
		return
	}
	// The standard fonts may omit their widths. These are near enough to find gaps.
	f.missing = 0.6
	if !strings.Contains(v.Key("BaseFont").Name(), "Courier") {
		f.missing = 0.53
		for _, c := range " !'(),-./:;I[]fijlrt" {
			f.widths[int(c)] = 0.3
		}
		for _, c := range "ABCDEFGHKLMNOPQRSTUVWXYZmw" {
			f.widths[int(c)] = 0.75
		}
	}
}

func (f *font) encoding(v pdf.Value) {
	enc := v.Key("Encoding")
	base, table := enc.Name()+enc.Key("BaseEncoding").Name(), charmap.Windows1252
	if base == "MacRomanEncoding" {
		table = charmap.Macintosh
	}
	for code := ' '; code < 256; code++ {
		f.chars[int(code)] = string(table.DecodeByte(byte(code)))
	}
	name := func(code int, name string) {
		if s := glyphText(name); s != "" {
			f.chars[code] = s
		}
	}
	if base == "" {
		f.chars[0o256], f.chars[0o257] = "fi", "fl" // as in the standard encoding
		// TeX's fonts state their encoding only in the clear part of the font program.
		program, _, _ := bytes.Cut(contents(v.Key("FontDescriptor").Key("FontFile")), []byte("eexec"))
		scan(program, func(op string, args []token) {
			if op == "put" && len(args) == 2 {
				name(int(args[0].num), args[1].text)
			}
		})
	}
	differences, code := enc.Key("Differences"), 0
	for i := range differences.Len() {
		if d := differences.Index(i); d.Kind() == pdf.Name {
			name(code, d.Name())
			code++
		} else {
			code = int(d.Int64())
		}
	}
}

func (f *font) toUnicode(op string, args []token) {
	for ; op == "endbfchar" && len(args) >= 2; args = args[2:] {
		f.chars[number(args[0].text)] = fromUTF16(args[1].text)
	}
	for op == "endbfrange" && len(args) >= 3 {
		code, last, to := number(args[0].text), number(args[1].text), args[2]
		args = args[3:]
		if to.kind == '[' {
			for ; len(args) > 0 && args[0].kind == '('; code++ {
				f.chars[code], args = fromUTF16(args[0].text), args[1:]
			}
			args = args[min(1, len(args)):]
			continue
		}
		for r := []rune(fromUTF16(to.text)); len(r) > 0 && code <= last; code++ {
			f.chars[code] = string(r)
			r[len(r)-1]++
		}
	}
}

// number reads a big-endian character code.
func number(s string) (n int) {
	for i := range len(s) {
		n = (n<<8 | int(s[i])) & maxCode
	}
	return n
}

func fromUTF16(s string) string {
	var units []uint16
	for i := 0; i < len(s); i += 2 {
		units = append(units, uint16(number(s[i:min(i+2, len(s))])))
	}
	return string(utf16.Decode(units))
}
