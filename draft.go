package couplet

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/scaffold"
)

// DraftOptions say what [Draft] reads. Target is required, and either File or Command.
type DraftOptions struct {
	Options
	// File is a path relative to the working directory, a URL, or "-" for standard input.
	// With SourceTable or SourceQuery it is a postgres:// or mysql:// URL, or the path of an SQLite file.
	File string
	// SourceTable or SourceQuery says what to read from a database.
	SourceTable, SourceQuery string
	// Command, in place of File, is a program and its arguments.
	Command []string
	// Target is the table to keep in step. It need not exist.
	Target string
	// Name is the stream's. The default is the target's.
	Name string
	// Database connects where the configuration names no database. A new configuration gets it, less its password.
	Database string
	// Handle, if not empty, stands in place of the handle that would be proposed.
	Handle []string
	// Columns names the cells of a file that has no header.
	Columns []string
	// These are the source's keys of the same names.
	Format, Delimiter, Encoding, Sheet, Endpoint, Region, IdentityFile, KnownHosts string
	Skip                                                                           int
	Nulls                                                                          []string
	Trim                                                                           bool
	// TokenVariable names the variable that holds the source's token.
	TokenVariable string
	// DryRun writes nothing.
	DryRun bool
}

// Drafted is the stream that [Draft] wrote.
type Drafted struct {
	Stream string `json:"stream"`
	// Rows is how many rows of the source were read.
	Rows int64 `json:"rows"`
	// YAML holds the stream's keys.
	YAML string `json:"yaml"`
	// CreateTable is set if the target does not exist.
	CreateTable string `json:"create_table,omitempty"`
	// ToDo lists what stands in the way of a run, and Notes what is worth a look.
	ToDo  []string `json:"to_do,omitempty"`
	Notes []string `json:"notes,omitempty"`
}

// Draft reads the whole of a source and the live schema, and adds a stream for them to the configuration at path.
// It creates the configuration if there is none, and otherwise leaves the rest of it as it was. It changes nothing in the database.
func Draft(ctx context.Context, path string, opts DraftOptions) (*Drafted, error) {
	if (opts.File == "") == (len(opts.Command) == 0) || opts.Target == "" {
		return nil, config.Errorf(0, "a draft needs one source and a target")
	}
	opts.Name = cmp.Or(opts.Name, strings.ReplaceAll(catalog.ParseName(opts.Target).Name, ".", "_"))
	if opts.Stdin == nil {
		opts.Stdin = os.Stdin
	}
	head, err := opts.head()
	if err != nil {
		return nil, err
	}
	sourceYAML, notes, err := opts.source(path)
	if err != nil {
		return nil, err
	}
	extend := func(body string) (*config.Extended, error) {
		return config.Extend(path, head, opts.Name, body, config.Vars{Given: opts.Vars, File: opts.VarsFile, Env: os.LookupEnv})
	}
	// The bare stream shows, before the file is read, what is wrong with the options or the configuration.
	bare, err := extend("source: " + sourceYAML + "\n")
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
	c := &Client{file: bare.File, options: opts.Options}
	if c.pool, err = session.NewPool(cmp.Or(opts.Database, bare.Database), 0); err != nil {
		return nil, config.Errorf(0, "%v", err)
	}
	defer c.Close()
	result, err := c.draft(ctx, opts, sourceYAML)
	if err != nil {
		return nil, c.explain(err)
	}
	whole, err := extend(result.YAML)
	if err == nil && !opts.DryRun {
		err = whole.Save()
	}
	if err != nil {
		return nil, err
	}
	return &Drafted{
		Stream: opts.Name, Rows: result.Rows, YAML: result.YAML, CreateTable: result.CreateTable,
		ToDo: result.ToDo, Notes: append(notes, result.Notes...),
	}, nil
}

func (c *Client) draft(ctx context.Context, opts DraftOptions, sourceYAML string) (*scaffold.Result, error) {
	tx, err := c.pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.End(ctx)
	in := scaffold.Input{Source: sourceYAML, Name: opts.Name, Target: opts.Target, Handle: opts.Handle, NoHeader: len(opts.Columns) > 0}
	if in.Table, err = catalog.Describe(ctx, tx, catalog.ParseName(opts.Target)); err != nil {
		return nil, err
	}
	var expected []string
	if in.Table != nil {
		expected = in.Table.ColumnNames()
	}
	cfg := c.file.Stream(opts.Name)
	cfg.Columns = map[string]config.Column{}
	for i, name := range opts.Columns {
		if _, repeated := cfg.Columns[name]; repeated || name == "" {
			return nil, config.Errorf(0, "--columns must give each cell a name of its own")
		}
		cfg.Columns[name] = config.Column{Position: i + 1}
	}
	o := opening{file: opts.File, expected: expected}
	if cfg.Source.Kind != config.FromFile {
		// The configuration has a variable in place of a connection string that holds a password.
		o.file, cfg.Source.URL = "", cmp.Or(opts.connection(), cfg.Source.URL)
	}
	d, err := c.openDelivery(ctx, cfg, o)
	if err != nil {
		return nil, err
	}
	defer d.close()
	in.Data = d.data
	return scaffold.Stream(ctx, tx, in)
}

// head is what a new configuration has above its streams.
func (o DraftOptions) head() (string, error) {
	if o.Database == "" {
		return "# With no database key here, Couplet connects by DATABASE_URL or the PG* variables.\n", nil
	}
	database, ok := scaffold.WithoutPassword(o.Database)
	if !ok {
		return "", config.Errorf(0, "%v", session.ErrInvalidURL)
	}
	return "database: " + config.Quote(database) + "\n", nil
}
