// Package undo makes the file tools' changes, in a way that can be taken back.
//
// Each change is recorded, durably, before it is made. Undo judges a file by
// what it holds and not by what was meant to happen, so it is right whenever
// the process died, even during an earlier Undo.
package undo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/limpet/limpet/internal/place"
	"github.com/limpet/limpet/internal/store"
)

const (
	// runsBucket maps a run's id to its changes.
	runsBucket = "undo"
	// orderBucket lists the runs that can be undone, by their last change.
	orderBucket = "undo.order"
	lockWait    = time.Minute
)

// A Log holds what runs did to files.
type Log struct{ db *store.DB }

// New returns the log in db. Its copies of files go beside the database.
func New(db *store.DB) *Log { return &Log{db} }

// A Result says what Undo did.
type Result struct {
	Run      string   `json:"run"`
	Restored []string `json:"restored"`
	Removed  []string `json:"removed"`
}

// Headline says in a sentence whether any file was put back.
func (r Result) Headline() string {
	if len(r.Restored)+len(r.Removed) == 0 {
		return fmt.Sprintf("No file needed restoring: each is already as it was before run %s.", r.Run)
	}
	return fmt.Sprintf("Undid the file changes of %s.", r.Run)
}

// A changedError refuses an undo that would discard someone else's change.
type changedError struct{ Run, Path string }

func (e *changedError) Error() string {
	return fmt.Sprintf("%s has changed since run %s wrote it, so nothing was undone", e.Path, e.Run)
}

// A nothingError says that there is nothing to undo. Run is empty if no run
// was named.
type nothingError struct {
	Run    string
	Undone bool
}

func (e *nothingError) Error() string {
	switch {
	case e.Undone:
		return fmt.Sprintf("run %s has already been undone", e.Run)
	case e.Run == "":
		return "nothing to undo: no change by a file tool is on record"
	}
	return fmt.Sprintf("nothing to undo: no change by a file tool is on record for run %s", e.Run)
}

// changes are what one run did.
type changes struct {
	Files []entry `json:"files,omitempty"`
	// Order is the run's key in orderBucket, or 0.
	Order  uint64 `json:"order,omitempty"`
	Undone bool   `json:"undone,omitempty"`
}

// Undo puts each file that a run changed back as it was before the run. With
// no run it takes the one that last changed a file and has not been undone.
func (l *Log) Undo(run string) (Result, error) {
	unlock, err := l.lock(context.Background())
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	if run == "" {
		if run, err = l.latest(); err != nil {
			return Result{}, err
		}
	}
	done, err := l.load(run)
	if err != nil {
		return Result{}, err
	}
	if len(done.Files) == 0 {
		return Result{}, &nothingError{run, done.Undone}
	}
	dir, err := l.dirOf(run)
	if err != nil {
		return Result{}, err
	}
	for _, e := range done.Files {
		if err := e.check(run, dir); err != nil {
			return Result{}, err
		}
	}
	result, err := restoreAll(run, done.Files, dir)
	if err != nil {
		return result, fmt.Errorf("run %s is not fully undone; undo it again once this is put right: %w", run, err)
	}
	if err := l.save(run, changes{Undone: true}); err != nil {
		return result, err
	}
	return result, os.RemoveAll(dir)
}

// check returns an error if the file can't be put back.
func (e *entry) check(run, dir string) error {
	now, err := look(e.path(), os.O_RDONLY)
	if errors.Is(err, place.ErrLink) || errors.Is(err, place.ErrFolder) || errors.Is(err, place.ErrSpecial) || errors.Is(err, syscall.ENOTDIR) {
		return &changedError{run, e.path()}
	}
	if err != nil {
		return err
	}
	defer now.close()
	if e.First.is(now.content) {
		return nil
	}
	if e.Mixed || !e.leftAs(now.content, dir) {
		return &changedError{run, e.path()}
	}
	if !e.Copied {
		return nil
	}
	// Limpet's home may be reached through a link, so this is a plain open.
	kept, err := os.Open(e.copyIn(dir))
	if err != nil {
		return fmt.Errorf("the copy of %s is lost, so nothing was undone: %w", e.path(), err)
	}
	defer kept.Close()
	if !e.First.begins(io.NewSectionReader(kept, 0, e.First.Size)) {
		return fmt.Errorf("the copy of %s is damaged, so nothing was undone", e.path())
	}
	return nil
}

