package config

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/couplet-db/couplet/internal/read/remote"
)

// Stream returns the stream of that name, or nil.
func (f *File) Stream(name string) *Stream {
	if i := slices.IndexFunc(f.Streams, func(s *Stream) bool { return s.Name == name }); i >= 0 {
		return f.Streams[i]
	}
	return nil
}

// String describes the source without any secret.
func (s Source) String() string {
	switch {
	case s.None:
		return "none"
	case s.Kind == FromFile:
		return "file " + remote.Redact(s.File)
	case s.Kind == Directory:
		return "directory " + s.Directory
	case s.Kind == Command:
		return "command " + filepath.Base(s.Command[0])
	case s.Kind == Connector:
		return "connector " + s.Connector
	}
	return string(s.Kind) + " " + s.Name()
}

// Couple returns the couple of that name, or nil.
func (s *Stream) Couple(name string) *Couple {
	if i := slices.IndexFunc(s.Couples, func(c *Couple) bool { return c.Name == name }); i >= 0 {
		return s.Couples[i]
	}
	return nil
}

// CellNames names the cells of a source with no header: the stream's columns, in order, without the constants of its scope.
func (s *Loading) CellNames() []string {
	list := slices.SortedFunc(maps.Keys(s.Columns), func(a, b string) int { return s.Columns[a].Position - s.Columns[b].Position })
	return slices.DeleteFunc(list, func(name string) bool {
		return slices.ContainsFunc(s.Scope, func(c ScopeColumn) bool { return c.Name == name && c.Constant != nil })
	})
}
