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
	packedExtensions = []string{".gz", ".gzip", ".zst", ".zstd", ".zip"}
)

// unsupportedFormats holds the marks of files that people deliver and that Couplet does not read.
var unsupportedFormats = []struct {
	at           int
	mark, advice string
}{
	{0, "\xd0\xcf\x11\xe0", "an .xls workbook, or one with a password; save it as .xlsx without a password, or as CSV"},
	{30, "mimetypeapplication/vnd.oasis", "an OpenDocument file; save it as .xlsx or CSV"},
	{257, "ustar\x00", "a tar archive; unpack it first"},
	{257, "ustar  \x00", "a tar archive; unpack it first"},
	{4, "1AY&SY", "compressed with bzip2; unpack it first, or use gzip, zstd or zip"},
	{0, "\xfd7zXZ", "compressed with xz; unpack it first, or use gzip, zstd or zip"},
	{0, "7z\xbc\xaf", "a 7z archive; unpack it first, or use gzip, zstd or zip"},
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// unwrap returns the input's content, decompressed. If that is a workbook, it is opened too.
func (d *dataSet) unwrap() (*content, *unpack.Archive, error) {
	c, err := newContent(d.name, notedReader{d}, d.in.section())
	if err != nil {
		return nil, nil, err
	}
	if slices.Contains(packedExtensions, extension(c.name)) {
		if len(c.head) < 4 {
			return nil, nil, errors.New("the compressed file is cut short; get it again")
		}
		c.name = strings.TrimSuffix(c.name, path.Ext(c.name))
	}
	for unpacked := false; ; unpacked = true {
		for _, f := range unsupportedFormats {
			if len(c.head) > f.at && bytes.HasPrefix(c.head[f.at:], []byte(f.mark)) {
				return nil, nil, fmt.Errorf("this is %s", f.advice)
			}
		}
		var archive *unpack.Archive
		if unpack.IsZip(c.head) {
			if archive, err = d.openZip(c); err != nil || xlsx.IsWorkbook(archive) {
				return c, archive, err
			}
		} else if !unpack.IsStream(c.head) {
			return c, nil, nil
		}
		if unpacked { // Each layer would multiply the limit on the ratio.
			return nil, nil, errors.New("the file is compressed twice; compress it once")
		}
		if c, err = d.decompress(c, archive); err != nil {
			return nil, nil, err
		}
	}
}

func (d *dataSet) openZip(c *content) (*unpack.Archive, error) {
	data, err := d.seekable(c)
	if err != nil {
		return nil, err
	}
	return unpack.OpenZip(data)
}

// decompress opens the one file in archive or, if that is nil, the stream in c.
func (d *dataSet) decompress(c *content, archive *unpack.Archive) (_ *content, err error) {
	var plain io.ReadCloser
	name := c.name
	if archive == nil {
		plain, err = unpack.Stream(c.head, c)
	} else if name, err = archive.Only(); err == nil {
		plain, err = archive.Open(name)
	}
	if err != nil {
		return nil, err
	}
	d.opened = append(d.opened, plain)
	return newContent(name, plain, nil)
}
