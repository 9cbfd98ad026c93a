package config

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Get returns the effective value of a key or a section, or of everything for
// "". A section is a map by TOML names. A secret shows as its ${NAME} or masked.
func (c *Config) Get(key string) (any, error) {
	return c.source.get(reflect.ValueOf(c).Elem(), key)
}

func (s source) get(v reflect.Value, name string) (any, error) {
	if name == "" {
		return s.show(v, "", nil), nil
	}
	k, field, err := resolve(v.Type(), name)
	if err != nil {
		return nil, err
	}
	for i, part := range k {
		switch v.Kind() {
		case reflect.Map:
			v = v.MapIndex(reflect.ValueOf(part))
		case reflect.Slice:
			if n, _ := strconv.Atoi(part); n < v.Len() {
				v = v.Index(n)
			} else {
				v = reflect.Value{}
			}
		default:
			f, _ := fieldNamed(v.Type(), part)
			v = v.FieldByIndex(f.Index)
		}
		if !v.IsValid() {
			return nil, &Error{Message: fmt.Sprintf("the config has no %s", k[:i+1])}
		}
	}
	return s.show(v, field.Tag, k), nil
}

func (s source) show(v reflect.Value, tag reflect.StructTag, at key) any {
	if shown, ok := s.shown[at.String()]; ok {
		return shown
	}
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		return s.show(v.Elem(), tag, at)
	case reflect.String:
		if tag.Get("is") == "secret" && v.Len() > 0 {
			return masked
		}
		return s.redact(v.String())
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = s.show(v.Index(i), tag, at.child(strconv.Itoa(i)))
		}
		return items
	case reflect.Map:
		table := map[string]any{}
		for name, item := range v.Seq2() {
			table[name.String()] = s.show(item, tag, at.child(name.String()))
		}
		return table
	case reflect.Struct:
		if length, ok := v.Interface().(Duration); ok {
			return length.String()
		}
		table := map[string]any{}
		for _, f := range fields(v.Type()) {
			table[nameOf(f)] = s.show(v.FieldByIndex(f.Index), f.Tag, at.child(nameOf(f)))
		}
		return table
	}
	return v.Interface()
}

// redact masks secrets inside an ordinary value, such as a URL that holds the
// key. Short ones are placeholders like "ollama", which would garble the rest.
func (s source) redact(value string) string {
	for _, secret := range s.secrets {
		if len(secret) >= 8 {
			value = strings.ReplaceAll(value, secret, masked)
		}
	}
	return value
}
