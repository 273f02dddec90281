package database

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
)

// maxCheckpoints keeps a cursor short however often runs come. Dropping one costs only re-reading.
const maxCheckpoints = 16

// position is what a cursor string holds.
type position struct {
	// Subject identifies the settings that the rest is true of.
	Subject string `json:"subject"`
	// Floor is the least value that the next extraction reads, or empty if it reads everything.
	Floor    string `json:"floor,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
	// Pending are the checkpoints that cannot be the floor yet, oldest first.
	Pending []checkpoint `json:"pending,omitempty"`
}

// A checkpoint's mark becomes the floor once an extraction has seen the end of every transaction
// that was open at it, for only those can write a lower value.
type checkpoint struct {
	Time  time.Time `json:"time"`
	Mark  string    `json:"mark"`
	Open  []string  `json:"open,omitempty"`
	Begun uint64    `json:"begun,omitempty"`
}

func fingerprint(o Options, kind Kind) string {
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprintf("%q %d", []string{o.Table, o.Query, o.UpdatesQuery, o.Cursor, o.Timezone}, kind)))
}

// parsePosition starts afresh from a cursor that other settings wrote.
func parsePosition(cursor, subject string) position {
	var p position
	if json.Unmarshal([]byte(cursor), &p) != nil || p.Subject != subject {
		return position{Subject: subject}
	}
	return p
}

// advance is the position after an extraction that began at the moment.
func (p position) advance(moment Moment, mark string, kind Kind, overlap time.Duration) position {
	next := position{Subject: p.Subject, Floor: p.Floor, Snapshot: moment.Snapshot}
	if kind != Number && !moment.Undated {
		next.Floor = mark
		return next
	}
	for _, c := range p.Pending {
		aged := kind != Number || moment.Now.Sub(c.Time) >= overlap
		if aged && c.ended(moment) {
			next.Floor, next.Pending = c.Mark, nil
		} else {
			next.Pending = append(next.Pending, c)
		}
	}
	if len(next.Pending) >= maxCheckpoints {
		next.Pending = next.Pending[:maxCheckpoints-1]
	}
	next.Pending = append(next.Pending, checkpoint{moment.Now.UTC(), mark, moment.Open, moment.Begun})
	return next
}

func (c checkpoint) ended(moment Moment) bool {
	return moment.Ended >= c.Begun && !slices.ContainsFunc(c.Open, func(id string) bool { return slices.Contains(moment.Open, id) })
}
