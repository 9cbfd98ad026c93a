package search

import (
	"slices"
	"strings"
)

// irregular pairs the common forms that a stemmer can't undo with their plain
// ones, so that "what did I buy?" finds "I bought". It is sorted, and leaves
// out forms that are often another word, such as "left" and the "won" of "won't".
var irregular = [...][2]string{
	{"ate", "eat"}, {"began", "begin"}, {"begun", "begin"}, {"bought", "buy"}, {"broke", "break"},
	{"broken", "break"}, {"brought", "bring"}, {"built", "build"}, {"came", "come"}, {"caught", "catch"},
	{"children", "child"}, {"chose", "choose"}, {"chosen", "choose"}, {"drank", "drink"}, {"drawn", "draw"},
	{"drew", "draw"}, {"driven", "drive"}, {"drove", "drive"}, {"eaten", "eat"}, {"felt", "feel"},
	{"flew", "fly"}, {"flown", "fly"}, {"forgot", "forget"}, {"forgotten", "forget"}, {"found", "find"},
	{"gave", "give"}, {"given", "give"}, {"goes", "go"}, {"gone", "go"}, {"got", "get"},
	{"gotten", "get"}, {"grew", "grow"}, {"grown", "grow"}, {"heard", "hear"}, {"held", "hold"},
	{"kept", "keep"}, {"knew", "know"}, {"known", "know"}, {"lost", "lose"}, {"made", "make"},
	{"met", "meet"}, {"paid", "pay"}, {"ran", "run"}, {"said", "say"}, {"sang", "sing"},
	{"saw", "see"}, {"seen", "see"}, {"sent", "send"}, {"slept", "sleep"}, {"sold", "sell"},
	{"spent", "spend"}, {"spoke", "speak"}, {"spoken", "speak"}, {"sung", "sing"}, {"swam", "swim"},
	{"taken", "take"}, {"taught", "teach"}, {"thought", "think"}, {"told", "tell"}, {"took", "take"},
	{"went", "go"}, {"wore", "wear"}, {"worn", "wear"}, {"written", "write"}, {"wrote", "write"},
}

func regular(word string) string {
	i, found := slices.BinarySearchFunc(irregular[:], word, func(pair [2]string, word string) int { return strings.Compare(pair[0], word) })
	if found {
		return irregular[i][1]
	}
	return word
}
