// Package config turns couplet.yaml into validated values, with variables substituted and defaults filled in.
package config

import (
	"strings"
	"time"

	"github.com/couplet-db/couplet/internal/read/remote"
	"github.com/couplet-db/couplet/source/database"
)

// File is a whole configuration.
type File struct {
	// Path is absolute.
	Path string
	// Database is a connection string. Empty leaves the connection to the PG* variables.
	Database string
	Streams  []*Stream
	// Order lists the streams' names, each after the streams in its After.
	Order []string
	Serve Serve
	// masks is nil if no variable holds a secret.
	masks *strings.Replacer
}

// Stream is what one transaction loads and merges: some tables, and their couples.
type Stream struct {
	Name    string
	Version string
	// Loading is what the stream's tables inherit.
	Loading
	// History is how long its runs stay in the history; 0 is DefaultHistory.
	History time.Duration
	// Journal is how long its changes stay in the journal; 0 is DefaultJournal. JournalOff keeps none.
	Journal  time.Duration
	Timezone string
	Assert   []string
	// AssertVariables has the constants of Assert that variables gave.
	AssertVariables Variables
	// LockTimeout is 0 where the database's setting, or else the default, bounds a wait.
	LockTimeout time.Duration
	Timing
	Couples []*Couple
	Line    int
	// Unset is nil unless the stream uses variables that have no value. Such a stream must not run:
	// its text still holds each ${NAME}, and its other settings that depend on one are at their defaults.
	Unset *Error
	// UnsetBesidesFile is Unset for a run that is given another file, and so needs no variable that only file uses.
	UnsetBesidesFile *Error
}

// Loading says how a source is loaded into a stream table.
type Loading struct {
	Source Source
	// Table is the stream table as the user wrote it, or empty for the default.
	Table string
	Load  LoadMode
	Scope []ScopeColumn
	// Key and DeletedWhen apply only to an upsert.
	Key         []string
	DeletedWhen string
	// Retain is how long the rows of an append or upsert are kept; 0 is for ever.
	Retain     time.Duration
	AllowEmpty bool
	// MaxRejects is how many bad rows a delivery may have set aside.
	MaxRejects int
	// Columns is keyed by the column's name in the stream table.
	Columns map[string]Column
	// Ignore names the source columns that are neither stored nor compared.
	Ignore []string
}

// Table is one of a stream's tables.
type Table struct {
	// Name is also that of the stream table, unless Loading names another.
	Name string
	Loading
	// Couples are the couples that take their scope and their rejected rows from this table.
	Couples []*Couple
	Line    int
}

// Tables lists the stream's tables in the order in which they are loaded. A configuration gives a stream one.
func (s *Stream) Tables() []*Table {
	return []*Table{{Name: s.Name, Loading: s.Loading, Couples: s.Couples, Line: s.Line}}
}

// LoadMode says what a delivery does to the rows already in the stream table.
type LoadMode string

// The load modes.
const (
	Snapshot LoadMode = "snapshot"
	Append   LoadMode = "append"
	Upsert   LoadMode = "upsert"
)

// Kind is a kind of source, named as the key that gives it.
type Kind string

// The kinds. The zero value is a file.
const (
	FromFile  Kind = ""
	Postgres  Kind = "postgres"
	MySQL     Kind = "mysql"
	SQLite    Kind = "sqlite"
	Directory Kind = "directory"
	Command   Kind = "command"
	Connector Kind = "connector"
)

// Extraction says what to read from a database.
type Extraction = database.Options

// Source says where a stream's data comes from.
type Source struct {
	// None is set when Couplet has nothing to refresh.
	None bool
	Kind Kind
	// Dir is the configuration's directory, for a source other than a file.
	Dir string

	// URL is a database's connection string, or the path of an SQLite file.
	URL string
	Extraction
	// FullEvery is 0 for DefaultFullEvery, and may be FullNever.
	FullEvery   time.Duration
	Command     []string
	Incremental bool
	Connector   string
	Settings    map[string]string

	// Directory is absolute, as are Archive and Failed unless they are empty.
	Directory, Archive, Failed string
	// Pattern is for path.Match, or empty for every name. DoneMarker is a suffix.
	Pattern, DoneMarker string
	// Settle is how long a file must have been unchanged, or nil for the default.
	Settle *time.Duration
	// Order is name or mtime. Protocol is auto, stream or bulk.
	Order, Protocol string
	// Rate is in rows a second. For all three, 0 is the default.
	Rate, BatchFiles, LoadSlots int

	// File is an absolute path, a URL, or "-" for standard input.
	File string
	remote.Options
	// Format is empty where the file's name and content decide.
	Format    string
	Sheet     string
	Delimiter string
	Encoding  string
	NoHeader  bool
	Skip      int
	Nulls     []string
	Trim      bool
	Member    string
	// These are as written, and empty for the default.
	Quote, Escape, Comment, Footer, ShortRows string
	// HeaderRows is 0 where it is not stated.
	HeaderRows int
}

// ScopeColumn is one of the columns that divide a stream table into slices.
type ScopeColumn struct {
	Name string
	// Constant is the column's value for this run, or nil if the source has the column.
	Constant *string
}
