package engine

import (
	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/connect"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/session"
)

// Engine works on the streams of one configuration. It is safe for concurrent use.
// Its exported methods return errors that have been through [Explain].
type Engine struct {
	file    *config.File
	sources connect.Sources
	pool    *session.Pool
}

// spareConnections are for watches and for the console, while every worker of the service is busy.
const spareConnections = 12

// New does not connect yet.
func New(file *config.File, sources connect.Sources) (*Engine, error) {
	pool, err := session.NewPool(file.Database, file.Serve.Workers+spareConnections)
	if err != nil {
		return nil, config.Errorf(0, "%v", err)
	}
	return &Engine{file: file, sources: sources, pool: pool}, nil
}

// Close ends the connections.
func (e *Engine) Close() { e.pool.Close() }

// Stream finds a stream, and checks that it has the couples that are named.
func (e *Engine) Stream(name string, couples ...string) (*config.Stream, error) {
	s := e.file.Stream(name)
	if s == nil {
		return nil, config.Errorf(0, "there is no stream %q%s", name, names.DidYouMean(name, e.file.Order))
	}
	known := make([]string, len(s.Couples))
	for i, couple := range s.Couples {
		known[i] = couple.Name
	}
	for _, couple := range couples {
		if s.Couple(couple) == nil {
			return nil, config.Errorf(0, "the stream %s has no couple %q%s", name, couple, names.DidYouMean(couple, known))
		}
	}
	return s, nil
}

// RequireDirectory fails unless the stream exists and its source is a directory.
func (e *Engine) RequireDirectory(name string) error {
	cfg, err := e.Stream(name)
	if err == nil && cfg.Source.Kind != config.Directory {
		err = config.Errorf(cfg.Line, "the source of %s is not a directory, so there is nothing to watch or tune; use couplet run", name)
	}
	return e.explain(err)
}
