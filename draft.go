package couplet

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet/internal/catalog"
	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/draft"
	"github.com/couplet-db/couplet/internal/remote"
	"github.com/couplet-db/couplet/internal/session"
)

// DraftOptions say what [Draft] reads. File and Target are required.
type DraftOptions struct {
	Options
	// File is a path relative to the working directory, a URL, or "-" for standard input.
	File string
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

// Draft reads the whole of a file and the live schema, and adds a stream for them to the configuration at path.
// It creates the configuration if there is none, and otherwise leaves the rest of it as it was. It changes nothing in the database.
func Draft(ctx context.Context, path string, opts DraftOptions) (*Drafted, error) {
	if opts.File == "" || opts.Target == "" {
		return nil, config.Errorf(0, "a draft needs a file and a target")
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
	case bare.Stream(opts.Name).UnsetBesidesFile != nil:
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
	if c.pool, err = session.NewPool(cmp.Or(opts.Database, bare.Database)); err != nil {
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

func (c *Client) draft(ctx context.Context, opts DraftOptions, sourceYAML string) (*draft.Result, error) {
	tx, err := c.pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.End(ctx)
	in := draft.Input{Source: sourceYAML, Name: opts.Name, Target: opts.Target, Handle: opts.Handle, NoHeader: len(opts.Columns) > 0}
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
	d, err := openDelivery(ctx, cfg, opts.File, opts.Stdin, expected)
	if err != nil {
		return nil, err
	}
	defer d.close()
	in.Data = d.data
	return draft.Stream(ctx, tx, in)
}

// head is what a new configuration has above its streams.
func (o DraftOptions) head() (string, error) {
	if o.Database == "" {
		return "# With no database key here, Couplet connects by DATABASE_URL or the PG* variables.\n", nil
	}
	database, ok := draft.WithoutPassword(o.Database)
	if !ok {
		return "", config.Errorf(0, "%v", session.ErrInvalidURL)
	}
	return "database: " + config.Quote(database) + "\n", nil
}

// source is the YAML for the stream's source in the configuration at path.
func (o DraftOptions) source(path string) (yaml string, notes []string, err error) {
	for _, local := range []*string{&o.File, &o.IdentityFile, &o.KnownHosts} {
		if *local, err = relativeTo(filepath.Dir(path), *local); err != nil {
			return "", nil, err
		}
	}
	var entries []string
	for _, entry := range [][2]string{
		{"file", o.File}, {"format", o.Format}, {"delimiter", o.Delimiter}, {"encoding", o.Encoding}, {"sheet", o.Sheet},
		{"endpoint", o.Endpoint}, {"region", o.Region}, {"identity_file", o.IdentityFile}, {"known_hosts", o.KnownHosts},
	} {
		if key, value := entry[0], entry[1]; draft.MayHoldSecret(value) {
			variable := draft.Variable(o.Name + " " + key)
			entries = append(entries, fmt.Sprintf(`%s: "${%s}"`, key, variable))
			notes = append(notes, "the URL may hold a secret, so it was not written; give it to runs in the variable "+variable)
		} else if value != "" {
			entries = append(entries, key+": "+config.Quote(value))
		}
	}
	for _, entry := range []struct {
		given bool
		yaml  string
	}{
		{o.TokenVariable != "", "token: " + strconv.Quote("${"+o.TokenVariable+"}")},
		{len(o.Columns) > 0, "header: false"},
		{o.Skip != 0, "skip: " + strconv.Itoa(o.Skip)},
		{len(o.Nulls) > 0, "nulls: " + draft.List(o.Nulls)},
		{o.Trim, "trim: true"},
	} {
		if entry.given {
			entries = append(entries, entry.yaml)
		}
	}
	return "{" + strings.Join(entries, ", ") + "}", notes, nil
}

// relativeTo spells a path such that it holds from dir. One outside dir is absolute, since .. goes astray through links.
func relativeTo(dir, path string) (string, error) {
	if path == "" || path == "-" || remote.IsURL(path) {
		return path, nil
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if inside, failure := filepath.Rel(dir, path); failure == nil && filepath.IsLocal(inside) && inside != "-" {
		return filepath.ToSlash(inside), err
	}
	return path, err
}
