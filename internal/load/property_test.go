package load

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/strategy"
	"github.com/couplet-db/couplet/internal/testdb/seed"
)

// A modelRow is a record of the columns part, k, n and s.
type modelRow [4]string

func (r modelRow) String() string {
	cells := r
	if cells[0] = strings.TrimLeft(cells[0], "0"); cells[3] == "" {
		cells[3] = "NULL"
	}
	cells[2] = strings.Replace(cells[2], "1e1", "10", 1)
	return strings.Join(cells[:], "|")
}

// without takes one of from away for each of rows.
func without[T comparable](from, rows []T) []T {
	from = slices.Clone(from)
	for _, row := range rows {
		if i := slices.Index(from, row); i >= 0 {
			from = slices.Delete(from, i, i+1)
		}
	}
	return from
}

// A story is a series of random deliveries, and what the table must hold after them.
type story struct {
	*fixture
	*rand.Rand
	scoped, constant, keyed, managed bool
	// rows are by slice, as delivered. A slice is known under the header of its last delivery.
	rows    map[string][]modelRow
	headers map[string]string
	order   []int
}

func pick(r *rand.Rand, options ...string) string { return options[r.IntN(len(options))] }

// draw changes some slices a little or a lot.
func (s *story) draw() map[string][]modelRow {
	delivery := map[string][]modelRow{}
	for range 1 + s.IntN(2) {
		part := "1"
		if s.scoped {
			part = pick(s.Rand, "1", "2", "3")
		}
		churn := []int{0, 5, 50, 100}[s.IntN(4)]
		rows := slices.DeleteFunc(slices.Clone(s.rows[part]), func(modelRow) bool { return s.IntN(100) < churn })
		for i := s.IntN(1 + churn/2); i > 0 || len(rows) == 0; i-- {
			row := modelRow{pick(s.Rand, "", "", "0") + part, fmt.Sprint(s.IntN(4)), pick(s.Rand, "1", "1.0", "1e1"), pick(s.Rand, "", "a", `\`)}
			if s.constant {
				row[0] = part
			}
			if s.keyed {
				row[1] = fmt.Sprint(s.IntN(60))
			}
			if !s.keyed || !slices.ContainsFunc(rows, func(r modelRow) bool { return r[1] == row[1] }) {
				rows = append(rows, row)
			}
		}
		if delivery[part] = rows; s.constant {
			s.scope("part=" + part)
			break
		}
	}
	return delivery
}

func (s *story) line(cells modelRow) string {
	return strings.Join(each(s.order, func(i int) string { return cells[i] }), ",") + "\n"
}

func (s *story) deliver() {
	if s.IntN(8) == 0 {
		s.Shuffle(len(s.order), func(i, j int) { s.order[i], s.order[j] = s.order[j], s.order[i] })
	}
	s.opts.Full = s.IntN(8) == 0
	header, delivery := s.line(modelRow{"part", "k", "n", "s"}), s.draw()
	var lines, added, removed, listed, all []string
	for _, part := range []string{"1", "2", "3"} {
		if rows, ok := delivery[part]; ok {
			old := s.rows[part]
			switch {
			case !s.managed:
				now, before := each(rows, modelRow.String), each(old, modelRow.String)
				added, removed = append(added, without(now, before)...), append(removed, without(before, now)...)
			case s.opts.Full || s.headers[part] != header:
				added, removed = append(added, each(rows, modelRow.String)...), append(removed, each(old, modelRow.String)...)
			default:
				added, removed = append(added, each(without(rows, old), modelRow.String)...), append(removed, each(without(old, rows), modelRow.String)...)
			}
			s.rows[part], s.headers[part] = rows, header
			lines, listed = append(lines, each(rows, s.line)...), append(listed, fmt.Sprintf("(%s,%d)", part, len(rows)))
		}
		all = append(all, each(s.rows[part], modelRow.String)...)
	}
	s.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	o := s.load(header+strings.Join(lines, ""), int64(len(added)), int64(len(removed)))
	s.holds("part, k, n, s", all...)
	if s.managed {
		s.same(o.added, added...)
		s.same(o.removed, removed...)
	}
	if s.scoped {
		s.same(o.slices, listed...)
	}
}

// lowerThresholds returns an observer under which a few rows reach both sides of each threshold.
// Once the test and its subtests have ended, it checks that they did.
func lowerThresholds(t *testing.T, sizes map[string]int64) *strategy.Observer {
	observer := &strategy.Observer{Sizes: sizes}
	t.Cleanup(func() {
		if strings.Contains(flag.Lookup("test.run").Value.String(), "/") { // Only some subtests ran.
			return
		}
		for name := range sizes {
			for _, exceeded := range []bool{false, true} {
				if choice := (strategy.Choice{Threshold: name, Exceeded: exceeded}); observer.Choices()[choice] == 0 {
					t.Errorf("no load made the choice %+v", choice)
				}
			}
		}
	})
	return observer
}

func TestRandomDeliveries(t *testing.T) {
	observer := lowerThresholds(t, map[string]int64{
		"copy_in_chunks": 300, "resolve_slices_early": 2000, "delete_by_scan": 250, "copy_before_delete": 500,
		"compact_dead_fingerprints": 100, "compact_fingerprint_segments": 1,
	})
	for kind := range uint64(12) {
		scoped, constant, keyed, managed := kind%3 > 0, kind%3 == 2, kind%2 == 1, kind < 6
		t.Run(fmt.Sprintf("scoped=%t constant=%t keyed=%t managed=%t", scoped, constant, keyed, managed), func(t *testing.T) {
			s := &story{
				Rand: seed.Rand(t, kind), scoped: scoped, constant: constant, keyed: keyed, managed: managed,
				rows: map[string][]modelRow{}, headers: map[string]string{}, order: []int{0, 1, 2, 3},
			}
			if s.managed {
				s.fixture = newFixture(t).types("part", "integer", "n", "numeric")
				s.config.AllowEmpty = true
				s.load("part,k,n,s\n", 0, 0)
			} else {
				s.fixture = userMade(t, "CREATE TABLE t (part integer, k text, n numeric, s text)")
			}
			s.observer = observer
			if s.keyed {
				s.Exec("CREATE UNIQUE INDEX ON " + s.name.SQL() + " (k, part)")
			}
			if s.scoped {
				s.scope("part")
			}
			for run := range 40 {
				if s.deliver(); run%10 == 5 {
					s.Exec("VACUUM FULL couplet.fingerprints, " + s.name.SQL())
				}
			}
		})
	}
}
