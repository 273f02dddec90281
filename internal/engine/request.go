package engine

import (
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/types"
)

// The commands that start a run, as the history names them.
const (
	CommandRun     = "run"
	CommandWatch   = "watch"
	CommandPlan    = "plan"
	CommandRelease = "release"
	CommandKeep    = "keep"
	CommandErase   = "erase"
	CommandUndo    = "undo"
)

// Request is a validated call for a run.
type Request struct {
	Command string
	Stream  *config.Stream
	Options types.RunOptions
	// OnChange, if set, receives each change of a plan.
	OnChange func(types.Change) error
}

// NewRequest validates the options against the stream's configuration.
func (e *Engine) NewRequest(command, stream string, opts types.RunOptions) (Request, error) {
	cfg, err := e.Stream(stream, opts.Couples...)
	switch {
	case err != nil:
	case (command == CommandRun || command == CommandWatch || command == CommandPlan) && (cfg.UnsetBesidesFile != nil || cfg.Unset != nil && opts.File == ""):
		err = cfg.Unset
	case opts.RefreshOnly && (opts.CoupleOnly || len(opts.Couples) > 0):
		err = config.Errorf(0, "--refresh-only runs no couple, so it goes with neither --couple-only nor --couple")
	case opts.File != "" && (opts.CoupleOnly || cfg.Source.None):
		err = config.Errorf(0, "--file needs a refresh, which neither --couple-only nor source: none has")
	}
	if command == CommandPlan {
		opts.Approve = 0 // A plan passes every guard anyway.
	}
	return Request{Command: command, Stream: cfg, Options: opts}, e.explain(err)
}

// NewReport returns the report of a run that starts now.
func (req Request) NewReport() *types.Report {
	return &types.Report{
		Stream: req.Stream.Name, Command: req.Command, Started: time.Now(), Version: req.Stream.Version,
		RequestedBy: req.Options.RequestedBy, Approves: req.Options.Approve,
	}
}
