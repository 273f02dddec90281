package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/internal/read/unpack"
)

const (
	packageLinks = "_rels/.rels"
	maxSharedMB  = 512
)

// IsWorkbook tells an Office file from an archive that holds a delivery.
func IsWorkbook(archive *unpack.Archive) bool { return archive.Has(packageLinks) }

// workbook is what it takes to read any of the sheets.
type workbook struct {
	archive *unpack.Archive
	// names and parts describe the worksheets.
	names, parts []string
	from1904     bool
	// styles says how each cell style shows a number.
	styles []display
	// shared holds the shared strings end to end, and bounds where each starts and ends.
	shared []byte
	bounds []uint32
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
		return nil
	})
	return links, err
}

func openWorkbook(archive *unpack.Archive) (*workbook, error) {
	links, err := readLinks(archive, "")
	if err != nil {
		return nil, err
	}
	for _, l := range links {
		if l.kind == "officeDocument" && strings.EqualFold(path.Ext(l.target), ".xml") {
			w := &workbook{archive: archive, bounds: []uint32{0}}
			if err := w.read(l.target); err != nil || len(w.names) > 0 {
				return w, err
			}
		}
	}
	return nil, errors.New("this Office file has no worksheet in xlsx format; save it as .xlsx or CSV")
}

func (w *workbook) read(main string) error {
	links, err := readLinks(w.archive, main)
	worksheets := map[string]string{}
	for _, l := range links {
		switch {
		case err != nil:
		case l.kind == "worksheet":
			worksheets[l.id] = l.target
		case l.kind == "styles" && w.styles == nil:
			err = w.readStyles(l.target)
		case l.kind == "sharedStrings" && len(w.bounds) == 1 && w.archive.Has(l.target):
			err = walk(w.archive, l.target, w.addShared)
		}
	}
	if err != nil {
		return err
	}
	return walk(w.archive, main, func(_ *part, e xml.StartElement) error {
		if system := attribute(e, "date1904"); e.Name.Local == "workbookPr" && system != "" {
			w.from1904 = system == "1" || system == "true"
		}
		if target := worksheets[attribute(e, "id")]; e.Name.Local == "sheet" && target != "" {
			w.names, w.parts = append(w.names, attribute(e, "name")), append(w.parts, target)
		}
		return nil
	})
}

func (w *workbook) readStyles(name string) error {
	custom, list := map[string]display{}, ""
	return walk(w.archive, name, func(p *part, e xml.StartElement) error {
		switch id := attribute(e, "numFmtId"); {
		case p.depth == 2:
			list = e.Name.Local
		case list == "numFmts":
			custom[id] = displayOfCode(attribute(e, "formatCode"))
		case list == "cellXfs" && e.Name.Local == "xf":
			shown, ok := custom[id]
			if !ok {
				number, _ := strconv.Atoi(id) // No number is the general format.
				shown = displayOfBuiltin(number)
			}
			w.styles = append(w.styles, shown)
		}
		return nil
	})
}

func (w *workbook) addShared(p *part, e xml.StartElement) (err error) {
	if e.Name.Local != "si" {
		return nil
	}
	start := len(w.shared)
	p.allowance = record.MaxSize
	if w.shared, _, err = p.content(w.shared, true); err != nil {
		return err
	}
	w.shared = append(w.shared[:start], unescape(w.shared[start:])...)
	if len(w.shared)+4*len(w.bounds) > maxSharedMB<<20 {
		return fmt.Errorf("the workbook has more text than the limit of %d MB; export it as CSV", maxSharedMB)
	}
	w.bounds = append(w.bounds, uint32(len(w.shared)))
	return nil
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
