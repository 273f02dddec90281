package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

var (
	usualDelimiters = []string{",", ";", "\t", "|"}
	// sepLine is how a file tells Excel its delimiter.
	sepLine = regexp.MustCompile(`^"?(?i:sep)=([^"\x00\x{FFFD}])"?[,;\t| ]*$`)
)

// readPreamble passes the lines to skip and a sep= line, and returns the delimiters to consider.
func readPreamble(s *splitter, opts Options) ([]string, error) {
	stated, err := ParseDelimiter(opts.Delimiter)
	if err != nil {
		return nil, err
	}
	for {
		line, after, err := s.peekLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		hint := sepLine.FindSubmatch(line)
		if hint == nil && s.line > int64(opts.Skip) {
			break
		}
		if hint != nil && stated == "" {
			stated = string(hint[1])
		}
		s.place = after
	}
	if stated != "" {
		return []string{stated}, nil
	}
	return slices.DeleteFunc(slices.Clone(usualDelimiters), func(d string) bool { return d == opts.Quote }), nil
}

// candidate is the top of the file as it reads with one delimiter.
type candidate struct {
	syntax
	rows []row
	// stuck is why there are no rows.
	stuck error
	// at is the index of the header, or of the first record if there is no header.
	at int
	// doubtful is set when the rows above the header may not be titles.
	doubtful bool
	// score grows with the agreement between the sample and the names in the options.
	score int
	// width is the usual number of cells, of which any past the columns are empty.
	columns, width int
	// topRow is the first row of a header that has several.
	topRow *row
	// body is the sampled records.
	body []row
}

func (c *candidate) header() row { return c.rows[c.at] }

func (c *candidate) fits(r row) bool { return len(r.cells) == c.width }

// choose decides the delimiter and the header. It returns nil if the file has no rows.
func choose(s *splitter, delimiters []string, opts Options) (*candidate, error) {
	all, err := sampleEach(s, delimiters, opts)
	if err != nil {
		return nil, err
	}
	var readable []*candidate
	var stuck error
	expected := expect(opts.Expected)
	for _, c := range all {
		switch {
		case len(c.rows) > 0:
			c.measure(opts, expected)
			readable = append(readable, c)
		case errors.Is(c.stuck, io.EOF):
			return nil, nil
		default:
			stuck = c.stuck
		}
	}
	left := shortlist(readable)
	if len(left) == 0 || len(left[0].header().cells) == 1 {
		if stuck != nil {
			return nil, stuck
		}
		left = all[:1] // One column is read as COPY reads it.
	}
	chosen := left[0]
	line := chosen.header().line
	if len(left) > 1 {
		return nil, record.ErrorAt(line, "both %q and %q could separate the cells; set `delimiter`", chosen.sep, left[1].sep)
	}
	return chosen, chosen.doubt()
}

func (c *candidate) doubt() error {
	if !c.doubtful {
		return nil
	}
	line := c.header().line
	fault := &record.Error{Line: line, Reason: fmt.Sprintf("the header could be this line or line %d; set `skip: %d` if it is this one, ", c.rows[0].line, line-1)}
	if c.at > 0 && !c.header().afterGap && !c.rows[c.at-1].lone() && !c.rows[c.at-1].comment() {
		fault.Reason += "or `header_rows: 2` if the line above is part of it, "
		fault.Settings = []source.Setting{{"header_rows": "2"}}
	}
	fault.Reason += "or list the header's names under `columns`"
	return fault
}

// sampleEach reads the top of the file with each delimiter, and reads on where records are huge.
func sampleEach(s *splitter, delimiters []string, opts Options) ([]*candidate, error) {
	const enough = 3
	for {
		var all []*candidate
		fewest, plenty := sampleRows, 0
		for _, delimiter := range delimiters {
			ahead := *s
			ahead.syntax = opts.syntax(delimiter)
			c := &candidate{syntax: ahead.syntax, rows: sample(&ahead)}
			ahead.place = s.place
			c.stuck = ahead.stuck()
			all, fewest, plenty = append(all, c), min(fewest, len(c.rows)), max(plenty, len(c.rows))
		}
		if fewest > 0 && plenty >= enough || s.final || s.full() {
			return all, nil
		}
		if err := s.fill(); err != nil {
			return nil, err
		}
	}
}

// measure finds the header, and counts the columns and the cells of a record.
func (c *candidate) measure(opts Options, expected expectation) {
	switch {
	case !opts.NoHeader:
		switch {
		case opts.HeaderRows > 1:
			c.joinHeader(opts, expected)
		case opts.Skip == 0:
			c.findHeader(expected)
		default:
			c.score = expected.matches(c.header())
		}
		c.body, c.columns, c.width = c.rows[c.at+1:], max(1, c.header().extent()), len(c.header().cells)
	case len(opts.Names) > 0:
		c.body, c.columns, c.width = c.rows, len(opts.Names), len(opts.Names)
	default:
		c.body, c.columns, c.width = c.rows, len(c.header().cells), len(c.header().cells)
	}
	// Some writers end records with a delimiter but not the header, or the other way round.
	for _, width := range []int{c.columns, c.columns + 1} {
		if most(c.body, func(r row) bool { return len(r.cells) == width && r.extent() <= c.columns }) {
			c.width = width
		}
	}
	if opts.NoHeader && len(opts.Names) > 0 && most(c.body, c.fits) {
		c.score = 1
	}
}

// shortlist keeps the candidates that do best on each test in turn.
func shortlist(left []*candidate) []*candidate {
	passes := func(test func(*candidate) bool) func(*candidate) int {
		return func(c *candidate) int { return count([]*candidate{c}, test) }
	}
	strayQuote := func(c cell) bool { return c.how == broken || c.how == bare && bytes.ContainsRune(c.text, '"') }
	for _, merit := range []func(*candidate) int{
		func(c *candidate) int { return c.score },
		passes(func(c *candidate) bool { return len(c.header().cells) > 1 }),
		passes(func(c *candidate) bool { return len(c.body) == 0 || most(c.body, c.fits) }),
		passes(func(c *candidate) bool { return count(c.body, c.fits) == len(c.body) }),
		passes(func(c *candidate) bool { return !slices.ContainsFunc(c.header().cells, strayQuote) }),
		func(c *candidate) int { return -int(c.header().line) },
	} {
		if len(left) < 2 {
			break
		}
		best := merit(slices.MaxFunc(left, func(a, b *candidate) int { return merit(a) - merit(b) }))
		left = slices.DeleteFunc(left, func(c *candidate) bool { return merit(c) < best })
	}
	return left
}
