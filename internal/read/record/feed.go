package record

import (
	"github.com/couplet-db/couplet/internal/read/ahead"
	"github.com/couplet-db/couplet/source"
)

// Feed is the reading half of a [source.RecordSet] whose batches are made in a goroutine.
type Feed struct{ *ahead.Queue[Batch] }

// NewFeed calls add, from the first Read on, until it fails. Each call adds to the batch, or
// returns io.EOF after the last record.
func NewFeed(add func(*Batch) error) Feed {
	return Feed{ahead.New(3, func(b *Batch) (err error) {
		for b.Reset(); err == nil && !b.Full(); {
			err = add(b)
		}
		return err
	})}
}

// Read implements [source.RecordSet].
func (f Feed) Read() ([]source.Record, error) {
	for {
		batch, err := f.Next()
		if err != nil {
			return nil, err
		}
		if len(batch.Records) > 0 {
			return batch.Records, nil
		}
	}
}
