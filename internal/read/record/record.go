// Package record holds what the file formats share: their limits, their errors, and a raw form for
// the rows of those that are not text.
package record

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/couplet-db/couplet/source"
)

// The limits that docs/files.md states.
const (
	MaxMB      = 64
	MaxSize    = MaxMB << 20
	MaxColumns = 1000

	maxRatio = 500
	// freeBytes are exempt from the ratio, since small files can compress extremely well.
	freeBytes = 32 << 20
)

// The size of a batch: small enough that it is still in the processor's cache when it is hashed.
const (
	BatchBytes = 256 << 10
	BatchRows  = 4096
)

// CheckRatio refuses data that grows more than any real delivery does.
func CheckRatio(compressed, plain int64) error {
	if plain > freeBytes && plain/maxRatio > compressed {
		return fmt.Errorf("it expands to more than %d times its size, which is the limit; "+
			"if it is genuine, deliver it uncompressed", maxRatio)
	}
	return nil
}

// Error is a fault at one line that makes the whole file unreadable.
type Error struct {
	Line int64
	// Reason says what is wrong and what to do about it.
	Reason string
	// InHeader is set where the line is a header that cannot name the columns.
	InHeader bool
	// Settings are the ways to read the file that its content supports, the likeliest first.
	Settings []source.Setting
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// ErrorAt returns an [*Error].
func ErrorAt(line int64, format string, args ...any) error {
	return &Error{Line: line, Reason: fmt.Sprintf(format, args...)}
}

// HeaderError returns an [*Error] for a header that cannot name the columns.
func HeaderError(line int64, format string, args ...any) error {
	return &Error{Line: line, Reason: fmt.Sprintf(format, args...), InHeader: true}
}

// TooLong is the error for a record past [MaxSize].
func TooLong(line int64, remedy string) error {
	return ErrorAt(line, "the record is longer than the limit of %d MB; %s", MaxMB, remedy)
}

// NUL is the reason given for a value that holds that character.
const NUL = "there is a NUL character, which PostgreSQL cannot store; remove it"

// BadText says why PostgreSQL cannot store the text of a file, or returns "".
func BadText(text []byte) string {
	switch {
	case !utf8.Valid(text):
		return "some bytes are not valid text; set `encoding` to the one that the file was saved in, such as windows-1252"
	case bytes.IndexByte(text, 0) >= 0:
		return "there is a NUL byte, which PostgreSQL cannot store; remove it, or set `encoding` if the file is UTF-16"
	}
	return ""
}

// Untyped returns columns that have only names.
func Untyped(names []string) (columns []source.Column) {
	for _, name := range names {
		columns = append(columns, source.Column{Name: name})
	}
	return columns
}
