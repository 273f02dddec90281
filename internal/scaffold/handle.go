package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/names"
)

// maxHandle is the most columns that are tried together as a handle.
const maxHandle = 12

var (
	keyLike = regexp.MustCompile(`(^|_)(id|key|code|no|nr|num|number|ref|sku|isbn|uuid|guid|email)($|_)`)
	// measureTypes make poor handles: their values may be unique, but are expected to change.
	measureTypes = []string{"numeric", "float4", "float8", "money", "json", "jsonb", "xml"}
)

func (d *drafter) chooseHandle(ctx context.Context) error {
	if err := d.findSoftDeletes(ctx); err != nil {
		return err
	}
	if err := d.compareIDs(ctx); err != nil {
		return err
	}
	constraints := d.constraints()
	for _, propose := range []func() error{
		d.givenHandle,
		func() error { return d.handleFromConstraints(ctx, constraints) },
		func() error { return d.handleFromData(ctx) },
	} {
		if err := propose(); err != nil {
			return err
		} else if d.handle != nil {
			break
		}
	}
	if d.handle == nil {
		return d.noHandle()
	}
	v, err := d.try(ctx, d.handle, d.handle)
	if d.distinct = v.repeats > 0; err == nil && v.isKey() && d.distinct {
		err = d.explainRepeats(ctx, v)
	} else if !v.isKey() {
		d.todof("lines %d and %d have the same handle, %s, and differ elsewhere; fix the source, or choose another handle", v.duplicateLines[0], v.duplicateLines[1], targets(d.handle))
	}
	for _, m := range d.handle {
		if m.from.nulls > 0 && !m.to.NotNull {
			d.todof("the handle's %q is empty in %s, first on line %d; fix the source, or leave such rows out with where", m.from.header, rows(m.from.nulls), m.from.firstNull)
		}
	}
	for _, other := range constraints {
		if err != nil || slices.Equal(other, d.handle) || slices.ContainsFunc(other, d.ownsID) {
			continue
		}
		if v, err = d.try(ctx, other, d.handle); !v.isKey() {
			d.todof("lines %d and %d have the same %s, which is unique in %s; fix the source", v.duplicateLines[0], v.duplicateLines[1], targets(other), d.Target)
		}
	}
	return err
}

func (d *drafter) noHandle() error {
	advice := "name the ones that should with --handle"
	if key := slices.Concat(d.constraints()...); slices.ContainsFunc(key, hasNulls) {
		c := key[slices.IndexFunc(key, hasNulls)].from
		advice = fmt.Sprintf("%q is empty in %s, first on line %d, so fix the source, give --footer if that is a last line of totals, or %s",
			c.header, rows(c.nulls), c.firstNull, advice)
	}
	if unused := d.unusedColumns(); len(unused) > 0 {
		advice += fmt.Sprintf(". Nothing in the table matches %s; if the handle needs those, fill the tables that they refer to first, "+
			"or rename the cells with --columns and --skip 1", headers(unused))
	}
	return fmt.Errorf("%s: found no handle: no columns that match %s are filled in every row and tell the rows apart; %s", d.layout.Name, d.Target, advice)
}

// explainRepeats says how many rows distinct leaves out, and whether they differ in columns that are not synced.
func (d *drafter) explainRepeats(ctx context.Context, v keyCheck) error {
	whole, err := d.tryWholeRows(ctx, d.handle)
	lines, how := v.repeatLines, "are the same"
	if !whole.isKey() {
		lines, how = whole.duplicateLines, "have the same handle, and differ only in columns that are not synced"
	}
	d.notef("the source's %s become %s in the table, by distinct: for example, lines %d and %d %s", rows(d.Rows), rows(d.Rows-v.repeats), lines[0], lines[1], how)
	return err
}

func (d *drafter) givenHandle() error {
	filled := each(d.mappings, func(m *mapping) string { return m.to.Name })
	for _, given := range d.Handle {
		name, ok := names.Match(given, filled)
		if !ok {
			return config.Errorf(0, "--handle: the source fills no column %q of %s%s", given, d.Target, names.DidYouMean(given, filled))
		}
		d.handle = append(d.handle, d.mappingTo(name))
	}
	return nil
}

// constraints lists the unique constraints that the source fills: the primary key, then the narrowest, and last the ids that are left to the table.
func (d *drafter) constraints() [][]*mapping {
	var primary, natural, surrogate [][]*mapping
	for _, index := range d.Table.Indexes {
		switch key := each(index.Columns, d.mappingTo); {
		case !index.Unique || slices.Contains(key, nil) || index.Predicate != "" && !d.softDeletes[index.Name]:
		case slices.ContainsFunc(key, d.ownsID):
			surrogate = append(surrogate, key)
		case index.Primary:
			primary = append(primary, key)
		default:
			natural = append(natural, key)
		}
	}
	slices.SortStableFunc(natural, func(a, b []*mapping) int { return len(a) - len(b) })
	return slices.Concat(primary, natural, surrogate)
}

