package cli

import (
	"maps"
	"slices"

	"github.com/couplet-db/couplet"
)

// localKeys is a line for each lookup in the whole row of a difference, other than those that its handle shows.
func localKeys(d couplet.Difference) (lines []string) {
	for _, column := range slices.Sorted(maps.Keys(d.LocalKeys)) {
		if key := d.LocalKeys[column]; !slices.Contains(d.HandleKeys, key) {
			lines = append(lines, "local "+column+": "+key.String())
		}
	}
	return lines
}
