package types

// DiscoverOptions vary Client.Discover.
type DiscoverOptions struct {
	// File replaces the stream's source file, as in [RunOptions].
	File string
}

// SourceColumn is one column of a stream's source.
type SourceColumn struct {
	// Name is spelled as the source spells it.
	Name string `json:"name"`
	// Type is a PostgreSQL type. It is empty where the source has only strings.
	Type string `json:"type,omitempty"`
	// StreamColumn is its name in the stream table. It is empty if that is the user's own table, and has no place for it.
	StreamColumn string `json:"stream_column,omitempty"`
}
