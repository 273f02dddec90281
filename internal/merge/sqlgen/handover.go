package sqlgen

import (
	"fmt"
	"strings"
)

// The assignments by which the base of a shared cell passes from one couple's entry to another's.

// cellBase is a new base for a cell, under a condition: what upstream said, and what was stored for that.
type cellBase struct{ when, said, stored string }

// rebase assigns to the entry other, of the couple to, the base that source gives for each cell.
func (s *Spec) rebase(to *Layout, source func(theirs Field) (cellBase, bool)) string {
	var assignments []string
	unset := "other.unset"
	for _, f := range to.Cells() {
		b, given := source(f)
		if !given {
			assignments = append(assignments, f.Stored()+" = "+f.Left("other"))
			continue
		}
		assign := func(column, value, otherwise string) {
			assignments = append(assignments, fmt.Sprintf("%s = CASE WHEN %s THEN %s ELSE %s END", column, b.when, value, otherwise))
		}
		assign(f.Name(), cast(b.said, f.Type), f.Of("other"))
		assign(f.Stored(), cast(b.stored, f.Type), f.Left("other"))
		// The value no longer goes with the key, so the lookup must be made again.
		for _, key := range to.KeysOf(f) {
			assign(key.Name(), "NULL", key.Of("other"))
		}
		unset = fmt.Sprintf("array_remove(%s, CASE WHEN %s THEN %s END)", unset, b.when, f.Label())
	}
	if s.Rewrites {
		assignments = append(assignments, "rewritten = true")
	}
	return strings.Join(append(assignments, "unset = nullif("+unset+", '{}')"), nextItem)
}

// HandOverTo passes the base of the cells that the entry base controls to the peer's entry other.
func (s *Spec) HandOverTo(peer *Layout) string {
	return s.rebase(peer, func(theirs Field) (cellBase, bool) {
		f := s.Cell(theirs.current())
		if f == nil {
			return cellBase{}, false
		}
		return cellBase{"(" + s.Yields(*f) + " OR " + f.Unset("base") + ") IS NOT TRUE", f.Of("base"), f.Left("base")}, true
	})
}

// InsertedFor makes the row target, which this couple has just inserted from the row plan, the base of the peer's entry other.
func (s *Spec) InsertedFor(peer *Layout) string {
	return s.rebase(peer, func(theirs Field) (cellBase, bool) {
		b := cellBase{"true", theirs.In("target"), theirs.In("target")}
		if f := s.Cell(theirs.current()); f != nil && s.Rewrites {
			b.said = f.Of("plan")
		}
		return b, true
	})
}

// TakeOver gives the entry other, which is new to a cell or back from outside, the base that a peer has for it.
func (s *Spec) TakeOver() string {
	return s.rebase(&s.Layout, func(f Field) (cellBase, bool) {
		var bases []cellBase
		from := func(p *Layout, theirs *Field, when string) {
			bases = append(bases, cellBase{fmt.Sprintf("%s AND (%s) IS NOT TRUE", when, theirs.Unset(p.Alias())), theirs.Of(p.Alias()), theirs.Left(p.Alias())})
		}
		for _, p := range s.Sharing(f) {
			from(p, p.Cell(f.Column), fmt.Sprintf("%s AND (%s OR NOT %s)", live(p.Alias()), f.Unset("other"), live("other")))
		}
		for _, p := range s.Peers {
			if theirs := p.Cell(f.Column); theirs != nil {
				from(p, theirs, p.Alias()+".state IS NOT NULL AND "+f.Unset("other"))
			} else if theirs := p.find(RoleRestore, f.Column); theirs != nil {
				set := p.Alias() + "." + theirs.Stored()
				bases = append(bases, cellBase{p.Alias() + ".undo AND " + f.Unset("other"), set, set})
			}
		}
		first := func(value func(cellBase) string) string {
			return "CASE" + strings.Join(each(bases, func(b cellBase) string { return " WHEN " + b.when + " THEN " + cast(value(b), f.Type) }), "") + " END"
		}
		return cellBase{
			when: anyOf(each(bases, func(b cellBase) string { return b.when })),
			said: first(func(b cellBase) string { return b.said }), stored: first(func(b cellBase) string { return b.stored }),
		}, bases != nil
	})
}
