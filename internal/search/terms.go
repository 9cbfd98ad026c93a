// Package search is the text analysis and ranking behind every keyword search.
package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// maxTerm drops the tail of blobs such as base64, which nobody types whole.
const maxTerm = 64

// Terms returns the terms of a text in order: words without case, accents or
// endings, and without the commonest ones. Scripts written without spaces give
// each character and each neighbouring pair.
func Terms(text string) []string {
	var terms []string
	for _, word := range Words(text) {
		if first, _ := utf8.DecodeRuneInString(word); unspaced(first) {
			terms = appendGrams(terms, []rune(word))
		} else if !stopWord(word) {
			terms = append(terms, stem(word))
		}
	}
	return terms
}

// Words splits text into runs of letters and digits, folded for comparison.
func Words(text string) []string {
	var words []string
	var word []rune
	end := func() {
		if len(word) > 0 {
			words, word = append(words, norm.NFC.String(string(word))), word[:0]
		}
	}
	for _, r := range norm.NFKD.String(text) {
		switch {
		case r >= 0x300 && r <= 0x36f: // An accent; other scripts' marks change the letter.
		case unicode.IsMark(r) && len(word) > 0:
			word = append(word, r)
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			if len(word) > 0 && unspaced(r) != unspaced(word[0]) {
				end()
			}
			if len(word) < maxTerm || unspaced(r) {
				word = appendFolded(word, unicode.ToLower(r))
			}
		default:
			end()
		}
	}
	end()
	return words
}

// appendFolded spells out the letters that Unicode doesn't decompose.
func appendFolded(word []rune, r rune) []rune {
	switch r {
	case 'ß':
		return append(word, 's', 's')
	case 'æ':
		return append(word, 'a', 'e')
	case 'œ':
		return append(word, 'o', 'e')
	case 'ø':
		r = 'o'
	case 'ł':
		r = 'l'
	case 'đ':
		r = 'd'
	case 'ı':
		r = 'i'
	case 'ς':
		r = 'σ'
	}
	return append(word, r)
}

func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

func appendGrams(terms []string, run []rune) []string {
	for i := range run {
		terms = append(terms, string(run[i]))
		if i+1 < len(run) {
			terms = append(terms, string(run[i:i+2]))
		}
	}
	return terms
}

func stem(word string) string {
	env := snowballstem.NewEnv(regular(word))
	english.Stem(env)
	return env.Current()
}

func stopWord(word string) bool {
	switch word {
	case "a", "an", "the", "and", "or", "but", "if", "so", "as", "than", "then", "nor", "not", "no",
		"of", "to", "in", "on", "at", "by", "for", "from", "with", "about", "into", "onto", "up", "out", "off", "over",
		"i", "me", "my", "mine", "myself", "we", "us", "our", "ours", "you", "your", "yours", "yourself",
		"he", "him", "his", "she", "her", "hers", "it", "its", "they", "them", "their", "theirs",
		"this", "that", "these", "those", "there", "here", "some", "any", "such", "very", "too", "just", "also",
		"am", "is", "are", "was", "were", "be", "been", "being", "have", "has", "had", "having",
		"do", "does", "did", "doing", "can", "could", "will", "would", "shall", "should", "might", "must",
		"what", "which", "who", "whom", "whose", "when", "where", "why", "how", "please",
		// What is left of contractions once the apostrophe has split them.
		"s", "t", "d", "m", "ll", "re", "ve", "don", "didn", "doesn", "isn", "wasn", "aren":
		return true
	}
	return false
}

// SplitName puts spaces into a name written as readFile or PDFReader.
func SplitName(name string) string {
	var out strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			out.WriteByte(' ')
		}
		out.WriteRune(r)
	}
	return out.String()
}
