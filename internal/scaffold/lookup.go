package scaffold

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// lookup finds a parent's row by a unique column.
type lookup struct {
	table string
	by    *catalog.Column
	// wait is set if some values match nothing.
	wait bool
}

// candidate is a source column that may hold the values of a parent's unique column.
type candidate struct {
	from *column
	by   *catalog.Column
	// missing are the sampled values that the parent lacks.
	missing   []string
	nameMatch int
}

// How closely a source column's name matches the foreign key.
const (
	unrelated = iota
	related
	sameName
)

func (d *drafter) proposeLookups(ctx context.Context) error {
	for _, key := range d.Table.ForeignKeys {
		if len(key.Columns) > 1 || d.Table.Column(key.Columns[0]).Generated {
			continue
		}
		err := session.Try(ctx, d.tx, false, func() error { return d.proposeLookup(ctx, key) })
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "42501" {
			d.notef("no lookup was tried for %q, since this role may not read %s", key.Columns[0], key.Parent)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (d *drafter) proposeLookup(ctx context.Context, key catalog.ForeignKey) error {
	parent, err := catalog.Describe(ctx, d.tx, key.Parent)
	if err != nil || parent == nil {
		return err
	}
	table, visible := parent.String(), false
	if err := d.tx.QueryRow(ctx, "SELECT pg_table_is_visible($1::oid)", parent.OID).Scan(&visible); err != nil {
		return err
	} else if visible && !strings.Contains(parent.Name.Name, ".") {
		table = parent.Name.Name
	}
	to := d.Table.Column(key.Columns[0])
	best, err := d.bestCandidate(ctx, key, parent)
	if err != nil {
		return err
	}
	m := d.mappingTo(to.Name)
	if best == nil {
		if m == nil {
			d.notef("%q refers to %s, and no column of the source was found to hold a key of it; if that table is to be filled first, add a lookup by hand", to.Name, table)
		} else if len(m.from.sample) > 0 {
			d.todof("%q refers to %s, which lacks the values of %q; fill that table first, or make it a lookup", to.Name, table, m.from.header)
		}
		return nil
	}
	if m == nil {
		m = &mapping{to: to}
		d.mappings = append(d.mappings, m)
	}
	m.from = best.from
	if best.by.Name != key.ParentColumns[0] {
		m.lookup = &lookup{table: table, by: best.by, wait: len(best.missing) > 0}
	}
	switch {
	case len(best.missing) == 0:
	case m.lookup != nil:
		d.notef("%s has no %q for some values of %q, such as %q; those rows will wait for one", table, best.by.Name, m.from.header, best.missing[0])
	default:
		d.todof("%s has no %q for some values of %q, such as %q; add them there, or fix the source", table, best.by.Name, m.from.header, best.missing[0])
	}
	return nil
}

// bestCandidate goes by names first and by values second. It returns nil if no column will do.
func (d *drafter) bestCandidate(ctx context.Context, key catalog.ForeignKey, parent *catalog.Table) (best *candidate, err error) {
	// The column that is referred to comes first: where it fits as well as another, no lookup is needed.
	unique := slices.Clone(key.ParentColumns)
	// A copy of the table, down to the column's type, holds the same keys, whatever else they may match by chance.
	own := d.mappingTo(key.Columns[0])
	copied := own != nil && own.from.sourceType == own.to.Type.Declared && d.isCopy()
	for _, name := range parent.ColumnNames() {
		if !copied && name != unique[0] && parent.UniqueOn([]string{name}) {
			unique = append(unique, name)
		}
	}
	for _, name := range unique {
		candidates := d.candidates(key, parent.Column(name))
		found, err := d.findValues(ctx, parent, parent.Column(name), candidates)
		if err != nil {
			return nil, err
		}
		for _, c := range candidates {
			c.missing = slices.DeleteFunc(slices.Sorted(maps.Keys(c.from.sample)), func(value string) bool { return found[canonicalText(c.by, value)] })
			if len(c.missing) > 0 && (c.nameMatch == unrelated || 2*len(c.missing) > len(c.from.sample)) {
				continue
			}
			if best == nil || c.nameMatch > best.nameMatch || c.nameMatch == best.nameMatch && len(c.missing) < len(best.missing) {
				best = c
			}
		}
	}
	return best, nil
}

// candidates leaves out what would match by chance: small numbers are found among any table's ids,
// and a column that is already mapped, or that could be meant for another foreign key, must also match by name.
func (d *drafter) candidates(key catalog.ForeignKey, by *catalog.Column) (all []*candidate) {
	shared := slices.ContainsFunc(d.Table.ForeignKeys, func(other catalog.ForeignKey) bool { return other.ParentOID == key.ParentOID && other.Name != key.Name })
	self := key.ParentOID == d.Table.OID
	subjects := []string{strings.Join(slices.DeleteFunc(words(key.Columns[0]), keyLike.MatchString), "_")}
	if !shared && !self {
		subjects = append(subjects, key.Parent.Name)
	}
	for _, from := range d.columns {
		c := &candidate{from: from, by: by}
		if from.match != nil && from.match.Name == key.Columns[0] {
			c.nameMatch = sameName
		} else if slices.ContainsFunc(subjects, func(subject string) bool { return mentions(from.name, subject) }) {
			c.nameMatch = related
		}
		needsName := shared || self || from.match != nil || d.uses(from) || slices.Contains(integers, by.Type.Builtin) || by.Type.Builtin == "numeric"
		taken := d.mappingTo(key.Columns[0]) != nil && c.nameMatch != sameName
		if len(from.sample) > 0 && !taken && (c.nameMatch > unrelated || !needsName) {
			all = append(all, c)
		}
	}
	return all
}

func words(name string) []string { return strings.Split(names.Snake(name), "_") }

// mentions reports whether name has a word for each of subject's, in full or shortened: dept_code mentions department.
func mentions(name, subject string) bool {
	return !slices.ContainsFunc(words(subject), func(wanted string) bool {
		return !slices.ContainsFunc(words(name), func(word string) bool { return abbreviates(word, wanted) || abbreviates(wanted, word) })
	})
}

func abbreviates(short, long string) bool {
	if len(short) < 3 || long == "" || short[0] != long[0] {
		return short == long && short != ""
	}
	for _, letter := range short {
		var found bool
		if _, long, found = strings.Cut(long, string(letter)); !found {
			return false
		}
	}
	return true
}

// canonicalText writes a value as the column's cast to text would.
func canonicalText(by *catalog.Column, value string) string {
	switch builtin := by.Type.Builtin; {
	case slices.Contains(integers, builtin):
		if n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64); err == nil {
			return strconv.FormatInt(n, 10)
		}
	case builtin == "uuid":
		return strings.ToLower(value)
	}
	return value
}

// findValues tells which of the candidates' values the parent has or, if it is the target itself, will have.
func (d *drafter) findValues(ctx context.Context, parent *catalog.Table, by *catalog.Column, candidates []*candidate) (map[string]bool, error) {
	found := map[string]bool{}
	var asked []string
	for _, c := range candidates {
		for value := range c.from.sample {
			if !strings.Contains(value, "\x00") {
				asked = append(asked, canonicalText(by, value))
			}
		}
	}
	if len(asked) == 0 {
		return found, nil
	}
	var known []string
	text := sqltext.Ident(by.Name) + "::text"
	if err := d.tx.QueryRow(ctx, "SELECT ARRAY(SELECT "+text+" FROM "+parent.SQL()+" WHERE "+text+" = ANY ($1::text[]))", asked).Scan(&known); err != nil {
		return nil, err
	}
	for _, value := range known {
		found[value] = true
	}
	own := d.mappingTo(by.Name)
	if parent.OID != d.Table.OID || own == nil {
		return found, nil
	}
	wanted := map[uint64]string{}
	for _, value := range asked {
		wanted[own.from.hash([]byte(value), new([]byte))] = value
	}
	return found, d.hashes.scan(ctx, []int{own.from.index}, nil, func(sum, _ uint64, _ int64) bool {
		if value, ok := wanted[sum]; ok {
			found[value] = true
		}
		return true
	})
}
