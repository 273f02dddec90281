package scaffold

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// AddStream reads the whole of a source and the live schema, and adds a stream for them to the configuration at path.
// It creates the configuration if there is none, and otherwise leaves the rest of it as it was. It changes nothing in the database.
func AddStream(ctx context.Context, path string, opts types.DraftOptions) (*types.Drafted, error) {
	if (opts.File == "") == (len(opts.Command) == 0) || opts.Target == "" {
		return nil, config.Errorf(0, "a draft needs one source and a target")
	}
	opts.Name = cmp.Or(opts.Name, strings.ReplaceAll(catalog.ParseName(opts.Target).Name, ".", "_"))
	head, err := configHead(opts)
	if err != nil {
		return nil, err
	}
	entries, notes, err := sourceEntries(opts, path)
	if err != nil {
		return nil, err
	}
	extend := func(body string) (*config.Extended, error) {
		return config.Extend(path, head, opts.Name, body, config.Vars{Given: opts.Vars, File: opts.VarsFile, Env: os.LookupEnv})
	}
	// The bare stream shows, before the file is read, what is wrong with the options or the configuration.
	bare, err := extend("source: " + sourceYAML(entries, nil) + "\n")
	switch {
	case err != nil:
		return nil, err
	case bare.Stream(opts.Name).UnsetBesidesFile != nil && opts.TokenVariable != "":
		return nil, config.Errorf(0, "the variable %s is not set", opts.TokenVariable)
	case opts.Database == "":
	case bare.Existed && bare.NamesDatabase && bare.Database != opts.Database:
		return nil, config.Errorf(0, "%s names its database, which all of its streams use; leave out --database, or draft into another file with -c", path)
	case bare.Existed && !bare.NamesDatabase:
		notes = append(notes, "the configuration names no database, so runs use DATABASE_URL or the PG* variables")
	case !bare.Existed && !strings.Contains(head, config.Quote(opts.Database)):
		notes = append(notes, "the password was not written; give it to runs in PGPASSWORD or ~/.pgpass")
	}
	pool, err := session.NewPool(cmp.Or(opts.Database, bare.Database), 0)
	if err != nil {
		return nil, config.Errorf(0, "%v", err)
	}
	defer pool.Close()
	from := &opener{opts: opts, entries: entries, extend: extend, stream: bare.Stream(opts.Name)}
	defer from.close()
	result, err := draftFromSource(ctx, pool, from)
	if err != nil {
		return nil, engine.Explain(bare.File, err)
	}
	whole, err := extend(result.YAML)
	if err == nil && !opts.DryRun {
		err = whole.Save()
	}
	if err != nil {
		return nil, err
	}
	return &types.Drafted{
		Stream: opts.Name, Rows: result.Rows, YAML: result.YAML, CreateTable: result.CreateTable,
		ToDo: result.ToDo, Notes: append(notes, result.Notes...),
	}, nil
}

func draftFromSource(ctx context.Context, pool *session.Pool, from *opener) (*Result, error) {
	opts, kind := from.opts, sourceKind(from.opts)
	tx, err := pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.End(ctx)
	// A hidden row can only make the draft miss a lookup, and check refuses the policy.
	if _, err := tx.Exec(ctx, "SET LOCAL row_security = on"); err != nil {
		return nil, err
	}
	in := Input{
		Open: from.open, IsFile: kind == config.FromFile || kind == config.Command, Given: each(from.entries, func(e entry) string { return e.key }),
		Name: opts.Name, Target: opts.Target, Handle: opts.Handle, NoHeader: len(opts.Columns) > 0,
	}
	if in.Table, err = catalog.Describe(ctx, tx, catalog.ParseName(opts.Target)); err != nil {
		return nil, err
	}
	if in.Table != nil {
		from.expected = in.Table.ColumnNames()
	}
	return Stream(ctx, tx, in)
}

// configHead is what a new configuration has above its streams.
func configHead(o types.DraftOptions) (string, error) {
	if o.Database == "" {
		return "# With no database key here, Couplet connects by DATABASE_URL or the PG* variables.\n", nil
	}
	database, ok := WithoutPassword(o.Database)
	if !ok {
		return "", config.Errorf(0, "%v", session.ErrInvalidURL)
	}
	return "database: " + config.Quote(database) + "\n", nil
}
