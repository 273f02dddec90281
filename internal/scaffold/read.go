package scaffold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/source"
)

const (
	// A lookup is judged by the first sampleSize distinct values of a column. No key is longer than maxKey bytes.
	sampleSize = 500
	maxKey     = 128
)

var (
	integers = []string{"int2", "int4", "int8"}
	texts    = []string{"text", "varchar", "bpchar"}
)

// read opens the source, and takes what the draft needs from every row.
func (d *drafter) read(ctx context.Context) error {
	data, yaml, err := d.Open(ctx, d.added)
	if err != nil {
		return err
	}
	defer data.Close()
	d.sourceYAML = yaml
	if err := d.matchColumns(ctx, data); err != nil {
		return err
	}
	if d.hashes, err = newHashes(len(d.columns)); err != nil {
		return err
	}
	for _, c := range d.columns {
		if d.prepare(c); c.guesser != nil {
			c.guesser.Delimiter = d.layout.Delimiter
		}
	}
	sets, err := data.Extract(ctx, source.Request{})
	if err != nil {
		return err
	}
	r := &rowReader{drafter: d, cells: make([]source.Cell, len(d.columns)), sums: make([]uint64, len(d.columns))}
	for _, set := range sets {
		if err := r.readSet(set); err != nil {
			return err
		}
	}
	for _, c := range d.columns {
		if c.guesser != nil {
			c.guess = c.guesser.Result()
		}
	}
	return d.hashes.flush()
}

func (d *drafter) prepare(c *column) {
	if d.Table != nil && len(d.Table.ForeignKeys) > 0 {
		c.sample = map[string]bool{}
	}
	if d.Table == nil && c.sourceType == "" {
		c.guesser = values.NewGuesser("")
	}
	if c.match == nil {
		return
	}
	builtin := c.match.Type.Builtin
	if c.sourceType == "" && builtin != "" && !slices.Contains(texts, builtin) {
		c.guesser = values.NewGuesser(builtin)
	}
	if slices.Contains(integers, builtin) || slices.Contains([]string{"uuid", "bool", "date"}, builtin) {
		c.codec, _ = values.New(catalog.Type{Builtin: builtin, Modifier: -1}, values.Settings{}) // Only a setting can be wrong.
	}
}

type rowReader struct {
	*drafter
	cells   []source.Cell
	sums    []uint64
	scratch []byte
	// guessed has the hashes of recent values.
	guessed [1 << 18]uint64
}

// isNewValue filters out recently seen values: the guesser tries every format on each value, and learns nothing from a repeat.
func (r *rowReader) isNewValue(column int, text []byte) bool {
	sum := xxh3.Hash(text) + uint64(column)
	slot := &r.guessed[sum%uint64(len(r.guessed))]
	fresh := *slot != sum
	*slot = sum
	return fresh
}

func (r *rowReader) readSet(set source.RecordSet) error {
	for {
		records, err := set.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, record := range records {
			if err = set.Decode(record, r.cells); err == nil {
				err = r.add(record.Line)
			} else if fault, confined := errors.AsType[*source.RecordError](err); confined {
				err = r.skipBadRow(record.Line, fault)
			}
			if err != nil {
				return err
			}
		}
	}
}

func (r *rowReader) skipBadRow(line int64, fault *source.RecordError) error {
	if r.bad.add(line, fault); r.bad.count > maxBadRows {
		return r.unreadablef("%s: more than %d rows cannot be read, first %w", r.layout.Name, maxBadRows, r.bad.first)
	}
	return nil
}

func (d *drafter) unreadablef(format string, args ...any) error {
	return &failure.DataError{Code: failure.Unreadable, Source: d.layout.Name, Err: fmt.Errorf(format, args...)}
}

func (r *rowReader) add(line int64) error {
	r.Rows++
	r.bad.atEnd = false
	r.sample.add(r.cells)
	if len(r.top) < 2 {
		r.top = append(r.top, each(r.cells, func(c source.Cell) string { return string(bytes.TrimSpace(c.Text)) }))
	}
	if r.added != nil {
		r.damage.add(line, r.cells)
	}
	for i, cell := range r.cells {
		c := r.columns[i]
		if cell.Kind == source.Invalid && c.invalidLine == 0 {
			c.invalid, c.invalidLine = string(cell.Text), line
		}
		if cell.Kind == source.WithNUL {
			if cell.Kind = source.Value; !c.hasNUL {
				r.todof("%q has a NUL character, first on line %d; fix the source or, under the stream's columns, give it {nul: remove}", c.header, line)
			}
			c.hasNUL, cell.Text = true, bytes.ReplaceAll(cell.Text, []byte{0}, nil)
		}
		if c.isNull(cell) {
			if c.nulls++; c.nulls == 1 {
				c.firstNull = line
			}
			r.sums[i] = nullHash
			continue
		}
		c.padding.add(cell.Text)
		if c.guesser != nil && r.isNewValue(i, cell.Text) {
			c.guesser.Add(cell.Text)
			c.latest, c.latestRow = append(c.latest[:0], cell.Text...), r.Rows
		}
		if c.sample != nil && len(c.sample) < sampleSize && len(cell.Text) <= maxKey && !c.sample[string(cell.Text)] {
			c.sample[string(cell.Text)] = true
		}
		r.sums[i] = c.hash(cell.Text, &r.scratch)
	}
	for _, sum := range r.sums {
		r.digest = combine(r.digest, sum)
	}
	return r.hashes.add(line, r.sums)
}

// unreadable reports whether some value cannot be read as the type of the matching column.
func (c *column) unreadable() bool { return c.guess.Example != "" && !c.guess.Ambiguous }

func (c *column) isNull(cell source.Cell) bool {
	if c.match != nil && c.match.NotNull && slices.Contains(texts, c.match.Type.Builtin) {
		return cell.Kind == source.Null
	}
	return cell.Kind != source.Value || c.guesser != nil && len(bytes.TrimSpace(cell.Text)) == 0
}

// hash is the same for 7 and 007 if the target column is an integer.
func (c *column) hash(text []byte, scratch *[]byte) uint64 {
	if c.codec != nil {
		var err error
		if *scratch, _, err = c.codec.Append((*scratch)[:0], text, values.Binary); err == nil {
			text = *scratch
		}
	}
	return xxh3.Hash(text)
}
