package search

import (
	"cmp"
	"math"
	"slices"
)

// The usual BM25 constants: how soon repeats stop counting, and how much a
// document's length counts against it.
const k1, b = 1.2, 0.75

// A Corpus is the size of what is searched.
type Corpus struct {
	Docs  int
	Terms int
}

// Rarity is the weight of a term that n documents hold.
func (c Corpus) Rarity(n int) float64 {
	return math.Log(1 + (float64(c.Docs-n)+0.5)/(float64(n)+0.5))
}

// Strength is how well a document of some length matches a term that it holds
// count times. Its BM25 score is the sum of Rarity × Strength over the query.
func (c Corpus) Strength(count, length int) float64 {
	relative := float64(length) * float64(c.Docs) / float64(max(c.Terms, 1))
	return float64(count) * (k1 + 1) / (float64(count) + k1*(1-b+b*relative))
}

// Distinct returns terms without repeats.
func Distinct(terms []string) []string { return slices.Compact(slices.Sorted(slices.Values(terms))) }

// Rank returns the positions of the documents that match a query, best first.
// It suits a few thousand documents that are in memory anyway.
func Rank(query []string, docs [][]string) []int {
	corpus := Corpus{Docs: len(docs)}
	for _, doc := range docs {
		corpus.Terms += len(doc)
	}
	scores := make([]float64, len(docs))
	for _, term := range Distinct(query) {
		counts := map[int]int{}
		for i, doc := range docs {
			for _, t := range doc {
				if t == term {
					counts[i]++
				}
			}
		}
		for i, count := range counts {
			scores[i] += corpus.Rarity(len(counts)) * corpus.Strength(count, len(docs[i]))
		}
	}
	var order []int
	for i, score := range scores {
		if score > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(scores[j], scores[i]) })
	return order
}
