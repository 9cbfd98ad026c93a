package store

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

func TestAnUrgentWriteGoesAheadOfThoseThatWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, release := Open(t.TempDir()), make(chan struct{})
		var order []string
		var wg sync.WaitGroup
		for _, name := range []string{"running", "second", "third", "urgent"} {
			update := db.Update
			if name == "urgent" {
				update = db.UpdateFirst
			}
			wg.Go(func() {
				if err := update(func(*Tx) error { <-release; order = append(order, name); return nil }); err != nil {
					t.Error(err)
				}
			})
			synctest.Wait()
		}
		close(release)
		if wg.Wait(); !slices.Equal(order, []string{"running", "urgent", "second", "third"}) {
			t.Errorf("they ran in the order %v", order)
		}
	})
}
