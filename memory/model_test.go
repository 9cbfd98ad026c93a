package memory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/limpet/limpet/internal/search"
	"github.com/limpet/limpet/internal/store"
)

// A model is what a scope should hold: each key's texts, the current one last.
// Every text is one word that no other has, followed by a word that all share.
type model map[string][]string

func (m model) put(key, content string) {
	if known := m[key]; len(known) == 0 || known[len(known)-1] != content {
		m[key] = append(m[key], content)
	}
}

func (m model) forget(key string) int {
	before := len(m)
	maps.DeleteFunc(m, func(k string, _ []string) bool { return k == key || strings.HasPrefix(k, key+"#") })
	return before - len(m)
}

type machine struct {
	*testing.T
	*rand.Rand
	s      *Store
	models map[Scope]model
	texts  []string
}

func (m *machine) text() string {
	m.texts = append(m.texts, fmt.Sprintf("w%d shared", len(m.texts)))
	return m.texts[len(m.texts)-1]
}

func (m *machine) record() Record {
	return Record{Scope: []Scope{Owner, "person:a", "person:ab"}[m.IntN(3)], Key: fmt.Sprint("k", m.IntN(5)), Content: m.text()}
}

func (m *machine) put(r Record) {
	_, err := m.s.Put(r.Scope, r)
	check(m, err)
	m.models[r.Scope].put(r.Key, r.Content)
}

func (m *machine) forget(scope Scope, key string) {
	got, err := m.s.Forget(scope, key)
	_, missing := errors.AsType[*NotFoundError](err)
	if want := m.models[scope].forget(key); got != want || missing != (want == 0) {
		m.Fatalf("forgetting %s removed %d, want %d: %v", key, got, want, err)
	}
}

// load imports a few records. Cut short, it stops as a killed process would:
// either before its last batch, or after that and before clearing up.
func (m *machine) load(cut, shown bool) {
	records := []Record{m.record(), m.record(), m.record()}
	ctx, cancel := context.WithCancel(m.Context())
	defer cancel()
	if !shown {
		filler := Record{Scope: Owner, Key: "filler", Content: "shared" + strings.Repeat(" ", batchBytes)}
		records = append(records, filler, Record{Scope: Owner, Key: "last", Content: m.text()})
	}
	err := m.s.Import(ctx, records, func(int) {
		if cut {
			cancel()
		}
	})
	if shown != (err == nil) {
		m.Fatalf("import: %v", err)
	}
	for i := 0; shown && i < len(records); i++ {
		m.models[records[i].Scope].put(records[i].Key, records[i].Content)
	}
}

func (m *machine) step() {
	r, doc := m.record(), fmt.Sprint("doc", m.IntN(2))
	switch m.IntN(9) {
	case 0, 1:
		m.put(r)
	case 2:
		m.forget(r.Scope, r.Key)
	case 3:
		m.forget(r.Scope, doc)
	case 4:
		passages := []string{m.text(), m.text(), m.text()}[:1+m.IntN(3)]
		check(m, m.s.PutDocument(r.Scope, doc, "source", passages))
		m.models[r.Scope].forget(doc)
		for i, passage := range passages {
			m.models[r.Scope].put(fmt.Sprintf("%s#%d", doc, i+1), passage)
		}
	case 5:
		m.load(false, true)
	case 6:
		m.load(true, true)
	case 7:
		m.load(true, false)
	case 8:
		m.s = New(Options{DB: store.Open(m.s.db.Dir()), Now: testNow})
	}
}

func (m *machine) verify(scope Scope, want model) {
	records, err := m.s.List(scope, "", 0)
	check(m, err)
	got, current := model{}, map[string]bool{}
	for _, r := range records {
		for _, v := range append(r.Versions, r.version()) {
			got[r.Key] = append(got[r.Key], v.Content)
		}
		current[r.Content] = true
	}
	if !maps.EqualFunc(got, want, slices.Equal) {
		m.Fatalf("%s holds %v, want %v", scope, got, want)
	}
	found, err := m.s.Search(m.Context(), scope, Query{Text: "shared", Limit: 1000})
	if err != nil || len(found.Records) != len(want) || slices.ContainsFunc(found.Records, func(r Record) bool { return !current[r.Content] }) {
		m.Fatalf("search found %v, want %v: %v", found.Records, want, err)
	}
	check(m, m.s.view(scope, func(sh *shelf) error {
		for _, content := range m.texts {
			if n := len(sh.postings(strings.Fields(content)[0])); n > 1 || (n == 1) != current[content] {
				m.Fatalf("%q has %d postings; current: %v", content, n, current[content])
			}
		}
		if sh.Stage == nil && sh.Corpus != (search.Corpus{Docs: len(want), Terms: 3 * len(want)}) {
			m.Fatalf("the statistics are %+v for %d records", sh.Corpus, len(want))
		}
		return nil
	}))
}

func TestAgainstModel(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			m := &machine{T: t, Rand: rand.New(rand.NewPCG(seed, 1)), s: newStore(t, nil),
				models: map[Scope]model{Owner: {}, "person:a": {}, "person:ab": {}}}
			for range 50 {
				m.step()
				for scope, want := range m.models {
					m.verify(scope, want)
				}
			}
			m.load(false, true)
			for scope, held := range m.models {
				for key := range maps.Clone(held) {
					m.forget(scope, key)
				}
			}
			check(t, m.s.db.View(func(tx *store.Tx) error {
				for _, name := range []string{recordBucket, keyBucket, timeBucket, doomedBucket, postingBucket, cardBucket} {
					for key := range tx.Bucket(name).Range(nil, nil) {
						t.Errorf("with everything forgotten, %s still has %q", name, key)
					}
				}
				return nil
			}))
		})
	}
}
