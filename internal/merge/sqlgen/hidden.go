package sqlgen

import (
	"fmt"
	"slices"
	"strings"
)

// Hidden keeps the constants that variables gave out of the generated functions, whose text every role can read.
type Hidden struct {
	// Constants are SQL, such as 'x' or date '2027-01-31'. couplet.constant takes them by their index.
	Constants []string `json:"constants,omitempty"`
	// Fragments are those that have any of the constants.
	Fragments []Fragment `json:"fragments,omitempty"`
}

// Fragment is a piece of the generated SQL that comes from the configuration.
type Fragment struct {
	SQL string `json:"sql"`
	// Before and After make a query of it.
	Before string `json:"before"`
	After  string `json:"after"`
	// Public is SQL with calls of couplet.constant in place of the hidden constants.
	Public string `json:"public"`
}

// Query is one in which sql takes the fragment's place.
func (f Fragment) Query(sql string) string { return f.Before + sql + f.After }

// Hides reports whether the fragment with that SQL has a hidden constant.
func (h Hidden) Hides(sql string) bool {
	return slices.ContainsFunc(h.Fragments, func(f Fragment) bool { return f.SQL == sql })
}

// Public leaves out the keys of lookups that a variable gives. Unlike other fields, they are in no row of the target.
func (l *Layout) Public(fields []Field) []Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return f.Role == RoleKey && l.Hidden.Hides(f.Expr) })
}

// Hide stores a constant, and returns the call that gives it in a type. Equal constants get equal calls, as GROUP BY needs.
func (l *Layout) Hide(constant, typ string) string {
	if !slices.Contains(l.Hidden.Constants, constant) {
		l.Hidden.Constants = append(l.Hidden.Constants, constant)
	}
	return fmt.Sprintf("couplet.constant(%d, %d, NULL::%s)", l.ID, slices.Index(l.Hidden.Constants, constant), typ)
}

// Fragments lists each place where the functions may have a constant of the configuration, except for target_where.
func (s *Spec) Fragments() []Fragment {
	all := []Fragment{{Before: "SELECT FROM ", SQL: s.Source.SQL, After: " AS source"}}
	add := func(sql, after string) { all = append(all, Fragment{Before: "SELECT ", SQL: sql, After: after}) }
	fromSource := " FROM " + s.Source.SQL + " AS " + s.Source.Alias
	if s.Config.Where != "" {
		add("("+s.Config.Where+")", " IS TRUE"+fromSource)
	}
	for _, f := range s.Inputs() {
		add(f.Expr, fromSource)
	}
	for _, w := range slices.Concat(s.OnInsert, s.OnWrite) {
		add(w.SQL, "")
	}
	for _, w := range s.Set {
		add(w.SQL, " FROM "+s.Target.SQL())
	}
	for _, l := range s.Lookups {
		if l.Where != "" {
			all = append(all, Fragment{Before: "SELECT FROM ", SQL: l.Candidates(), After: " AS parent"})
		}
	}
	return all
}

// publicText replaces the fragments that have hidden constants. Of a peer, the functions have only its target_where.
func (s *Spec) publicText() *strings.Replacer {
	fragments := slices.Clone(s.Hidden.Fragments)
	for _, peer := range s.Peers {
		fragments = append(fragments, slices.DeleteFunc(slices.Clone(peer.Hidden.Fragments), func(f Fragment) bool { return f.SQL != peer.Counts() })...)
	}
	// One fragment may start with another.
	slices.SortStableFunc(fragments, func(a, b Fragment) int { return len(b.SQL) - len(a.SQL) })
	var pairs []string
	for _, f := range fragments {
		pairs = append(pairs, f.SQL, f.Public)
	}
	return strings.NewReplacer(pairs...)
}
