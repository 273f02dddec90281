package sqlgen

import (
	"regexp"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
)

// BaseRuntime is what the fixed SQL functions need to know of a couple in order to read and mark its base.
type BaseRuntime struct {
	SearchPath string `json:"search_path"`
	Timezone   string `json:"timezone"`
	// Identity names those columns of the base table, and Locator lists those.
	Identity []string `json:"identity"`
	Locator  string   `json:"locator"`
	// Locates joins the row target to the entry base.
	Locates string `json:"locates"`
	// Inputs are what a source row is turned into, and Cells the values that are merged three ways.
	Inputs []RuntimeField `json:"inputs"`
	Cells  []RuntimeField `json:"cells"`
}

// Runtime is all that the fixed SQL functions need to know of a couple.
type Runtime struct {
	BaseRuntime
	// Steps names its generated functions.
	Steps        []string `json:"steps"`
	DeltaColumns string   `json:"delta_columns"`
	Uses         Uses     `json:"uses"`
	// LocatesListed is Locates for the row listed, of a plan or a base table.
	LocatesListed string `json:"locates_listed"`
	LockStrength  string `json:"lock_strength"`
	// Turn orders the couples of a stream so that parents are written first.
	Turn                 int  `json:"turn"`
	SelfContained        bool `json:"self_contained"`
	Delta                bool `json:"delta"`
	Sliced               bool `json:"sliced"`
	HasPeers             bool `json:"has_peers"`
	HandleHasLookups     bool `json:"handle_has_lookups"`
	IndexFindsDuplicates bool `json:"index_finds_duplicates"`
	// GeneratedID is that of the layout.
	GeneratedID string `json:"generated_id,omitempty"`
	// Separable is set if no row leaves, and what is done to one row has no bearing on any other of the target.
	Separable bool `json:"separable,omitempty"`
	// Rows is equal for couples that take the same rows of a stream table by the same handle. It is empty where that cannot be told.
	Rows string `json:"rows,omitempty"`
	// Source can stand after FROM; Alias names it, and Row refers to one of its rows.
	Source string `json:"source"`
	Alias  string `json:"alias"`
	Row    string `json:"row"`
	// Handle shows a source row's handle, and PlanHandle that of the row plan.
	Handle     string `json:"handle"`
	PlanHandle string `json:"plan_handle"`
	// Rejected is nil unless the source is the stream table.
	Rejected *RuntimeRejected `json:"rejected,omitempty"`
	// Synced and Written name columns of the target; the first is part of the second.
	Synced  []string `json:"synced"`
	Written []string `json:"written"`
	// Restorable are the columns that missing.set writes and the couple does not sync.
	Restorable []RuntimeField `json:"restorable,omitempty"`
	// Copied maps the target columns that need no lookup to the base table's columns.
	Copied  map[string]string `json:"copied"`
	Lookups []RuntimeLookup   `json:"lookups"`
	// ReferencedBy lists the references to the target that have no foreign key.
	ReferencedBy []Reference `json:"referenced_by,omitempty"`
	// Sequences maps the written columns that have a sequence to it, and Defaults lists those that inserts draw on.
	Sequences map[string]string `json:"sequences"`
	Defaults  []string          `json:"defaults"`
}

// RuntimeRejected is how to tell the identity of a rejected row: Keys compute it from the columns Needs.
type RuntimeRejected struct {
	Keys  []string `json:"keys"`
	Needs []string `json:"needs"`
}

// RuntimeField is a field, whose column in the base table is Name.
type RuntimeField struct {
	Name   string `json:"name"`
	Column string `json:"column"`
	From   string `json:"from,omitempty"`
	// Verdict is the plan's column for what to do with a cell.
	Verdict string `json:"verdict,omitempty"`
	// Stored is the base table's column for what the target stored in a cell.
	Stored string `json:"stored,omitempty"`
	// ToField is the cast, if one is needed, from the type of a cell's column to that of the field, and ToColumn is the opposite.
	ToField  string `json:"to_field,omitempty"`
	ToColumn string `json:"to_column,omitempty"`
	// Merge is the setting of a cell that is merged in parts. Parts is then the plan's column of the type couplet.merged_cell,
	// which is NULL unless the cell has a local edit.
	Merge config.Merge `json:"merge,omitempty"`
	Parts string       `json:"parts,omitempty"`
	// Type is that of a cell's field.
	Type string `json:"type,omitempty"`
	// Expr converts Given to the column's type.
	Given string `json:"given,omitempty"`
	Expr  string `json:"expr,omitempty"`
}

// RuntimeLookup is a reference from a column of the target to the column Take of Parent.
type RuntimeLookup struct {
	Column string `json:"column"`
	Parent string `json:"parent"`
	Take   string `json:"take"`
}

// Reference is a column of the table Child that refers to the column Take of the target.
type Reference struct {
	Child  string `json:"child"`
	Column string `json:"column"`
	Take   string `json:"take"`
}

