package memory

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// A Query is one search.
type Query struct {
	Text  string
	Limit int // 10 if not positive
	// Relevant keeps only what clearly bears on Text, and nothing for small talk.
	Relevant bool
	// Skip leaves records out. It is called inside a transaction, and may be nil.
	Skip func(Record) bool
}

// Found is the outcome of a search.
type Found struct {
	Records []Record // best first; never nil
	// Degraded is the Embedder's failure, if that left some or all of the
	// records to be matched by keywords alone.
	Degraded error
}

// Search finds a scope's records by keywords and dates, and by meaning too if
// there is an Embedder.
func (s *Store) Search(ctx context.Context, scope Scope, q Query) (Found, error) {
	found := Found{Records: []Record{}}
	if err := cmp.Or(scope.Check(), ctx.Err()); err != nil || strings.TrimSpace(q.Text) == "" {
		return found, err
	}
	if q.Limit <= 0 {
		q.Limit = 10
	}
	parsed := parse(q, s.now())
	if q.Relevant && parsed.smallTalk {
		return found, nil
	}
	var m *meaning
	if s.embedder != nil {
		// The query goes first, so an endpoint that is down costs one request.
		if m, found.Degraded = s.meaning(ctx, q); m != nil {
			_, found.Degraded = s.catchUp(ctx, scope, embedBatch, len(m.vector))
		}
		if err := ctx.Err(); err != nil {
			return found, err
		}
	}
	err := s.view(scope, func(sh *shelf) (err error) {
		found.Records, err = sh.search(q, parsed, m)
		return err
	})
	return found, err
}

// search ranks a pool of the likeliest records, and a larger one if Skip
// leaves too few.
func (sh *shelf) search(q Query, parsed question, m *meaning) ([]Record, error) {
	records, seen := []Record{}, map[uint64]bool{}
	ranking := sh.match(parsed)
	for pool := max(100, min(q.Limit, int(sh.Next))); ; pool *= 8 {
		hits := ranking.top(pool)
		if m != nil {
			hits = fuse(hits, sh.nearest(m, pool))
		}
		for _, h := range hits {
			if seen[h.id] {
				continue
			}
			seen[h.id] = true
			r, err := sh.record(h.id)
			if err != nil {
				return []Record{}, err
			}
			if q.Skip != nil && q.Skip(r) {
				continue
			}
			if records = append(records, r); len(records) == q.Limit {
				return records, nil
			}
		}
		if len(hits) < pool {
			return records, nil
		}
	}
}

// fuse merges two rankings by reciprocal rank. The curve is steep, so the best
// keyword hit beats a record that is middling in both.
func fuse(keywords, vectors []hit) []hit {
	scores := map[uint64]float64{}
	for rank, h := range keywords {
		scores[h.id] += 1 / float64(rank+2)
	}
	for rank, h := range vectors {
		scores[h.id] += 0.8 / float64(rank+2)
	}
	all := best{most: len(scores)}
	for id, score := range scores {
		all.offer(hit{id, score})
	}
	return all.sorted()
}

type hit struct {
	id    uint64
	score float64
}

// best keeps the hits with the highest scores, and of equals the latest.
type best struct {
	most int
	hits []hit
	bar  float64
}

func (b *best) offer(h hit) {
	if h.score < b.bar {
		return
	}
	if b.hits = append(b.hits, h); len(b.hits) > 2*b.most {
		b.bar = b.sorted()[b.most-1].score
	}
}

func (b *best) sorted() []hit {
	slices.SortFunc(b.hits, func(x, y hit) int { return cmp.Or(cmp.Compare(y.score, x.score), cmp.Compare(y.id, x.id)) })
	b.hits = b.hits[:min(len(b.hits), b.most)]
	return b.hits
}
