package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// locked runs fn under the store's lock. Readers take the exclusive lock too,
// because shared locks starve writers.
func (db *DB) locked(fn func() error) error { return db.lockedAfter(fn, db.queue, db.turn) }

// lockedAfter takes a place in each of the lines in turn, and then the lock.
// Setting a timer wakes another thread, so none is set unless there is a wait.
func (db *DB) lockedAfter(fn func() error, lines ...chan struct{}) error {
	deadline := time.Now().Add(db.wait)
	for _, line := range lines {
		select {
		case line <- struct{}{}:
		default:
			select {
			case line <- struct{}{}:
			case <-time.After(time.Until(deadline)):
				return db.stuck()
			}
		}
		defer func() { <-line }()
	}
	lock, err := db.TryLock("store")
	if errors.Is(err, ErrHeld) {
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		defer cancel()
		lock, err = db.Lock(ctx, "store")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return db.stuck()
	} else if err != nil {
		return err
	}
	defer lock.Release()
	return fn()
}

func (db *DB) stuck() error {
	return fmt.Errorf("%s stayed locked for %s; another limpet process may be suspended or stuck", db.Path(), db.wait)
}
