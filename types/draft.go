package types

// DraftOptions say what couplet.Draft reads. Target is required, and either File or Command.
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
	Member, Quote, Escape, Comment, Footer, ShortRows                              string
	Skip, HeaderRows                                                               int
	Nulls                                                                          []string
	Trim                                                                           bool
	// TokenVariable names the variable that holds the source's token.
	TokenVariable string
	// DryRun writes nothing.
	DryRun bool
}

// Drafted is the stream that couplet.Draft wrote.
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
