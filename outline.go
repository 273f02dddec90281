package couplet

import (
	"errors"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/engine"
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
	config.Timing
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

// Outline describes the streams, in the order of [Client.Streams].
func (c *Client) Outline() []StreamOutline {
	outlines := make([]StreamOutline, len(c.file.Order))
	for i, name := range c.file.Order {
		s := c.file.Stream(name)
		o := StreamOutline{Name: name, Source: s.Source.String(), Load: string(s.Load), Timing: s.Timing, Couples: []CoupleOutline{}}
		o.Runnable = s.Unset == nil && s.Source.File != "-"
		o.Directory = s.Source.Kind == config.Directory
		o.Watched = o.Directory && s.Schedule == nil
		if !s.Source.None || s.Table != "" {
			var tables []string
			for _, table := range s.Tables() {
				tables = append(tables, install.TableName(table).String())
			}
			o.Table = strings.Join(tables, ", ")
		}
		for _, couple := range s.Couples {
			o.Couples = append(o.Couples, outlineCouple(couple))
		}
		outlines[i] = o
	}
	return outlines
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

// ServiceSettings are the configuration's database and its section serve. They hold secrets.
type ServiceSettings struct {
	Database string
	config.Serve
}

// ServiceSettings returns what a program needs to run the streams unattended.
// It fails if a stream that is to run so lacks a variable, or reads standard input.
func (c *Client) ServiceSettings() (ServiceSettings, error) {
	problems := []error{c.file.Serve.Unset.OrNil()}
	for _, o := range c.Outline() {
		switch s := c.file.Stream(o.Name); {
		case o.Runnable || !o.Watched && s.Schedule == nil && len(s.After) == 0:
		case s.Unset != nil:
			problems = append(problems, s.Unset)
		default:
			problems = append(problems, config.Errorf(s.Line, "the stream %s reads standard input, so it cannot run unattended; give it a file, or remove schedule and after", s.Name))
		}
	}
	return ServiceSettings{c.file.Database, c.file.Serve}, engine.Explain(c.file, errors.Join(problems...))
}
