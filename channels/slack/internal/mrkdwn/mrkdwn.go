// Package mrkdwn converts to and from Slack's message markup. Nothing that it
// writes can mention a person or a group.
package mrkdwn

import (
	"cmp"
	"strings"
)

// invisible is a zero-width space. Mrkdwn has no escape for @ or for a
// backtick, so this keeps them from their neighbours instead.
const invisible = "\u200b"

// Escape disarms links and mentions in angle brackets.
func Escape(text string) string {
	text = strings.ReplaceAll(text, "&", "&amp;")
	return strings.ReplaceAll(strings.ReplaceAll(text, "<", "&lt;"), ">", "&gt;")
}

func unescape(text string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "&lt;", "<"), "&gt;", ">")
	return strings.ReplaceAll(text, "&amp;", "&")
}

// Incoming turns a message from Slack into plain text. name gives a user's
// name, or "" if it is unknown.
func Incoming(text string, name func(id string) string) string {
	var b strings.Builder
	for piece := range strings.SplitAfterSeq(text, ">") {
		if i := strings.LastIndexByte(piece, '<'); i >= 0 && strings.HasSuffix(piece, ">") {
			b.WriteString(unescape(piece[:i]) + reference(piece[i+1:len(piece)-1], name))
		} else {
			b.WriteString(unescape(piece))
		}
	}
	return b.String()
}

// reference reads what stands between angle brackets.
func reference(inside string, name func(id string) string) string {
	target, label, _ := strings.Cut(unescape(inside), "|")
	switch {
	case strings.HasPrefix(target, "@"):
		if known := name(target[1:]); known != "" {
			return "@" + known
		}
		return "@" + cmp.Or(label, target[1:])
	case strings.HasPrefix(target, "#"):
		return "#" + cmp.Or(label, target[1:])
	case strings.HasPrefix(target, "!date^"):
		return cmp.Or(label, target[1:])
	case strings.HasPrefix(target, "!"):
		return "@" + strings.TrimPrefix(cmp.Or(label, strings.TrimPrefix(target[1:], "subteam^")), "@")
	case !strings.Contains(target, ":"):
		return "<" + unescape(inside) + ">"
	}
	// Slack links what looks like an address, and the label is what was typed.
	target = strings.TrimPrefix(target, "mailto:")
	if label == "" || label == target || "http://"+label == target || "tel:"+label == target {
		return cmp.Or(label, target)
	}
	return label + " (" + target + ")"
}

// Code returns text as code blocks, in parts that each fit a section.
func Code(text string) []string {
	return pack([]block{code(clean(text))})
}

func clean(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n")
}

func code(text string) block {
	for strings.Contains(text, fence) {
		text = strings.ReplaceAll(text, fence, "``"+invisible+"`")
	}
	return block{text: Escape(strings.TrimRight(text, "\n")), code: true}
}

// defuse breaks @channel, @here and @everyone outside code and addresses. It
// ignores word boundaries, since a split can make one anywhere.
func defuse(s string) string {
	var b strings.Builder
	for s != "" {
		n := atom(s)
		if s[0] == '<' {
			n = strings.IndexAny(s, "|>")
		}
		b.WriteString(s[:n])
		if s[0] == '@' {
			if next := strings.ToLower(s[1:min(len(s), 9)]); next == "everyone" || strings.HasPrefix(next, "here") || strings.HasPrefix(next, "channel") {
				b.WriteString(invisible)
			}
		}
		s = s[n:]
	}
	return b.String()
}
