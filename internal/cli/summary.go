package cli

import (
	"fmt"
	"strings"

	"github.com/couplet-db/couplet"
)

// summary prints the report of a run or release that committed or, in a dry run, was rolled back on purpose.
func (s *screen) summary(r *couplet.Report, dryRun bool) {
	heading := "done in " + formatDuration(r)
	if dryRun {
		heading = "this would be the result"
	}
	if r.Files > 0 {
		heading += ", " + counted(int64(r.Files), "file")
	}
	if r.Version != "" {
		heading += ", version " + r.Version
	}
	s.line("%s: %s", s.paint(bold, r.Stream), heading)
	if f := r.Refresh; f != nil {
		s.line("  %s: %s read, %s added, %s removed", f.Source, counted(f.Rows, "row"), number(f.Added), number(f.Removed))
		if f.Rejected > 0 && dryRun {
			s.line("    %s would be set aside", s.paint(yellow, counted(f.Rejected, "bad row")))
		} else if f.Rejected > 0 {
			s.line("    %s set aside; see couplet rejects %s", s.paint(yellow, counted(f.Rejected, "bad row")), r.Stream)
		}
	}
	for _, c := range r.Couples {
		s.coupleSummary(c)
	}
	if r.Release != nil {
		s.itemSummary(r.Release, "released")
	}
	if r.Keep != nil {
		s.itemSummary(r.Keep, "kept")
	}
	if r.Undo != nil {
		s.undoSummary(r.Undo)
	}
	for _, name := range r.FailedFiles {
		s.line("  %s: %s, and moved to the failed directory with its error beside it", name, s.paint(red, "not loaded"))
	}
	for _, notice := range r.Notices {
		s.paragraph("  ", "note: "+notice)
	}
	for _, guard := range r.Guards {
		s.line("%s: %s", r.Stream, s.paint(red, "a run would stop here:"))
		s.paragraph("  ", guard)
	}
	if dryRun {
		s.line("nothing was changed")
	}
}

func (s *screen) coupleSummary(c couplet.CoupleReport) {
	count := func(n int64, what string, highlight colour) painted {
		if n == 0 {
			highlight = faint
		}
		return s.paint(highlight, number(n)+" "+what)
	}
	s.line("  %s → %s: %s, %s, %s, %s, %s", c.Name, c.Target,
		count(c.Inserted, "inserted", green), count(c.Updated, "updated", yellow), count(c.Deleted, "deleted", red),
		count(c.Held, "held", cyan), count(c.Overridden, "not applied because of an override", cyan))

	detail := func(n int64, what string) {
		if n > 0 {
			s.paragraph("    ", number(n)+" "+what)
		}
	}
	if len(c.Columns) > 0 {
		counts := make([]string, len(c.Columns))
		for i, column := range c.Columns {
			counts[i] = column.Name + " " + number(column.Cells)
		}
		s.line("    cells changed: %s", strings.Join(counts, ", "))
	}
	if c.Conflicts > 0 {
		s.line("    %s; see couplet overrides --conflicts", s.paint(yellow, counted(c.Conflicts, "new conflict")))
	}
	detail(c.Adopted, "adopted: already in the target")
	detail(c.Excluded, "not applied because the row was deleted locally")
	unexplained := c.Waiting
	for _, r := range c.Reasons {
		detail(r.Rows, fmt.Sprintf("%s: %s", r.State, r.Reason))
		if r.State == "waiting" {
			unexplained -= r.Rows
		}
	}
	detail(unexplained, "waiting")
}

// result prints a report in the form that was asked for.
func (a *app) result(r *couplet.Report, dryRun bool) {
	if a.json {
		_ = a.out.object(r)
	} else {
		a.out.summary(r, dryRun)
	}
	_ = a.out.Flush()
}
