package agent

import (
	"errors"
	"slices"
	"time"

	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/tools"
)

// prefix starts every request. It is stored so that it stays byte for byte the
// same across processes, which is what lets a provider cache it.
type prefix struct {
	System string             `json:"system"`
	Small  bool               `json:"small,omitempty"`
	Tools  []tools.Definition `json:"-"`
	// Toolset is the key of Tools. They are most of a short conversation's
	// bytes and seldom differ, so conversations share one copy.
	Toolset string `json:"toolset"`
}

// loadPrefix returns an empty prefix, to be built again, if its tools are gone.
func loadPrefix(tx *store.Tx, conversation string) (p prefix, err error) {
	found, err := tx.Bucket(prefixesBucket).Get(nameKey(conversation), &p)
	if found && err == nil {
		found, err = tx.Bucket(toolsetsBucket).Get([]byte(p.Toolset), &p.Tools)
	}
	if !found {
		p = prefix{}
	}
	return p, err
}

func (p prefix) save(tx *store.Tx, conversation string) error {
	var parts []string
	for _, d := range p.Tools {
		parts = append(parts, d.Name, d.Description, string(d.Parameters))
	}
	p.Toolset = digest(parts...)
	if toolsets := tx.Bucket(toolsetsBucket); toolsets.Bytes([]byte(p.Toolset)) == nil {
		if err := toolsets.Put([]byte(p.Toolset), p.Tools); err != nil {
			return err
		}
	}
	return tx.Bucket(prefixesBucket).Put(nameKey(conversation), p)
}

// DropPrompts removes up to n stored prompts that no turn will use, since their
// conversations have been idle for a day and would build new ones.
func DropPrompts(tx *store.Tx, now time.Time, n int) (more bool, err error) {
	prefixes, toolsets := tx.Bucket(prefixesBucket), tx.Bucket(toolsetsBucket)
	var idle, unused []string
	for key := range toolsets.Range(nil, nil) {
		unused = append(unused, string(key))
	}
	for key, data := range prefixes.Range(nil, nil) {
		var p prefix
		h, err := loadHead(tx, string(key[:len(key)-1]))
		if err := errors.Join(err, prefixes.Decode(data, &p)); err != nil {
			return false, err
		}
		if h.Open != "" || now.Sub(h.Updated) < 24*time.Hour {
			unused = slices.DeleteFunc(unused, func(key string) bool { return key == p.Toolset })
		} else if idle = append(idle, h.Name); len(idle) == n {
			unused = nil // The rest may use any.
			break
		}
	}
	for _, name := range idle {
		err = errors.Join(err, prefixes.Delete(nameKey(name)))
	}
	for _, key := range unused {
		err = errors.Join(err, toolsets.Delete([]byte(key)))
	}
	return len(idle) == n, err
}
