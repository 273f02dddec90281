// Package load brings a source's records into a stream table, and tells the merge what that changed.
//
// [NewLoader] decides what the table must look like, [Loader.SetUp] makes it so, and [Loader.Load] loads a
// delivery. All run in the caller's transaction, which must hold the stream's lock and must be rolled
// back after any error. None leaves a prepared statement behind.
//
// # Reading
//
// Each record set has a goroutine that decodes its records and encodes them for COPY (transfer.go, read.go, encode.go).
// In a snapshot of a managed table, one that Couplet made, it skips the records whose fingerprints the table has.
// A record that cannot be decoded, or that the server refuses, is a bad row (badrows.go). It fails the load,
// unless max_rejects sets it aside in couplet.rejected_rows (rejects.go).
//
// # Writing
//
// The direct path (direct.go) copies into the stream table itself, and then deletes the rows that must not stay.
// It serves a managed table's snapshots and appends, and its first upsert.
//
// The staged path (staged.go) is for new rows that need old ones to make way: later upserts, snapshots of a
// table with a user's unique index, and every load of a table that a user made. It has three steps:
//
//  1. COPY fills a temporary table.
//  2. A comparison with the old rows lists the deletes, updates and inserts (compare.go).
//     The delete of a row whose record was rejected is struck from the list (protect.go).
//  3. One statement makes those changes (write.go).
//
// # What the merge finds
//
// A managed table numbers its rows in [RowColumn]. A row never changes under its number, and numbers only
// ascend, so the rows that a load added are those above the last number. If it removed any, and the
// table has couples, they are in pg_temp.couplet_removed_<ID>. A scoped load lists its slices in
// pg_temp.couplet_slices_<ID>.
package load
