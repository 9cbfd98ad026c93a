package pdf

import (
	"math"
	"strings"

	"github.com/ledongthuc/pdf"
)

type matrix [6]float64

func identity() matrix { return matrix{1, 0, 0, 1, 0, 0} }

func (m matrix) times(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3],
		m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5],
	}
}

func (m matrix) moved(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y}.times(m) }

// state is what the q operator saves.
type state struct {
	ctm                                        matrix
	font                                       *font
	size, charSpace, wordSpace, scale, leading float64
}

// A painter follows a page's operators to find where each glyph lands.
type painter struct {
	state
	pen, line matrix
	fonts     map[string]*font
	out       layout
	// actual replaces the glyphs of a marked span, while replacing is set.
	actual    string
	replacing bool
	unmapped  int
}

func (p *painter) run(content []byte, resources pdf.Value, depth int) {
	if depth > maxDepth {
		panic(ErrComplex)
	}
	var saved []state
	named := map[string]*font{}
	scan(content, func(op string, args []token) {
		var n matrix
		for i := range min(len(args), len(n)) {
			n[i] = args[i].num
		}
		switch {
		case op == "q":
			saved = append(saved, p.state)
		case op == "Q" && len(saved) > 0:
			p.state, saved = saved[len(saved)-1], saved[:len(saved)-1]
		case op == "cm":
			p.ctm = n.times(p.ctm)
		case op == "Tf" && len(args) > 0:
			name := args[0].text
			if named[name] == nil {
				named[name] = p.load(resources.Key("Font").Key(name))
			}
			p.font, p.size = named[name], n[1]
		case op == "Do" && len(args) > 0:
			p.form(resources.Key("XObject").Key(args[0].text), resources, depth)
		default:
			p.text(op, args, n)
		}
	})
}

func (p *painter) load(v pdf.Value) *font {
	key := v.String()
	if p.fonts[key] == nil {
		p.fonts[key] = newFont(v)
	}
	return p.fonts[key]
}

func (p *painter) form(v, resources pdf.Value, depth int) {
	if v.Key("Subtype").Name() != "Form" {
		return
	}
	before := p.state
	if given := v.Key("Matrix"); given.Len() == len(matrix{}) {
		var m matrix
		for i := range m {
			m[i] = given.Index(i).Float64()
		}
		p.ctm = m.times(p.ctm)
	}
	if own := v.Key("Resources"); !own.IsNull() {
		resources = own
	}
	p.run(contents(v), resources, depth+1)
	p.state = before
}

func (p *painter) text(op string, args []token, n matrix) {
	switch op {
	case "BT":
		p.start(identity())
	case "Tm":
		p.start(n)
	case "TD":
		p.leading = -n[1]
		fallthrough
	case "Td":
		p.start(p.line.moved(n[0], n[1]))
	case "TL":
		p.leading = n[0]
	case "Tc":
		p.charSpace = n[0]
	case "Tw":
		p.wordSpace = n[0]
	case "Tz":
		p.scale = n[0] / 100
	case `"`:
		p.wordSpace, p.charSpace, args = n[0], n[1], args[min(2, len(args)):]
		fallthrough
	case "'", "T*":
		p.start(p.line.moved(0, -p.leading))
		fallthrough
	case "Tj", "TJ":
		for _, a := range args {
			p.pen = p.pen.moved(-a.num/1000*p.size*p.scale, 0)
			p.show(a.text)
		}
	case "BDC":
		for i := 1; i < len(args); i++ {
			if s, ok := strings.CutPrefix(args[i].text, "\xfe\xff"); ok && args[i-1].text == "ActualText" {
				p.actual, p.replacing = fromUTF16(s), true
			} else if args[i-1].text == "ActualText" {
				p.actual, p.replacing = strings.ToValidUTF8(args[i].text, ""), true
			}
		}
	case "EMC":
		p.replacing = false
	}
}

func (p *painter) start(m matrix) { p.pen, p.line = m, m }

func (p *painter) show(s string) {
	f := p.font
	for ; f != nil && len(s) >= f.codeSize; s = s[f.codeSize:] {
		code := number(s[:f.codeSize])
		text, known := f.chars[code]
		if p.replacing {
			text, p.actual = p.actual, ""
		} else if !known {
			p.unmapped++
		}
		width, ok := f.widths[code]
		if !ok {
			width = f.missing
		}
		advance := width*p.size + p.charSpace
		m := p.pen.times(p.ctm)
		direction := complex(m[0], m[1]) * complex(p.size*p.scale, 0)
		at := complex(m[4], m[5])
		p.out.add(glyph{
			text: text, at: at, end: at + direction*complex(width, 0), direction: direction,
			size:     math.Abs(p.size) * math.Hypot(m[2], m[3]) * f.em,
			tracking: p.charSpace / p.size,
		})
		if s[0] == ' ' && f.codeSize == 1 {
			advance += p.wordSpace
		}
		p.pen = p.pen.moved(advance*p.scale, 0)
	}
}
