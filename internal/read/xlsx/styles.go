package xlsx

import (
	"encoding/xml"
	"strconv"
)

// The limits are far above Excel's own.
const (
	maxStyles  = 1 << 22
	maxFormats = 1 << 17
)

func (w *workbook) readStyles(name string) error {
	formats, list := map[int]*numberFormat{}, ""
	return walk(w.Archive, name, func(p *part, e xml.StartElement) error {
		id, _ := strconv.Atoi(attribute(e, "numFmtId")) // No number is the general format.
		switch {
		case p.depth == 2:
			list = e.Name.Local
		case list == "numFmts" && e.Name.Local == "numFmt":
			formats[id] = parseFormat(attribute(e, "formatCode"))
		case list == "cellXfs" && e.Name.Local == "xf":
			if formats[id] == nil {
				formats[id] = &numberFormat{usual: section{display: displayOfBuiltin(id)}}
			}
			w.styles = append(w.styles, formats[id])
		}
		if err := checkCount(len(formats), maxFormats, "number formats"); err != nil {
			return err
		}
		return checkCount(len(w.styles), maxStyles, "styles")
	})
}

var general numberFormat

// formatOf returns the number format of a cell's style.
func (w *workbook) formatOf(style string) *numberFormat {
	i := 0
	if style != "" {
		i, _ = strconv.Atoi(style) // No number is the default style.
	}
	if i < 0 || i >= len(w.styles) {
		return &general
	}
	return w.styles[i]
}
