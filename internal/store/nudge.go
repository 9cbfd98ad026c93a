package store

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// A Listener wakes when a transaction, in any process, calls Nudge. A nudge
// has no content, so it carries no authority: the listener rereads the store.
type Listener struct {
	// C receives after one or more nudges.
	C    <-chan struct{}
	pipe *os.File
}

func (db *DB) listeners() string { return filepath.Join(db.dir, "listeners") }

// Listen starts listening. To miss nothing, listen first and then read.
func (db *DB) Listen() (*Listener, error) {
	var pipe *os.File
	// Under the lock, so that no nudge takes the unopened pipe for a dead one.
	err := db.locked(func() (err error) {
		path := filepath.Join(db.listeners(), rand.Text())
		if err := errors.Join(os.MkdirAll(db.listeners(), 0o700), syscall.Mkfifo(path, 0o600)); err != nil {
			return db.explain(err)
		}
		// Opened for writing too, so that it never reads as ended.
		pipe, err = os.OpenFile(path, os.O_RDWR, 0)
		return err
	})
	if err != nil {
		return nil, err
	}
	wake := make(chan struct{}, 1)
	go func() {
		buf := make([]byte, 64)
		for {
			if _, err := pipe.Read(buf); err != nil {
				return
			}
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	}()
	return &Listener{C: wake, pipe: pipe}, nil
}

// Close stops listening.
func (l *Listener) Close() {
	// Where pipes aren't pollable (macOS), only a byte ends the pending read.
	poke(l.pipe.Name())
	os.Remove(l.pipe.Name())
	l.pipe.Close()
}

func (db *DB) nudge() {
	entries, _ := os.ReadDir(db.listeners())
	for _, entry := range entries {
		poke(filepath.Join(db.listeners(), entry.Name()))
	}
}

// poke never blocks: a pipe that is full has a nudge waiting already.
func poke(path string) {
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if errors.Is(err, syscall.ENXIO) {
		os.Remove(path) // Its listener died.
	}
	if err == nil {
		_, _ = syscall.Write(fd, []byte{0})
		_ = syscall.Close(fd)
	}
}
