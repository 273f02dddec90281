// Package naturalkey finds the natural keys of the ids that lookups gave. It works when changes or differences are shown, so runs pay nothing for it.
package naturalkey

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/types"
)

// A Finder serves the couples of one stream, for the length of a transaction.
type Finder struct {
	couples map[string]*couple
	wanted  map[*lookup][]request
}

type couple struct {
	handle  []string
	lookups map[string]*lookup
}

// request is an id, and what to do with its key.
type request struct {
	id  string
	set func(*types.NaturalKey)
}

// Open reads the lookups that a stream's couples had at their last run.
func Open(ctx context.Context, tx pgx.Tx, stream string) (*Finder, error) {
	rows, _ := tx.Query(ctx, `SELECT c.name, c.layout, c.runtime -> 'lookups',
			ARRAY(SELECT coalesce((SELECT relname::text FROM pg_class WHERE oid = to_regclass(parent)), '')
			      FROM ROWS FROM (jsonb_to_recordset(c.runtime -> 'lookups') AS (parent text)) WITH ORDINALITY ORDER BY ordinality)
		FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id WHERE s.name = $1 AND c.runtime -> 'lookups' <> '[]'`, stream)
	finder := &Finder{couples: map[string]*couple{}, wanted: map[*lookup][]request{}}
	stored, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Name    string
		Layout  *sqlgen.Layout
		Lookups []sqlgen.RuntimeLookup
		Tables  []string
	}])
	for _, s := range stored {
		c := &couple{handle: s.Layout.Handle(), lookups: map[string]*lookup{}}
		for i, described := range s.Lookups {
			l := &lookup{tx: tx, layout: s.Layout, RuntimeLookup: described, number: i + 1, table: s.Tables[i], known: map[string]*types.NaturalKey{}}
			for _, f := range s.Layout.Public(s.Layout.Fields) {
				if f.Column == l.Column && f.Role == sqlgen.RoleValue {
					l.value = f
				} else if f.Column == l.Column && f.Role == sqlgen.RoleKey {
					l.parts, l.columns = append(l.parts, f), append(l.columns, f.Part)
				}
			}
			if len(l.parts) > 0 && !slices.Equal(l.columns, []string{l.Take}) { // Otherwise the key says no more than the id.
				c.lookups[l.Column] = l
			}
		}
		finder.couples[s.Name] = c
	}
	return finder, err
}

// wantCell asks for the key of a cell, if that is a lookup.
func (f *Finder) wantCell(couple, column string, id *string, set func(*types.NaturalKey)) {
	if c := f.couples[couple]; c != nil && id != nil && c.lookups[column] != nil {
		f.wanted[c.lookups[column]] = append(f.wanted[c.lookups[column]], request{*id, set})
	}
}

func (f *Finder) wantHandle(couple string, handle types.Handle, keys *types.HandleKeys) {
	c := f.couples[couple]
	if c == nil || len(c.handle) != len(handle) {
		return
	}
	for i, column := range c.handle {
		f.wantCell(couple, column, &handle[i], func(key *types.NaturalKey) {
			if *keys == nil {
				*keys = make(types.HandleKeys, len(handle))
			}
			(*keys)[i] = key
		})
	}
}

// find gives their keys to the requests so far, with one query for each lookup.
func (f *Finder) find(ctx context.Context) error {
	defer clear(f.wanted)
	for l, requests := range f.wanted {
		ids := make([]string, len(requests))
		for i, r := range requests {
			ids[i] = r.id
		}
		if err := l.learn(ctx, ids); err != nil {
			return err
		}
		for _, r := range requests {
			if key := l.known[r.id]; key != nil {
				r.set(key)
			}
		}
	}
	return nil
}

// Handles takes values as a handle that has natural keys in place of its ids, and returns the handles that they could stand for.
func (f *Finder) Handles(ctx context.Context, couple string, values []string) ([]types.Handle, error) {
	c := f.couples[couple]
	if c == nil {
		return nil, nil
	}
	handles := []types.Handle{nil}
	for _, column := range c.handle {
		l, width := c.lookups[column], 1
		if l != nil {
			width = len(l.parts)
		}
		if len(values) < width {
			return nil, nil
		}
		ids := values[:width]
		if values = values[width:]; l != nil {
			var err error
			if ids, err = l.ids(ctx, ids); err != nil {
				return nil, err
			}
		}
		var longer []types.Handle
		for _, handle := range handles {
			for _, id := range ids {
				longer = append(longer, append(slices.Clone(handle), id))
			}
		}
		handles = longer
	}
	if len(values) > 0 {
		return nil, nil
	}
	return handles, nil
}
