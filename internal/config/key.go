package config

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/limpet/limpet/internal/text"
)

// key is the path to a value. An array's elements are numbered from 0.
type key []string

func (k key) child(name string) key { return append(slices.Clip(k), name) }

// String spells the key as TOML does.
func (k key) String() string {
	parts := slices.Clone(k)
	for i, part := range parts {
		if part == "" || strings.ContainsFunc(part, func(r rune) bool { return !isWord(r) && r != '-' }) {
			parts[i] = quote(part)
		}
	}
	return strings.Join(parts, ".")
}

func isWord(r rune) bool {
	return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// fields returns the fields of a struct that are keys.
func fields(t reflect.Type) []reflect.StructField {
	all := make([]reflect.StructField, 0, t.NumField())
	for i := range t.NumField() {
		if f := t.Field(i); nameOf(f) != "" && nameOf(f) != "-" {
			all = append(all, f)
		}
	}
	return all
}

func nameOf(f reflect.StructField) string { return f.Tag.Get("toml") }

func fieldNamed(t reflect.Type, name string) (reflect.StructField, bool) {
	for i := range t.NumField() {
		if f := t.Field(i); nameOf(f) == name && name != "" && name != "-" {
			return f, true
		}
	}
	return reflect.StructField{}, false
}

// isSection reports whether a type holds keys, as opposed to being one key's value.
func isSection(t reflect.Type) bool {
	if t.Kind() == reflect.Slice {
		return isSection(t.Elem())
	}
	return t.Kind() == reflect.Map || t.Kind() == reflect.Struct && t != reflect.TypeFor[Duration]()
}

// keysOf lists every section and key under t. NAME and N stand for a map's key and an index.
func keysOf(t reflect.Type, at key) (all []key) {
	switch {
	case !isSection(t):
	case t.Kind() == reflect.Map:
		return keysOf(t.Elem(), at.child("NAME"))
	case t.Kind() == reflect.Slice:
		return keysOf(t.Elem(), at.child("N"))
	default:
		for _, f := range fields(t) {
			k := at.child(nameOf(f))
			all = append(append(all, k), keysOf(f.Type, k)...)
		}
	}
	return all
}

// resolve finds the field for a key that a person typed. For a map's or an
// array's element, that is the container's field with the element's type.
func resolve(root reflect.Type, name string) (key, reflect.StructField, error) {
	f := reflect.StructField{Type: root}
	k := parseKey(name)
	if k == nil {
		return nil, f, &Error{Message: "that is not a key; a key looks like agent.autonomy_level"}
	}
	for i, part := range k {
		switch t := f.Type; {
		case !isSection(t):
			return nil, f, &Error{Message: fmt.Sprintf("%s has no keys under it", k[:i])}
		case t.Kind() == reflect.Struct:
			var ok bool
			if f, ok = fieldNamed(t, part); !ok {
				return nil, f, &Error{Message: unknownKey(root, t, k, i)}
			}
		default:
			if n, err := strconv.Atoi(part); t.Kind() == reflect.Slice && (err != nil || n < 0 || part != strconv.Itoa(n)) {
				return nil, f, &Error{Message: fmt.Sprintf("%s is a list: name an entry by its number, as in %[1]s.0", k[:i])}
			}
			f.Type = t.Elem()
		}
	}
	return k, f, nil
}

func parseKey(name string) key {
	var p unstable.Parser
	p.Reset([]byte(name + "=0"))
	if !p.NextExpression() || p.Expression().Kind != unstable.KeyValue || int(p.Expression().Value().Raw.Offset) != len(name)+1 {
		return nil
	}
	var k key
	for it := p.Expression().Key(); it.Next(); {
		k = append(k, string(it.Node().Data))
	}
	return k
}

// unknownKey explains that k[i] is not in the struct section, and says what may have been meant.
func unknownKey(root, section reflect.Type, k key, i int) string {
	message := "unknown key " + text.Line(k.String(), 80)
	var siblings, leaves, places []string
	for _, f := range fields(section) {
		siblings = append(siblings, nameOf(f))
	}
	all := keysOf(root, nil)
	for _, other := range all {
		leaves = append(leaves, other[len(other)-1])
	}
	leaf := k[len(k)-1]
	near := text.Nearest(k[i], siblings)
	if near != "" && (i < len(k)-1 || slices.Contains(siblings, strings.ToLower(leaf)) || !slices.Contains(leaves, leaf)) {
		return fmt.Sprintf("%s; did you mean %q?", message, slices.Concat(k[:i], key{near}, k[i+1:]).String())
	}
	near = text.Nearest(leaf, leaves)
	for _, other := range all {
		if last := len(other) - 1; last > 0 && other[last] == near {
			places = append(places, fmt.Sprintf("%q, under [%s]", other.String(), other[:last]))
		}
	}
	if len(places) > 0 {
		return fmt.Sprintf("%s; did you mean %s?", message, strings.Join(places, ", or "))
	}
	if i == 0 {
		return message + "; the sections are " + strings.Join(siblings, ", ")
	}
	return fmt.Sprintf("%s; [%s] has %s", message, k[:i], strings.Join(siblings, ", "))
}

// either lists choices as "a, b or c".
func either(choices []string) string {
	last := len(choices) - 1
	if last == 0 {
		return choices[0]
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
