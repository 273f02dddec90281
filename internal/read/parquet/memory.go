package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	maxFooterMB = 64
	// A page and a dictionary of each column are in memory at once. Together they may take minPageMemory,
	// or pageMemoryRatio times the size of the file if that is more, as it may be for a wide table.
	minPageMemory   = 256 << 20
	pageMemoryRatio = 20
)

var errPageMemory = fmt.Errorf("its pages need more memory than the limit of %d MB, or %d times the file's size; "+
	"write it with smaller pages or row groups", minPageMemory>>20, pageMemoryRatio)

func checkFooter(data *io.SectionReader) error {
	var tail [8]byte
	if n, _ := data.ReadAt(tail[:], data.Size()-8); n == len(tail) && string(tail[4:]) == "PAR1" { // Else the library says what is wrong.
		if size := int64(le.Uint32(tail[:])); size > maxFooterMB<<20 && size < data.Size() {
			return fmt.Errorf("the Parquet footer is larger than the limit of %d MB; write it with fewer row groups", maxFooterMB)
		}
	}
	return nil
}

// checkPages reads the page headers of a row group before the library does, since it allocates whatever they ask for.
func checkPages(data *io.SectionReader, group *format.RowGroup, leaves []*cursor) error {
	left := max(minPageMemory, pageMemoryRatio*data.Size())
	buffered := bufio.NewReaderSize(nil, 512)
	for i := range group.Columns {
		need, err := chunkMemory(data, &group.Columns[i].MetaData, leaves[i], buffered, left)
		if err != nil {
			return damaged(err)
		}
		if left -= need; left < 0 {
			return errPageMemory
		}
	}
	return nil
}

// chunkMemory estimates the memory of a column's dictionary and largest page. It stops once that is past limit.
func chunkMemory(data *io.SectionReader, chunk *format.ColumnMetaData, leaf *cursor, buffered *bufio.Reader, limit int64) (int64, error) {
	at := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		at = chunk.DictionaryPageOffset
	}
	var dictionary, largest int64
	for end := at + chunk.TotalCompressedSize; at < end && dictionary+largest <= limit; {
		buffered.Reset(io.NewSectionReader(data, at, end-at))
		var header format.PageHeader
		fields := new(thrift.CompactProtocol).NewReader(buffered)
		if err := thrift.NewDecoder(fields).Decode(&header); err != nil {
			return 0, err
		}
		at += int64(fields.BytesRead())
		stored := int64(header.CompressedPageSize)
		if stored < 0 || stored > min(end, data.Size())-at || header.UncompressedPageSize < 0 {
			return 0, errors.New("a page does not fit in its column")
		}
		v1, v2 := &header.DataPageHeader.V, &header.DataPageHeaderV2.V
		count := int64(max(v1.NumValues, v2.NumValues, header.DictionaryPageHeader.V.NumValues, 0))
		need := max(stored, int64(header.UncompressedPageSize)) + count*valueMemory(leaf, max(v1.Encoding, v2.Encoding))
		if need <= limit && leaf.width == 0 && (v1.Encoding == format.DeltaByteArray || v2.Encoding == format.DeltaByteArray) {
			prefixes, err := prefixMemory(io.NewSectionReader(data, at, stored), &header, chunk.Codec, leaf, count)
			if err != nil {
				return 0, err
			}
			need += prefixes
		}
		if at += stored; header.Type == format.DictionaryPage {
			dictionary = max(dictionary, need)
		} else {
			largest = max(largest, need)
		}
	}
	return dictionary + largest, nil
}

// valueMemory is what decoding adds for each value of a page: its levels, and an index, an offset or the value itself.
func valueMemory(leaf *cursor, encoding format.Encoding) int64 {
	const levels, index = 2, 4
	switch {
	case leaf.bits, leaf.width > 0 && encoding == format.Plain:
		return levels
	case encoding == format.PlainDictionary || encoding == format.RLEDictionary: //nolint:staticcheck // Files still have it.
		return levels + index
	}
	return levels + max(index, int64(leaf.width))
}

// prefixMemory adds up what the strings of a page take from their predecessors. No header gives that, and it can be
// far more than the page's size.
func prefixMemory(body *io.SectionReader, header *format.PageHeader, compression format.CompressionCodec, leaf *cursor, count int64) (sum int64, err error) {
	page := make([]byte, body.Size())
	if _, err := io.ReadFull(body, page); err != nil {
		return 0, err
	}
	v2, isV2 := &header.DataPageHeaderV2.V, header.Type == format.DataPageV2
	if isV2 {
		page = page[v2.RepetitionLevelsByteLength:][v2.DefinitionLevelsByteLength:]
	}
	if compression != format.Uncompressed && (!isV2 || !v2.IsCompressed.Valid || v2.IsCompressed.V) {
		if page, err = (codec{pq.LookupCompressionCodec(compression)}).Decode(make([]byte, header.UncompressedPageSize), page); err != nil {
			return 0, err
		}
	}
	for _, hasLevels := range []bool{leaf.repeats, leaf.present > 0} {
		if hasLevels && !isV2 {
			page = page[4:][le.Uint32(page):]
		}
	}
	var stated uint64 // It is the third number, after the sizes of the blocks.
	for i, rest := 0, page; i < 3; i++ {
		var n int
		stated, n = binary.Uvarint(rest)
		rest = rest[max(n, 0):]
	}
	if stated == 0 {
		return 0, nil
	} else if stated > uint64(count) {
		return 0, errPageSize
	}
	lengths, err := pq.DeltaBinaryPacked.DecodeInt32(nil, page)
	for _, length := range lengths {
		sum += int64(max(length, 0))
	}
	return sum, err
}
