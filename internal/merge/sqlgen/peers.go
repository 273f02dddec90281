package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// Several couples on one target. Of those that sync a cell and whose upstream has the row, the earliest
// controls it, and only that one's base says whether the cell was edited. When control moves, so does that base.

// Alias stands for the couple's entry when it is joined as a peer.
func (l *Layout) Alias() string { return fmt.Sprintf("peer_%d", l.ID) }

// JoinPeers joins each peer's entry for the row target.
func (s *Spec) JoinPeers() string {
	var sql strings.Builder
	for _, p := range s.Peers {
		fmt.Fprintf(&sql, "\n    LEFT JOIN %s %s ON %s AND %[2]s.state <> 'gone'", p.Base(), p.Alias(), p.Locates("target", p.Alias()))
	}
	return sql.String()
}

// Sharing lists the peers that sync the cell too.
func (s *Spec) Sharing(f Field) []*Layout {
	return slices.DeleteFunc(slices.Clone(s.Peers), func(p *Layout) bool { return p.Cell(f.current()) == nil })
}

// Shared lists the cells that the peer syncs too.
func (s *Spec) Shared(peer *Layout) []Field {
	return slices.DeleteFunc(s.Cells(), func(f Field) bool { return peer.Cell(f.current()) == nil })
}

// Theirs is the peer's field for the same column as f.
func (l *Layout) Theirs(f Field) *Field { return l.find(f.Role, f.current()) }

// KeysOf lists the keys of the lookup that gives a cell.
func (l *Layout) KeysOf(cell Field) []Field {
	return l.fields(func(f Field) bool { return f.Role == RoleKey && f.Column == cell.Column })
}

// Yields is true where an earlier peer controls the cell.
func (s *Spec) Yields(f Field) string {
	earlier := slices.DeleteFunc(s.Sharing(f), func(p *Layout) bool { return !slices.Contains(s.After, p.ID) })
	return anyLive(earlier)
}

func anyLive(peers []*Layout) string {
	return anyOf(each(peers, func(p *Layout) string { return live(p.Alias()) }))
}

// Ceded is true where a peer has left the row to others.
func (s *Spec) Ceded() string {
	return "(" + anyOf(each(s.Peers, func(p *Layout) string { return p.Alias() + ".state = 'ceded'" })) + " IS TRUE)"
}

// Claimed is true where a peer that inserts rows has this one.
func (s *Spec) Claimed() string {
	inserting := slices.DeleteFunc(slices.Clone(s.Peers), func(p *Layout) bool { return !p.Inserts || !s.Inserts })
	return anyLive(inserting)
}

// ExcludedByPeer is true where a peer knows the entry's row, which must be absent, as deleted locally.
func (s *Spec) ExcludedByPeer(entry string) string {
	var conditions []string
	for _, p := range s.Peers {
		if !p.Inserts || !s.Inserts || !slices.Equal(slices.Sorted(slices.Values(p.Handle())), slices.Sorted(slices.Values(s.Handle()))) {
			continue
		}
		matches := each(s.Locator(), func(f Field) string { return p.synced(f.current()).Of("other") + " = " + f.Of(entry) })
		conditions = append(conditions, fmt.Sprintf("EXISTS (SELECT FROM %s other WHERE %s AND other.state IN ('synced', 'excluded', 'gone'))", p.Base(), allOf(matches)))
	}
	return anyOf(conditions)
}

// Override is a cell, and the condition under which it is an override.
type Override struct {
	Field
	When string
}

// Overrides lists the couple's own cells, for the row target and the entry base, after JoinPeers.
func (s *Spec) Overrides() []Override { return s.overridesOf(&s.Layout) }

// Holds lists the cells of every couple on the target in which an edit keeps the row from being deleted.
func (s *Spec) Holds() []Override {
	holds := s.Overrides()
	for _, p := range s.Peers {
		holds = append(holds, s.overridesOf(p)...)
	}
	own := len(s.Cells())
	for i, o := range holds {
		if o.LocalEdits == config.Overwrite {
			o.When = "false"
		}
		if i < own {
			if o.adoptsAnyValue() { // A row that left before its column was mapped is never adopted.
				o.When = fmt.Sprintf("(%s OR %s AND NOT %s)", o.When, o.Unset("base"), o.Blank("target"))
			}
			o.When += " AND NOT " + s.ReleasesRow()
		}
		holds[i] = o
	}
	return slices.DeleteFunc(holds, func(o Override) bool { return o.When == "false" })
}

func (s *Spec) overridesOf(owner *Layout) []Override {
	alias := func(l *Layout) string {
		if l.ID == s.ID {
			return "base"
		}
		return l.Alias()
	}
	var overrides []Override
	for _, f := range owner.Cells() {
		conditions := []string{f.Edited(alias(owner))}
		if owner.ID != s.ID {
			conditions = append(conditions, alias(owner)+".state IS NOT NULL")
		}
		for _, other := range append([]*Layout{&s.Layout}, s.Peers...) {
			if other.ID == owner.ID || other.Cell(f.current()) == nil {
				continue
			}
			controls := live(alias(other))
			if !slices.Contains(owner.After, other.ID) {
				controls += " AND NOT " + live(alias(owner))
			}
			conditions = append(conditions, "("+controls+") IS NOT TRUE")
		}
		overrides = append(overrides, Override{Field: f, When: allOf(conditions)})
	}
	return overrides
}

// Reason is a literal that names the cell as the cause of something.
func (f Field) Reason(cause string) string {
	return sqltext.Literal(fmt.Sprintf("%s %q", cause, f.current()))
}
