package search

import (
	"fmt"
	"strings"
	"testing"
)

func TestTerms(t *testing.T) {
	for in, want := range map[string]string{
		"The Cafés were OPENING":     "cafe open",
		"Ana's straße, isn't it":     "ana strass",
		"file_read v2":               "file read v2",
		"花生过敏":                       "花 花生 生 生过 过 过敏 敏",
		"ｶﾞｽ代 is ＨＩＧＨ":               "ガ ガス ス ス代 代 high",
		SplitName("readPDFFile URL"): "read pdf file url",
	} {
		if got := strings.Join(Terms(in), " "); got != want {
			t.Errorf("Terms(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestRankPrefersRareWordsAndShortTexts(t *testing.T) {
	var docs [][]string
	for _, doc := range []string{"water the long list of many garden plants", "water plants", "prune roses", "nothing here"} {
		docs = append(docs, Terms(doc))
	}
	if got := fmt.Sprint(Rank(Terms("watering roses"), docs)); got != "[2 1 0]" {
		t.Errorf("got %s", got)
	}
}

func TestIrregularFormsMatchPlainOnes(t *testing.T) {
	for _, pair := range irregular {
		if got, want := stem(pair[0]), stem(pair[1]); got != want {
			t.Errorf("%s gives %s, want %s", pair[0], got, want)
		}
	}
}
