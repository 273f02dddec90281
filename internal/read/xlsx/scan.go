package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"

	"github.com/couplet-db/couplet/internal/read/record"
)

// scanned is what bears on a sheet's rows but may come after them.
type scanned struct {
	merged []cellRange
	// calculated is for [formulas].
	calculated []bool
}

// scan makes a first pass over a sheet. Most sheets need only a search of their bytes, which is far faster than parsing them.
func (w *workbook) scan(name string) (found scanned, err error) {
	marks := []string{"mergeCell"}
	if w.recalculate {
		marks, found.calculated = append(marks, "/f>", ":f>"), make([]bool, maxWidth+1)
	}
	if has, err := w.contains(name, marks); !has || err != nil {
		return found, err
	}
	var cell content
	column := 0
	err = walk(w.Archive, name, func(p *part, e xml.StartElement) error {
		switch e.Name.Local {
		case "row":
			p.allowance, column = record.MaxSize, 0
		case "c":
			if !w.recalculate {
				break
			}
			kind := attribute(e, "t")
			if err := p.readContent(&cell, kind == "inlineStr"); err != nil {
				return err
			}
			if column = columnOf(attribute(e, "r"), column+1); column <= maxWidth && showsCalculation(&cell, kind) {
				found.calculated[column] = true
			}
		case "mergeCell":
			p.allowance = record.MaxSize
			if merged, ok := parseRange(attribute(e, "ref")); ok {
				found.merged = append(found.merged, merged)
			}
			return checkCount(len(found.merged), maxMerges, "merged ranges")
		default:
			if p.depth <= 3 { // Whatever follows the rows may be long in all.
				p.allowance = record.MaxSize
			}
		}
		return nil
	})
	return found, err
}

// contains tells whether a part has any of some short texts.
func (w *workbook) contains(name string, marks []string) (bool, error) {
	const overlap = 16
	plain, err := w.Archive.Open(name)
	if err != nil {
		return false, err
	}
	defer plain.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := io.ReadFull(plain, buffer[overlap:])
		if slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(buffer[:overlap+n], []byte(mark)) }) {
			return true, nil
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		copy(buffer, buffer[n:])
	}
}
