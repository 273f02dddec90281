package parquet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/couplet-db/couplet/internal/read/record"
)

var errTooLong = errors.New("too long")

// field is a node of the schema.
type field struct {
	name     string
	children []*field
	// leaves holds the cursors at and below the field.
	leaves []*cursor
	// kind is set for a leaf.
	kind
	repeated bool
	// definition and repetition are the field's highest levels.
	definition, repetition byte
	// wrapper is set for a group that only serves to encode a list or a map, and entry for a map's pairs.
	wrapper, entry bool
}

// schema turns the library's columns into fields. Elements are in the same order, depth first.
type schema struct {
	elements []format.SchemaElement
	// dialect describes all that bears on the meaning of a raw record.
	dialect strings.Builder
}

func (s *schema) field(c *pq.Column) (*field, error) {
	element := &s.elements[0]
	s.elements = s.elements[1:]
	f := &field{name: c.Name(), repeated: c.Repeated(), definition: byte(c.MaxDefinitionLevel()), repetition: byte(c.MaxRepetitionLevel())}
	if c.Leaf() {
		var ok bool
		if f.kind, ok = kindOf(c.Type(), element); !ok {
			return nil, fmt.Errorf("column %q has the type %s, which PostgreSQL lacks; export it as a string", f.name, c.Type())
		}
		stored := pq.Kind(element.Type.V)
		widths := map[pq.Kind]int{pq.Int32: 4, pq.Int64: 8, pq.Int96: 12, pq.Float: 4, pq.Double: 8, pq.FixedLenByteArray: int(element.TypeLength.V)}
		f.leaves = []*cursor{{width: widths[stored], bits: stored == pq.Boolean, present: f.definition, repeats: f.repetition > 0}}
		fmt.Fprintf(&s.dialect, " %q %s %s %q", c.Path(), stored, c.Type(), f.sql)
		return f, nil
	}
	for _, column := range c.Columns() {
		child, err := s.field(column)
		if err != nil {
			return nil, err
		}
		f.children, f.leaves = append(f.children, child), append(f.leaves, child.leaves...)
	}
	if _, variant := element.LogicalType.Value.(*format.VariantType); variant || len(f.leaves) == 0 && c.Depth() > 0 {
		return nil, fmt.Errorf("column %q is a variant or an empty group, which Couplet does not read; export it as JSON", f.name)
	}
	f.annotate(element)
	return f, nil
}

// annotate marks lists and maps, in their standard form and in those of older writers.
func (f *field) annotate(element *format.SchemaElement) {
	if len(f.children) != 1 || !f.children[0].repeated {
		return
	}
	converted := func(t deprecated.ConvertedType) bool {
		return element.ConvertedType.Valid && element.ConvertedType.V == t
	}
	_, isList := element.LogicalType.Value.(*format.ListType)
	_, isMap := element.LogicalType.Value.(*format.MapType)
	switch inner := f.children[0]; {
	case isList || converted(deprecated.List):
		f.wrapper = true
		inner.wrapper = inner.wrapper || len(inner.children) == 1 && inner.name != "array" && inner.name != f.name+"_tuple"
	case isMap || converted(deprecated.Map) || converted(deprecated.MapKeyValue):
		f.wrapper, inner.entry = true, len(inner.children) == 2
		inner.wrapper = len(inner.children) == 1 // A map with no values is a list of its keys.
	}
}

func (f *field) nested() bool { return f.repeated || f.children != nil }

// assembler puts a nested value together as JSON from the levels of its leaves.
type assembler struct {
	out, scratch []byte
	// invalid is set by a string that is not UTF-8.
	invalid bool
}

func (a *assembler) field(f *field) error {
	first := f.leaves[0]
	if err := first.ready(); err != nil {
		return err
	}
	brackets := "[]"
	if f.entry {
		brackets = "{}"
	}
	if first.definition() < f.definition {
		if !f.repeated {
			brackets = "null"
		}
		a.out = append(a.out, brackets...)
		for _, leaf := range f.leaves {
			if err := leaf.ready(); err != nil {
				return err
			}
			leaf.take()
		}
		return nil
	}
	if !f.repeated {
		return a.value(f)
	}
	for a.out = append(a.out, brackets[0]); len(a.out) <= record.MaxSize; a.out = append(a.out, ',') {
		if err := a.value(f); err != nil {
			return err
		}
		err := first.ready()
		last := errors.Is(err, errShort)
		if err != nil && !last {
			return err
		}
		if last || first.repetitions[first.at] < f.repetition {
			a.out = append(a.out, brackets[1])
			return nil
		}
	}
	return errTooLong
}

// value appends one occurrence of a field that is present.
func (a *assembler) value(f *field) error {
	switch {
	case f.children == nil:
		a.leaf(f)
		return nil
	case f.wrapper:
		return a.field(f.children[0])
	case f.entry:
		start := len(a.out)
		if err := a.field(f.children[0]); err != nil {
			return err
		}
		if key := a.out[start:]; key[0] != '"' {
			a.out = appendString(a.out[:start], string(key))
		}
		a.out = append(a.out, ':')
		return a.field(f.children[1])
	}
	a.out = append(a.out, '{')
	for _, child := range f.children {
		a.out = append(appendString(a.out, child.name), ':')
		if err := a.field(child); err != nil {
			return err
		}
		a.out = append(a.out, ',')
	}
	a.out[len(a.out)-1] = '}'
	return nil
}

func (a *assembler) leaf(f *field) {
	text, _ := f.leaves[0].take()
	if f.toText != nil {
		a.scratch = f.toText(a.scratch[:0], text)
		text = a.scratch
	}
	a.invalid = a.invalid || !utf8.Valid(text)
	if f.bare && json.Valid(text) {
		a.out = append(a.out, bytes.TrimSpace(text)...)
	} else {
		a.out = appendString(a.out, string(text))
	}
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always has a spelling.
	return append(out, quoted...)
}
