package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// topics is an Embedder that knows two subjects. As in many real models, even
// unrelated texts are fairly close.
type topics struct {
	model    string
	extra    int // more dimensions
	down     bool
	requests int
}

func (e *topics) Model() string { return e.model }

func (e *topics) Embed(_ context.Context, texts []string) (vectors [][]float32, err error) {
	e.requests++
	for _, text := range texts {
		if e.down || strings.Contains(text, "poison") {
			return nil, errors.New("refused")
		}
		v := make([]float32, 64+e.extra)
		v[0] = 1.5
		switch {
		case strings.Contains(text, "dog"), strings.Contains(text, "puppy"):
			v[1] = 1
		case strings.Contains(text, "bike"), strings.Contains(text, "cycling"):
			v[2] = 1
		default:
			v[3+hash(text)%61] = 1
		}
		vectors = append(vectors, v)
	}
	return vectors, nil
}

func TestMeaningAndKeywordsFuse(t *testing.T) {
	e := &topics{model: "a"}
	s := newStore(t, e)
	put(t, s, "pet", "Rex is my dog")
	put(t, s, "serial", "the bike frame is XK42")
	for query, want := range map[string]string{"puppy": "pet", "cycling": "serial", "XK42": "serial", "puppy XK42": "serial pet", "taxes": ""} {
		if got := strings.Join(find(t, s, Query{Text: query, Relevant: true}), " "); got != want {
			t.Errorf("%q brought %q, want %q", query, got, want)
		}
	}
	e.requests = 0
	s.db = nil // Small talk mustn't reach the store either.
	if got := find(t, s, Query{Text: "ok, thanks!", Relevant: true}); len(got) > 0 || e.requests > 0 {
		t.Errorf("small talk brought %v with %d requests", got, e.requests)
	}
}

func TestVectorsCatchUp(t *testing.T) {
	e := &topics{model: "a", down: true}
	s := newStore(t, e)
	put(t, s, "pet", "Rex is my dog")
	for i := range 2 * embedBatch {
		put(t, s, fmt.Sprint(i), fmt.Sprint("filler ", i))
	}
	put(t, s, "bad", "poison")
	found, err := s.Search(t.Context(), Owner, Query{Text: "Rex"})
	if err != nil || found.Degraded == nil || len(found.Records) != 1 {
		t.Fatalf("with the endpoint down: %+v, %v", found, err)
	}
	if left, err := s.CatchUp(t.Context(), Owner, 100); !left || err == nil {
		t.Fatalf("with the endpoint down: %v, %v", left, err)
	}
	for _, change := range []func(){func() { e.down = false }, func() { e.model = "b" }, func() { e.extra = 8 }} {
		change()
		// One batch doesn't reach the oldest record, and its old vector doesn't count.
		if got := find(t, s, Query{Text: "puppy", Relevant: true}); len(got) > 0 {
			t.Errorf("%+v found %v too soon", e, got)
		}
		if left, err := s.CatchUp(t.Context(), Owner, 100); left || err != nil {
			t.Fatalf("%+v: %v, %v", e, left, err)
		}
		if got := find(t, s, Query{Text: "puppy", Relevant: true}); !slices.Equal(got, []string{"pet"}) {
			t.Errorf("%+v found %v", e, got)
		}
	}
	put(t, s, "pet", "Rex is my cat")
	if got := find(t, s, Query{Text: "puppy", Relevant: true}); len(got) > 0 {
		t.Errorf("an earlier version's vector found %v", got)
	}
}
