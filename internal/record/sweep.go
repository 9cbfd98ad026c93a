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
		if question := report.Question(); question != "" {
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
	if question := live.Report().Question(); question != "" {
		live.End(Stopped, fmt.Errorf("approval %s expired", question))
	} else {
		live.End(Interrupted, errors.New("the process ended before the run did"))
	}
	if err := live.Withdraw(tx); err != nil {
		return Report{}, err
	}
	return live.Report(), live.Write(tx)
}
