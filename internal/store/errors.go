package store

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"syscall"

	bolterrors "go.etcd.io/bbolt/errors"
)

// A DamagedError means that the file can't be read. It is left as it is.
type DamagedError struct {
	Path  string
	Cause error
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("the database %s is damaged (%v). Limpet has left it as it is: put a backup in its place, or move it aside to start afresh", e.Path, e.Cause)
}

// A NewerError means that a later Limpet wrote the file. It is left as it is.
type NewerError struct {
	Path   string
	Format int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("the database %s was written by a newer Limpet (format %d; this one reads up to %d). It is untouched: upgrade Limpet", e.Path, e.Format, Format)
}

func (tx *Tx) damaged(cause error) error { return &DamagedError{Path: tx.db.Path(), Cause: cause} }

// explain words a failure of the file itself.
func (db *DB) explain(err error) error {
	var errno syscall.Errno
	var pathErr *fs.PathError
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return fmt.Errorf("the disk that holds %s is full (%w). What was stored before is safe: free some space and try again", db.dir, err)
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("another program holds %s open; close it and try again", db.Path())
	case errors.As(err, &errno), errors.As(err, &pathErr):
		return fmt.Errorf("can't use the database in %s: %w", db.dir, err)
	}
	return &DamagedError{Path: db.Path(), Cause: err}
}

// fromDamage reports whether the panic being recovered came from reading a bad
// page, so that a bug elsewhere isn't blamed on the user's data.
func fromDamage(p any) bool {
	if _, fault := p.(interface{ Addr() uintptr }); fault {
		return true
	}
	pcs := make([]uintptr, 32)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return strings.HasPrefix(frame.Function, "go.etcd.io/bbolt")
		}
	}
}
