package load

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/source"
)

// dataErrorf returns a fault of the delivery. Its message is the source's name, directly followed by the formatted text.
func dataErrorf(code failure.DataCode, layout source.Layout, format string, args ...any) *failure.DataError {
	return &failure.DataError{Code: code, Source: layout.Name, Err: fmt.Errorf("%s%w", layout.Name, fmt.Errorf(format, args...))}
}

// missingColumnError is for a header that lacks a column which a setting needs.
func missingColumnError(layout source.Layout, column, setting string, have []string) error {
	fault := dataErrorf(failure.BadHeader, layout, " has no column %q, which %s needs%s", column, setting, names.DidYouMean(column, have))
	fault.Column = column
	return fault
}

// badValue puts the quoted value in front of a reason, such as "is not a date".
func badValue(value []byte, reason string) string {
	return strconv.Quote(clip(string(value[:min(len(value), 2*maxShown)]), maxShown)) + " " + reason
}

// describe puts a server's error on one line. It may quote the data, so it is made fit for a terminal.
func describe(err *pgconn.PgError) string {
	text := clip(err.Message, 3*maxShown)
	if err.Detail != "" {
		text += " (" + clip(strings.TrimSuffix(err.Detail, "."), 3*maxShown) + ")"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}

func quoteAll(names []string) string { return strings.Join(each(names, strconv.Quote), ", ") }

// clip shortens a text to about limit bytes for a message.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
