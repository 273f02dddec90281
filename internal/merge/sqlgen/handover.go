package sqlgen

import (
	"fmt"
	"strings"
)

// The assignments by which the base of a shared cell passes from one couple's entry to another's.

// gift is a new base for a cell, under a condition: what upstream said, and what was stored for that.
type gift struct{ when, said, stored string }

// rebase assigns to the entry q, of the couple to, the base that source gives for each cell.
func (s *Spec) rebase(to *Layout, source func(theirs Field) (gift, bool)) string {
	var list []string
	unset := "q.unset"
	for _, f := range to.Cells() {
		g, given := source(f)
		if !given {
			list = append(list, f.Stored()+" = "+f.Left("q"))
			continue
		}
		assign := func(column, value, otherwise string) {
			list = append(list, fmt.Sprintf("%s = CASE WHEN %s THEN %s ELSE %s END", column, g.when, value, otherwise))
		}
		assign(f.Name(), cast(g.said, f.Type), f.Of("q"))
		assign(f.Stored(), cast(g.stored, f.Type), f.Left("q"))
		// The value no longer goes with the key, so the lookup must be made again.
		for _, key := range to.KeysOf(f) {
			assign(key.Name(), "NULL", key.Of("q"))
		}
		unset = fmt.Sprintf("array_remove(%s, CASE WHEN %s THEN %s END)", unset, g.when, f.Label())
	}
	if s.Rewrites {
		list = append(list, "rewritten = true")
	}
	return strings.Join(append(list, "unset = nullif("+unset+", '{}')"), nextItem)
}

// HandOverTo passes the base of the cells that the entry b controls to the peer's entry q.
func (s *Spec) HandOverTo(peer *Layout) string {
	return s.rebase(peer, func(theirs Field) (gift, bool) {
		f := s.Cell(theirs.current())
		if f == nil {
			return gift{}, false
		}
		return gift{"(" + s.Yields(*f) + " OR " + f.Unset("b") + ") IS NOT TRUE", f.Of("b"), f.Left("b")}, true
	})
}

// InsertedFor makes the row t, which this couple has just inserted as planned in p, the base of the peer's entry q.
func (s *Spec) InsertedFor(peer *Layout) string {
	return s.rebase(peer, func(theirs Field) (gift, bool) {
		g := gift{"true", theirs.In("t"), theirs.In("t")}
		if f := s.Cell(theirs.current()); f != nil && s.Rewrites {
			g.said = f.Of("p")
		}
		return g, true
	})
}

// TakeOver gives the entry q, which is new to a cell or back from outside, the base that a peer has for it.
func (s *Spec) TakeOver() string {
	return s.rebase(&s.Layout, func(f Field) (gift, bool) {
		var gifts []gift
		from := func(p *Layout, theirs *Field, when string) {
			gifts = append(gifts, gift{fmt.Sprintf("%s AND (%s) IS NOT TRUE", when, theirs.Unset(p.Alias())), theirs.Of(p.Alias()), theirs.Left(p.Alias())})
		}
		for _, p := range s.Sharing(f) {
			from(p, p.Cell(f.Column), fmt.Sprintf("%s AND (%s OR NOT %s)", live(p.Alias()), f.Unset("q"), live("q")))
		}
		for _, p := range s.Peers {
			if theirs := p.Cell(f.Column); theirs != nil {
				from(p, theirs, p.Alias()+".state IS NOT NULL AND "+f.Unset("q"))
			} else if theirs := p.find(RoleUndo, f.Column); theirs != nil {
				set := p.Alias() + "." + theirs.Stored()
				gifts = append(gifts, gift{p.Alias() + ".undo AND " + f.Unset("q"), set, set})
			}
		}
		first := func(value func(gift) string) string {
			return "CASE" + strings.Join(each(gifts, func(g gift) string { return " WHEN " + g.when + " THEN " + cast(value(g), f.Type) }), "") + " END"
		}
		return gift{
			when: anyOf(each(gifts, func(g gift) string { return g.when })),
			said: first(func(g gift) string { return g.said }), stored: first(func(g gift) string { return g.stored }),
		}, gifts != nil
	})
}
