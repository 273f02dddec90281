package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
)

// Schema creates the couplet schema or brings it up to date, and reports whether it had to.
// It then generates the functions of every stored couple, since a caller from SQL cannot.
func Schema(ctx context.Context, tx *session.Tx) (changed bool, err error) {
	if changed, err = store.Install(ctx, tx); !changed || err != nil {
		return changed, err
	}
	stored, err := store.AllCouples(ctx, tx)
	if err != nil || len(stored) == 0 {
		return true, err
	}
	groups := map[uint32][]*member{}
	for _, c := range stored {
		if err := installBase(ctx, tx, c); err != nil {
			return true, err
		}
		groups[c.TargetOID] = append(groups[c.TargetOID], storedMember(c))
	}
	s := &Stream{tx: tx, file: &config.File{}, State: &store.Stream{}}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b *member) int { return cmp.Compare(len(a.layout.After), len(b.layout.After)) })
		// A couple that no longer fits the database keeps only its base, until its own next run brings a definition that does.
		_ = session.Try(ctx, tx, false, func() error { return s.regenerateStored(ctx, group) })
	}
	for _, group := range groups {
		for _, m := range group {
			// A user's view can keep a column as it is.
			_ = session.Try(ctx, tx, false, func() error { return freeTypes(ctx, tx, m, stored) })
		}
	}
	_, err = tx.Exec(ctx, "SELECT couplet.hand_to_owner()")
	return true, err
}

// installBase gives a couple the functions that read its base, from its stored state alone.
func installBase(ctx context.Context, tx *session.Tx, c *store.Couple) error {
	source := sqlgen.Source{SQL: c.Runtime.Source, Alias: c.Runtime.Alias, Managed: c.Runtime.Row == sqlgen.RowColumn, Addressable: c.Runtime.Row == "ctid"}
	layout, err := followTypes(ctx, tx, &c.Layout)
	if err != nil {
		return err
	}
	spec := sqlgen.FromLayout(*layout, c.Definition, sqlgen.Stream{SearchPath: c.Stream.SearchPath, Timezone: c.Stream.Timezone}, source)
	if err := hideInBase(ctx, tx, spec); err != nil {
		return err
	}
	functions, err := spec.BaseFunctions()
	if err == nil {
		_, err = tx.Exec(ctx, fmt.Sprintf("SELECT couplet.drop_functions(%d);\n%s", c.ID, functions))
	}
	if err == nil {
		_, err = tx.Exec(ctx, "UPDATE couplet.couple_state SET runtime = runtime || $2, digest = '', shape = '' WHERE id = $1", c.ID, store.JSON(spec.BaseRuntime()))
	}
	return err
}

// freeTypes takes the target's types out of a stream table of format 2, once the couple no longer stores them either.
func freeTypes(ctx context.Context, tx *session.Tx, m *member, all []*store.Couple) error {
	if m.spec == nil || !m.input.Source.Managed {
		return nil
	}
	var siblings []*config.Couple
	for _, c := range all {
		if c.Table.ID == m.table.State.ID || mayRead(c.Definition, m.table.State.Relation().Name) {
			siblings = append(siblings, c.Definition)
		}
	}
	columns := map[string]string{}
	for _, old := range m.stored.Layout.Fields {
		i := slices.IndexFunc(m.spec.Fields, func(f sqlgen.Field) bool { return f.Name() == old.Name() })
		if i >= 0 && old.From != "" && old.Type.Builtin == "" && m.spec.Fields[i].Type.Builtin != "" &&
			!needsEnum(old.From, cmp.Or(m.spec.Fields[i].Enum, &catalog.Type{}).Labels, siblings, m.stream.Assertions) {
			columns[old.From] = m.spec.Fields[i].Type.Plain
		}
	}
	if len(columns) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, "SELECT couplet.retype_stream_table($1, $2)", m.table.State.ID, store.JSON(columns))
	return err
}

// regenerateStored does nothing where the target is not the table that the couples last had.
func (s *Stream) regenerateStored(ctx context.Context, group []*member) error {
	target, err := catalog.Describe(ctx, s.tx, group[0].layout.Target)
	if err != nil || target == nil || target.OID != group[0].stored.TargetOID {
		return err
	}
	setGroup(group)
	return s.regenerate(ctx, group, target, Options{})
}
