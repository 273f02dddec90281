package main

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

// Each of these is a staff feed in another form, with the types that the form has.
type (
	gzipped     struct{ staff }
	jsonLines   struct{ staff }
	parquetFile struct{ staff }
	workbook    struct{ staff }
	// spoilt has one more row, whose date is badDate.
	spoilt struct{ staff }
)

const badDate = "2024-02-31"

func (g gzipped) name() string     { return g.stem() + ".csv.gz" }
func (j jsonLines) name() string   { return j.stem() + ".jsonl" }
func (f parquetFile) name() string { return f.stem() + ".parquet" }
func (b workbook) name() string    { return b.stem() + ".xlsx" }
func (s spoilt) name() string      { return s.stem() + "-spoilt.csv" }

func (s spoilt) write(w *bufio.Writer) error {
	err := s.staff.write(w)
	fmt.Fprintf(w, "E-1,Ada,Adler,ada@example.org,D001,Nurse,1.00,%s,true,1,2026-01-01 00:00:00+00,\n", badDate)
	return err
}

func (g gzipped) write(w *bufio.Writer) error {
	packed := gzip.NewWriter(w)
	plain := bufio.NewWriter(packed)
	return errors.Join(g.staff.write(plain), plain.Flush(), packed.Close())
}

func (j jsonLines) write(w *bufio.Writer) error {
	for p := range j.people() {
		address := "null"
		if p.address != "" {
			address = strconv.Quote(p.address)
		}
		// The text is all printable, where Go's quoting is JSON's.
		fmt.Fprintf(w, `{"emp_no":%q,"first_name":%q,"last_name":%q,"email":%q,"dept":%q,"title":%q,"salary":%s,`+
			`"hired":%q,"active":%t,"grade":%d,"updated":%q,"address":%s}`+"\n",
			p.empNo, p.firstName, p.lastName, p.email, p.dept, p.title, p.salary(),
			p.hired.Format(time.DateOnly), p.active, p.grade, p.updated.Format(time.RFC3339), address)
	}
	return nil
}

func (f parquetFile) write(w *bufio.Writer) error {
	type row struct {
		EmpNo     string `parquet:"emp_no"`
		FirstName string `parquet:"first_name,dict"`
		LastName  string `parquet:"last_name,dict"`
		Email     string `parquet:"email"`
		Dept      string `parquet:"dept,dict"`
		Title     string `parquet:"title,dict"`
		Salary    int64  `parquet:"salary,decimal(2:12)"`
		Hired     int32  `parquet:"hired,date"`
		Active    bool   `parquet:"active"`
		Grade     int32  `parquet:"grade"`
		Updated   int64  `parquet:"updated,timestamp(microsecond)"`
		Address   string `parquet:"address,optional"`
	}
	const day = 24 * 60 * 60
	file := parquet.NewGenericWriter[row](w, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1<<17))
	for p := range f.people() {
		if _, err := file.Write([]row{{
			p.empNo, p.firstName, p.lastName, p.email, p.dept, p.title, int64(p.cents),
			int32(p.hired.Unix() / day), p.active, int32(p.grade), p.updated.UnixMicro(), p.address,
		}}); err != nil {
			return err
		}
	}
	return file.Close()
}

func (b workbook) write(w *bufio.Writer) error {
	const shortDate = 14
	book := excelize.NewFile()
	defer book.Close()
	date, styleErr := book.NewStyle(&excelize.Style{NumFmt: shortDate})
	sheet, err := book.NewStreamWriter("Sheet1")
	if err := errors.Join(styleErr, err); err != nil {
		return err
	}
	var header []any
	for name := range strings.SplitSeq(staffHeader, ",") {
		header = append(header, name)
	}
	if err := sheet.SetRow("A1", header); err != nil {
		return err
	}
	line := 1
	for p := range b.people() {
		// A cell has no time zone, so updated is text.
		cells := []any{
			p.empNo, p.firstName, p.lastName, p.email, p.dept, p.title, float64(p.cents) / 100,
			excelize.Cell{StyleID: date, Value: p.hired}, p.active, p.grade, p.updated.Format(zonedTime),
		}
		if p.address != "" {
			cells = append(cells, p.address)
		}
		line++
		if err := sheet.SetRow(fmt.Sprint("A", line), cells); err != nil {
			return err
		}
	}
	return errors.Join(sheet.Flush(), book.Write(w))
}
