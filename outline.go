package couplet

import (
	"slices"
	"strings"
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/install"
)

// StreamOutline is a stream's configuration in brief. It holds no secret.
type StreamOutline struct {
	Name string `json:"name"`
	// Source is its kind and name, or "none". Table is empty where the stream has no stream table.
	Source    string          `json:"source"`
	Table     string          `json:"table,omitempty"`
	Load      string          `json:"load"`
	Couples   []CoupleOutline `json:"couples"`
	Directory bool            `json:"directory"`
	// Watched is set for a directory that the service watches, which is one with no schedule.
	Watched bool `json:"watched"`
	// Runnable is set unless the stream needs a variable or standard input from its caller.
	Runnable bool `json:"runnable"`
	// Schedule is nil for none.
	Schedule *Schedule `json:"schedule,omitempty"`
	// After names the streams that must have succeeded first.
	After []string `json:"after,omitempty"`
	// StaleAfter is how long the stream may go without a success, or 0 for ever.
	StaleAfter time.Duration `json:"-"`
}

// CoupleOutline is a couple's configuration in brief.
type CoupleOutline struct {
	Name string `json:"name"`
	// From is empty for the stream table, and otherwise a relation, a function's name with "()", or "a query".
	From   string   `json:"from,omitempty"`
	Target string   `json:"target"`
	Handle []string `json:"handle"`
	// Lookups names the tables that it looks rows up in.
	Lookups []string `json:"lookups,omitempty"`
}

func outlineStream(file *config.File, s *config.Stream) StreamOutline {
	o := StreamOutline{
		Name: s.Name, Source: file.Mask(s.Source.String()), Load: string(s.Load), Couples: []CoupleOutline{},
		Directory: s.Source.Kind == config.Directory, Runnable: s.Unset == nil && s.Source.File != "-",
		Schedule: newSchedule(s.Schedule), After: s.After, StaleAfter: s.StaleAfter,
	}
	o.Watched = o.Directory && s.Schedule == nil
	var tables []string
	for _, table := range s.Tables() {
		if !table.Source.None || table.Table != "" {
			tables = append(tables, install.TableName(table).String())
		}
	}
	o.Table = strings.Join(tables, ", ")
	for _, couple := range s.Couples {
		o.Couples = append(o.Couples, outlineCouple(couple))
	}
	return o
}

func outlineCouple(c *config.Couple) CoupleOutline {
	o := CoupleOutline{Name: c.Name, From: c.From.Relation, Target: c.Target, Handle: c.Handle}
	if c.From.Query != "" {
		o.From = "a query"
	} else if c.From.Function != "" {
		o.From = c.From.Function + "()"
	}
	for _, m := range c.Columns {
		if m.Lookup != nil && !slices.Contains(o.Lookups, m.Lookup.Table) {
			o.Lookups = append(o.Lookups, m.Lookup.Table)
		}
	}
	return o
}
