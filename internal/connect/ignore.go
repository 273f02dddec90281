package connect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// withoutIgnored hides the columns under ignore. Its records are packed from the other cells,
// so an ignored value reaches no fingerprint, table or list of bad rows.
func withoutIgnored(data source.DataSet, cfg *config.Table, expected []string) source.DataSet {
	if len(cfg.Ignore) == 0 {
		return data
	}
	n := &narrowed{DataSet: data, config: cfg, expected: expected}
	if inner, ok := data.(source.Incremental); ok {
		return narrowedIncremental{n, inner}
	}
	return n
}

type narrowed struct {
	source.DataSet
	config   *config.Table
	expected []string
	// all has the source's columns, and kept the indexes of those that are not ignored.
	all  []source.Column
	kept []int
}

func (n *narrowed) Discover(ctx context.Context) (source.Layout, error) {
	layout, err := n.DataSet.Discover(ctx)
	if err != nil || len(layout.Columns) == 0 {
		return layout, err
	}
	var headers []string
	for _, column := range layout.Columns {
		headers = append(headers, column.Name)
	}
	ignored := n.config.Ignored(headers)
	n.all, n.kept, layout.Columns = layout.Columns, nil, nil
	for i, column := range n.all {
		if !slices.Contains(ignored, column.Name) {
			n.kept, layout.Columns = append(n.kept, i), append(layout.Columns, column)
		}
	}
	layout.Dialect, layout.Size = fmt.Sprintf("cells %d of %s", n.kept, layout.Dialect), 0
	if err := n.check(headers, ignored); err != nil {
		return layout, &failure.DataError{Code: failure.BadHeader, Source: layout.Name, Err: fmt.Errorf("%s %w", layout.Name, err)}
	}
	return layout, nil
}

// check lets an ignored column be absent, unless its name may be a misspelling of one that would then be stored for nothing.
func (n *narrowed) check(headers, ignored []string) error {
	if len(ignored) == len(headers) {
		return errors.New("has no column that is not under ignore; remove from that list the ones to load")
	}
	for _, name := range n.config.Ignore {
		if _, found := names.Match(name, ignored); found {
			continue
		}
		unused := slices.DeleteFunc(slices.Clone(headers), func(header string) bool {
			// Names that differ only in their digits, such as q1 and q2, are different columns.
			return slices.Contains(ignored, header) || n.mayUse(header) || withoutDigits(header) == withoutDigits(name)
		})
		hint := names.DidYouMean(name, unused)
		if i := slices.IndexFunc(unused, func(header string) bool { return hasWords(header, name) }); i >= 0 && n.config.Source.HeaderRows > 1 {
			hint = fmt.Sprintf("; did you mean %q?", unused[i])
		}
		if hint != "" {
			return fmt.Errorf("has no column %q, which the stream lists under ignore%s Correct the name, or remove it from the list", name, hint)
		}
	}
	return nil
}

// mayUse reports whether the configuration mentions a column, or a couple may match it by name.
func (n *narrowed) mayUse(header string) bool {
	cfg := n.config
	if _, expected := names.Match(header, n.expected); expected && slices.ContainsFunc(cfg.Couples, func(c *config.Couple) bool { return c.Columns == nil }) {
		return true
	}
	settings, _ := json.Marshal([]any{cfg.Couples, cfg.Columns, cfg.Scope, cfg.Key, cfg.DeletedWhen}) // Plain data always encodes.
	return hasWords(string(settings), header)
}

func withoutDigits(name string) string {
	return strings.Join(strings.FieldsFunc(names.Snake(name), unicode.IsDigit), "")
}

func hasWords(text, name string) bool {
	return strings.Contains("_"+names.Snake(text)+"_", "_"+names.Snake(name)+"_")
}

func (n *narrowed) Extract(ctx context.Context, request source.Request) ([]source.RecordSet, error) {
	return n.extract(ctx, request, n.DataSet.Extract)
}

func (n *narrowed) extract(ctx context.Context, request source.Request, from func(context.Context, source.Request) ([]source.RecordSet, error)) ([]source.RecordSet, error) {
	layout, err := n.Discover(ctx)
	if err != nil {
		return nil, err
	}
	if request.Columns == nil { // A database then does not even send the others.
		for _, column := range layout.Columns {
			request.Columns = append(request.Columns, column.Name)
		}
	}
	sets, err := from(ctx, request)
	for i, set := range sets {
		sets[i] = &narrowedSet{inner: set, kept: n.kept, cells: make([]source.Cell, len(n.all))}
	}
	return sets, err
}

type narrowedIncremental struct {
	*narrowed
	inner source.Incremental
}

func (n narrowedIncremental) ExtractChanges(ctx context.Context, request source.Request, since source.Since) ([]source.RecordSet, error) {
	return n.extract(ctx, request, func(ctx context.Context, request source.Request) ([]source.RecordSet, error) {
		return n.inner.ExtractChanges(ctx, request, since)
	})
}

func (n narrowedIncremental) Cursor() (string, error) { return n.inner.Cursor() }

func (n narrowedIncremental) ClockOffset(ctx context.Context) (time.Duration, error) {
	if clock, ok := n.inner.(source.Clock); ok {
		return clock.ClockOffset(ctx)
	}
	return 0, nil
}

type narrowedSet struct {
	inner source.RecordSet
	kept  []int
	cells []source.Cell
	batch record.Batch
}

func (s *narrowedSet) Read() ([]source.Record, error) {
	records, err := s.inner.Read()
	if err != nil {
		return nil, err
	}
	b := &s.batch
	b.Reset()
	for _, r := range records {
		start := len(b.Data)
		if err := s.inner.Decode(r, s.cells); err == nil {
			for _, i := range s.kept {
				b.Data = record.AppendCell(b.Data, s.cells[i])
			}
		} else if fault, ok := errors.AsType[*source.RecordError](err); ok {
			// Nothing of the record is kept, since nobody knows where its ignored values are.
			text, _ := json.Marshal(fault) // Plain data always encodes.
			b.Data = record.AppendFault(b.Data, string(text))
		} else {
			return nil, err
		}
		b.Add(start, r.Line)
		b.Records[len(b.Records)-1].Unterminated = r.Unterminated
	}
	return b.Records, nil
}

func (s *narrowedSet) Decode(r source.Record, cells []source.Cell) error {
	rest := r.Raw
	for i := range s.kept {
		cell, faulty, after := record.Cut(rest)
		if faulty {
			fault := &source.RecordError{}
			if err := json.Unmarshal(cell.Text, fault); err != nil {
				return err
			}
			return fault
		}
		cells[i], rest = cell, after
	}
	return nil
}
