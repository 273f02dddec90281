package delimited

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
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
		} else if reason, settings := c.cellFault(header.cells[i].text, header.cells[i].how); reason != "" {
			return nil, &record.Error{Line: header.line, Reason: "in the header, " + reason, InHeader: true, Settings: settings}
		} else {
			columns[i] = string(header.cells[i].text)
		}
		if columns[i] == "" {
			columns[i] = unnamed + strconv.Itoa(i+1)
		}
		if first := slices.Index(columns[:i], columns[i]); first >= 0 {
			fault := &record.Error{Line: header.line, InHeader: true, Reason: fmt.Sprintf(
				"columns %d and %d are both named %.60q; rename one, or set `header: false` if this is a record", first+1, i+1, columns[i])}
			if opts.HeaderRows < 2 && len(c.body) > 0 && !slices.ContainsFunc(c.body[0].cells, cell.value) {
				fault.Reason += ", or `header_rows: 2` if the next line is part of the header"
				fault.Settings = []source.Setting{{"header_rows": "2"}}
			}
			return nil, fault
		}
	}
	return columns, nil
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
