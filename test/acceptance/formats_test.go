package acceptance_test

import (
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
)

type employee struct {
	Emp  int32  `parquet:"emp"`
	Name string `parquet:"name"`
}

func spellEach(staff []employee, pattern, between string) string {
	var rows []string
	for _, e := range staff {
		rows = append(rows, fmt.Sprintf(pattern, e.Emp, e.Name))
	}
	return strings.Join(rows, between)
}

func writeAndClose(w io.WriteCloser, text string) error {
	_, err := io.WriteString(w, text)
	return errors.Join(err, w.Close())
}

func writeZip(out io.Writer, files map[string]string) error {
	archive := zip.NewWriter(out)
	for name, text := range files {
		w, err := archive.Create(name)
		if err == nil {
			_, err = io.WriteString(w, text)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func TestEachFormatTakesTheDifferentialRefresh(t *testing.T) {
	t.Parallel()
	const object = `{"emp":%d,"name":%q}`
	csv := func(staff []employee) string { return "emp,name\n" + spellEach(staff, "%d,%s", "\n") }
	for name, write := range map[string]func(io.Writer, []employee) error{
		"hr.csv.gz":  func(w io.Writer, staff []employee) error { return writeAndClose(gzip.NewWriter(w), csv(staff)) },
		"hr.zip":     func(w io.Writer, staff []employee) error { return writeZip(w, map[string]string{"hr.csv": csv(staff)}) },
		"hr.parquet": func(w io.Writer, staff []employee) error { return parquet.Write(w, staff) },
		"hr.json": func(w io.Writer, staff []employee) error {
			_, err := fmt.Fprintf(w, "[%s]", spellEach(staff, object, ","))
			return err
		},
		"hr.jsonl.zst": func(w io.Writer, staff []employee) error {
			packer, err := zstd.NewWriter(w)
			if err != nil {
				return err
			}
			return writeAndClose(packer, spellEach(staff, object, "\n"))
		},
		"hr.xlsx": func(w io.Writer, staff []employee) error {
			return writeZip(w, map[string]string{
				"_rels/.rels":         `<Relationship Type="officeDocument" Target="book.xml"/>`,
				"_rels/book.xml.rels": `<Relationship Id="a" Type="worksheet" Target="sheet.xml"/>`,
				"book.xml":            `<sheet name="Staff" r:id="a"/>`,
				"sheet.xml": `<sheetData><row><c t="str"><v>emp</v></c><c t="str"><v>name</v></c></row>` +
					spellEach(staff, `<row><c><v>%d</v></c><c t="str"><v>%s</v></c></row>`, "") + `</sheetData>`,
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, personTable, stream("hr", "source: {file: "+name+"}", people("")))
			deliver := func(staff ...employee) {
				var out strings.Builder
				s.must(write(&out, staff))
				s.write(name, out.String())
			}
			deliver(employee{1, "Ann"}, employee{2, "Bob"}, employee{3, "Cy"})
			s.counts(s.run("hr"), "inserted 3")
			deliver(employee{3, "Cy"}, employee{2, "Rob"}, employee{1, "Ann"})
			report := s.run("hr")
			s.equal("rows added and removed", []int64{report.Refresh.Added, report.Refresh.Removed}, []int64{1, 1})
			s.counts(report, "updated 1")
			s.expect(`SELECT name FROM person`, "Ann", "Rob", "Cy")
		})
	}
}
