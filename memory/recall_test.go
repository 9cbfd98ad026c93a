package memory

import (
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/limpet/limpet/internal/testenv"
)

type locomo struct {
	ID    string
	Turns []struct {
		ID, Speaker, Text, Caption string
		Date                       time.Time
	}
	Questions []struct {
		Question string
		Evidence []string
	}
}

func TestRecallOnLoCoMo(t *testing.T) {
	file, err := os.Open(testenv.Data(t, "memory/locomo.jsonl"))
	check(t, err)
	defer file.Close()
	var all []locomo
	for dec := json.NewDecoder(file); dec.More(); {
		var c locomo
		check(t, dec.Decode(&c))
		all = append(all, c)
	}
	for _, captions := range []bool{false, true} {
		var at5, at10, questions float64
		for _, c := range all {
			s := newStore(t, nil)
			var records []Record
			for _, turn := range c.Turns {
				if captions {
					turn.Text += " " + turn.Caption
				}
				records = append(records, Record{Key: turn.ID, Content: turn.Text, Time: turn.Date, Speaker: turn.Speaker, Conversation: c.ID, Scope: Owner})
			}
			check(t, s.Import(t.Context(), records, nil))
			for _, q := range c.Questions {
				keys := find(t, s, Query{Text: q.Question, Limit: 10})
				at5 += share(q.Evidence, keys[:min(5, len(keys))])
				at10 += share(q.Evidence, keys)
				questions++
			}
		}
		t.Logf("captions %v: recall@5 %.1f%%, recall@10 %.1f%% over %.0f questions", captions, 100*at5/questions, 100*at10/questions, questions)
		if !(at10/questions >= 0.75) {
			t.Error("recall@10 is under 75%")
		}
	}
}

func share(want, got []string) (share float64) {
	for _, key := range want {
		if slices.Contains(got, key) {
			share += 1 / float64(len(want))
		}
	}
	return share
}
