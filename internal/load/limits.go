package load

import (
	"fmt"
	"maps"
	"slices"

	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// limits is what the target columns ask of a column's values.
type limits struct {
	checks []values.Limit
	// required is the error for NULL, if that is to be rejected.
	required error
	// signature changes with the limits, since the rows that have fingerprints are not checked again.
	signature string
}

// An emptyCell error is a whole sentence, since there is no value to put in front of it.
type emptyCell string

func (e emptyCell) Error() string { return string(e) }

func (p *pass) limitsOf(c *column) (all limits) {
	if c.enum != nil {
		all.addLabels(*c.enum)
	}
	for _, to := range p.Limits[c.name] {
		name := fmt.Sprintf("the target's column %q", to.Name)
		if check := values.NewLimit(c.typ, to.Type, name); check != nil {
			all.checks, all.signature = append(all.checks, check), all.signature+to.Type.Sized+";"
		}
		if check := values.NewLossLimit(c.typ, to.Type, p.state.Timezone, name); check != nil {
			all.checks, all.signature = append(all.checks, check), all.signature+"lossless "+to.Type.Sized+";"
		}
		if c.enum == nil && to.Type.Labels != nil && c.typ.Plain == to.Type.Storage().Plain {
			all.addLabels(to.Type)
		}
		// Otherwise the merge decides, for it knows the rows that it will not write.
		if p.rejecting() && to.NotNull {
			all.required, all.signature = emptyCell("it is empty, and "+name+" must have a value"), all.signature+"required;"
		}
	}
	return all
}

func (l *limits) addLabels(enum catalog.Type) {
	l.checks = append(l.checks, values.NewLabelLimit(enum))
	l.signature += fmt.Sprintf("labels %q;", slices.Sorted(maps.Keys(enum.Labels)))
}

// check takes a value in its text form.
func (l *limits) check(text []byte) error {
	for _, check := range l.checks {
		if err := check(text); err != nil {
			return err
		}
	}
	return nil
}
