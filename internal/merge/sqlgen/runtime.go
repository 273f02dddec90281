package sqlgen

import (
	"regexp"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
)

// Runtime is what the fixed SQL functions need to know of a couple.
type Runtime struct {
	Generation int `json:"generation,omitempty"`
	// Turn orders the couples of a stream so that parents are written first.
	Turn          int  `json:"turn"`
	SelfContained bool `json:"self_contained"`
	Delta         bool `json:"delta"`
	Sliced        bool `json:"sliced"`
	// Separable is set if no row leaves, and what is done to one row has no bearing on any other of the target.
	Separable bool `json:"separable,omitempty"`
	// Rows is equal for couples that take the same rows of a stream table by the same handle. It is empty where that cannot be told.
	Rows string `json:"rows,omitempty"`
	// Source can stand after FROM; Alias names it, and Row refers to one of its rows.
	Source string `json:"source"`
	Alias  string `json:"alias"`
	Row    string `json:"row"`
	// Inputs are what a source row is turned into, and Handle shows a source row's handle.
	Inputs []RuntimeInput `json:"inputs"`
	Handle string         `json:"handle"`
	// PlanHandle shows the handle of a row p of the plan.
	PlanHandle string `json:"plan_handle"`
	// Rejected selects the identities of the stream's rejected rows, and IsRejected matches one, r, with the entry b.
	// They are empty unless the source is the stream table.
	Rejected   string `json:"rejected,omitempty"`
	IsRejected string `json:"is_rejected,omitempty"`
	// Synced and Written name columns of the target; the first is part of the second.
	Synced  []string `json:"synced"`
	Written []string `json:"written"`
	// Copied maps the target columns that need no lookup to the base table's columns.
	Copied  map[string]string `json:"copied"`
	Lookups []RuntimeLookup   `json:"lookups"`
	// Sequences maps the written columns that have a sequence to it, and Defaults lists those that inserts draw on.
	Sequences map[string]string `json:"sequences"`
	Defaults  []string          `json:"defaults"`
}

// RuntimeInput is one value that a source row gives.
type RuntimeInput struct {
	Column string `json:"column"`
	From   string `json:"from,omitempty"`
	// Expr converts Given to the column's type.
	Given string `json:"given,omitempty"`
	Expr  string `json:"expr"`
}

// RuntimeLookup is a reference from a column of the target to the column Take of Parent.
type RuntimeLookup struct {
	Column string `json:"column"`
	Parent string `json:"parent"`
	Take   string `json:"take"`
}

// Runtime describes the couple to the fixed functions.
func (s *Spec) Runtime(turn int) Runtime {
	r := Runtime{
		Generation: Generation, Turn: turn, SelfContained: s.SelfContained, Delta: s.Delta, Sliced: s.Sliced(), Separable: s.separable(),
		Source: s.Source.SQL, Alias: s.Source.Alias, Row: s.rowReference(),
		PlanHandle: show(s.Identity(), "p"),
		Handle:     showAs(s.Identity(), func(f Field) string { return f.Expr }),
		Synced:     each(s.Synced(), Field.current), Copied: map[string]string{},
		Lookups: []RuntimeLookup{}, Sequences: map[string]string{}, Defaults: []string{},
	}
	if s.Delta && !s.Config.Distinct {
		r.Rows = Digest(s.Config.Where, each(s.Identity(), func(f Field) string { return f.Expr }))
	}
	if s.Source.StreamTable {
		r.Rejected, r.IsRejected = s.rejected(), s.Matches("r", "b")
	}
	for _, f := range s.Inputs() {
		r.Inputs = append(r.Inputs, RuntimeInput{Column: f.Column, From: f.From, Given: f.given, Expr: f.Expr})
		if f.Role == RoleHandle || f.Role == RoleValue {
			r.Copied[f.Column] = f.Name()
		}
	}
	for _, l := range s.Lookups {
		r.Lookups = append(r.Lookups, RuntimeLookup{Column: l.Value.Column, Parent: l.Parent.SQL(), Take: l.Take})
	}
	inserted := append(each(s.OnInsert, func(w Write) string { return w.Column }), r.Synced...)
	r.Written = append(each(s.Undone(), Field.current), inserted...)
	for _, column := range s.Table.Columns {
		switch given := slices.Contains(inserted, column.Name); {
		case column.Sequence == "":
		case given:
			r.Sequences[column.Name] = column.Sequence
		case column.Identity == "" && s.Inserts:
			r.Defaults = append(r.Defaults, column.Sequence)
		}
	}
	return r
}

var subquery = regexp.MustCompile(`(?i)\b(select|table)\b`)

func (s *Spec) separable() bool {
	// Under an upsert, a row keeps its handle only if that is its key.
	stays := len(s.Stream.Key) == 0 || s.KeyServes && len(s.Identity()) == len(s.Stream.Key) && s.Config.Where == ""
	return stays && s.Derived && s.UniqueHandle() && !s.Rewrites && len(s.Uniques()) == 0 && s.Config.MaxUpdate == nil && s.Config.MaxInsert == nil &&
		!slices.ContainsFunc(s.OnInsert, func(w Write) bool { return subquery.MatchString(w.SQL + " " + w.Expr) })
}

// Deletes reports whether rows that leave upstream are deleted.
func (s *Spec) Deletes() bool {
	return s.Config.Missing == config.MissingDelete || s.Config.Missing == config.MissingForce
}
