package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/load/values"
)

// Usage says what reads a stream table's columns. The zero value stands for all of them.
type Usage struct {
	// Unused has the columns that nothing is known to read, and Handles those that are copied to a handle.
	Unused, Handles map[string]bool
}

// errorTrait starts the trait of a source.Invalid cell that was stored as NULL. Its text follows.
const errorTrait = "error "

func (p *pass) uses(c *column) bool {
	return !p.Usage.Unused[c.name] || !p.table.Managed || c.inKey || c.inScope || slices.Contains(p.state.Viewed, c.name)
}

// identifies reports whether a column's cells are spellings of what tells rows apart.
func (p *pass) identifies(c *column) bool {
	return (p.Usage.Handles[c.name] || c.inKey) && c.sourceType == "" && c.constant == nil
}

// errorsAsNull lists the errors that a column holds as NULL, but for those that nulls has since accepted.
func (s StreamTable) errorsAsNull(traits []values.Trait) (texts []string) {
	for _, trait := range traits {
		if text, ok := strings.CutPrefix(string(trait), errorTrait); ok && !slices.Contains(s.Config.Source.Nulls, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// mustRereadErrors reports whether a column that holds errors as NULL has come into use.
func (p *pass) mustRereadErrors() bool {
	return slices.ContainsFunc(p.columns, func(c *column) bool { return p.uses(c) && p.table.errorsAsNull(p.state.Traits[c.name].Traits) != nil })
}

func (p *pass) checkEarlierErrors(c *column, stored storedTraits) error {
	if !p.uses(c) {
		return nil
	}
	return p.table.refuseErrorsAsNull(c.name, stored)
}

func (s StreamTable) refuseErrorsAsNull(column string, stored storedTraits) error {
	texts := s.errorsAsNull(stored.Traits)
	if texts == nil {
		return nil
	}
	return fmt.Errorf("column %q of %s is now in use, and has NULL where earlier deliveries had an error; load a snapshot that replaces every row or, to accept NULL, add nulls: [%s] to the source",
		column, s.Name, quoteAll(texts))
}

// CheckUsage stands in for a load where there is none: it refuses the use of a column that holds errors as NULL.
func CheckUsage(ctx context.Context, tx pgx.Tx, s StreamTable, usage Usage) error {
	state, err := s.readState(ctx, tx.Conn(), nil)
	for _, name := range slices.Sorted(maps.Keys(state.Traits)) {
		if err == nil && !usage.Unused[name] && s.Existing.Column(name) != nil {
			err = s.refuseErrorsAsNull(name, state.Traits[name])
		}
	}
	return err
}
