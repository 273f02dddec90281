package engine

import (
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/types"
)

// selected returns the streams that a selection picks.
func (e *Engine) selected(sel types.Selection) ([]*config.Stream, error) {
	streams := e.file.Streams
	if sel.Stream != "" {
		var couples []string
		if sel.Couple != "" {
			couples = append(couples, sel.Couple)
		}
		s, err := e.Stream(sel.Stream, couples...)
		if err != nil {
			return nil, err
		}
		streams = []*config.Stream{s}
	}
	for name := range sel.Scope {
		streams = slices.DeleteFunc(slices.Clone(streams), func(s *config.Stream) bool {
			return !slices.ContainsFunc(s.Scope, func(column config.ScopeColumn) bool { return names.Snake(column.Name) == names.Snake(name) })
		})
		if len(streams) == 0 {
			return nil, config.Errorf(0, "--scope names %q, which is not in the scope of the stream", name)
		}
	}
	return streams, nil
}