// findSoftDeletes notes the partial indexes whose predicate could be the couple's target_where:
// it reads nothing that the source fills, and the defaults do not keep a new row out of it.
func (d *drafter) findSoftDeletes(ctx context.Context) error {
	filled := map[string]string{}
	for _, m := range d.mappings {
		filled[m.to.Name] = ""
	}
	d.softDeletes = map[string]bool{}
	for _, index := range d.Table.Indexes {
		if !index.Unique || index.Predicate == "" ||
			slices.ContainsFunc(index.Uses, func(name string) bool { return !slices.Contains(index.Columns, name) && d.mappingTo(name) != nil }) {
			continue
		}
		fails, err := d.Table.NewRowFails(ctx, d.tx, index.Predicate, filled)
		if err != nil {
			return err
		}
		d.softDeletes[index.Name] = !fails
	}
	return nil
}

// targetWhere is the predicate of the partial index that alone keeps the handle unique, or empty.
func (d *drafter) targetWhere() string {
	handle := each(d.handle, func(m *mapping) string { return m.to.Name })
	for _, index := range d.Table.Indexes {
		if !d.Table.UniqueOn(handle) && d.Table.UniqueAmong(handle, index.Predicate) && d.softDeletes[index.Name] {
			return index.Predicate
		}
	}
	return ""
}

func hasNulls(m *mapping) bool { return m.from.nulls > 0 }

// handleFromConstraints takes the first constraint that the data satisfies. Failing that it takes one
// that the data violates, since the table would refuse those rows under any other handle too.
func (d *drafter) handleFromConstraints(ctx context.Context, constraints [][]*mapping) error {
	for _, key := range constraints {
		if slices.ContainsFunc(key, hasNulls) {
			continue
		}
		v, err := d.try(ctx, key, key)
		if err != nil || v.isKey() {
			if d.handle, d.reason = key, "unique in the table and in the source"; v.repeats > 0 {
				d.reason = "unique in the table; the source repeats it"
			}
			return err
		}
		if d.handle == nil && !slices.ContainsFunc(key, d.ownsID) {
			d.handle, d.reason = key, "TO DO: unique in the table, but not in the source"
		}
	}
	return nil
}

// handleFromData tries each column that is named like a key. Then it adds columns,
// those first, until they tell the rows apart, and drops the ones that are not needed for that.
func (d *drafter) handleFromData(ctx context.Context) error {
	rank := func(m *mapping) int {
		switch {
		case m.lookup != nil:
			return 1
		case keyLike.MatchString(names.Snake(m.to.Name)):
			return 0
		case slices.Contains(measureTypes, m.to.Type.Builtin):
			return 3
		}
		return 2
	}
	usable := slices.DeleteFunc(slices.Clone(d.mappings), func(m *mapping) bool { return hasNulls(m) || m.insertOnly || rank(m) == 3 })
	slices.SortStableFunc(usable, func(a, b *mapping) int { return cmp.Compare(rank(a), rank(b)) })
	usable = usable[:min(len(usable), maxHandle)]

	var err error
	take := func(key []*mapping) bool {
		var v keyCheck
		if err == nil {
			v, err = d.tryWholeRows(ctx, key)
		}
		if v.isKey() {
			if d.handle, d.reason = key, "unique in the source; check that it always will be"; v.repeats > 0 {
				d.reason = "repeated in the source only where the whole row is; check that this will always hold"
			}
		}
		return v.isKey()
	}
	found := slices.ContainsFunc(usable, func(m *mapping) bool { return rank(m) == 0 && take([]*mapping{m}) })
	for n := 1; n <= len(usable) && !found; n++ {
		found = take(usable[:n])
	}
	for i := len(d.handle) - 2; i >= 0; i-- {
		take(slices.Delete(slices.Clone(d.handle), i, i+1))
	}
	if found {
		d.notef("the handle, %s, was chosen from this data alone; check that it identifies a row, and never changes", targets(d.handle))
	}
	return err
}

// try checks whether key is unique, comparing rows by the columns that would be synced with this handle.
func (d *drafter) try(ctx context.Context, key, handle []*mapping) (keyCheck, error) {
	rest := slices.DeleteFunc(slices.Clone(d.mappings), func(m *mapping) bool {
		return slices.Contains(key, m) || d.ownsID(m) && !slices.Contains(handle, m)
	})
	return d.tryCells(ctx, each(key, sourceIndex), each(rest, sourceIndex))
}

// tryWholeRows checks whether key is unique, comparing rows by all of the source's columns.
func (d *drafter) tryWholeRows(ctx context.Context, key []*mapping) (keyCheck, error) {
	return d.tryCells(ctx, each(key, sourceIndex), each(d.columns, func(c *column) int { return c.index }))
}

func sourceIndex(m *mapping) int { return m.from.index }

func (d *drafter) tryCells(ctx context.Context, key, rest []int) (keyCheck, error) {
	asked := fmt.Sprint(key, rest)
	if v, known := d.keyChecks[asked]; known {
		return v, nil
	}
	v, err := d.hashes.try(ctx, key, rest)
	d.keyChecks[asked] = v
	return v, err
}

func targets(mappings []*mapping) string {
	return shortList(each(mappings, func(m *mapping) string { return m.to.Name }))
}
