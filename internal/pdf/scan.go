package pdf

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"
)

// A token is an operand. Its kind is '0' for a number, '/' for a name, '(' for
// a string, or a bracket. Arrays and dictionaries are left flat.
type token struct {
	kind byte
	text string
	num  float64
}

const (
	spaces     = " \t\r\n\f\x00"
	delimiters = spaces + "()<>[]{}/%"
)

// scan calls do for each operator of a content stream or character map. The
// parser's own interpreter can't step over inline images.
func scan(b []byte, do func(op string, args []token)) {
	var args []token
	for len(b) > 0 {
		var s []byte
		switch c := b[0]; {
		case c == '%':
			b = b[until(b, "\r\n"):]
		case c == '(':
			s, b = literal(b[1:])
			args = append(args, token{kind: '(', text: string(s)})
		case bytes.HasPrefix(b, []byte("<<")):
			b = b[2:]
		case c == '<':
			s, b, _ = bytes.Cut(b[1:], []byte(">"))
			s, _ = hex.AppendDecode(nil, append(bytes.Join(bytes.Fields(s), nil), '0')) // an odd last digit is padded, or dropped
			args = append(args, token{kind: '(', text: string(s)})
		case c == '[' || c == ']':
			args, b = append(args, token{kind: c}), b[1:]
		case c != '/' && strings.IndexByte(delimiters, c) >= 0:
			b = b[1:]
		default:
			n := 1 + until(b[1:], delimiters)
			word := string(b[:n])
			b = b[n:]
			switch {
			case c == '/':
				args = append(args, token{kind: c, text: unescape(word[1:])})
			case strings.IndexByte("+-.0123456789", c) >= 0:
				num, _ := strconv.ParseFloat(word, 64) // viewers take a bad number as zero
				args = append(args, token{kind: '0', num: num})
			case word == "ID":
				args, b = args[:0], afterImage(b)
			default:
				do(word, args)
				args = args[:0]
			}
		}
	}
}

func until(b []byte, stops string) int {
	for i, c := range b {
		if strings.IndexByte(stops, c) >= 0 {
			return i
		}
	}
	return len(b)
}

func unescape(name string) string {
	if !strings.Contains(name, "#") {
		return name
	}
	parts := strings.Split(name, "#")
	for i, part := range parts[1:] {
		c, _ := hex.DecodeString(part[:min(2, len(part))])
		parts[i+1] = string(c) + part[2*len(c):]
	}
	return strings.Join(parts, "")
}

// afterImage skips to an EI that is followed by plain text.
func afterImage(b []byte) []byte {
	for len(b) > 0 {
		_, b, _ = bytes.Cut(b, []byte("EI"))
		binary := bytes.ContainsFunc(b[:min(8, len(b))], func(r rune) bool { return r > '~' || r < '\t' })
		if until(b, spaces) == 0 && !binary {
			break
		}
	}
	return b
}

// literal reads a string up to its closing parenthesis.
func literal(b []byte) (s, rest []byte) {
	for i, depth := 0, 1; i < len(b); i++ {
		c := b[i]
		switch {
		case c == '(':
			depth++
		case c == ')':
			if depth--; depth == 0 {
				return s, b[i+1:]
			}
		case c == '\\' && i+1 < len(b):
			i++
			c = b[i]
			if k := strings.IndexByte("nrtbf", c); k >= 0 {
				c = "\n\r\t\b\f"[k]
			} else if c&^7 == '0' {
				c -= '0'
				for n := 0; n < 2 && i+1 < len(b) && b[i+1]&^7 == '0'; n++ {
					i++
					c = c<<3 | (b[i] - '0')
				}
			} else if c == '\r' || c == '\n' {
				if bytes.HasPrefix(b[i:], []byte("\r\n")) {
					i++
				}
				continue
			}
		}
		s = append(s, c)
	}
	return s, nil
}
