package memory

import (
	"testing"
	"time"

	"github.com/limpet/limpet/internal/store"
)

// testNow is a Wednesday.
func testNow() time.Time { return time.Date(2025, 3, 12, 9, 0, 0, 0, time.FixedZone("", 3600)) }

func newStore(t testing.TB, e Embedder) *Store {
	return New(Options{DB: store.Open(t.TempDir()), Now: testNow, Embedder: e})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t testing.TB, s *Store, key, content string) {
	t.Helper()
	_, err := s.Put(Owner, Record{Key: key, Content: content})
	check(t, err)
}

func find(t testing.TB, s *Store, q Query) (keys []string) {
	t.Helper()
	found, err := s.Search(t.Context(), Owner, q)
	check(t, err)
	for _, r := range found.Records {
		keys = append(keys, r.Key)
	}
	return keys
}

func export(t testing.TB, s *Store) (records []Record) {
	t.Helper()
	check(t, s.Export(func(r Record) error {
		records = append(records, r)
		return nil
	}))
	return records
}
