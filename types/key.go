package types

import "strings"

// NaturalKey is the key by which a lookup finds the row that an id refers to. It leaves out the parts that variables gave.
type NaturalKey struct {
	// Table is the looked-up table, without its schema.
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
	Values  []string `json:"values"`
}

// String gives the table and the values, as in "dept D9".
func (k NaturalKey) String() string { return k.Table + " " + strings.Join(k.Values, "/") }

// Label is an id as people read it: "dept D9 [17]", or just the id if the key is nil.
func (k *NaturalKey) Label(id string) string {
	if k == nil {
		return id
	}
	return k.String() + " [" + id + "]"
}

// HandleKeys has an element for each column of a [Handle], which is nil unless that is a lookup whose key is known.
// It is empty if all would be nil.
type HandleKeys []*NaturalKey

// At returns the key of a handle column, or nil.
func (keys HandleKeys) At(i int) *NaturalKey {
	if i < len(keys) {
		return keys[i]
	}
	return nil
}

// Labels returns the handle with each id as [NaturalKey.Label] gives it.
func (keys HandleKeys) Labels(handle Handle) []string {
	labels := make([]string, len(handle))
	for i, id := range handle {
		labels[i] = keys.At(i).Label(id)
	}
	return labels
}

// LabelCell is [NaturalKey.Label] for a cell, which may be NULL.
func (k *NaturalKey) LabelCell(id *string) *string {
	if id == nil {
		return nil
	}
	return new(k.Label(*id))
}