// BaseRuntime describes the couple's base to the fixed functions.
func (s *Spec) BaseRuntime() BaseRuntime {
	r := BaseRuntime{
		SearchPath: s.Stream.SearchPath, Timezone: s.Stream.Timezone, Identity: each(s.Identity(), Field.Name),
		Locator: columns("", s.Locator()), Locates: s.Locates("target", "base"), Cells: []RuntimeField{},
	}
	for _, f := range s.Inputs() {
		r.Inputs = append(r.Inputs, RuntimeField{Name: f.Name(), Column: f.Column, From: f.From, Given: f.given, Expr: f.Expr})
	}
	for _, f := range s.Cells() {
		r.Cells = append(r.Cells, RuntimeField{
			Name: f.Name(), Column: f.Column, Verdict: f.Verdict(), Stored: f.Stored(), ToField: f.toField(), ToColumn: f.toColumn(),
			Merge: f.Merge, Parts: f.Parts(), Type: f.Type.Plain,
		})
	}
	return r
}

// Runtime describes the couple to the fixed functions.
func (s *Spec) Runtime(turn int) Runtime {
	r := Runtime{
		BaseRuntime: s.BaseRuntime(), Steps: each(s.functions(), func(f function) string { return f.name }), DeltaColumns: s.deltaColumns(), Uses: s.Uses,
		HasPeers: len(s.Peers) > 0, HandleHasLookups: len(s.HandleLookups()) > 0, IndexFindsDuplicates: s.IndexFindsDuplicates(),
		Turn: turn, SelfContained: s.SelfContained, Delta: s.Delta, Sliced: s.Sliced(), Separable: s.separable(),
		Source: s.Source.SQL, Alias: s.Source.Alias, Row: s.SourceRow(),
		GeneratedID:   s.GeneratedID,
		LocatesListed: s.Locates("target", "listed"), LockStrength: s.LockStrength(),
		PlanHandle: show(s.Identity(), "plan"),
		Handle:     showAs(s.Identity(), func(f Field) string { return f.Expr }),
		Synced:     each(s.Synced(), Field.current), Copied: map[string]string{},
		Lookups: []RuntimeLookup{}, Sequences: map[string]string{}, Defaults: []string{}, ReferencedBy: s.ReferencedBy,
	}
	if s.Delta && !s.Config.Distinct {
		r.Rows = Digest(s.Config.Where, each(s.Identity(), func(f Field) string { return f.Expr }))
	}
	if s.Source.StreamTable {
		r.Rejected = s.rejected()
	}
	for _, f := range s.Inputs() {
		if f.Role == RoleHandle || f.Role == RoleValue {
			r.Copied[f.Column] = f.Name()
		}
	}
	for _, f := range s.Restorable() {
		r.Restorable = append(r.Restorable, RuntimeField{Name: f.Name(), Column: f.Column, Verdict: f.Verdict()})
	}
	for _, l := range s.Lookups {
		r.Lookups = append(r.Lookups, RuntimeLookup{Column: l.Value.Column, Parent: l.Parent.SQL(), Take: l.Take})
	}
	inserted := append(each(s.OnInsert, func(w Write) string { return w.Column }), r.Synced...)
	r.Written = append(each(s.Restorable(), Field.current), inserted...)
	for _, column := range s.Table.Columns {
		switch given := slices.Contains(inserted, column.Name); {
		case column.Sequence == "":
		case given:
			r.Sequences[column.Name] = column.Sequence
		case column.Identity == "" && s.Inserts:
			r.Defaults = append(r.Defaults, column.Sequence)
		}
	}
	return r
}

// rejected takes a computed identity to need each column whose name occurs in it. One too many only makes more rows wait.
func (s *Spec) rejected() *RuntimeRejected {
	identity := s.Identity()
	computed := slices.ContainsFunc(identity, func(f Field) bool { return f.From == "" })
	exprs := strings.ToLower(strings.Join(each(identity, func(f Field) string { return f.given }), " "))
	needs := slices.DeleteFunc(append([]string{}, s.Reads...), func(c string) bool {
		copied := slices.ContainsFunc(identity, func(f Field) bool { return f.From == c })
		return !copied && (!computed || !strings.Contains(exprs, strings.ToLower(c)))
	})
	return &RuntimeRejected{Keys: each(identity, func(f Field) string { return f.Expr }), Needs: needs}
}

var subquery = regexp.MustCompile(`(?i)\b(select|table)\b`)

func (s *Spec) separable() bool {
	// Under an upsert, a row keeps its handle only if that is its key.
	stays := len(s.Stream.Key) == 0 || s.KeyServes && len(s.Identity()) == len(s.Stream.Key) && s.Config.Where == ""
	return stays && s.Derived && s.UniqueHandle() && !s.Rewrites && len(s.Uniques()) == 0 && s.Config.MaxUpdate == nil && s.Config.MaxInsert == nil &&
		len(s.Config.ColumnLimits) == 0 && !slices.ContainsFunc(s.OnInsert, func(w Write) bool { return subquery.MatchString(w.SQL + " " + w.Expr) })
}
