package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/moby/sys/atomicwriter"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/spreadsheet"
)

func newRejectsWriter(w io.Writer) *spreadsheet.Writer {
	return spreadsheet.NewWriter(w, "source", "line", "column", "reason", "record")
}

func rejectCells(r couplet.Reject) []string {
	var line string
	if r.Line > 0 {
		line = strconv.FormatInt(r.Line, 10)
	}
	return []string{r.Source, line, r.Column, r.Reason, r.Raw}
}

// startRejectsFile replaces the file of --rejects with one that has no rows. So a path that
// cannot be written stops the command before it changes anything, and no earlier rows outlast a run that is killed.
func (a *app) startRejectsFile(client *couplet.Client, delivery string) error {
	if a.rejectsFile == "-" {
		return usagef("--rejects needs the name of a file")
	}
	existing, _ := os.Stat(a.rejectsFile)
	isExisting := func(path string) bool {
		info, _ := os.Stat(path)
		return os.SameFile(info, existing)
	}
	redirected := false
	if in, ok := a.stdin.(*os.File); ok {
		info, _ := in.Stat()
		redirected = os.SameFile(info, existing)
	}
	if redirected || client.Reads(a.rejectsFile) || slices.ContainsFunc([]string{a.config, a.varsFile, delivery}, isExisting) {
		return usagef("--rejects: Couplet reads %s, or the directory that it is in; name another file", a.rejectsFile)
	}
	if err := a.writeRejectsFile(nil); err != nil {
		return usageError{err}
	}
	return nil
}

// finishRejectsFile follows the last stream.
func (a *app) finishRejectsFile(rejects []couplet.Reject) {
	if len(rejects) == 0 {
		return
	}
	if err := a.writeRejectsFile(rejects); err != nil { // A run may have committed, so this is not for app.fail.
		a.status = max(a.status, exitFailed)
		a.err.line("couplet: %s", err.Error())
	} else if !a.json {
		a.out.line("%s written to %s", counted(int64(len(rejects)), "bad row"), a.rejectsFile)
	}
}

func (a *app) writeRejectsFile(rejects []couplet.Reject) error {
	file, err := atomicwriter.New(a.rejectsFile, 0o600)
	if err == nil {
		out := newRejectsWriter(file)
		for _, r := range rejects {
			_ = out.Write(rejectCells(r)...) // Flush reports any error.
		}
		err = errors.Join(out.Flush(), file.Close())
	}
	if err != nil {
		return fmt.Errorf("--rejects: %s cannot be written: %w", a.rejectsFile, err)
	}
	return nil
}
