// Package userfile finds and reads the files that people write for Limpet, and
// says where one is at fault.
package userfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/limpet/limpet/internal/text"
)

// MaxSize is the most bytes in one file.
const MaxSize = 1 << 20

// An Error is a fault in a file. Line is 0 if it concerns the whole, and File
// is "" for a value that is not in a file yet.
type Error struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Message
	case e.Line == 0:
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Errorf returns an *Error.
func Errorf(file string, line int, format string, args ...any) error {
	return &Error{file, line, fmt.Sprintf(format, args...)}
}

// Read returns a file's text, with plain line ends. Its error is an *Error.
func Read(path string) (string, error) {
	data, err := ReadBytes(path)
	if err != nil {
		return "", err
	}
	return Decode(path, data)
}

// Decode returns the text of a file's content. Its error is an *Error.
func Decode(path string, data []byte) (string, error) {
	src, badLine := text.DecodeFile(data)
	if badLine > 0 {
		return "", Errorf(path, badLine, "%v", text.ErrEncoding)
	}
	if before, _, found := strings.Cut(src, "\x00"); found {
		return "", Errorf(path, 1+strings.Count(before, "\n"), "the line has a NUL character; remove it, or save the file as UTF-8 text")
	}
	return src, nil
}

// ReadBytes returns a file as it is, for those who write it back.
func ReadBytes(path string) (data []byte, err error) {
	// A named pipe mustn't hold everything up, or pass for an empty file.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		defer f.Close()
		if info, err := f.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
			return nil, Errorf(path, 0, "is a named pipe, not a file")
		}
		data, err = io.ReadAll(io.LimitReader(f, MaxSize+1))
	} else if _, linkErr := os.Lstat(path); linkErr == nil && errors.Is(err, fs.ErrNotExist) {
		return nil, Errorf(path, 0, "is a link to a file that doesn't exist")
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, Errorf(path, 0, "can't be read: %v", cause.Err)
	}
	if len(data) > MaxSize {
		return nil, Errorf(path, 0, "is larger than the limit of 1 MiB")
	}
	return data, err
}

// Stamp changes when a file does, and is "" if there is none.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size())
}

// FrontMatter splits Markdown at the --- lines around its YAML. Head keeps its
// line numbers, and the body starts at bodyLine.
func FrontMatter(file, src string) (head, body string, bodyLine int, err error) {
	lines, opened := strings.SplitAfter(src, "\n"), -1
	for i, line := range lines {
		switch line = strings.TrimRight(line, " \t\n"+noBreak); {
		case opened < 0 && line == "---":
			opened = i
		case opened < 0 && line != "":
			return "", "", 0, Errorf(file, i+1, "it must begin with YAML between two --- lines%s", Hint(src, i+1))
		case line == "---":
			return strings.Repeat("\n", opened+1) + strings.Join(lines[opened+1:i], ""), strings.Join(lines[i+1:], ""), i + 2, nil
		}
	}
	if opened < 0 {
		return "", "", 0, Errorf(file, 1, "it is empty")
	}
	return "", "", 0, Errorf(file, opened+1, "the YAML that starts here has no closing --- line")
}

// Find returns the path of a folder's file, whatever the letter case of its name.
func Find(dir, name string) string {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), name) {
			return filepath.Join(dir, entry.Name())
		}
	}
	return filepath.Join(dir, name)
}
