package file

import (
	"github.com/couplet-db/couplet/internal/charset"
	"github.com/couplet-db/couplet/internal/delimited"
	"github.com/couplet-db/couplet/source"
)

// readFormat reads as much of the input as it takes to learn its layout.
func readFormat(in input, opts Options) (source.RecordSet, source.Layout, error) {
	if err := opts.validate(); err != nil {
		return nil, source.Layout{}, err
	}
	encoding, err := charset.Lookup(opts.Encoding)
	if err != nil {
		return nil, source.Layout{}, err
	}
	// Raw records are UTF-8 whatever the file is, so the encoding is no part of the dialect.
	text, converted, err := charset.NewReader(in, encoding)
	if err != nil {
		return nil, source.Layout{}, err
	}
	reader, err := delimited.NewReader(text, delimited.Options{
		Delimiter: opts.Delimiter, NoHeader: opts.NoHeader, Skip: opts.Skip,
		Nulls: opts.Nulls, Trim: opts.Trim, Names: opts.Names, Expected: opts.Expected,
	})
	if err != nil {
		return nil, source.Layout{}, err
	}
	layout := reader.Layout()
	if !converted {
		layout.Size = in.size()
	}
	return reader, layout, nil
}
