// Package routines has the SQL functions of the merge that are the same for every couple.
// They call the functions that package sqlgen generates. docs/architecture.md is the tour.
package routines

import "embed"

// Files holds the functions. The name of the file of types sorts first, since the others need it.
//
//go:embed *.sql
var Files embed.FS
