package scaffold

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/source"
)

// misfits counts the columns whose values the table would refuse. For a table that is yet to be designed, it counts those with no type but text.
func (d *drafter) misfits() (n int) {
	for _, c := range d.columns {
		if c.unreadable() || c.guess.Type == "text" {
			n++
		}
		if c.match != nil && c.match.NotNull && c.nulls > 0 {
			n++
		}
	}
	return n
}

// typed reports whether all of the column's values read as something other than text.
func (c *column) typed() bool { return c.guesser != nil && !c.unreadable() && c.guess.Type != "text" }

// matchesMoreWith reports whether, with other settings, the header names more of the table's columns, and all those that it does now.
func (d *drafter) matchesMoreWith(ctx context.Context, added source.Setting) bool {
	now := d.matched()
	if fault, ok := errors.AsType[*failure.DataError](d.stopped); ok && d.columns == nil && fault.Code != failure.BadHeader ||
		d.Table == nil || len(now) == len(d.Table.Columns) || len(now) == len(d.columns) && d.fault() == nil {
		return false
	}
	data, _, err := d.Open(ctx, added)
	if err != nil {
		return false
	}
	defer data.Close()
	other := &drafter{Input: d.Input}
	if other.matchColumns(ctx, data) != nil {
		return false
	}
	then := other.matched()
	return len(then) > len(now) && !slices.ContainsFunc(now, func(to *catalog.Column) bool { return !slices.Contains(then, to) })
}

func (d *drafter) matched() []*catalog.Column {
	return slices.DeleteFunc(each(d.columns, func(c *column) *catalog.Column { return c.match }), func(to *catalog.Column) bool { return to == nil })
}

var (
	number    = regexp.MustCompile(`^[^\pL\d]*\d`)
	bracketed = regexp.MustCompile(`^[(\[].*[)\]]$`)
)

// mayStartWithUnits reports whether the first record has no number, and the second has one.
func (d *drafter) mayStartWithUnits() bool {
	return !d.NoHeader && len(d.top) > 1 && d.misfits() > 0 && !slices.ContainsFunc(d.top[0], number.MatchString) && slices.ContainsFunc(d.top[1], number.MatchString)
}

// startsWithUnits reports whether the first record is part of the header, as it is in next.
// A record that merely has a bad value must not be taken for that, so the row may have nothing that could be a key or a name.
func (d *drafter) startsWithUnits(next *drafter) bool {
	if len(next.columns) != len(d.columns) || next.misfits() >= d.misfits() {
		return false
	}
	first := d.top[0]
	wordForKey := next.columns[0].typed() && first[0] != "" && !strings.ContainsFunc(first[0], unicode.IsDigit)
	words := map[string]bool{}
	for i, c := range next.columns {
		if c.match == nil && d.columns[i].match != nil {
			return false
		} else if c.typed() && first[i] != "" {
			words[first[i]] = true
		}
	}
	return wordForKey && len(words) > 1 || !slices.ContainsFunc(next.columns, func(c *column) bool {
		return first[c.index] != "" && !c.typed() && !bracketed.MatchString(first[c.index])
	})
}

// padding counts a column's values, and those with a space at either end.
type padding struct {
	values, leading, trailing int64
	// width is the length in characters that all values have, unless ragged is set.
	width  int
	ragged bool
}

func (p *padding) add(text []byte) {
	if len(text) == 0 {
		return
	}
	if p.values++; text[0] == ' ' {
		p.leading++
	} else if text[len(text)-1] == ' ' {
		p.trailing++
	}
	if !p.ragged {
		width := utf8.RuneCount(text)
		p.width, p.ragged = width, p.values > 1 && width != p.width
	}
}

// isPadded reports whether a text column that the table may get has spaces around nine values in ten, or fills a fixed width with them.
func (d *drafter) isPadded() bool {
	return slices.ContainsFunc(d.columns, func(c *column) bool {
		p := c.padding
		padded := p.leading + p.trailing
		if c.match != nil && c.match.Type.Builtin == "bpchar" {
			padded = p.leading
		}
		mayBeUsed := c.match != nil || c.sample != nil || d.Table == nil
		return mayBeUsed && !c.typed() && padded > 0 && (10*padded >= 9*p.values || !p.ragged && 2*padded >= p.values)
	})
}
