package gpio

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An ioctl's number holds the size that the kernel expects. These differences
// fail to compile, for any architecture, unless each struct has that size.
var _ = [1]int{}[(unsafe.Sizeof(unix.GPIOChipInfo{})^unix.GPIO_GET_CHIPINFO_IOCTL>>16&0x3fff)|
	(unsafe.Sizeof(unix.GPIOV2LineInfo{})^unix.GPIO_V2_GET_LINEINFO_IOCTL>>16&0x3fff)|
	(unsafe.Sizeof(unix.GPIOV2LineRequest{})^unix.GPIO_V2_GET_LINE_IOCTL>>16&0x3fff)|
	(unsafe.Sizeof(unix.GPIOV2LineValues{})^unix.GPIO_V2_LINE_GET_VALUES_IOCTL>>16&0x3fff)]

func TestLineRequest(t *testing.T) {
	if read := lineRequest(action{Pin: 4}); read.Config != (unix.GPIOV2LineConfig{}) || read.Offsets[0] != 4 {
		t.Errorf("a read configures the line: %+v", read)
	}
	c := lineRequest(action{Pin: 17, Value: 1, Write: true}).Config
	if a := c.Attrs[0]; c.Flags != 8 || c.Num_attrs != 1 || a.Attr.Id != 2 || a.Attr.Flags != 1 || a.Mask != 1 {
		t.Errorf("a write doesn't carry its level: %+v", c)
	}
}
