package values

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// maxDimensions is PostgreSQL's limit.
const maxDimensions = 6

// An arrayReader takes a JSON array as well as PostgreSQL's own spelling.
type arrayReader struct {
	element *Codec
	// ofJSON is set where the elements stay JSON, and so are never a dimension.
	ofJSON    bool
	delimiter byte
	settings  Settings
}

// IsArray reports whether a type is an array.
func IsArray(t catalog.Type) bool { return strings.HasSuffix(t.Plain, "[]") }

func newArrayReader(t catalog.Type, settings Settings) (r *arrayReader, err error) {
	name := strings.TrimSuffix(t.Plain, "[]")
	element := catalog.Type{Declared: name, Sized: name, Plain: name, Builtin: strings.TrimPrefix(t.Builtin, "_"), Modifier: -1}
	r = &arrayReader{ofJSON: element.Builtin == "json" || element.Builtin == "jsonb", delimiter: ',', settings: settings}
	if element.Builtin == "box" {
		r.delimiter = ';'
	}
	if settings.Typed = element.Builtin == ""; IsNumber(element) {
		settings.Decimal = "."
	}
	r.element, err = New(element, settings)
	return r, err
}

func (r *arrayReader) encode(dst, text []byte, form Form) ([]byte, error) {
	switch {
	case form == Binary:
		return nil, ErrTextOnly
	case bytes.HasPrefix(text, []byte("[")) && json.Valid(text): // Bounds, as in [0:1]={a,b}, are not JSON.
		return r.appendArray(dst, text, 1)
	case r.settings.Format != "":
		return nil, errors.New("is not a JSON array, and only the elements of one can have a format")
	}
	return append(dst, text...), nil
}

func (r *arrayReader) appendArray(dst, text []byte, dimension int) ([]byte, error) {
	if dimension > maxDimensions {
		return nil, fmt.Errorf("has more than the %d dimensions that an array may have; use jsonb", maxDimensions)
	}
	var elements []json.RawMessage
	err := json.Unmarshal(text, &elements)
	dst = append(dst, '{')
	for i, element := range elements {
		if i > 0 {
			dst = append(dst, r.delimiter)
		}
		if element[0] == '[' && !r.ofJSON {
			dst, err = r.appendArray(dst, element, dimension+1)
		} else {
			dst, err = r.appendElement(dst, element)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), err
}

func (r *arrayReader) appendElement(dst, element []byte) (_ []byte, err error) {
	if element[0] == 'n' {
		return append(dst, "NULL"...), nil
	}
	if element[0] == '"' && !r.ofJSON {
		if element, err = withoutEscapedNUL(element, r.settings.RemoveNUL); err != nil {
			return nil, err
		}
		if element, err = jsontext.AppendUnquote(nil, element); err != nil {
			return nil, errors.New("has an element with only half of a character; correct or remove it")
		}
	}
	value, null, err := r.element.Append(nil, element, Text)
	if err != nil {
		return nil, fmt.Errorf("has the element %.40q, which %w", element, err)
	} else if null {
		return append(dst, "NULL"...), nil
	}
	dst = append(dst, '"')
	for _, b := range value {
		if b == '"' || b == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, b)
	}
	return append(dst, '"'), nil
}
