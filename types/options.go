package types

import (
	"io"

	"github.com/couplet-db/couplet/source"
)

// Options say how Open reads a configuration.
type Options struct {
	// Vars, then VarsFile, then the environment, then the configuration's own vars give each ${NAME} its value.
	Vars     map[string]string
	VarsFile string
	// Stdin is what the file "-" reads. The default is the process's standard input.
	Stdin io.Reader
	// Connectors adds sources, by the names that the configuration gives under connector.
	Connectors map[string]source.Connector
}

// RunOptions vary one run or plan. The zero value refreshes the stream and runs all of its couples.
type RunOptions struct {
	// File replaces the stream's source file. It is relative to the working directory; "-" is standard input.
	File        string
	RefreshOnly bool
	CoupleOnly  bool
	// Couples, if not empty, names the only couples to run.
	Couples []string
	// Full takes no shortcuts.
	Full bool
	// AllowDeletes passes max_delete, both for rows that leave upstream and for rows deleted locally,
	// and the guards against an emptied target, a respelled handle and a delivery that is cut short.
	AllowDeletes bool
	// Force passes max_update, max_insert, max_blank, max_overrides and assert.
	Force bool
	// Rehandle accepts that a couple's handle has changed.
	Rehandle bool
	// Rebuilt accepts that a target was dropped and re-created with its rows.
	Rebuilt bool
	// Approve is the ID of a run that a guard stopped. That guard lets this run pass if it has the very same delivery,
	// and no run has succeeded since. With any other delivery this run fails.
	Approve int64
	// ListRejects fills [Report.Rejects]. The records of a source that cannot be read twice are then kept in a temporary file during the run.
	ListRejects bool
	// RequestedBy names, for the history, the person who asked for the run.
	RequestedBy string
	// Progress, if set, is called often as the run advances, by one goroutine at a time.
	Progress func(Progress)
	// OnEvent, if set, is told what a run of a directory stream does with its files.
	OnEvent func(Event)
}

// CheckOptions vary Client.Check.
type CheckOptions struct {
	// TablesOnly opens no source and waits for no run. It finds only a couple that names a table which is not there,
	// or that no longer matches what is stored for it.
	TablesOnly bool
}
