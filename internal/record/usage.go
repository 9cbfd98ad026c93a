package record

import (
	"time"

	"github.com/limpet/limpet/internal/store"
)

// DailyUsage is what one model was used for on one of the owner's days.
type DailyUsage struct {
	Day   string `json:"day"`
	Model string `json:"model"`
	Usage
}

// Spend adds one request's tokens to the run and to the day.
func (l *Live) Spend(model string, u Usage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	u.Requests = 1
	l.run.Usage.Add(u)
	l.spent = append(l.spent, DailyUsage{Day: l.book.Now().Format(time.DateOnly), Model: model, Usage: u})
}

func addUsage(tx *store.Tx, use DailyUsage) error {
	bucket, k := tx.Bucket(usageBucket), []byte(use.Day+"\x00"+use.Model)
	var before DailyUsage
	if _, err := bucket.Get(k, &before); err != nil {
		return err
	}
	use.Add(before.Usage)
	return bucket.Put(k, use)
}

// Today returns today's token use over all runs.
func (b *Book) Today() (total Usage, err error) {
	err = b.DB.View(func(tx *store.Tx) error {
		rows, err := store.All[DailyUsage](tx.Bucket(usageBucket), []byte(b.Now().Format(time.DateOnly)))
		for _, row := range rows {
			total.Add(row.Usage)
		}
		return err
	})
	return total, err
}
