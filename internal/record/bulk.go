package record

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/limpet/limpet/internal/store"
	"github.com/limpet/limpet/internal/text"
)

// A workflow's nodes may give 500 MiB between them, so what is bulky about their
// calls stays in the store, and is read from there one call at a time.

const (
	// maxHeld is the most that a stored node's call keeps in memory.
	maxHeld = 8000
	// maxUnsaved is how much SaveSoon lets gather.
	maxUnsaved = 1 << 20
)

// storedCall is a Call that is encoded just as it is.
type storedCall Call

func callKey(run string, position int) []byte {
	return slices.Concat(runKey(run), store.Key(uint64(position)))
}

func (c Call) size() int {
	n := len(c.Args) + len(c.Output) + len(c.Data)
	for _, image := range c.Images {
		n += len(image.Data)
	}
	return n
}

// shed is for a call that is stored under k as it stands. Only a settled one
// sheds anything, since any other will be stored again.
func (b *Book) shed(c Call, k []byte) Call {
	if !c.Node || c.Open() || c.size() <= maxHeld {
		return c
	}
	c.Args, c.Output, c.Data, c.Images = nil, strings.Clone(text.Tail(c.Output, maxHeld)), nil, nil
	c.fetch = func() (whole Call, err error) {
		err = b.DB.View(func(tx *store.Tx) error {
			found, err := tx.Bucket(callsBucket).Get(k, &whole)
			if err == nil && !found {
				err = fmt.Errorf("the result of %s is no longer on record", c.Key)
			}
			return err
		})
		return whole, err
	}
	return c
}

// calls reads a run's calls, in order.
func (b *Book) calls(tx *store.Tx, run string) ([]Call, error) {
	bucket, calls := tx.Bucket(callsBucket), []Call{}
	for k, data := range bucket.Range(runKey(run), nil) {
		var call Call
		if err := bucket.Decode(data, &call); err != nil {
			return nil, err
		}
		calls = append(calls, b.shed(call, bytes.Clone(k)))
	}
	return calls, nil
}

// Whole returns the call with all its arguments and results. For a node's call
// it may read the store, so never use it inside a transaction.
func (c Call) Whole() (Call, error) {
	if c.fetch == nil {
		return c, nil
	}
	return c.fetch()
}

// MarshalJSON encodes the Whole call.
func (c Call) MarshalJSON() ([]byte, error) {
	whole, err := c.Whole()
	return text.ToJSON(storedCall(whole)), err
}
