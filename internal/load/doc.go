// Package load brings a source's data into the stream table, sending only the records that it lacks.
//
// [Design] decides what the table must look like, [Table.Apply] makes it so, and [Table.Load] loads a
// delivery. All run in the caller's transaction, which must hold the stream's lock and must be rolled
// back after any error. None leaves a prepared statement behind.
//
// A managed table, one that Couplet made, numbers its rows in [RowColumn]. A row never changes under
// its number, and numbers only ascend, so the rows that a load added are those above the last number.
// Where the stream has couples, the rows that it removed are in pg_temp.couplet_removed_<ID>.
// A scoped load lists its slices in pg_temp.couplet_slices_<ID>. The next load overwrites both.
//
// Records go straight into a managed table by COPY, and vanished rows are deleted afterwards.
// A user-made table, or one with a unique index, is written from a staging table instead.
// So is an upsert after the first load, so that rows which did not change are not written. It keeps no fingerprints.
package load
