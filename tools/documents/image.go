package documents

import (
	"context"
	"fmt"
	"image"
	_ "image/gif" // each of these registers its format
	_ "image/jpeg"
	_ "image/png"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bep/imagemeta"
	_ "golang.org/x/image/webp" // registers the format

	"github.com/limpet/limpet/internal/place"
	"github.com/limpet/limpet/internal/sandbox"
	"github.com/limpet/limpet/internal/text"
	"github.com/limpet/limpet/tools"
)

type imageArgs struct {
	Path string `json:"path" jsonschema:"A PNG, JPEG, GIF or WebP file."`
}

func imageInfo(b sandbox.Bounds) *tools.Tool {
	spec := tools.Spec{ID: "image_info", Access: tools.Read, Description: "Give an image's format, dimensions and EXIF metadata, such as a photo's camera, date and GPS location. To see the picture, use file_read."}
	return tools.NewPlanned(spec, func(_ context.Context, c tools.Caller, a imageArgs) (tools.Plan, error) {
		p, err := place.ToRead(b, c, a.Path)
		if err != nil {
			return tools.Plan{}, err
		}
		return p.Plan(func(_ context.Context, call tools.Call) (tools.Result, error) {
			f, size, err := open(p)
			if err != nil {
				return tools.Result{}, err
			}
			defer f.Close()
			config, format, err := image.DecodeConfig(io.NewSectionReader(f, 0, size))
			if err != nil {
				return tools.Result{}, fmt.Errorf("%s is damaged, or is not a PNG, JPEG, GIF or WebP image: %w", p.Name(), err)
			}
			head := fmt.Sprintf("%s: %s, %d x %d pixels, %s\n", p.Name(), strings.ToUpper(format), config.Width, config.Height, text.Count(int(size), "byte"))
			return tools.Result{Output: head + exif(io.NewSectionReader(f, 0, size), format, call.Redact)}, nil
		}), nil
	})
}

// A timedReader fails after a deadline, which ends a walk that goes in circles.
type timedReader struct {
	io.ReadSeeker
	deadline time.Time
}

func (r timedReader) Read(b []byte) (int, error) {
	if time.Now().After(r.deadline) {
		return 0, context.DeadlineExceeded
	}
	return r.ReadSeeker.Read(b)
}

func exif(r io.ReadSeeker, format string, redact func(string) string) string {
	kind := imagemeta.GIF
	switch format {
	case "jpeg":
		kind = imagemeta.JPEG
	case "png":
		kind = imagemeta.PNG
	case "webp":
		kind = imagemeta.WebP
	}
	tags := map[string]any{}
	_, err := imagemeta.Decode(imagemeta.Options{
		R: timedReader{r, time.Now().Add(5 * time.Second)}, ImageFormat: kind, Sources: imagemeta.EXIF,
		HandleTag: func(t imagemeta.TagInfo) error {
			if !strings.HasPrefix(t.Tag, imagemeta.UnknownPrefix) && !strings.HasPrefix(t.Tag, "MakerNote") {
				tags[t.Tag] = t.Value
			}
			return nil
		},
	})
	var lines []string
	lat, hasLat := coordinate(tags, "GPSLatitude", "S")
	long, hasLong := coordinate(tags, "GPSLongitude", "W")
	if hasLat && hasLong {
		lines = append(lines, fmt.Sprintf("GPS position: %.6f, %.6f", lat, long))
	}
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		lines = append(lines, name+": "+text.Line(redact(fmt.Sprint(tags[name])), 200))
	}
	if err != nil {
		lines = append(lines, "The EXIF data is damaged, so some may be missing.")
	}
	if len(lines) == 0 {
		return "No EXIF data."
	}
	return strings.Join(lines, "\n")
}

// coordinate stands in for the library's GetLatLong, which panics on a
// hemisphere that isn't text, and gives 0, 0 for no position.
func coordinate(tags map[string]any, name, negative string) (float64, bool) {
	degrees, ok := tags[name].(float64)
	if side, _ := tags[name+"Ref"].(string); side == negative {
		degrees = -degrees
	}
	return degrees, ok && degrees >= -180 && degrees <= 180
}
