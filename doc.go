// Package couplet keeps PostgreSQL tables in step with upstream data, and keeps the edits people made locally.
//
// [Open] reads a configuration. [Client.Run] then takes one stream through one transaction: it brings the
// source's new records into the stream table, and merges what changed into each couple's target. The merge
// compares three ways, with what upstream last said, so a cell that was edited locally is left alone.
//
// [Client.Plan] shows what a run would do. [Client.Overrides] lists the local edits, and [Client.Release]
// hands them back to upstream. [Client.Check], [Client.Status] and [Client.Runs] say where things stand.
// The couplet command, and its service and console, are thin layers over these.
//
// Tell errors apart with [errors.AsType], not by their text. A [ConfigError] is a fault of the configuration, a [DataError]
// one of the delivery, and a [GuardError] a delivery that may be right but needs approval. [Transient] finds those worth a retry.
//
// The options and reports are aliases of the types in [github.com/couplet-db/couplet/types], and the errors of those in
// [github.com/couplet-db/couplet/failure]. The fields are documented there.
package couplet
