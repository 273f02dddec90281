// Package refresh brings a source's data into the stream table, sending only the records that it lacks.
package refresh
