package memory

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/limpet/limpet/internal/store"
)

// zipfRecords makes messages of 10 to 30 words, from w0, the commonest, to w49999.
func zipfRecords(n int) []Record {
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.05, 1, 49999)
	records := make([]Record, n)
	for i := range records {
		var content strings.Builder
		for range 10 + random.IntN(21) {
			fmt.Fprintf(&content, "w%d ", zipf.Uint64())
		}
		records[i] = Record{Scope: Owner, Key: fmt.Sprint("k", i), Content: content.String(), Category: Chat,
			Conversation: fmt.Sprint(i / 40), Time: testNow().Add(time.Duration(i-n) * 5 * time.Minute)}
	}
	return records
}

func BenchmarkImport(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			records := zipfRecords(n)
			for b.Loop() {
				check(b, newStore(b, nil).Import(b.Context(), records, nil))
			}
		})
	}
}

func BenchmarkStore(b *testing.B) {
	for _, n := range []int{0, 100, 100_000} {
		s := newStore(b, nil)
		_, err := s.Put(Owner, Record{Key: "name", Content: "Ana is allergic to peanuts", Category: Core})
		check(b, err)
		check(b, s.Import(b.Context(), zipfRecords(n), nil))
		b.Run(fmt.Sprint(n, "/start"), func(b *testing.B) { benchmarkStart(b, s.db.Dir()) })
		for _, q := range []struct {
			name string
			Query
		}{
			{"rare", Query{Text: "w900 w5000 w20000"}},
			{"common", Query{Text: "w0 w1 w2 w3 w4"}},
			{"dated", Query{Text: "w3 w200 last month"}},
			{"relevant", Query{Text: "can I eat this w1 w40 peanut bar?", Relevant: true, Limit: 5}},
		} {
			b.Run(fmt.Sprint(n, "/", q.name), func(b *testing.B) {
				for b.Loop() {
					find(b, s, q.Query)
				}
			})
		}
		b.Run(fmt.Sprint(n, "/message"), func(b *testing.B) {
			for b.Loop() {
				say(b, s, "user", "w0 w1 w7 w30 w200 w900 w5000 w20000")
			}
		})
	}
}

// benchmarkStart also reports the heap that a started Store keeps.
func benchmarkStart(b *testing.B, dir string) {
	start := func() *Store {
		s := New(Options{DB: store.Open(dir)})
		check(b, s.db.View(func(tx *store.Tx) error {
			_, err := s.Cores(tx, Owner, 20)
			return err
		}))
		return s
	}
	for b.Loop() {
		start()
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	stores := make([]*Store, 100)
	before := heap()
	for i := range stores {
		stores[i] = start()
	}
	b.ReportMetric((heap()-before)/float64(len(stores)), "heap-B")
	runtime.KeepAlive(stores)
}
