package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/read/unpack"
	"github.com/couplet-db/couplet/internal/read/xlsx"
)

const (
	formatCSV     = "csv"
	formatLines   = "jsonl"
	formatJSON    = "json"
	formatXLSX    = "xlsx"
	formatParquet = "parquet"
)

var (
	formatOfExtension = map[string]string{
		".csv": formatCSV, ".tsv": formatCSV, ".tab": formatCSV, ".psv": formatCSV,
		".json": formatJSON, ".jsonl": formatJSON, ".ndjson": formatJSON,
		".xlsx": formatXLSX, ".xlsm": formatXLSX, ".parquet": formatParquet,
	}
	packedExtensions = []string{".gz", ".gzip", ".zst", ".zstd", ".zip", ".tgz", ".tzst"}
)

// unsupportedFormats holds the marks of files that people deliver and that Couplet does not read.
var unsupportedFormats = []struct {
	at           int
	mark, advice string
}{
	{0, "\xd0\xcf\x11\xe0", "an .xls workbook, or one with a password; save it as .xlsx without a password, or as CSV"},
	{30, "mimetypeapplication/vnd.oasis", "an OpenDocument file; save it as .xlsx or CSV"},
	{4, "1AY&SY", "compressed with bzip2; unpack it first, or use gzip, zstd or zip"},
	{0, "\xfd7zXZ", "compressed with xz; unpack it first, or use gzip, zstd or zip"},
	{0, "7z\xbc\xaf", "a 7z archive; unpack it first, or use gzip, zstd or zip"},
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// unwrap returns the input's content, decompressed and out of its archive. If that is a workbook, it is opened too.
func (d *dataSet) unwrap() (*content, *xlsx.File, error) {
	c, err := newContent(d.name, notedReader{d}, d.in.section())
	if err != nil {
		return nil, nil, err
	}
	var workbook *xlsx.File
	var decompressed, extracted bool
	for {
		archive, err := d.openArchive(c)
		if err != nil {
			return nil, nil, err
		}
		isTar := unpack.IsTar(c.head)
		if archive != nil && !isTar && xlsx.IsWorkbook(archive) {
			workbook = &xlsx.File{Archive: archive, Spool: d.spool}
		}
		if workbook != nil || archive == nil && !unpack.IsStream(c.head) {
			break
		}
		switch {
		case decompressed && !isTar: // Each layer would multiply the limit on the ratio.
			return nil, nil, errors.New("the file is compressed twice; compress it once")
		case extracted && archive != nil:
			return nil, nil, errors.New("the archive holds another archive; unpack it first")
		}
		decompressed, extracted = decompressed || !isTar, extracted || archive != nil
		if c, err = d.openInner(c, archive); err != nil {
			return nil, nil, err
		}
	}
	if d.opts.Member != "" && !extracted {
		return nil, nil, errors.New("`member` is set, but the file is no zip or tar archive; remove that setting")
	}
	return c, workbook, nil
}

// openArchive returns nil if c is no zip or tar archive. It refuses content that Couplet knows and does not read.
func (d *dataSet) openArchive(c *content) (*unpack.Archive, error) {
	named := extension(c.name)
	if slices.Contains(packedExtensions, named) {
		if len(c.head) < 4 {
			return nil, errors.New("the compressed file is cut short; get it again")
		}
		c.name = strings.TrimSuffix(c.name, path.Ext(c.name))
	}
	for _, f := range unsupportedFormats {
		if len(c.head) > f.at && bytes.HasPrefix(c.head[f.at:], []byte(f.mark)) {
			return nil, fmt.Errorf("this is %s", f.advice)
		}
	}
	isTar, isZip := unpack.IsTar(c.head), unpack.IsZip(c.head)
	switch {
	case isTar || isZip:
	case unpack.IsStream(c.head):
		return nil, nil
	case named == ".tar":
		return nil, errors.New("the tar archive is cut short, or older than POSIX; get it again, or unpack it first")
	case named != ".zip":
		return nil, nil
	}
	data, err := d.seekable(c)
	switch {
	case err != nil:
		return nil, err
	case isTar:
		return unpack.OpenTar(data)
	case isZip || unpack.EndsAsZip(data):
		return unpack.OpenZip(data)
	}
	c.Reader = data // Only the name said zip, and a copy may have used up the input.
	return nil, nil
}

// openInner opens the chosen file in archive or, if that is nil, the stream in c.
func (d *dataSet) openInner(c *content, archive *unpack.Archive) (_ *content, err error) {
	var plain io.ReadCloser
	name := c.name
	if archive == nil {
		plain, err = unpack.Stream(c.head, c)
	} else if name, err = archive.Choose(d.opts.Member); err == nil {
		plain, err = archive.Open(name)
	}
	if err != nil {
		return nil, err
	}
	d.opened = append(d.opened, plain)
	return newContent(name, plain, nil)
}
