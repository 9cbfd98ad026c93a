package memory

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/limpet/limpet/internal/search"
	"github.com/limpet/limpet/internal/text"
)

// A long query is searched by its two ends, where the request usually is.
const queryBytes, queryTerms = 8 << 10, 64

// A question is a query, analysed.
type question struct {
	terms     []term
	spans     []span
	onlyDate  bool    // it names a time, and no subject
	smallTalk bool    // it names neither
	floor     float64 // the evidence that a record needs, or 0
}

type term struct {
	text   string
	hash   uint32
	weight float64 // how much it says about the subject, up to 1
}

func parse(query Query, now time.Time) question {
	input := query.Text
	if len(input) > queryBytes {
		input = text.Head(input, queryBytes/2) + " " + text.Tail(input, queryBytes/2)
	}
	words := search.Words(input)
	spans, rest := dates(words, now)
	q := question{spans: spans, smallTalk: smallTalk(words)}
	subject := search.Terms(strings.Join(rest, " "))
	q.onlyDate = len(spans) > 0 && !slices.ContainsFunc(subject, func(t string) bool { return termWeight(t) > vague })
	seen := map[string]bool{}
	for _, t := range search.Terms(input) {
		if !seen[t] {
			seen[t] = true
			q.terms = append(q.terms, term{t, hash(t), termWeight(t)})
		}
	}
	if len(q.terms) > queryTerms {
		q.terms = slices.Delete(q.terms, queryTerms/2, len(q.terms)-queryTerms/2)
	}
	if query.Relevant {
		// The more words a query has, the likelier one matches by chance.
		var size float64
		for _, t := range q.terms {
			size += t.weight
		}
		q.floor = min(0.42+0.06*max(size-3, 0), 1.6)
	}
	return q
}

// vague is the weight of a word that turns up whatever the subject. A small
// store's statistics can't tell such words from the rest.
const vague = 0.15

func termWeight(term string) float64 {
	runes := []rune(term)
	switch {
	case pleasantry(term), everyday(term), strings.ContainsAny(term, "的了吗呢吧啊我你他她它们是在有不这那么什个和就都也很说"):
		return vague
	case !slices.ContainsFunc(runes, func(r rune) bool { return !unicode.Is(unicode.Hiragana, r) }):
		return vague / 3 // Mostly grammar, and each word makes many such terms.
	case len(runes) > 1:
		return 1
	case unicode.Is(unicode.Han, runes[0]):
		return 0.3
	}
	return vague
}

// smallTalk reports whether the words are only greetings, thanks and the like.
func smallTalk(words []string) bool {
	asking := slices.Contains(words, "what") || slices.Contains(words, "did")
	for _, word := range words {
		if !asking && (word == "today" || word == "tonight") {
			continue
		}
		if word[0] >= 0x80 {
			for phrase := range strings.FieldsSeq("你好 您好 谢谢你 谢谢 早上好 晚上好 早安 晚安 再见 好的 吗 哈 嗯 " +
				"こんにちは こんばんは おはよう おやすみなさい おやすみ ありがとう ございます ございました さようなら はい 了解") {
				word = strings.ReplaceAll(word, phrase, "")
			}
		}
		if slices.ContainsFunc(search.Terms(word), func(t string) bool { return !pleasantry(t) }) {
			return false
		}
	}
	return true
}

// pleasantry and everyday take stems, as search.Terms gives them.
func pleasantry(term string) bool {
	switch term {
	case "hi", "hello", "hey", "hiya", "howdi", "yo", "sup", "greet", "bye", "goodby", "see", "later", "soon", "welcom", "cheer",
		"thank", "thx", "ty", "much", "lot", "appreci", "sorri", "worri", "np", "again", "all", "now", "go", "get", "sound",
		"ok", "okay", "k", "yes", "yeah", "yep", "yup", "nope", "nah", "sure", "right", "alright", "well", "fine", "oh", "ah", "hmm",
		"good", "great", "nice", "cool", "perfect", "awesom", "excel", "wow", "lol", "haha", "done",
		"morn", "afternoon", "even", "night", "day", "limpet", "hola", "gracia", "bonjour", "merci", "hallo", "dank", "ciao":
		return true
	}
	return false
}

func everyday(term string) bool {
	switch term {
	case "say", "tell", "talk", "discuss", "mention", "ask", "happen", "rememb", "recal", "know", "think", "want", "need", "like",
		"make", "take", "give", "put", "use", "tri", "let", "help", "show", "look", "find", "come", "keep", "write",
		"thing", "someth", "anyth", "everyth", "stuff", "way", "kind", "type", "one", "time", "new", "other", "more", "most", "mani",
		"realli", "mayb", "still", "onli", "back", "after", "befor", "dure", "becaus", "last", "next", "today", "user", "assist":
		return true
	}
	return false
}
