// Package install keeps a stream's stored state and generated functions in step with its configuration
// and with the catalog. When neither has changed, it only reads.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
)

// Stream is one stream within one transaction, which holds its locks.
type Stream struct {
	tx     *session.Tx
	file   *config.File
	config *config.Stream
	// State is the stream's stored row.
	State *store.Stream
	// Notices are for the user.
	Notices []string
	// Tables are the stream's, in the order of the configuration.
	Tables []*Table

	// own are the stream's couples in the order of the file, and others those of other streams on their targets.
	own, others []*member
	// relations holds the targets and other tables that have been described.
	relations map[catalog.Name]*catalog.Table
}

// member is a couple on its way from what is stored to what is configured.
type member struct {
	input  sqlgen.Input
	stream *store.Stream
	// table is the stream table that the couple belongs to.
	table *Table
	// stored is nil for a couple that has never run.
	stored         *store.Couple
	position, turn int
	spec           *sqlgen.Spec
	// layout is the one in force: the stored one, until a spec replaces it.
	layout *sqlgen.Layout
	// stale is set once the base table holds every entry and must be built anew.
	stale bool
}

// storedMember is a couple of another stream, of which only the stored state is known.
func storedMember(c *store.Couple) *member {
	return &member{
		stream: &c.Stream, table: &Table{State: &c.Table}, stored: c, position: c.Position, turn: c.Runtime.Turn, layout: &c.Layout,
		input: sqlgen.Input{ID: c.ID, Config: c.Definition},
	}
}

func (m *member) title() string { return m.stream.Name + "." + m.input.Config.Name }

// Lock waits until no other run has the stream or any of its targets.
// With watchClient the server takes a long silence for the caller's death, so the caller must read each reply at once.
func Lock(ctx context.Context, tx *session.Tx, cfg *config.Stream, watchClient bool) error {
	targets, parents := []string{}, []string{}
	for _, c := range cfg.Couples {
		targets = append(targets, catalog.ParseName(c.Target).SQL())
		for _, m := range lookups(c) {
			parents = append(parents, catalog.ParseName(m.Lookup.Table).SQL())
		}
	}
	// Naming the stream as running keeps a trigger from starting it again, half-way through.
	_, err := tx.Exec(ctx, `SELECT CASE WHEN $4::bigint > 0 THEN set_config('lock_timeout', $4::text, true) END, CASE WHEN $5 THEN couplet.watch_client() END,
		couplet.lock_stream($1, $2, $3), couplet.drop_temp_tables($1), couplet.use_row_security(),
		set_config('couplet.running', json_build_array($1::text)::text, true)`,
		cfg.Name, targets, parents, cfg.LockTimeout.Milliseconds(), watchClient)
	return err
}

func lookups(c *config.Couple) []config.Mapping {
	return slices.DeleteFunc(slices.Clone(c.Columns), func(m config.Mapping) bool { return m.Lookup == nil })
}

// Open registers a stream and reads what its couples are about. The transaction must hold the stream's locks.
// With a *config.Error it still returns the stream, less the couples at fault, so that more can be checked.
func Open(ctx context.Context, tx *session.Tx, file *config.File, cfg *config.Stream) (*Stream, error) {
	s := &Stream{tx: tx, file: file, config: cfg}
	if err := s.register(ctx); err != nil {
		return nil, err
	}
	if err := s.findTables(ctx); err != nil {
		return nil, err
	}
	var problems config.Error
	if err := s.findCouples(ctx, &problems); err != nil {
		return nil, err
	}
	return s, problems.OrNil()
}

// Survey finds the faults in a stream's couples that Open would. It only reads, and so needs no lock.
func Survey(ctx context.Context, tx *session.Tx, file *config.File, cfg *config.Stream) error {
	stored, err := store.FindStream(ctx, tx, cfg.Name)
	if err != nil {
		return err
	}
	s := &Stream{tx: tx, file: file, config: cfg, State: cmp.Or(stored, &store.Stream{}), relations: map[catalog.Name]*catalog.Table{}}
	for _, table := range cfg.Tables() {
		s.Tables = append(s.Tables, &Table{stream: s, Config: table})
	}
	var problems config.Error
	return cmp.Or(s.findCouples(ctx, &problems), problems.OrNil())
}

func (s *Stream) findCouples(ctx context.Context, problems *config.Error) error {
	for i, c := range s.config.Couples {
		table := s.Tables[slices.IndexFunc(s.Tables, func(t *Table) bool { return slices.Contains(t.Config.Couples, c) })]
		m := &member{stream: s.State, table: table, position: i, input: sqlgen.Input{Config: c}}
		if err := s.describe(ctx, m); err == nil {
			s.own = append(s.own, m)
		} else if !collectProblems(problems, err) {
			return err
		}
	}
	return s.matchStored(ctx, problems)
}

// collectProblems adds the problems of err, if it is about the configuration.
func collectProblems(problems *config.Error, err error) bool {
	found, ok := errors.AsType[*config.Error](err)
	if ok {
		problems.Problems = append(problems.Problems, found.Problems...)
	}
	return ok
}

