package pdf

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// build makes a file of numbered objects. The catalog's pages are object 1.
func build(trailer string, objects ...string) []byte {
	objects = append(objects, "<</Type/Catalog/Pages 1 0 R>>")
	b, xref := []byte("%PDF-1.4\n"), ""
	for i, o := range objects {
		xref += fmt.Sprintf("%010d 00000 n \n", len(b))
		b = fmt.Appendf(b, "%d 0 obj\n%s\nendobj\n", i+1, o)
	}
	n := len(objects)
	return fmt.Appendf(b, "xref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %d/Root %d 0 R%s>>\nstartxref\n%d\n%%%%EOF\n", n+1, xref, n+1, n, trailer, len(b))
}

func stream(keys, s string) string {
	return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", keys, len(s), s)
}

// onePage has the contents as object 3, and knows object 4 as /X.
func onePage(font string, objects ...string) []byte {
	return build("", append([]string{
		"<</Kids[2 0 R]/Count 2000000000/Resources<</Font<</F<<" + font + ">>>>/XObject<</X 4 0 R>>>>>>",
		"<</Type/Page/Contents 3 0 R>>",
	}, objects...)...)
}

func drawn(ops string) string { return stream("", "BT /F 10 Tf "+ops+" ET") }

func TestText(t *testing.T) {
	plain := onePage("", drawn("(plain) Tj"))
	for want, data := range map[string][]byte{
		"kerned gap":      onePage("", drawn("[(ker)20(ned)-300(gap)] TJ")),
		"hyphenated\n(A)": onePage("", drawn(`12 TL (hyphen-) Tj (ated) ' (\(\101\)) '`)),
		"fiancé":          onePage("/Encoding<</Differences[1/fi/eacute]>>", drawn(`(\1anc\2) Tj`)),
		"é":               onePage("/Encoding<</Differences[1/acute]>>", drawn(`[(\1)500(e)] TJ`)),
		"turned text":     onePage("", drawn(".8 .6 -.6 .8 0 0 Tm [(turned)-300(text)] TJ")),
		"in a form":       onePage("", stream("", "/X Do"), stream("/Subtype/Form", "BT /F 9 Tf (in a form) Tj ET")),
		"after":           onePage("", drawn("BI /W 1 ID ((\xff EI (after) Tj")),
		"абfl":            onePage("/Subtype/Type0/ToUnicode 4 0 R", drawn("<000100020003> Tj"), stream("", "<0001><0002><0430> <0003><0003>[<FB02>] endbfrange")),
		"plain":           append(append([]byte("\ufeff%PDF-2.0"), plain[8:]...), make([]byte, 300)...),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			if got, err := Text(t.Context(), data); got != want || err != nil {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func deflate(b []byte) []byte {
	var out bytes.Buffer
	w, _ := zlib.NewWriterLevel(&out, zlib.BestSpeed)
	_, _ = w.Write(b)
	w.Close()
	return out.Bytes()
}

func TestBadFiles(t *testing.T) {
	whole, key := onePage("", drawn("(a) Tj")), "("+strings.Repeat("k", 32)+")"
	xref := func(keys, s string) []byte {
		return []byte("%PDF-1.5\n1 0 obj\n" + stream("/Type/XRef"+keys, s) + "\nendobj\nstartxref\n9\n%%EOF\n")
	}
	for _, c := range []struct {
		name string
		data []byte
		want Error
	}{
		{"empty", nil, ErrNotPDF},
		{"large", make([]byte, MaxSize+1), ErrTooLarge},
		{"header only", []byte("%PDF-"), ErrDamaged},
		{"cut", whole[:len(whole)/2], ErrDamaged},
		{"no text", onePage("", stream("", "0 0 9 9 re f")), ErrScanned},
		{"password", build("/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O"+key+"/U"+key+">>", "<<>>"), ErrEncrypted},
		{"bomb", onePage("", stream("/Filter[/FlateDecode/FlateDecode]", string(deflate(deflate(make([]byte, maxStream+1)))))), ErrComplex},
		{"page loop", build("", "<</Kids[1 0 R 1 0 R]>>"), ErrComplex},
		{"form loop", onePage("", stream("", "/X Do"), stream("/Subtype/Form", "/X Do")), ErrComplex},
		{"many pages", build("", "<</Kids["+strings.Repeat("<<>>", maxPages+1)+"]>>"), ErrComplex},
		{"nesting", build("", strings.Repeat("[", 1<<20)), ErrDamaged},
		{"xref size", xref("/Size 99999999999999/W[1 1 1]", "abc"), ErrDamaged},
		{"inside itself", xref("/Size 3/W[1 1 1]/Root 2 0 R", "\x00\x00\x00\x01\x09\x00\x02\x02\x00"), ErrComplex}, // overflows the stack
		{"memory", onePage("", stream("/Filter/FlateDecode", string(deflate(bytes.Repeat([]byte("["), 20<<20))))), ErrComplex},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, err := Text(t.Context(), c.data); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Text(ctx, onePage("", drawn(""))); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
