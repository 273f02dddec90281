package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/read/unpack"
)

const (
	packageLinks = "_rels/.rels"
	maxSheets    = 10_000
	maxLinks     = 10 * maxSheets
)

// IsWorkbook tells an Office file from an archive that holds a delivery.
func IsWorkbook(archive *unpack.Archive) bool { return archive.Has(packageLinks) }

// File is the archive of a workbook.
type File struct {
	Archive *unpack.Archive
	// Spool copies what does not fit in memory to a temporary file, which the caller closes after the [Reader].
	Spool func(io.Reader) (*io.SectionReader, error)
}

// workbook is what it takes to read any of the sheets.
type workbook struct {
	*File
	// names and parts describe the worksheets.
	names, parts []string
	from1904     bool
	// recalculate is set where the writer asks for every formula to be calculated when the workbook is opened.
	recalculate bool
	// styles has the number format of each cell style.
	styles []*numberFormat
	shared sharedStrings
}

// link leads from one part to another.
type link struct{ id, kind, target string }

func readLinks(archive *unpack.Archive, from string) (links []link, err error) {
	dir, base := path.Split(from)
	err = walk(archive, dir+"_rels/"+base+".rels", func(_ *part, e xml.StartElement) error {
		if target := attribute(e, "Target"); target != "" {
			if !path.IsAbs(target) {
				target = path.Join(dir, target)
			}
			links = append(links, link{attribute(e, "Id"), path.Base(attribute(e, "Type")), strings.TrimPrefix(target, "/")})
		}
		return checkCount(len(links), maxLinks, "parts")
	})
	return links, err
}

func openWorkbook(file *File) (*workbook, error) {
	links, err := readLinks(file.Archive, "")
	if err != nil {
		return nil, err
	}
	for _, l := range links {
		if l.kind == "officeDocument" && strings.EqualFold(path.Ext(l.target), ".xml") {
			w := &workbook{File: file}
			if err := w.read(l.target); err != nil || len(w.names) > 0 {
				return w, err
			}
			break
		}
	}
	return nil, errors.New("this Office file has no worksheet in xlsx format; save it as .xlsx or CSV")
}

func (w *workbook) read(main string) error {
	links, err := readLinks(w.Archive, main)
	worksheets := map[string]string{}
	for _, l := range links {
		switch {
		case err != nil:
		case l.kind == "worksheet":
			worksheets[l.id] = l.target
		case l.kind == "styles" && w.styles == nil:
			err = w.readStyles(l.target)
		case l.kind == "sharedStrings" && w.shared.bounds == nil && w.Archive.Has(l.target):
			err = w.shared.read(w.File, l.target)
		}
	}
	if err != nil {
		return err
	}
	return walk(w.Archive, main, func(_ *part, e xml.StartElement) error {
		if system := attribute(e, "date1904"); e.Name.Local == "workbookPr" && system != "" {
			w.from1904 = isTrue(system)
		}
		if e.Name.Local == "calcPr" {
			w.recalculate = isTrue(attribute(e, "fullCalcOnLoad"))
		}
		if target := worksheets[attribute(e, "id")]; e.Name.Local == "sheet" && target != "" {
			w.names, w.parts = append(w.names, attribute(e, "name")), append(w.parts, target)
		}
		return checkCount(len(w.names), maxSheets, "sheets")
	})
}

// choose returns the part of the named sheet or, with no name, of the only one that has values.
func (w *workbook) choose(name string) (string, error) {
	var filled []string
	chosen := w.parts[0]
	for i, part := range w.parts {
		if name != "" {
			if strings.EqualFold(strings.TrimSpace(w.names[i]), strings.TrimSpace(name)) {
				return part, nil
			}
			continue
		}
		if slices.Contains(w.parts[:i], part) {
			return "", damaged("two sheets are stored in %.80q", part)
		}
		if has, err := w.hasValues(part); err != nil {
			return "", err
		} else if has {
			filled, chosen = append(filled, w.names[i]), part
		}
	}
	switch {
	case name != "":
		return "", fmt.Errorf("the workbook has no sheet %q; set `sheet` to one of %q", name, w.names)
	case len(filled) > 1:
		return "", fmt.Errorf("several sheets have values; set `sheet` to one of %q", filled)
	}
	return chosen, nil
}