// restoreAll goes backwards, so that a folder is empty by the time it comes to
// the file that it was made for.
func restoreAll(run string, files []entry, dir string) (Result, error) {
	result := Result{Run: run, Restored: []string{}, Removed: []string{}}
	for _, e := range slices.Backward(files) {
		switch acted, err := e.restore(dir); {
		case err != nil:
			return result, err
		case acted && e.First.exists():
			result.Restored = append(result.Restored, e.path())
		case acted:
			result.Removed = append(result.Removed, e.path())
		}
		e.tidy()
	}
	slices.Sort(result.Restored)
	slices.Sort(result.Removed)
	return result, nil
}

func (e *entry) restore(dir string) (acted bool, err error) {
	now, err := look(e.path(), os.O_RDONLY)
	if err != nil {
		return false, err
	}
	defer now.close()
	switch {
	case e.First.is(now.content):
		return false, nil
	case !e.First.exists():
		return true, inParent(e.path(), place.Dir.Remove)
	case e.Copied:
		kept, err := os.Open(e.copyIn(dir))
		if err != nil {
			return false, err
		}
		defer kept.Close()
		return true, e.replace(io.LimitReader(kept, e.First.Size), now.info)
	}
	f, err := place.Open(e.path(), os.O_WRONLY)
	if err != nil {
		return false, err
	}
	return true, errors.Join(f.Truncate(e.First.Size), f.Sync(), f.Close())
}

// Forget drops a run's record and copies.
func (l *Log) Forget(run string) error {
	dir, err := l.dirOf(run)
	if err != nil {
		return err
	}
	done, err := l.load(run)
	if err != nil {
		return err
	}
	// Most runs change no file, and pruning them should write nothing.
	if len(done.Files) > 0 || done.Undone {
		if err := l.save(run, changes{}); err != nil {
			return err
		}
	}
	return os.RemoveAll(dir)
}

// dirOf returns the folder for a run's copies.
func (l *Log) dirOf(run string) (string, error) {
	digits, ok := strings.CutPrefix(run, "r")
	if _, err := strconv.ParseUint(digits, 10, 64); err != nil || !ok {
		return "", fmt.Errorf("%q is not the id of a run, such as r12", run)
	}
	return filepath.Join(l.db.Dir(), "undo", run), nil
}

// lock lets one change happen at a time across processes, so that none comes
// between another's check of a file and its write.
func (l *Log) lock(ctx context.Context) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock, err := l.db.Lock(ctx, "undo")
	if err != nil {
		return nil, fmt.Errorf("waiting for another change to a file: %w", err)
	}
	return lock.Release, nil
}

func (l *Log) load(run string) (c changes, err error) {
	err = l.db.View(func(tx *store.Tx) error {
		_, err := tx.Bucket(runsBucket).Get([]byte(run), &c)
		return err
	})
	return c, err
}

// save replaces a run's record. One with files but no Order becomes the latest.
func (l *Log) save(run string, c changes) error {
	return l.db.Update(func(tx *store.Tx) error {
		runs, order := tx.Bucket(runsBucket), tx.Bucket(orderBucket)
		var old changes
		_, err := runs.Get([]byte(run), &old)
		if err == nil {
			err = order.Delete(store.Key(old.Order))
		}
		switch {
		case err != nil:
			return err
		case len(c.Files) == 0 && !c.Undone:
			return runs.Delete([]byte(run))
		case len(c.Files) == 0:
			return runs.Put([]byte(run), c)
		case c.Order == 0:
			if c.Order, err = order.Next(); err != nil {
				return err
			}
		}
		return errors.Join(order.PutBytes(store.Key(c.Order), []byte(run)), runs.Put([]byte(run), c))
	})
}

func (l *Log) latest() (run string, err error) {
	err = l.db.View(func(tx *store.Tx) error {
		for _, id := range tx.Bucket(orderBucket).Backward(nil) {
			run = string(id)
			return nil
		}
		return &nothingError{}
	})
	return run, err
}
