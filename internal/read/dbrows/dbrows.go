// Package dbrows makes record sets of the rows that a database driver hands over cell by cell.
package dbrows

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// Rows is one query's result. Its methods are never called at the same time.
type Rows interface {
	// Append appends the next row's cells, or returns io.EOF after the last row.
	// It must return soon once the extraction's context is cancelled.
	Append(row []byte) ([]byte, error)
	Close() error
}

// Extraction is the record sets of one data set.
type Extraction struct {
	// Nulls are the values that stand for no value.
	Nulls []string

	cancel context.CancelFunc
	sets   []*set
}

// Dialect is that of the data set's layout.
func (e *Extraction) Dialect() string { return fmt.Sprintf("cells %q", e.Nulls) }

// Begin returns the context for the queries, which Close cancels.
func (e *Extraction) Begin(ctx context.Context) context.Context {
	ctx, e.cancel = context.WithCancel(ctx)
	return ctx
}

// Add returns a record set that reads ahead in rows. The context is the one from Begin.
func (e *Extraction) Add(ctx context.Context, columns []source.Column, rows Rows) source.RecordSet {
	s := &set{ctx: ctx, columns: columns, nulls: e.Nulls, rows: rows}
	s.feed = record.NewFeed(s.add)
	e.sets = append(e.sets, s)
	return s
}

// Close ends the queries that are under way.
func (e *Extraction) Close() (err error) {
	if e.cancel != nil {
		e.cancel()
	}
	for _, s := range e.sets {
		s.busy.Lock()
		err = errors.Join(err, s.feed.Close(), s.rows.Close())
		s.busy.Unlock()
	}
	e.sets = nil
	return err
}

type set struct {
	ctx     context.Context
	columns []source.Column
	nulls   []string
	feed    record.Feed
	hexText []byte

	// busy keeps Close out while the feed's goroutine is in rows.
	busy  sync.Mutex
	rows  Rows
	count int64
}

func (s *set) add(batch *record.Batch) error {
	s.busy.Lock()
	defer s.busy.Unlock()
	if err := s.ctx.Err(); err != nil {
		return err
	}
	for !batch.Full() {
		start := len(batch.Data)
		data, err := s.rows.Append(batch.Data)
		if err != nil {
			return err
		}
		if s.count++; len(data)-start > record.MaxSize {
			return record.TooLong(s.count, "leave the large column out with a query")
		}
		batch.Data = data
		batch.Add(start, s.count)
	}
	return nil
}

func (s *set) Read() ([]source.Record, error) {
	records, err := s.feed.Read()
	switch {
	case s.ctx.Err() != nil:
		return nil, s.ctx.Err()
	case err != nil && !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("the source failed after %d rows: %w", s.count, err)
	}
	return records, err
}

func (s *set) Decode(r source.Record, cells []source.Cell) error {
	s.hexText = s.hexText[:0]
	row := r.Raw
	for i := range cells {
		class := Class(row[0])
		cell := &cells[i]
		*cell, _, row = record.Cut(row[1:])
		switch {
		case cell.Kind == source.Null:
		case class == Bytes:
			start := len(s.hexText)
			s.hexText = hex.AppendEncode(append(s.hexText, `\x`...), cell.Text)
			cell.Text = s.hexText[start:]
		case slices.ContainsFunc(s.nulls, func(null string) bool { return null == string(cell.Text) }):
			*cell = source.Cell{Kind: source.Null}
		case class == Number:
			cell.Number = true
		case !utf8.Valid(cell.Text):
			return &source.RecordError{Column: s.columns[i].Name, Reason: "some bytes are not valid text; correct them, or cast the column to binary in a query"}
		case bytes.IndexByte(cell.Text, 0) >= 0:
			cell.Kind = source.WithNUL
		}
	}
	return nil
}
