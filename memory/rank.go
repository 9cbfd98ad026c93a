package memory

import (
	"math"

	"github.com/limpet/limpet/internal/search"
	"github.com/limpet/limpet/internal/store"
)

// weight favours what was stored on purpose over chat that repeats it, and the
// user's words over the assistant's.
func (k kind) weight() float64 {
	switch k {
	case note:
		return 2
	case passage:
		return 1.2
	case reply:
		return 0.6
	}
	return 1
}

// A ranking goes in two passes: BM25 over every posting, then neighbours and
// the other lifts for the best of those.
type ranking struct {
	*shelf
	question
	lists    [][]posting // for each term
	rarity   []float64   // for each term
	rough    []float32   // for each id, the first pass's score
	evidence []float32   // for each id, to hold against the relevance floor
}

func (sh *shelf) match(q question) *ranking {
	r := &ranking{shelf: sh, question: q, rough: make([]float32, sh.Next)}
	if q.floor > 0 {
		r.evidence = make([]float32, sh.Next)
	}
	for _, t := range q.terms {
		list := sh.postings(t.text)
		rarity := sh.Corpus.Rarity(len(list)) * (1 + t.weight) / 2
		r.lists, r.rarity = append(r.lists, list), append(r.rarity, rarity)
		r.accumulate(list, float32(rarity))
		if q.floor > 0 {
			r.weigh(t, list)
		}
	}
	for _, span := range q.spans {
		r.liftSpan(span)
	}
	return r
}

// accumulate is the hot loop. Most postings are alike, so it remembers what each
// sort is worth.
func (r *ranking) accumulate(list []posting, rarity float32) {
	var worth [reply + 1][4][64]float32
	rough := r.rough
	for _, p := range list {
		var unusual float32
		w := &unusual
		if p.kind <= reply && p.count < 4 && p.length < 64 {
			w = &worth[p.kind][p.count][p.length]
		}
		if *w == 0 {
			*w = rarity * float32(r.strength(p)*p.kind.weight())
		}
		rough[p.id] += *w
	}
}

func (r *ranking) strength(p posting) float64 { return r.Corpus.Strength(int(p.count), int(p.length)) }

// weigh adds a term's evidence: about 1 for a telling word that only one short
// record holds, and less the more records hold it and the longer they are.
func (r *ranking) weigh(t term, list []posting) {
	// With few records every word is in most of them, so imagine some more.
	padded := search.Corpus{Docs: r.Corpus.Docs + 50, Terms: r.Corpus.Terms + 50*20}
	notes := 0
	for _, p := range list {
		if p.kind == note {
			notes++
		}
	}
	inAny := t.weight * padded.Rarity(len(list)) / padded.Rarity(1)
	// A fact doesn't matter less for being talked about often.
	inNote := 1.5 * t.weight * padded.Rarity(notes) / padded.Rarity(1)
	for _, p := range list {
		worth := inAny
		if p.kind == note {
			worth = inNote
		}
		r.evidence[p.id] += float32(worth * min(padded.Strength(int(p.count), int(p.length)), 1))
	}
}

// liftSpan brings the records of a time that the query names into the pool.
func (r *ranking) liftSpan(s span) {
	for _, category := range []string{"", Chat} {
		for key := range r.tx.Bucket(timeBucket).Range(r.named(category), store.Key(instant(s.from))) {
			if lastID(key[:len(key)-8]) >= instant(s.to) {
				break
			}
			if id := lastID(key); r.visible(id) {
				r.rough[id] *= 2
				if r.onlyDate {
					r.rough[id] += 10
				} else if s.narrow() {
					r.rough[id]++
				}
				if r.floor > 0 && r.onlyDate {
					r.evidence[id] = float32(r.floor) + 1
				} else if r.floor > 0 {
					r.evidence[id] *= 1.5
				}
			}
		}
	}
}

func (r *ranking) clears(id uint64) bool { return r.floor == 0 || float64(r.evidence[id]) >= r.floor }

