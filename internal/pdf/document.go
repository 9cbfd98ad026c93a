package pdf

import (
	"bytes"
	"io"
	"slices"

	"github.com/ledongthuc/pdf"
)

const (
	maxStream = 32 << 20
	maxDepth  = 40
)

// The parser reports faults by panicking, and the code over it does the same:
// parse and readPage recover.

func parse(data []byte, req request, progress func()) (r reply) {
	unreadable := ErrDamaged
	if bytes.Contains(data, []byte("/Encrypt")) {
		unreadable = ErrEncrypted
	}
	defer func() {
		if fault := recover(); fault == ErrComplex {
			r = reply{Err: ErrComplex}
		} else if fault != nil {
			r = reply{Err: unreadable}
		}
	}()
	// The parser wants an exact 1.x header, and nothing after the end marker.
	if len(data) > 8 && data[8] != '\r' {
		data[8] = '\n'
	}
	copy(data, "%PDF-1.7")
	if end := bytes.LastIndex(data, []byte("%%EOF")); end >= 0 {
		data = data[:end+len("%%EOF")]
	}
	file, err := pdf.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return reply{Err: unreadable}
	}
	var t tree
	t.walk(file.Trailer().Key("Root").Key("Pages"), pdf.Value{}, 0)
	doc := Document{Total: len(t.leaves)}
	fonts, size, damaged := map[string]*font{}, 0, doc.Total == 0
	for i, leaf := range t.leaves {
		if size <= req.Enough && slices.ContainsFunc(req.Ranges, func(r Range) bool { return r.First <= i+1 && i < r.Last }) {
			progress()
			page := readPage(i+1, leaf, fonts)
			doc.Pages, size, damaged = append(doc.Pages, page), size+len(page.Text), damaged || page.Damaged
		}
	}
	if damaged && size == 0 {
		return reply{Err: unreadable}
	}
	return reply{Document: doc}
}

type leaf struct{ page, owner pdf.Value } // owner holds the page's resources

// A tree finds the pages by walking, since a stated count may be false.
type tree struct {
	leaves []leaf
	nodes  int
}

func (t *tree) walk(node, owner pdf.Value, depth int) {
	if t.nodes++; depth > maxDepth || t.nodes > maxPages {
		panic(ErrComplex)
	}
	if slices.Contains(node.Keys(), "Resources") {
		owner = node
	}
	kids := node.Key("Kids")
	if kids.IsNull() && depth > 0 {
		t.leaves = append(t.leaves, leaf{node, owner})
	}
	for i := range kids.Len() {
		t.walk(kids.Index(i), owner, depth+1)
	}
}

func readPage(number int, l leaf, fonts map[string]*font) (page Page) {
	p := painter{fonts: fonts, state: state{ctm: identity(), scale: 1}}
	defer func() {
		fault := recover()
		if fault == ErrComplex {
			panic(fault)
		}
		page = Page{number, p.out.text(), fault != nil || l.page.IsNull() || p.unmapped > len(p.out.runes)/10}
	}()
	p.run(contents(l.page.Key("Contents")), l.owner.Key("Resources"), 0)
	return page
}

// contents decodes a stream, or an array of them.
func contents(v pdf.Value) []byte {
	var b bytes.Buffer
	add := func(stream pdf.Value) {
		if stream.Kind() != pdf.Stream {
			return
		}
		// Some writers get only the checksum wrong, so what was read is kept.
		n, err := io.Copy(&b, io.LimitReader(stream.Reader(), maxStream))
		if b.Len() >= maxStream {
			panic(ErrComplex)
		}
		if err != nil && n == 0 {
			panic(err)
		}
		b.WriteByte('\n')
	}
	add(v)
	for i := range v.Len() {
		add(v.Index(i))
	}
	return b.Bytes()
}
