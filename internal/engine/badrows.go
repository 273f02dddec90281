package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/load/badrows"
	"github.com/couplet-db/couplet/internal/merge"
	"github.com/couplet-db/couplet/internal/names"
)

// addMergeRows follows a refresh that failed. If bad rows were the cause, it adds those that the merge finds among the others.
func (r *run) addMergeRows(ctx context.Context, err error) error {
	list, ok := errors.AsType[*badrows.List](err)
	if !ok || slices.ContainsFunc(r.delivered(), func(t *table) bool { return t.delivery.loaded == nil }) {
		return err
	}
	list.Rows = append(list.Rows, r.locate(ctx, r.searchMerge(ctx, list))...)
	return list.Err()
}

// refusalError returns the error of a merge that has stopped at a bad row, which lists the run's other bad rows too.
func (r *run) refusalError(ctx context.Context, first *merge.Refused) error {
	list := &badrows.List{Cause: first}
	if r.merging.IsRelease {
		list.Rows = r.locate(ctx, []*merge.Refused{first})
		return list.Err()
	}
	for _, t := range r.tables {
		if list.Allowed += t.config.MaxRejects; t.delivery != nil {
			list.Rows = append(list.Rows, t.delivery.loaded.SetAside()...)
		}
	}
	found := r.searchMerge(ctx, list)
	// The search leaves out what may follow from a row that was set aside, but that is what fails this run.
	if len(found) == 0 || len(first.Rows) > 0 && !list.More {
		found = append(found, first)
	}
	list.Rows = append(list.Rows, r.locate(ctx, found)...)
	return list.Err()
}

// searchMerge returns the rows that the merge refuses, and notes in list how the search ended.
func (r *run) searchMerge(ctx context.Context, list *badrows.List) []*merge.Refused {
	// After a failure, prefetched files are loaded again one by one.
	if r.opts.RefreshOnly || slices.ContainsFunc(r.tables, func(t *table) bool { return t.round != nil }) {
		return nil
	}
	found, err := merge.ListBadRows(ctx, r.tx, r.config.Name, r.mergeOptions(), max(0, max(badrows.Limit, list.Allowed)-len(list.Rows)))
	// The bad rows so far are what the caller needs to know, whatever stopped the search.
	list.More, list.Unfinished = found.Ending == merge.AtLimit, err != nil || found.Ending == merge.Unfinished
	return found.Rows
}

// locate gives refusals their places in this run's delivery. Of those about the same row it keeps the first.
func (r *run) locate(ctx context.Context, refusals []*merge.Refused) (rows []badrows.Row) {
	for _, t := range r.tables {
		var own []*merge.Refused
		var refs []string
		seen := map[string]bool{}
		for _, refused := range refusals {
			if refused.TableID != t.installed.State.ID || len(refused.Rows) > 0 && seen[refused.Rows[0]] {
				continue
			}
			if own, refs = append(own, refused), append(refs, refused.Rows...); len(refused.Rows) > 0 {
				seen[refused.Rows[0]] = true
			}
		}
		lines, records := make([]int64, len(refs)), map[int64]string{}
		if t.delivery != nil && len(refs) > 0 {
			if found, err := t.delivery.loaded.Lines(ctx, r.tx, refs); err == nil { // Without its line a row still has its handle.
				lines, records = found, t.delivery.loaded.Records(ctx, found)
			}
		}
		headers := map[string]string{}
		for _, refused := range own {
			if _, known := headers[refused.Column]; !known {
				headers[refused.Column] = t.delivery.header(refused.Column)
			}
			row := t.delivery.badRow(refused, lines[:len(refused.Rows)], headers[refused.Column])
			if lines = lines[len(refused.Rows):]; row.Line > 0 {
				row.Raw = records[row.Line]
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// header returns the source's name for a column of the stream table, or "". The delivery may be nil.
func (d *delivery) header(column string) string {
	if d == nil || column == "" {
		return ""
	}
	if match, found := names.Match(column, columnNames(d.layout)); found {
		return match
	}
	return ""
}

// badRow describes a refusal whose rows are on some lines, with 0 for a row of an earlier delivery. The delivery may be nil.
func (d *delivery) badRow(refused *merge.Refused, lines []int64, column string) badrows.Row {
	reason := refused.Message
	if _, rest, found := strings.Cut(reason, ": "); found { // It starts with the couple.
		reason = rest
	}
	row := badrows.Row{
		Code: refused.Code, Column: column, Reason: reason, Text: refused.Message, Hint: refused.Hint, Cause: badrows.Cause(refused.Constraint, refused.Message),
	}
	lines = slices.DeleteFunc(slices.Compact(slices.Clone(lines)), func(line int64) bool { return line == 0 })
	if d != nil && (len(lines) > 0 || len(refused.Rows) == 0) { // In the second case nothing points to an earlier delivery.
		row.Source = d.layout.Name
	}
	if len(lines) == 0 {
		return row
	}
	row.Line, row.OtherLines = lines[0], lines[1:]
	for _, line := range row.OtherLines {
		row.Reason += fmt.Sprintf("; see also line %d", line)
	}
	row.Text = describeLines(row.Source, slices.Sorted(slices.Values(lines)), column) + ": " + row.Text
	return row
}

func describeLines(name string, lines []int64, column string) string {
	parts := make([]string, len(lines))
	for i, line := range lines {
		parts[i] = fmt.Sprint("line ", line)
	}
	text := name + " " + strings.Join(parts, " and ")
	if column != "" {
		text += fmt.Sprintf(", column %q", column)
	}
	return text
}
