// Package engine does the work behind the public client.
//
// A run is one transaction on one stream. It takes the stream's lock, loads each table (refresh.go), merges the changes
// into the targets (merge.go), adds itself to the history (record.go) and commits. run.go holds that sequence.
// A plan is a run that rolls back, a release is one that loads nothing, and a [Batch] is one that loads several files.
//
// The other files each serve one command that reads or changes the stored state, such as status or rename.
package engine
