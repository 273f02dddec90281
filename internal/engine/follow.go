package engine

import (
	"context"
	"slices"

	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/store"
)

// followTargets is for a command that loads nothing. It regenerates the couples' functions if a target has changed since the last run.
// Such a command may delete rows, so it must also know what refers to them today.
func (r *run) followTargets(ctx context.Context, opts install.Options) error {
	references := map[string][]string{}
	for _, c := range r.config.Couples {
		if r.merging.Couples == nil || slices.Contains(r.merging.Couples, c.Name) {
			references[c.Name] = append([]string{}, c.ReferencedBy...)
		}
	}
	var stale bool
	err := r.tx.QueryRow(ctx, `SELECT EXISTS (
		SELECT FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id JOIN jsonb_each($2) given ON given.key = c.name
		WHERE s.name = $1 AND (c.shape <> couplet.target_fingerprint(c.target, c.runtime -> 'written')
			OR coalesce(c.definition -> 'referenced_by', '[]') <> given.value
			OR EXISTS (SELECT FROM jsonb_array_elements(c.runtime -> 'referenced_by') reference WHERE NOT EXISTS (
				SELECT FROM pg_attribute WHERE attrelid = to_regclass(reference ->> 'child') AND attname = reference ->> 'column'))))`,
		r.config.Name, store.JSON(references)).Scan(&stale)
	if err != nil || !stale {
		return err
	}
	if r.config.Unset != nil {
		return r.config.Unset
	}
	r.installed, err = r.engine.reinstall(ctx, r.tx, r.config, opts)
	return err
}
