package agent

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/limpet/limpet/internal/record"
	"github.com/limpet/limpet/internal/store"
)

// windowed is a model with a real limit of four bytes a token. A summary
// request is one without tools.
func windowed(tokens int, summary, next func(Request) (Reply, error)) func(Request) (Reply, error) {
	return func(req Request) (Reply, error) {
		switch {
		case req.size()/4 > tokens:
			return fail(Overflow, 0)(req)
		case req.Tools == nil:
			return summary(req)
		}
		return next(req)
	}
}

func TestHugeOutputInASmallWindowWithNoSummaries(t *testing.T) {
	// The config claims either the truth or far more.
	for _, configured := range []int{8000, 128_000} {
		r := newRig(t)
		r.contextTokens = configured
		r.fallback = windowed(8000, fail(Rejected, 0), func(req Request) (Reply, error) {
			if last := req.Messages[len(req.Messages)-1]; last.Role == Tool {
				return say("read it")(req)
			}
			return call(`read {"bytes":2000000}`, `read {"bytes":2000000}`)(req)
		})
		for i := range 4 {
			message := fmt.Sprint("message ", i)
			r.send(t.Context(), message, record.Done)
			if has(t, r.seen(), message); !utf8.ValidString(r.seen()) {
				t.Error("the text was cut inside a character")
			}
		}
		has(t, fmt.Sprint(r.notices), "Dropped")
	}
}

func TestCompactionAtEveryPlaceKeepsPairsAndHistory(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		r, steps := newRig(t), 0
		r.contextTokens = 2000 + 250*int(seed)
		r.fallback = windowed(r.contextTokens, say("THE SUMMARY"), func(req Request) (Reply, error) {
			if steps++; random.IntN(4) == 0 {
				return say("done")(req)
			}
			var calls []string
			for range 1 + random.IntN(4) {
				calls = append(calls, fmt.Sprintf(`read {"bytes":%d}`, random.IntN(1500)))
			}
			return call(calls...)(req)
		})
		const turns = 8
		for i := range turns {
			r.send(t.Context(), fmt.Sprint("task ", i), record.Done)
			has(t, r.seen(), fmt.Sprint("task ", i))
		}
		has(t, r.seen(), "THE SUMMARY")
		_ = r.Book.DB.View(func(tx *store.Tx) error {
			if stored, err := store.All[step](tx.Bucket(stepsBucket), nil); len(stored) != turns+steps {
				t.Errorf("seed %d: %d steps are stored, want %d (%v)", seed, len(stored), turns+steps, err)
			}
			return nil
		})
	}
}

func TestMessageLargerThanTheWindowIsClippedWithANotice(t *testing.T) {
	r := newRig(t)
	r.contextTokens, r.fallback = 4000, windowed(4000, say("s"), say("ok"))
	r.send(t.Context(), "start "+strings.Repeat("x", 500_000)+" end", record.Done)
	has(t, r.seen()+fmt.Sprint(r.notices), "start", "left out", "end", "too large")
	r.send(t.Context(), "next", record.Done)
}

func TestWindowTooSmallForAnythingFailsClearly(t *testing.T) {
	r := newRig(t)
	r.fallback = windowed(10, nil, nil)
	has(t, r.send(t.Context(), "hi", record.Failed).Error, "too small", "provider says overflow")
}
