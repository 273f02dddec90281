package delimited

import (
	"slices"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet/internal/read/record"
)

// columnNames takes the names from the header, or else from the options.
func (c *candidate) columnNames(opts Options) ([]string, error) {
	header := c.header()
	if c.columns > record.MaxColumns || len(header.cells) > maxCells {
		return nil, record.HeaderError(header.line, "there are more columns than the limit of %d; export fewer, or check the line ends", record.MaxColumns)
	}
	columns := make([]string, c.columns)
	for i := range columns {
		if opts.NoHeader {
			if i < len(opts.Names) {
				columns[i] = opts.Names[i]
			}
		} else if reason := header.cells[i].fault(); reason != "" {
			return nil, record.HeaderError(header.line, "in the header, %s", reason)
		} else {
			columns[i] = string(header.cells[i].text)
		}
		if columns[i] == "" {
			columns[i] = unnamed + strconv.Itoa(i+1)
		}
		if first := slices.Index(columns[:i], columns[i]); first >= 0 {
			return nil, record.HeaderError(header.line, "columns %d and %d are both named %.60q; rename one, "+
				"or set `header: false` if this is a record", first+1, i+1, columns[i])
		}
	}
	return columns, nil
}

func (c cell) fault() string {
	if reason := record.BadText(c.text); reason != "" || c.how != broken {
		return reason
	}
	return brokenQuote
}

// unnamed and its position make the name of a column that has none.
const unnamed = "column_"

func isUnnamed(name string, index int) bool {
	position, found := strings.CutPrefix(name, unnamed)
	if !found {
		return false
	}
	n, err := strconv.Atoi(position)
	return err == nil && n == index+1
}
