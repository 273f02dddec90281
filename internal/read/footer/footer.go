// Package footer deals with the last line of a file, which may be a total or an end mark and no record.
//
// It looks at that line in every delivery, whether or not the line has changed.
package footer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// None is the setting that says that there is no footer.
const None = "none"

// Validate reports a setting that is no regular expression.
func Validate(setting string) error {
	if _, err := regexp.Compile(setting); err != nil {
		return fmt.Errorf("`footer` must be `none` or a regular expression: %w", err)
	}
	return nil
}

// New returns the records of set less the footer, which must match a valid pattern. If pattern is empty it returns
// them all, unless the last looks like a footer. Line gives a record's text. Set must decode records of earlier reads.
func New(set source.RecordSet, line func(source.Record) string, pattern string) source.RecordSet {
	r := &reader{RecordSet: set, line: line}
	if pattern != "" {
		r.pattern = regexp.MustCompile(pattern)
	}
	return r
}

// reader holds each batch's last record back until it knows whether another follows.
type reader struct {
	source.RecordSet
	line    func(source.Record) string
	pattern *regexp.Regexp
	// held is the latest record, and ready has those before it that are yet to be returned.
	held  source.Record
	ready []source.Record
	// released is the record that was held before.
	released [1]source.Record
	// count includes the held record.
	count int64
	// err is what ended the set's reading.
	err error
}

func (r *reader) Read() ([]source.Record, error) {
	for len(r.ready) == 0 {
		if r.err != nil {
			return nil, r.err
		}
		batch, err := r.RecordSet.Read()
		switch r.err = err; {
		case r.ended():
			return r.end()
		case err != nil && r.count > 0: // A fault of the held record comes first, and may be the cause.
			return []source.Record{r.held}, nil
		case err != nil:
			return nil, err
		}
		last, spare, first := batch[len(batch)-1], r.released[0].Raw[:0], r.count == 0
		last.Raw = append(spare, last.Raw...)
		r.released[0], r.held, r.ready = r.held, last, batch[:len(batch)-1]
		if r.count += int64(len(batch)); !first {
			return r.released[:], nil
		}
	}
	ready := r.ready
	r.ready = nil
	return ready, nil
}

func (r *reader) ended() bool {
	return r.err == io.EOF //nolint:errorlint // Only the bare io.EOF is the end of the data.
}

// end decides what the last record is.
func (r *reader) end() ([]source.Record, error) {
	if r.count == 0 && r.pattern == nil {
		return nil, io.EOF
	}
	text, line := r.line(r.held), max(r.held.Line, 1)
	if r.pattern == nil {
		if err := recognise(text, line, r.count-1); err != nil {
			return nil, err
		}
		return []source.Record{r.held}, nil
	}
	// The messages leave the line out, since it may be a record with a column that must not be stored.
	match := r.pattern.FindStringSubmatch(text)
	if match == nil || r.count == 0 {
		return nil, record.ErrorAt(line, "the file ends here without a line that matches `footer`; "+
			"it may be cut short, so get it again, or correct `footer` if this line is the footer")
	}
	if i := r.pattern.SubexpIndex("rows"); i >= 0 {
		digits := strings.Join(strings.FieldsFunc(match[i], func(r rune) bool { return !unicode.IsDigit(r) }), "")
		if stated, err := strconv.ParseInt(digits, 10, 64); err != nil || stated != r.count-1 {
			return nil, record.ErrorAt(line, "the footer gives %.20s as the number of records, but there are %d; get the file again", cmp.Or(digits, "nothing"), r.count-1)
		}
	}
	return nil, io.EOF
}

// Decode adds to the fault of the last record what else it could be. It never skips one: a file that is cut short looks the same.
func (r *reader) Decode(raw source.Record, cells []source.Cell) error {
	err := r.RecordSet.Decode(raw, cells)
	if err == nil || !r.ended() {
		return err
	}
	if fault, ok := errors.AsType[*source.RecordError](err); ok && fault.Column == "" {
		fault.Reason += "; this is the last line, so the file may be cut short, or need `footer` with a regular expression for this line"
	}
	return err
}
