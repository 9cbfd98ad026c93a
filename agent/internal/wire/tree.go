package wire

import (
	"bytes"
	"encoding/json"
	"slices"
)

// An object is a JSON object that keeps its order. A model writes arguments in
// the order of the schema, and llama.cpp's grammar allows no other.
type object []member

// A member's value is an object, an []any, or a JSON token.
type member struct {
	key   string
	value any
}

func (o object) index(key string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.key == key })
}

func (o object) get(key string) any {
	if i := o.index(key); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o *object) set(key string, value any) {
	if i := o.index(key); i >= 0 {
		(*o)[i].value = value
		return
	}
	*o = append(*o, member{key, value})
}

func (o *object) drop(keys ...string) {
	*o = slices.DeleteFunc(*o, func(m member) bool { return slices.Contains(keys, m.key) })
}

// fill adds the members of other that o lacks.
func (o *object) fill(other object) {
	for _, m := range other {
		if o.index(m.key) < 0 {
			*o = append(*o, m)
		}
	}
}

// parseTree returns nil for anything but JSON.
func parseTree(data []byte) any {
	if !json.Valid(data) {
		return nil
	}
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	return readTree(d)
}

// readTree reads valid JSON, so no token fails.
func readTree(d *json.Decoder) any {
	token, _ := d.Token()
	switch token {
	case json.Delim('{'):
		o := object{}
		for d.More() {
			key, _ := readTree(d).(string)
			o = append(o, member{key, readTree(d)})
		}
		_, _ = d.Token()
		return o
	case json.Delim('['):
		list := []any{}
		for d.More() {
			list = append(list, readTree(d))
		}
		_, _ = d.Token()
		return list
	}
	return token
}

func appendTree(out []byte, v any) []byte {
	switch v := v.(type) {
	case object:
		out = append(out, '{')
		for _, m := range v {
			out = append(appendTree(append(appendTree(out, m.key), ':'), m.value), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case []any:
		out = append(out, '[')
		for _, element := range v {
			out = append(appendTree(out, element), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	}
	token, _ := Marshal(v) // It was read from JSON.
	return append(out, token...)
}

// Marshal encodes JSON without HTML escapes, which some servers show to the model.
func Marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}
