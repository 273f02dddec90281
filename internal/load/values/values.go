// Package values reads cells as people spell them, and writes them as PostgreSQL cannot misread them.
//
// Each kind of value has one parser, which writes either of COPY's forms. The binary form saves
// the server its own parsing, and is offered only where it is exactly what the text would give.
package values

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// Form is a way of writing a value.
type Form bool

// The forms. Text is what the type's input function takes, without COPY's escapes.
const (
	Text   Form = false
	Binary Form = true
)

// ErrTextOnly says that a value may be good, but has no binary form here.
var ErrTextOnly = errors.New("the value must be sent as text")

var placeholder = regexp.MustCompile(`(?i)^(#?n/?a|null|none|nil|\\N|-+|\?|0+[-/.]0+[-/.]0+([ T][0:.]+)?|0{8})$`)

// Settings vary how a column's cells are read.
type Settings struct {
	// Format is the layout of a date or time, such as DD/MM/YYYY, or empty.
	Format string
	// Years is the range that two-digit years stand for, such as 1930-2029, or empty.
	Years string
	// Currency is the only one that numbers may have, or AnyCurrency, or empty.
	Currency string
	// RemoveNUL is set if JSON may lose its NUL characters.
	RemoveNUL bool
	// Decimal and Thousands are the marks in a number. A thousands point implies a decimal comma.
	Decimal, Thousands string
	// Typed is set if the source holds values of this very type, so that an empty one is a value too.
	Typed bool
	// UTC is set if the session's time zone is UTC. In any other, the server places times without a zone.
	UTC bool
}

// An encoder appends a value that is not empty and has no space around it.
// Its error reads on from the quoted value: `is not a date`.
type encoder func(dst, text []byte, form Form) ([]byte, error)

// A Codec reads the cells of one column. It is safe for concurrent use.
type Codec struct {
	encode encoder
	// exact is set where a type that is not text is given spaces and the empty string as they are.
	exact bool
	// Textual is set for the types that keep spaces and have an empty string.
	Textual bool
	// Refusable is set if the server may refuse a binary value that the codec has passed.
	Refusable bool
	// InfersOrder is set for dates that have no format.
	InfersOrder bool
	// InfersMark is set for numbers, where no setting says what the decimal mark is.
	InfersMark bool

	number, marked bool
	currency       string
}

// New returns the codec for a type. It fails only on settings that are wrong, or wrong for the type.
func New(t catalog.Type, settings Settings) (*Codec, error) {
	c := &Codec{Refusable: t.Modifier >= 0 || t.Declared != t.Sized}
	marked := settings.Decimal+settings.Thousands != ""
	if marked && !IsNumber(t) {
		return nil, fmt.Errorf("decimal and thousands are for numbers, and the column's type is %s; add a type, such as numeric", t.Declared)
	}
	c.number, c.marked, c.currency = IsNumber(t), marked, settings.Currency
	if c.currency != "" && !c.number {
		return nil, fmt.Errorf("currency is for numbers, and the column's type is %s; add a type, such as numeric", t.Declared)
	} else if c.currency != "" && c.currency != AnyCurrency {
		if c.currency = currencyNamed([]byte(c.currency)); c.currency == "" {
			return nil, fmt.Errorf("currency %q is not a symbol such as $, a code such as CHF, or any", settings.Currency)
		}
	}
	if settings.Years != "" && settings.Format == "" {
		return nil, errNoShortYear
	}
	if IsArray(t) {
		reader, err := newArrayReader(t, settings)
		c.encode, c.Refusable, c.exact = reader.encode, true, settings.Typed
		return c, err
	}
	if kind, ok := momentKinds[t.Builtin]; ok {
		reader, err := newMomentReader(kind, settings)
		if err != nil {
			return nil, err
		}
		c.encode, c.InfersOrder = reader.encode, kind.date && reader.format == nil
		return c, nil
	}
	if settings.Format != "" {
		return nil, fmt.Errorf("format is for dates and times, and the column's type is %s; add a type, such as date", t.Declared)
	}
	switch t.Builtin {
	case "text", "varchar", "bpchar":
		c.encode, c.Textual = verbatim, true
	case "int2":
		c.encode = integer(2, "smallint", marked)
	case "int4":
		c.encode = integer(4, "integer", marked)
	case "int8":
		c.encode = integer(8, "bigint", marked)
	case "numeric":
		c.encode = numeric
	case "float4":
		c.encode = float(32, "real")
	case "float8":
		c.encode = float(64, "double precision")
	case "bool":
		c.encode = boolean
	case "uuid":
		c.encode = uuid
	case "money":
		c.encode = money
	case "bytea":
		c.encode, c.Refusable = bytea, true
	case "json":
		c.encode, c.Refusable, c.exact = verbatim, true, settings.Typed
	case "jsonb":
		c.encode, c.Refusable = jsonb(settings.RemoveNUL), true
	default:
		c.encode, c.Refusable, c.exact = serverParsed, true, settings.Typed
		if t.Enum {
			c.encode = verbatim
		} else {
			c.Textual = t.Builtin == "name" || t.Builtin == "char" || strings.HasSuffix("."+t.Plain, ".citext")
		}
	}
	if marked {
		m, err := newMarks(settings)
		if err != nil {
			return nil, err
		}
		c.encode = m.around(c.encode)
	}
	c.InfersMark = c.number && !marked
	return c, nil
}

// IsNumber reports whether a type takes the settings Decimal and Thousands.
func IsNumber(t catalog.Type) bool {
	return slices.Contains([]string{"int2", "int4", "int8", "numeric", "float4", "float8", "money"}, t.Builtin)
}

// Append appends a cell's value to dst, or reports that it is NULL.
// An error other than ErrTextOnly reads on from the quoted cell: `is not a date`.
func (c *Codec) Append(dst, text []byte, form Form) (out []byte, null bool, err error) {
	if !c.Textual && !c.exact {
		if text = bytes.TrimSpace(text); len(text) == 0 {
			return dst, true, nil
		}
	}
	if out, err = c.encode(dst, text, form); err != nil && c.number && !errors.Is(err, ErrTextOnly) {
		out, err = c.encodeUnusual(dst, text, form)
	}
	if err != nil {
		if !errors.Is(err, ErrTextOnly) && placeholder.Match(text) {
			err = fmt.Errorf("%w; if it stands for no value, list it under nulls in the source", err)
		}
		return dst, false, err
	}
	return out, false, nil
}

func verbatim(dst, text []byte, _ Form) ([]byte, error) {
	return append(dst, text...), nil
}

func serverParsed(dst, text []byte, form Form) ([]byte, error) {
	if form == Binary {
		return nil, ErrTextOnly
	}
	return append(dst, text...), nil
}

func jsonb(removeNUL bool) encoder {
	return func(dst, text []byte, form Form) ([]byte, error) {
		if form == Binary {
			dst = append(dst, 1) // the version of the binary form, whose content is the text
		}
		text, err := withoutEscapedNUL(text, removeNUL)
		return append(dst, text...), err
	}
}
