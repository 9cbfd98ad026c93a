package history

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"
)

type xy struct{ x, y float64 }

// A canvas gathers shapes, then paints them in one colour. Overlapping shapes
// must wind the same way, or they cancel out.
type canvas struct {
	img    *image.RGBA
	shapes *vector.Rasterizer
}

func (c canvas) paint(ink color.Color) {
	c.shapes.Draw(c.img, c.img.Rect, image.NewUniform(ink), image.Point{})
	c.shapes.Reset(width, height)
}

func (c canvas) polygon(corners ...xy) {
	c.shapes.MoveTo(float32(corners[0].x), float32(corners[0].y))
	for _, p := range corners[1:] {
		c.shapes.LineTo(float32(p.x), float32(p.y))
	}
	c.shapes.ClosePath()
}

func (c canvas) dot(p xy, radius float64) {
	var corners [16]xy
	for i := range corners {
		sin, cos := math.Sincos(float64(i) * math.Pi / 8)
		corners[i] = xy{p.x + radius*cos, p.y + radius*sin}
	}
	c.polygon(corners[:]...)
}

func (c canvas) line(points []xy, radius float64) {
	for i, b := range points {
		c.dot(b, radius)
		a := points[max(i-1, 0)]
		if length := math.Hypot(b.x-a.x, b.y-a.y); length > 0 {
			dx, dy := (b.y-a.y)/length*radius, (a.x-b.x)/length*radius
			c.polygon(xy{a.x + dx, a.y + dy}, xy{b.x + dx, b.y + dy}, xy{b.x - dx, b.y - dy}, xy{a.x - dx, a.y - dy})
		}
	}
}

func (c canvas) box(r image.Rectangle, ink color.Color) {
	draw.Draw(c.img, r, image.NewUniform(ink), image.Point{}, draw.Over)
}

func (c canvas) text(face font.Face, s string, x, baseline int, ink color.Color) {
	(&font.Drawer{Dst: c.img, Src: image.NewUniform(ink), Face: face, Dot: fixed.P(x, baseline)}).DrawString(s)
}

func textWidth(face font.Face, s string) int { return font.MeasureString(face, s).Ceil() }