// A candidate holds, for each term, its own score and the best that a
// neighbour lends it.
type candidate struct {
	own, lent []float64
	answers   bool // it follows a question that is in the pool
}

// top returns the best n records by the first pass, and their neighbours, in
// their final order.
func (r *ranking) top(n int) []hit {
	pool := best{most: n}
	for id := len(r.rough) - 1; id >= 0; id-- {
		if score := r.rough[id]; score > 0 && float64(score) > pool.bar && r.clears(uint64(id)) {
			pool.offer(hit{uint64(id), float64(score)})
		}
	}
	candidates := map[uint64]*candidate{}
	for _, h := range pool.sorted() {
		r.candidate(candidates, h.id)
		r.lend(candidates, h.id, 1)
		r.lend(candidates, h.id, -1)
	}
	all := best{most: len(candidates)}
	for id, c := range candidates {
		if score := r.score(r.card(id), c); score > 0 && (c.answers || r.clears(id)) {
			all.offer(hit{id, score})
		}
	}
	return all.sorted()
}

func (r *ranking) candidate(candidates map[uint64]*candidate, id uint64) *candidate {
	c := candidates[id]
	if c == nil {
		scores := make([]float64, 2*len(r.lists))
		c = &candidate{own: scores[:len(r.lists)], lent: scores[len(r.lists):]}
		for t := 0; r.rough[id] > 0 && t < len(r.lists); t++ {
			if i, found := findPosting(r.lists[t], id); found {
				c.own[t] = r.rarity[t] * r.strength(r.lists[t][i])
			}
		}
		candidates[id] = c
	}
	return c
}

const (
	reach   = 8           // how many neighbours on each side a record lends to
	horizon = 64          // how many ids of other conversations may lie between
	sitting = 3 * 60 * 60 // seconds; beyond it, only the next message is related
)

// lend shares a record's scores with its neighbours in one direction. The next
// message gets most, since an answer seldom repeats the words of its question.
func (r *ranking) lend(candidates map[uint64]*candidate, from uint64, step int) {
	source, own := r.card(from), candidates[from].own
	if source.thread == 0 {
		return
	}
	distance := 0
	for i, gap := int(from)+step, 0; i >= 0 && i < len(r.rough) && distance < reach && gap < horizon; i += step {
		c := r.card(uint64(i))
		if gap++; c.thread != source.thread || !r.visible(uint64(i)) {
			continue
		}
		distance, gap = distance+1, 0
		if distance > 1 && max(c.time-source.time, source.time-c.time) > sitting {
			return
		}
		answers := step == 1 && distance == 1 && source.asks
		if !answers && !r.clears(uint64(i)) {
			continue
		}
		share := 0.3
		switch {
		case answers:
			share = 0.9
		case distance <= 2:
			share = 0.5
		}
		to := r.candidate(candidates, uint64(i))
		to.answers = to.answers || answers
		for t, score := range own {
			to.lent[t] = max(to.lent[t], share*score)
		}
	}
}

func (r *ranking) score(c card, matched *candidate) float64 {
	var score float64
	var named bool
	for t, own := range matched.own {
		score += max(own, matched.lent[t]) + 0.2*min(own, matched.lent[t])
		named = named || r.terms[t].hash == c.speaker
	}
	if closeness, narrow := r.closeness(c.time); r.onlyDate && closeness == 1 {
		score += 100
	} else if score *= 1 + 1.5*closeness; narrow {
		score += 2 * closeness
	}
	if named {
		score *= 1.6
	}
	if c.kind == message {
		// A longer message more often tells something. Not so the assistant's,
		// which are all long. The cap keeps a message below a note like it.
		mean := float64(r.Corpus.Terms) / float64(r.Corpus.Docs)
		score *= min(math.Pow(float64(c.length)/mean, 0.3), 1.3)
	}
	if c.asks && c.kind >= message {
		score *= 0.85
	}
	return score * c.kind.weight()
}
