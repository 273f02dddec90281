package parquet

import (
	"errors"
	"io"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
)

var errShort = errors.New("a column has fewer values than there are rows")

// cursor steps through the values of one leaf column in one row group. It reads the pages' own
// arrays, which is several times faster than having the library make rows.
type cursor struct {
	pages pq.Pages
	page  pq.Page
	// width is the size of a value in bytes, or 0 for booleans and byte arrays.
	width int
	bits  bool
	// present is the definition level of a value that is not NULL.
	present byte
	// repeats is set where pages have repetition levels.
	repeats bool

	// at counts the page's entries up to count, and taken those of them that had a value.
	at, count, taken         int
	definitions, repetitions []byte
	// data and offsets hold the page's values or, if it has indexes, the dictionary's.
	data    []byte
	offsets []uint32
	indexes []int32
}

// ready moves to a page that has an entry left. It returns errShort after the last.
func (c *cursor) ready() error {
	for c.at == c.count {
		if c.page != nil {
			pq.Release(c.page)
		}
		var err error
		if c.page, err = c.pages.ReadPage(); errors.Is(err, io.EOF) {
			return errShort
		} else if err != nil {
			return err
		}
		c.at, c.taken, c.count = 0, 0, int(c.page.NumValues())
		c.definitions, c.repetitions, c.indexes = c.page.DefinitionLevels(), c.page.RepetitionLevels(), nil
		values := c.page.Data()
		if dictionary := c.page.Dictionary(); dictionary != nil && values.Kind() == encoding.Int32 {
			c.indexes, values = values.Int32(), dictionary.Page().Data()
		}
		c.data, c.offsets = values.Data()
	}
	return nil
}

func (c *cursor) definition() byte {
	if c.present == 0 {
		return 0
	}
	return c.definitions[c.at]
}

var booleans = []byte{0, 1}

// take returns the next entry of a cursor that is ready: a value's plain bytes, or NULL.
func (c *cursor) take() (value []byte, null bool) {
	null = c.definition() < c.present
	if c.at++; null {
		return nil, true
	}
	i := c.taken
	if c.taken++; c.indexes != nil {
		i = int(c.indexes[i])
	}
	switch {
	case c.width > 0:
		return c.data[i*c.width : (i+1)*c.width : len(c.data)], false
	case c.bits:
		bit := c.data[i/8] >> (i % 8) & 1
		return booleans[bit : bit+1], false
	}
	return c.data[c.offsets[i]:c.offsets[i+1]:len(c.data)], false
}

// finish checks that a row group had no more values than rows.
func (c *cursor) finish() error {
	switch err := c.ready(); {
	case err == nil:
		return errors.New("a column has more values than there are rows")
	case !errors.Is(err, errShort):
		return err
	}
	return c.pages.Close()
}
