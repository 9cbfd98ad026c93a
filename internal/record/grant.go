package record

import (
	"slices"
	"time"

	"github.com/limpet/limpet/internal/store"
)

// A Grant is a standing yes, for one person, to one narrow kind of call.
type Grant struct {
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Covers is a command such as "go test", or "*" for the tool's ordinary calls.
	Covers  string    `json:"covers"`
	Person  string    `json:"person,omitempty"`
	Created time.Time `json:"created"`
}

// Grants lists the grants, oldest first.
func Grants(tx *store.Tx) ([]Grant, error) { return store.All[Grant](tx.Bucket(grantsBucket), nil) }

func (b *Book) grant(tx *store.Tx, a Approval) error {
	have, err := Grants(tx)
	if err != nil {
		return err
	}
	bucket := tx.Bucket(grantsBucket)
	for _, covers := range a.Grants {
		if slices.ContainsFunc(have, func(g Grant) bool { return g.Tool == a.Tool && g.Covers == covers && g.Person == a.Person }) {
			continue
		}
		g := Grant{Tool: a.Tool, Covers: covers, Person: a.Person, Created: b.Now()}
		if g.ID, err = newID("g", bucket); err != nil {
			return err
		}
		if err := bucket.Put(key("g", g.ID), g); err != nil {
			return err
		}
	}
	return nil
}

// Revoke removes a grant, and returns it.
func (b *Book) Revoke(id string) (g Grant, err error) {
	err = b.DB.Update(func(tx *store.Tx) error {
		bucket := tx.Bucket(grantsBucket)
		found, err := bucket.Get(key("g", id), &g)
		if err != nil {
			return err
		} else if !found {
			return &NotFoundError{"grant", id}
		}
		return bucket.Delete(key("g", id))
	})
	return g, err
}