func (s *Stream) register(ctx context.Context) error {
	cfg := s.config
	settings := store.Settings{
		Name: cfg.Name, ConfigPath: s.file.Path, Position: slices.Index(s.file.Streams, cfg),
		Assertions: append([]string{}, cfg.Assert...), SearchPath: s.tx.SearchPath, Timezone: s.tx.Timezone,
		Variables: config.Variables{},
		History:   int64(cmp.Or(cfg.History, config.DefaultHistory).Seconds()),
		Journal:   int64(math.Ceil(max(0, cmp.Or(cfg.Journal, config.DefaultJournal)).Seconds())),
	}
	maps.Copy(settings.Variables, cfg.AssertVariables)
	if cfg.Timezone != "" {
		settings.Timezone = cfg.Timezone
	} else if err := s.checkInferredZone(ctx); err != nil {
		return err
	}
	_, err := s.tx.Exec(ctx, "SELECT set_config('timezone', $1, true)", settings.Timezone)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "22023" {
		return config.Errorf(cfg.Line, "the server knows no timezone %q; pg_timezone_names lists them", cfg.Timezone)
	} else if err != nil {
		return err
	}
	s.State, err = store.SaveStream(ctx, s.tx, settings)
	return err
}

// describe reads the target and the parents of a couple.
func (s *Stream) describe(ctx context.Context, m *member) error {
	cfg := m.input.Config
	var problems config.Error
	target, err := s.lookUp(ctx, cfg, cfg.Target, cfg.Line)
	if err != nil && !collectProblems(&problems, err) {
		return err
	}
	if target != nil && target.Kind != "r" && target.Kind != "p" {
		problems.Addf(cfg.Line, "couple %s: the target %s is not a table; name the table that holds its rows", cfg.Name, target.Name)
	}
	if target != nil && m.table.relation != nil && target.OID == m.table.relation.OID {
		problems.Addf(cfg.Line, "couple %s: the target %s is the stream table itself; remove table from the stream", cfg.Name, target.Name)
	}
	m.input.Target, m.input.Parents = target, map[string]*catalog.Table{}
	for _, mapping := range lookups(cfg) {
		name := mapping.Lookup.Table
		if m.input.Parents[name], err = s.lookUp(ctx, cfg, name, mapping.Line); err != nil && !collectProblems(&problems, err) {
			return err
		}
	}
	if err := s.describeReferences(ctx, m, &problems); err != nil {
		return err
	}
	return problems.OrNil()
}

// lookUp describes a relation that a couple names.
func (s *Stream) lookUp(ctx context.Context, cfg *config.Couple, name string, line int) (*catalog.Table, error) {
	if table := s.relations[catalog.ParseName(name)]; table != nil {
		return table, nil
	}
	table, err := catalog.Describe(ctx, s.tx, catalog.ParseName(name))
	if err != nil {
		return nil, err
	}
	if table == nil {
		suggestion, err := catalog.Suggest(ctx, s.tx, name)
		if err != nil {
			return nil, err
		}
		return nil, config.Errorf(line, "couple %s: there is no table %q%s", cfg.Name, name, suggestion)
	}
	s.relations[catalog.ParseName(name)] = table
	return table, nil
}

// matchStored pairs the configured couples with the stored ones. A stored couple remembers overrides
// and exclusions, so one that has no successor, or another target, stops the run.
func (s *Stream) matchStored(ctx context.Context, problems *config.Error) error {
	var targets []*catalog.Table
	for _, m := range s.own {
		targets = append(targets, m.input.Target)
	}
	stored, err := store.Couples(ctx, s.tx, s.State.ID, targets)
	if err != nil {
		return err
	}
	for _, c := range stored {
		title := c.Stream.Name + "." + c.Name
		if c.Stream.ID != s.State.ID {
			s.others = append(s.others, storedMember(c))
			if c.Stream.ConfigPath == s.file.Path && s.file.Stream(c.Stream.Name) == nil {
				problems.Addf(s.config.Line, "the stream %s, which also couples %s, is no longer in this file; %s",
					c.Stream.Name, c.Layout.Target, renameOrForget(c.Stream.Name, "NEW"))
			}
			continue
		}
		i := slices.IndexFunc(s.own, func(m *member) bool { return m.input.Config.Name == c.Name })
		if i < 0 {
			if s.config.Couple(c.Name) == nil {
				problems.Addf(s.config.Line, "the couple %s is no longer in this file; %s", title, renameOrForget(title, c.Stream.Name+".NEW"))
			}
			continue
		}
		m := s.own[i]
		m.stored, m.layout, m.input.ID = c, &c.Layout, c.ID
		if !couples(c, m.input.Target) {
			problems.Addf(m.input.Config.Line, "couple %s: its overrides and exclusions are those of %s, not of %s; "+
				"give the couple for the new target another name, and drop the old one with: couplet forget %s",
				c.Name, c.Layout.Target, m.input.Target.Name, title)
		}
	}
	return nil
}

// couples reports whether a stored couple is on the table, which may have been renamed or made anew.
func couples(c *store.Couple, table *catalog.Table) bool {
	return c.TargetOID == table.OID || c.Layout.Target == table.Name
}

func renameOrForget(old, replacement string) string {
	return fmt.Sprintf("if it was renamed, keep its overrides and exclusions with: couplet rename %s %s; if it was removed: couplet forget %[1]s", old, replacement)
}
