package files

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/limpet/limpet/tools"
)

func TestRead(t *testing.T) {
	r := newRig(t)
	for _, content := range []string{"a\n猫\n", "a\n猫", bom + "a\r\n猫\r\n", utf16("a\r\n猫\r\n"), "\xfe\xff\x00a\x00\n\x73\x2b"} {
		r.put("f", content)
		r.gives("file_read", `{"path":"f","offset":0,"limit":null}`, "1\ta\n2\t猫\n")
		r.gives("file_read", readArgs{Path: "f", Limit: 1}, "1\ta\n[Lines 1-1 shown. For more, use offset=2.]")
		r.gives("file_read", readArgs{Path: "f", Offset: 2, Limit: 1}, "2\t猫\n")
		r.fails("file_read", readArgs{Path: "f", Offset: 3}, "the file has 2 lines")
	}
	r.put("src/empty.go", "")
	r.put("bin", "\x7fELF\x00")
	r.put("gif.txt", "GIF89a is a format")
	r.must(syscall.Mkfifo(r.path("fifo"), 0o600))
	r.gives("file_read", readArgs{Path: "src/empty.go"}, "[The file is empty.]")
	r.gives("file_read", readArgs{Path: "gif.txt"}, "1\tGIF89a is a format\n")
	for path, want := range map[string]string{
		"bin": "binary", "src": "use file_list", "fifo": "pipe", "bin/x": "not a directory", "a\x00": "NUL",
		"src/emtpy.go": `did you mean "src/empty.go"`, "Src2/empty.go": `did you mean "src/empty.go"`,
	} {
		r.fails("file_read", readArgs{Path: path}, want)
	}
	r.fails("file_read", readArgs{Path: "f", Offset: -1}, "negative")
}

func TestReadImage(t *testing.T) {
	r := newRig(t)
	for kind, start := range map[string]string{
		"image/png": "\x89PNG\r\n\x1a\n", "image/jpeg": "\xff\xd8\xff\xe0", "image/gif": "GIF89a\x01\x00", "image/webp": "RIFF\x00\x00\x00\x00WEBPVP8 ",
	} {
		r.put("pic", start)
		if got := r.Call("file_read", readArgs{Path: "pic"}).Images; len(got) != 1 || got[0].Type != kind || string(got[0].Data) != start {
			t.Errorf("%s: %v", kind, got)
		}
		r.put("pic", start+strings.Repeat("x", maxImage))
		r.fails("file_read", readArgs{Path: "pic"}, "5 MB")
	}
}

func TestPagesJoinUpToTheFile(t *testing.T) {
	next := regexp.MustCompile(`\[Line.* offset=(\d+)(?: and column=(\d+))?\.\]$`)
	for name, content := range map[string]string{
		"one line":    strings.Repeat("猫a", 10<<20/4) + "\n",
		"short lines": strings.Repeat("\n", 30_000),
		"mixed":       strings.Repeat("short\r\n"+strings.Repeat("é", 30_000)+"\r\n"+strings.Repeat("x", pageBytes)+"\r\n", 3),
		"Latin-1":     strings.Repeat("\xe9a", 50_000) + "\n",
	} {
		r := newRig(t)
		r.put("f", content)
		var got strings.Builder
		for args := (readArgs{Path: "f", Limit: 1 << 30}); ; {
			plan, err := r.read(t.Context(), r.Caller, args)
			r.must(err)
			result, err := plan.Run(t.Context(), tools.Call{})
			r.must(err)
			page := result.Output
			if len(page) >= 45_000 {
				t.Fatalf("%s: a page of %d bytes", name, len(page))
			}
			end := strings.LastIndexByte(page, '\n') + 1
			m := next.FindStringSubmatch(page[end:])
			if m != nil && m[2] != "" {
				end--
			}
			for line := range strings.Lines(page[:end]) {
				_, line, _ = strings.Cut(line, "\t")
				got.WriteString(line)
			}
			if m == nil {
				break
			}
			args.Offset, _ = strconv.Atoi(m[1])
			args.Column, _ = strconv.Atoi(m[2])
		}
		if want := strings.ToValidUTF8(lf(content), "\ufffd"); got.String() != want {
			t.Errorf("%s: got %d bytes, want %d", name, got.Len(), len(want))
		}
	}
}

func BenchmarkReadSmall(b *testing.B) {
	r := newRig(b)
	r.put("f", strings.Repeat(fmt.Sprintln("a line of an ordinary source file"), 50))
	b.ReportAllocs()
	b.Run("plan and run", func(b *testing.B) {
		for b.Loop() {
			plan, err := r.read(b.Context(), r.Caller, readArgs{Path: "f"})
			r.must(err)
			_, err = plan.Run(b.Context(), tools.Call{})
			r.must(err)
		}
	})
	b.Run("bounds alone", func(b *testing.B) {
		for b.Loop() {
			r.bounds.In(r.Workspace)
		}
	})
}
