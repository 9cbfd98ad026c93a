// Package documents has the tools that read PDF files and describe images.
package documents

import (
	"fmt"
	"os"

	"github.com/limpet/limpet/internal/pdf"
	"github.com/limpet/limpet/internal/place"
	"github.com/limpet/limpet/internal/sandbox"
	"github.com/limpet/limpet/tools"
)

// New returns pdf_read and image_info.
func New(b sandbox.Bounds) []*tools.Tool {
	return []*tools.Tool{pdfRead(b), imageInfo(b)}
}

// open opens a file that is within the size limit, and returns its size.
func open(p place.Place) (*os.File, int64, error) {
	f, err := p.Open()
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err == nil && info.Size() > pdf.MaxSize {
		err = fmt.Errorf("%s is over the limit of %d MiB; split or shrink it first", p.Name(), pdf.MaxSize>>20)
	}
	if err != nil {
		f.Close()
		return nil, 0, err
	}
	return f, info.Size(), nil
}
