package config

// Couple keeps columns of one target in step with a couple source.
// Its JSON form is stored in the database, so its names are part of the stored format.
type Couple struct {
	Name   string `json:"name"`
	From   From   `json:"from,omitzero"`
	Where  string `json:"where,omitempty"`
	Target string `json:"target"`
	// TargetWhere is true for the rows of the target that are not soft-deleted. It may be empty.
	TargetWhere string   `json:"target_where,omitempty"`
	Handle      []string `json:"handle"`
	Distinct    bool     `json:"distinct,omitempty"`
	// Columns is nil where the couple syncs the columns that match by name.
	// Otherwise it has an entry for each handle column.
	Columns    []Mapping  `json:"columns,omitempty"`
	OnInsert   []Mapping  `json:"on_insert,omitempty"`
	OnWrite    []Mapping  `json:"on_write,omitempty"`
	LocalEdits LocalEdits `json:"local_edits"`
	// Adopt is empty where the couple does not state it, which acts as AdoptLocal once the guards allow.
	Adopt      Adopt    `json:"adopt,omitempty"`
	Disposable []string `json:"disposable,omitempty"`
	// ReferencedBy lists columns that refer to the target with no foreign key, each as TABLE.COLUMN.
	ReferencedBy []string `json:"referenced_by,omitempty"`
	Insert       bool     `json:"insert"`
	Missing      Missing  `json:"missing"`
	// Set holds the assignments of MissingSet, each a Value or SQL.
	Set          []Mapping `json:"set,omitempty"`
	MaxDelete    Limit     `json:"max_delete"`
	MaxUpdate    *Limit    `json:"max_update,omitempty"`
	MaxInsert    *Limit    `json:"max_insert,omitempty"`
	MaxBlank     *Limit    `json:"max_blank,omitempty"`
	MaxOverrides *Limit    `json:"max_overrides,omitempty"`
	AllowEmpty   bool      `json:"allow_empty,omitempty"`
	// ColumnLimits are the max_update of single columns.
	ColumnLimits []ColumnLimit `json:"column_limits,omitempty"`
	// Variables has the constants of the couple's SQL, values and args that variables gave.
	Variables Variables `json:"variables,omitempty"`
	Line      int       `json:"-"`
}

// From is a couple source. The zero value is the stream table.
type From struct {
	Relation string `json:"relation,omitempty"`
	Query    string `json:"query,omitempty"`
	Function string `json:"function,omitempty"`
	// Args are values, not SQL; nil is NULL.
	Args []*string `json:"args,omitempty"`
}

// IsStreamTable reports whether the couple reads the stream table.
func (f From) IsStreamTable() bool { return f.Relation == "" && f.Query == "" && f.Function == "" }

// Mapping says where one target column's value comes from.
// At most one of From, SQL and Lookup is set; with none, the value is Value.
type Mapping struct {
	Column string  `json:"column"`
	From   string  `json:"from,omitempty"`
	SQL    string  `json:"sql,omitempty"`
	Lookup *Lookup `json:"lookup,omitempty"`
	// Value is nil for NULL.
	Value *string `json:"value,omitempty"`
	// LocalEdits and Adopt are empty where the couple's apply.
	LocalEdits LocalEdits `json:"local_edits,omitempty"`
	Adopt      Adopt      `json:"adopt,omitempty"`
	// Merge is empty where the cell is one value.
	Merge Merge `json:"merge,omitempty"`
	// MaxUpdate may be nil. The couple's ColumnLimits have it too.
	MaxUpdate *Limit `json:"-"`
	Line      int    `json:"-"`
}

// Merge says which parts of a cell are merged one by one.
type Merge string

// The values of merge.
const (
	MergeKeys Merge = "keys"
	MergeSet  Merge = "set"
)

// Lookup turns a natural key into a column of the row that has it.
type Lookup struct {
	Table string `json:"table"`
	// By maps columns of Table to a From, SQL or Value.
	By []Mapping `json:"by"`
	// Where is a condition on the rows of Table, or empty.
	Where string `json:"where,omitempty"`
	// Take is empty where the target's foreign key, or else the table's primary key, decides.
	Take string `json:"take,omitempty"`
	// Wait lets a row with an unresolved key wait instead of failing the run.
	Wait bool `json:"wait,omitempty"`
}

// LocalEdits says how long an override lasts.
type LocalEdits string

// The values of local_edits.
const (
	Keep         LocalEdits = "keep"
	UntilChanged LocalEdits = "until_changed"
	Overwrite    LocalEdits = "overwrite"
)

// Adopt says whose values win when a new upstream row matches a row that is already in the target.
type Adopt string

// The values of adopt.
const (
	AdoptLocal    Adopt = "local"
	AdoptUpstream Adopt = "upstream"
)

// Missing says what happens to a row that leaves upstream.
type Missing string

// The values of missing.
const (
	MissingDelete Missing = "delete"
	MissingKeep   Missing = "keep"
	MissingSet    Missing = "set"
	MissingForce  Missing = "force"
)

// Limit is a number of rows, or a percentage of those that the couple knows.
type Limit struct {
	Amount  float64 `json:"amount"`
	Percent bool    `json:"percent,omitempty"`
}

// ColumnLimit is the most rows in which one run may change a column.
type ColumnLimit struct {
	Column string `json:"column"`
	Limit
	Line int `json:"-"`
}
