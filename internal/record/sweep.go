package record

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/limpet/limpet/internal/store"
)

// Sweep ends the runs that nobody will finish: those whose process died, and
// those whose question expired. It returns each once, to tell the owner. With
// nothing to do, it writes nothing.
func (b *Book) Sweep() (ended []Report, err error) {
	var ids []string
	err = b.DB.View(func(tx *store.Tx) error {
		ids, err = b.abandoned(tx)
		return err
	})
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	err = b.DB.Update(func(tx *store.Tx) error {
		if ids, err = b.abandoned(tx); err != nil {
			return err
		}
		for _, id := range ids {
			report, err := b.abandon(tx, id)
			if err != nil {
				return err
			}
			ended = append(ended, report)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return ended, nil
}

func (b *Book) abandoned(tx *store.Tx) (ids []string, err error) {
	for k := range tx.Bucket(openBucket).Range(nil, nil) {
		id := fmt.Sprint("r", binary.BigEndian.Uint64(k))
		if b.Alive(id) {
			continue
		}
		report, err := b.report(tx, id)
		if err != nil {
			return nil, err
		}
		if question := report.Question(); question != "" && report.Outcome == Waiting {
			a, err := b.Exact(tx, question)
			if err != nil {
				return nil, err
			}
			// An answered one is about to be taken up by whoever answered.
			if b.Now().Before(a.Expires) {
				continue
			}
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (b *Book) abandon(tx *store.Tx, id string) (Report, error) {
	live, err := b.Claim(tx, id)
	if err != nil {
		return Report{}, err
	}
	defer live.Release()
	if report := live.Report(); report.Outcome == Waiting {
		live.End(Stopped, fmt.Errorf("approval %s expired", report.Question()))
	} else {
		live.End(Interrupted, ErrDied)
	}
	if err := live.Withdraw(tx); err != nil {
		return Report{}, err
	}
	return live.Report(), live.Write(tx)
}

// ErrDied is the reason of a run whose process was killed or crashed.
var ErrDied = errors.New("its process ended before it did")

// Abandoned tells the owner about a run that nobody finished, and about any
// write that is in doubt.
func (r Report) Abandoned() string {
	notice := fmt.Sprintf("Run %s (%s) was %s: %s.", r.ID, r.Title, r.Outcome, r.Error)
	for _, call := range r.Calls {
		if call.State == CallUnknown {
			notice += fmt.Sprintf(" Whether %s (%s) took effect is unknown; it was not repeated.", call.Tool, call.Summary)
		}
	}
	return notice
}
