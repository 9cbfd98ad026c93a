package memory

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/limpet/limpet/internal/store"
)

func say(t testing.TB, s *Store, speaker, content string) {
	t.Helper()
	check(t, s.db.Update(func(tx *store.Tx) error {
		return s.PutMessage(tx, Owner, Record{Content: content, Speaker: speaker, Conversation: "chat"})
	}))
}

func TestBadInputIsRefused(t *testing.T) {
	s := newStore(t, nil)
	for i, r := range []Record{
		{Key: "k", Content: "c"},
		{Key: "k", Content: "c", Scope: "person:"},
		{Key: "k", Content: "c", Scope: "team:a"},
		{Key: " ", Content: "c", Scope: Owner},
		{Key: "k", Content: "\n", Scope: Owner},
		{Key: strings.Repeat("k", maxKey+1), Content: "c", Scope: Owner},
		{Key: "k", Content: strings.Repeat("c", maxContent+1), Scope: Owner},
	} {
		_, err := s.Put(r.Scope, r)
		for _, err := range []error{err, s.Import(t.Context(), []Record{r}, nil)} {
			if _, ok := errors.AsType[*InvalidError](err); !ok {
				t.Errorf("record %d: got %v", i, err)
			}
		}
	}
}

func TestExportThenImportLosesNothing(t *testing.T) {
	from, to := newStore(t, nil), newStore(t, nil)
	for _, content := range []string{"Paris", "Paris", "Lyon", "Paris"} {
		put(t, from, "city", content)
	}
	if r, err := from.Get(Owner, "city"); err != nil || len(r.Versions) != 2 {
		t.Fatalf("got %+v, %v", r, err)
	}
	say(t, from, "user", "hello")
	check(t, from.PutDocument("channel:c", "manual", "manual.md", []string{"one", "two"}))
	records := export(t, from)
	want, _ := json.Marshal(records)
	for range 2 {
		check(t, to.Import(t.Context(), records, nil))
		if got, _ := json.Marshal(export(t, to)); len(records) != 4 || string(got) != string(want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestChangesDuringAnImportSurviveIt(t *testing.T) {
	s := newStore(t, nil)
	put(t, s, "k0", "secret")
	put(t, s, "k1", "old")
	var records []Record
	for i := range batchRecords + 1 {
		records = append(records, Record{Scope: Owner, Key: fmt.Sprint("k", i), Content: "imported"})
	}
	check(t, s.Import(t.Context(), records, func(done int) {
		if done == len(records) {
			return
		}
		if keys := find(t, s, Query{Text: "imported"}); len(keys) > 0 || len(export(t, s)) != 2 {
			t.Errorf("half an import shows: %v", keys)
		}
		_, err := s.Forget(Owner, "k0")
		check(t, err)
		put(t, s, "k1", "newer")
		put(t, s, "k2", "newer")
	}))
	all := export(t, s)
	if got := find(t, s, Query{Text: "newer"}); len(got) != 2 || len(all) != batchRecords || strings.Contains(fmt.Sprint(all), "secret") {
		t.Errorf("%d records, of which %v are newer", len(all), got)
	}
}

func TestCoresAreNewestFirst(t *testing.T) {
	s := newStore(t, nil)
	for i, name := range []string{"Core", "daily", "core", "corex"} {
		_, err := s.Put(Owner, Record{Key: fmt.Sprint(i), Content: "c", Category: name})
		check(t, err)
	}
	check(t, s.db.View(func(tx *store.Tx) error {
		got, err := s.Cores(tx, Owner, 0)
		if len(got) != 2 || got[0].Key != "2" || got[1].Key != "0" {
			t.Errorf("got %v", got)
		}
		return err
	}))
}

func TestChineseAndJapanese(t *testing.T) {
	s := newStore(t, nil)
	put(t, s, "zh", "我对花生过敏")
	put(t, s, "ja", "会議は火曜日です")
	for query, want := range map[string]string{"花生": "zh", "会議": "ja", "我可以吃花生吗？": "zh", "会議はいつですか": "ja"} {
		for _, relevant := range []bool{false, true} {
			if got := find(t, s, Query{Text: query, Relevant: relevant}); !slices.Equal(got, []string{want}) {
				t.Errorf("%s found %v", query, got)
			}
		}
	}
}

func TestRelevanceFloor(t *testing.T) {
	for _, size := range []int{0, 1000} {
		s := newStore(t, nil)
		put(t, s, "fact", "I am allergic to peanuts")
		var chat []Record
		for i := range size {
			content := fmt.Sprintf("hi, good morning, thanks! I need the report n%d for client c%d on time", i, i)
			chat = append(chat, Record{Scope: Owner, Key: fmt.Sprint("m", i), Category: Chat, Conversation: "c", Content: content})
		}
		check(t, s.Import(t.Context(), chat, nil))
		for query, want := range map[string]string{
			"can I eat this peanut bar?": "fact", "what am I allergic to?": "fact",
			"hi": "", "thanks!": "", "how are you?": "", "how are you today?": "", "ok good morning": "", "谢谢": "",
			"what is the weather today?": "", "write a report on volcanoes in Iceland, with their heights and eruptions": "",
		} {
			if got := strings.Join(find(t, s, Query{Text: query, Relevant: true}), " "); got != want {
				t.Errorf("among %d, %q brought %q, want %q", size, query, got, want)
			}
		}
	}
}

func TestNotesThenTheUserThenTheAssistant(t *testing.T) {
	s := newStore(t, nil)
	put(t, s, "fact", "I am allergic to peanuts")
	say(t, s, "user", "Remember that I am allergic to peanuts")
	for range 120 {
		say(t, s, "assistant", "As you are allergic to peanuts, avoid peanuts, peanut oil and satay, and read every label.")
	}
	found, err := s.Search(t.Context(), Owner, Query{Text: "allergic to peanuts", Limit: 2})
	if err != nil || len(found.Records) != 2 || found.Records[0].Key != "fact" || found.Records[1].Speaker != "user" {
		t.Errorf("got %v, %v", found.Records, err)
	}
	skipped := 0
	if got := find(t, s, Query{Text: "satay", Skip: func(Record) bool { skipped++; return skipped < 120 }}); len(got) == 0 {
		t.Error("Skip used up the pool")
	}
}

func TestAnAnswerIsFoundByItsQuestion(t *testing.T) {
	s := newStore(t, nil)
	say(t, s, "assistant", "What is your locker code?")
	say(t, s, "user", "4711")
	found, err := s.Search(t.Context(), Owner, Query{Text: "my locker code", Relevant: true})
	if err != nil || !slices.ContainsFunc(found.Records, func(r Record) bool { return r.Content == "4711" }) {
		t.Errorf("got %v, %v", found.Records, err)
	}
}

func TestDates(t *testing.T) {
	s := newStore(t, nil)
	for _, back := range []int{0, 1, 6, 30, 400} {
		_, err := s.Put(Owner, Record{Key: fmt.Sprint("d", back), Content: "dentist", Time: testNow().AddDate(0, 0, -back)})
		check(t, err)
	}
	for query, want := range map[string]string{
		"what did I do today?": "d0", "what did we talk about yesterday?": "d1", "昨天": "d1", "2025-03-11": "d1",
		"last week": "d6", "on Thursday": "d6", "6 days ago": "d6", "March 6th": "d6", "6 March, 2025": "d6",
		"last month": "d30", "in February": "d30", "Feb 2024": "d400", "last year": "d400", "in 2024": "d400",
	} {
		if got := strings.Join(find(t, s, Query{Text: query, Relevant: true}), " "); got != want {
			t.Errorf("%q found %q, want %q", query, got, want)
		}
		if got := find(t, s, Query{Text: "dentist " + query}); got[0] != want {
			t.Errorf("dentist %s found %v, want %s first", query, got, want)
		}
	}
}
