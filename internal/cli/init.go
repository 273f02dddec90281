package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) initialise() *cobra.Command {
	var opts couplet.DraftOptions
	command := &cobra.Command{
		Use:   "init SOURCE",
		Short: "Draft a configuration from a source and the live schema",
		Long: `Init reads the whole source and the table given with --target, and writes a stream that keeps the table in step with the source.
It adds the stream to the configuration if there is one, and leaves the rest as it was. It changes nothing in the database:
for a table that does not exist it prints the CREATE TABLE. SOURCE is a file, its URL, or - for standard input.
With --table or --query it is a postgres:// or mysql:// URL, or an SQLite file. After --, it is a program and its arguments.`,
		Example: `  couplet init people.csv --target person
  couplet init prices.xlsx --sheet 2027 --target shop.price --name prices
  couplet init export.txt --encoding windows-1252 --columns sku,name,price --target item
  couplet init postgres://erp/sales --table customers --target customer
  couplet init --target contact -- ./export-crm --all`,
		Annotations: writes,
		Args: func(command *cobra.Command, args []string) error {
			if command.ArgsLenAtDash() == 0 && len(args) > 0 {
				return nil
			}
			return arguments(1, 1)(command, args)
		},
		Run: func(command *cobra.Command, args []string) {
			if opts.File = args[0]; command.ArgsLenAtDash() == 0 {
				opts.File, opts.Command = "", args
			}
			if err := a.draft(command, opts); err != nil {
				a.fail("", nil, err)
			}
		},
	}
	flags := command.Flags()
	for _, f := range []struct {
		value       *string
		name, usage string
	}{
		{&opts.Target, "target", "the `TABLE` to keep in step; required"},
		{&opts.SourceTable, "table", "the `TABLE` to read from a source database"},
		{&opts.SourceQuery, "query", "the `SQL` to run on a source database, in place of --table"},
		{&opts.Name, "name", "the stream's `NAME`; the default is the table's"},
		{&opts.Database, "database", "the connection `URL`, where the configuration has none; the default is DATABASE_URL, then the PG* variables"},
		{&opts.Format, "format", "the file's `FORMAT`: csv, jsonl, json, xlsx or parquet"},
		{&opts.Delimiter, "delimiter", "the `CHARACTER` between cells, or tab"},
		{&opts.Encoding, "encoding", "the file's `ENCODING`, such as windows-1252"},
		{&opts.Sheet, "sheet", "the worksheet's `NAME`"},
		{&opts.Member, "member", "the `NAME` of the file to read in an archive"},
		{&opts.Quote, "quote", "the `CHARACTER` that encloses a cell, or none"},
		{&opts.Escape, "escape", "the `STYLE` of escapes: backslash or none"},
		{&opts.Comment, "comment", "skip the lines that start with this `TEXT`; none loads them"},
		{&opts.Footer, "footer", "a regular expression, `REGEXP`, for a last line that is no record, or none"},
		{&opts.ShortRows, "short-rows", "the `ACTION` for a row that lacks its last cells: pad or refuse"},
		{&opts.TokenVariable, "token-variable", "the `NAME` of the variable that holds a bearer token, for an http or https URL"},
		{&opts.Endpoint, "endpoint", "the `URL` of an S3 service"},
		{&opts.Region, "region", "the `REGION` of an S3 bucket"},
		{&opts.IdentityFile, "identity-file", "the private key `FILE`, for an sftp URL"},
		{&opts.KnownHosts, "known-hosts", "the `FILE` of host keys, for an sftp URL"},
	} {
		flags.Var(&onceFlag{value: f.value}, f.name, f.usage)
	}
	flags.StringSliceVar(&opts.Handle, "handle", nil, "the target `COLUMNS` that identify a row, in place of the proposal")
	flags.StringSliceVar(&opts.Columns, "columns", nil, "`NAMES` for the cells of a file that has no header, in order")
	flags.StringArrayVar(&opts.Nulls, "null", nil, "a `VALUE` to read as NULL, such as NA; may be repeated")
	flags.IntVar(&opts.Skip, "skip", 0, "ignore `N` lines at the top")
	flags.IntVar(&opts.HeaderRows, "header-rows", 0, "join `N` rows to make the header")
	flags.BoolVar(&opts.Trim, "trim", false, "remove the white space around each value")
	flags.BoolVar(&opts.DryRun, "dry-run", false, "show the stream, and write nothing")
	return command
}

func (a *app) draft(command *cobra.Command, opts couplet.DraftOptions) (err error) {
	if opts.Target == "" {
		return usagef("name the table to keep in step with --target TABLE")
	}
	if opts.Options, err = a.options(); err != nil {
		return err
	}
	drafted, err := couplet.Draft(command.Context(), a.config, opts)
	if err != nil {
		return err
	}
	if a.json {
		return a.out.object(drafted)
	}
	out, verb := a.out, "added"
	if opts.DryRun {
		verb = "would add"
	}
	out.line("%s: %s the stream %s, drafted from %s\n", a.config, verb, out.paint(bold, drafted.Stream), counted(drafted.Rows, "row"))
	out.block(drafted.YAML)
	if drafted.CreateTable != "" {
		out.line("the table does not exist yet; create it with:\n")
		out.block(drafted.CreateTable)
	}
	for _, note := range drafted.Notes {
		out.line("note: %s", note)
	}
	for _, task := range drafted.ToDo {
		out.line("%s %s", out.paint(yellow, "to do:"), task)
	}
	if !opts.DryRun {
		out.line("next: couplet plan %s", drafted.Stream)
	}
	return nil
}

// block prints text indented, with an empty line after it.
func (s *screen) block(text string) {
	for line := range strings.Lines(text) {
		s.line("  %s", strings.TrimSuffix(line, "\n"))
	}
	s.line("")
}
