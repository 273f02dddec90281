package install

import (
	"cmp"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// assignTurns keeps the order of the file, but for a couple that needs the rows which a later one inserts.
func (s *Stream) assignTurns() {
	rest := slices.Clone(s.own)
	for turn := range s.own {
		ready := slices.IndexFunc(rest, func(m *member) bool {
			return !slices.ContainsFunc(rest, func(other *member) bool { return other != m && m.follows(other) })
		})
		ready = max(ready, 0) // In a cycle the file decides.
		rest[ready].turn = turn
		rest = slices.Delete(rest, ready, ready+1)
	}
}

func (m *member) follows(other *member) bool {
	cfg, theirs := m.input.Config, other.input.Target.OID
	queries := slices.ContainsFunc(sqlgen.Expressions(cfg), func(e sqlgen.Expression) bool { return strings.Contains(strings.ToLower(e.SQL), "select") })
	if other.position < m.position && (queries || !cfg.From.IsStreamTable()) {
		return true
	}
	if theirs == m.input.Target.OID {
		return other.input.Config.Insert && !cfg.Insert
	}
	for _, parent := range m.input.Parents {
		if parent.OID == theirs {
			return true
		}
	}
	return slices.ContainsFunc(m.input.Target.ForeignKeys, func(key catalog.ForeignKey) bool { return key.ParentOID == theirs })
}

// groups returns, for each target of the stream, the couples on it in order of precedence.
// That is the order of their file; among files, the one that came to the database first wins.
func (s *Stream) groups() [][]*member {
	var groups [][]*member
	for i, m := range s.own {
		target := m.input.Target
		onTarget := func(o *member) bool { return o.input.Target.OID == target.OID }
		if slices.ContainsFunc(s.own[:i], onTarget) {
			continue
		}
		group := slices.DeleteFunc(slices.Clone(s.own), func(o *member) bool { return !onTarget(o) })
		for _, other := range s.others {
			if couples(other.stored, target) {
				group = append(group, other)
			}
		}
		first := map[string]int32{}
		for _, o := range group {
			if path, _ := s.place(o); first[path] == 0 || o.stream.ID < first[path] {
				first[path] = o.stream.ID
			}
		}
		slices.SortFunc(group, func(a, b *member) int {
			pathA, positionA := s.place(a)
			pathB, positionB := s.place(b)
			return cmp.Or(cmp.Compare(first[pathA], first[pathB]), cmp.Compare(positionA, positionB),
				cmp.Compare(a.stream.ID, b.stream.ID), cmp.Compare(a.position, b.position))
		})
		groups = append(groups, group)
	}
	return groups
}

// place says which file has a couple's stream, and where in it.
func (s *Stream) place(m *member) (path string, position int) {
	if i := slices.Index(s.file.Streams, s.file.Stream(m.stream.Name)); i >= 0 {
		return s.file.Path, i
	}
	return m.stream.ConfigPath, m.stream.Position
}
