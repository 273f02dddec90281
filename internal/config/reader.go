package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/couplet-db/couplet/internal/names"
)

// decoder is what the readers of one file share.
type decoder struct {
	dir      string
	vars     *variables
	problems *Error
	// unset collects the variables that have no value. Outside a stream it is the same as problems.
	unset *Error
	// unsetInFile collects the unset variables in a source's file key, which --file may replace.
	unsetInFile *Error
	// constants, unless it is nil, collects those that variables give.
	constants *Variables
}

// refuse reports a problem with the value of n.
func (d *decoder) refuse(n node, format string, args ...any) {
	d.problems.Addf(n.line, "%s: %s", n.key, fmt.Sprintf(format, args...))
}

// A step stores the value of n in into, or reports why it cannot and leaves the default that is there.
type step[V any] func(d *decoder, n node, into *V)

// A reader reads one kind of value, and describes it for editors.
// The grammar of the file is made of the few kinds of reader below, so a key is declared in one place.
type reader[V any] struct {
	read   step[V]
	schema *schema
}

// as replaces a reader's schema with a more exact one.
func (r reader[V]) as(s *schema) reader[V] { return reader[V]{r.read, s} }

// then adds a step that completes or checks the value.
func (r reader[V]) then(next step[V]) reader[V] {
	return reader[V]{schema: r.schema, read: func(d *decoder, n node, into *V) {
		r.read(d, n, into)
		next(d, n, into)
	}}
}

// forms are the ways in which one value can be written. Want names them for the user.
type forms[V any] struct {
	want                        string
	null, scalar, list, mapping reader[V]
}

func (f forms[V]) reader() reader[V] {
	byShape := [...]step[V]{nullShape: f.null.read, scalarShape: f.scalar.read, listShape: f.list.read, mapShape: f.mapping.read}
	described := anyOf(f.null.schema.only(nullShape), f.scalar.schema.only(scalarShape), f.list.schema.only(listShape), f.mapping.schema.only(mapShape))
	return reader[V]{schema: described, read: func(d *decoder, n node, into *V) {
		switch {
		case n.shape == brokenShape:
		case byShape[n.shape] != nil:
			byShape[n.shape](d, n, into)
		case n.shape == nullShape:
			d.refuse(n, "has no value; give it %s", f.want)
		default:
			d.refuse(n, "must be %s", f.want)
		}
	}}
}

// ignored accepts what s describes, and leaves the default.
func ignored[V any](s *schema) reader[V] { return reader[V]{func(*decoder, node, *V) {}, s} }

// single reads a scalar without substituting variables.
func single[V any](want string, read step[V]) reader[V] {
	return forms[V]{want: want, scalar: reader[V]{read, scalarSchema}}.reader()
}

// scalar reads one value, with its variables substituted. If parse refuses the value, it may add advice.
func scalar[V any](want string, parse func(text string) (value V, ok bool, advice string)) reader[V] {
	return single(want, func(d *decoder, n node, into *V) {
		text, complete := d.substitute(n, n.text)
		value, ok, advice := parse(text)
		if ok {
			*into = value
		} else if complete {
			// The value is shown as it is written, since a variable may hold a secret.
			d.refuse(n, "%q is not %s%s", n.text, want, advice)
		}
	})
}

// listOf reads a list. A lone value stands for a list of one.
func listOf[V any](item reader[V]) reader[[]V] {
	lone := func(d *decoder, n node, into *[]V) {
		var value V
		item.read(d, n, &value)
		*into = append(*into, value)
	}
	all := func(d *decoder, n node, into *[]V) {
		for _, child := range n.children {
			child.key = n.key
			lone(d, child, into)
		}
	}
	one, list := reader[[]V]{lone, item.schema}, reader[[]V]{all, &schema{Type: []string{"array"}, Items: item.schema}}
	return forms[[]V]{want: "a list", scalar: one, mapping: one, list: list}.reader()
}

// entriesOf reads a map whose keys the user chooses, in the order of the file.
func entriesOf[V any](want string, entry reader[V]) reader[[]V] {
	described := &schema{Type: []string{"object"}, Additional: entry.schema}
	return forms[[]V]{want: want, mapping: reader[[]V]{schema: described, read: func(d *decoder, n node, into *[]V) {
		for _, child := range n.children {
			if child.key == "" {
				d.problems.Addf(child.line, "%s: a name cannot be empty", n.key)
				continue
			}
			var value V
			entry.read(d, child, &value)
			*into = append(*into, value)
		}
	}}}.reader()
}

// at reads one field of a T.
func at[T, V any](value reader[V], field func(*T) *V) reader[T] {
	return reader[T]{func(d *decoder, n node, into *T) { value.read(d, n, field(into)) }, value.schema}
}

// pointer reads a value that may be absent.
func pointer[V any](read reader[V]) reader[*V] {
	return at(read, func(p **V) *V { *p = new(V); return *p })
}

// key is one of the fixed keys of a map that is read into a T.
type key[T any] struct {
	name, description string
	required          bool
	reader[T]
}

func optional[T, V any](name, description string, read reader[V], field func(*T) *V) key[T] {
	return key[T]{name: name, description: description, reader: at(read, field)}
}

func required[T, V any](name, description string, read reader[V], field func(*T) *V) key[T] {
	return key[T]{name: name, description: description, required: true, reader: at(read, field)}
}

// object reads a map with fixed keys. What names it for the user, as in "a couple".
func object[T any](what string, keys ...key[T]) reader[T] {
	known := make([]string, len(keys))
	for i, k := range keys {
		known[i] = k.name
	}
	return forms[T]{want: "a map with the keys of " + what, mapping: reader[T]{schema: objectSchema(what, keys), read: func(d *decoder, n node, into *T) {
		var suggested []string
		for _, child := range n.children {
			if i := slices.Index(known, child.key); i >= 0 {
				keys[i].read(d, child, into)
				continue
			}
			name, advice := keyName(child.key), names.DidYouMean(child.key, known)
			suggested = append(suggested, advice)
			if n.flow && child.shape == nullShape && child.text == "" {
				// The key is not shown, since it may be the rest of a token or a URL.
				name, advice = "this key", "; within { }, a value that holds a comma needs quotes"
			} else if advice == "" {
				advice = "; its keys are " + joinWords(known, "and")
			}
			d.problems.Addf(child.line, "%s is not known in %s%s", name, what, advice)
		}
		for _, k := range keys {
			// A misspelt key is one mistake, not two.
			if k.required && !n.has(k.name) && !slices.Contains(suggested, names.DidYouMean(k.name, known)) {
				d.problems.Addf(n.line, "%s needs the key %q", what, k.name)
			}
		}
	}}}.reader()
}

// keyName shows a key only if it looks like one: a typo in the YAML can turn a connection string into a key.
func keyName(key string) string {
	if strings.ContainsFunc(key, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit) && !strings.ContainsRune("_- .", r)
	}) {
		return "this key"
	}
	return "the key " + strconv.Quote(key)
}

// joinWords writes "a, b or c".
func joinWords(words []string, conjunction string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}
