package config

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/couplet-db/couplet/internal/read/remote"
)

var localDirectory = nonEmpty("a directory's path").then(func(d *decoder, n node, into *string) {
	if *into == "-" || remote.IsURL(*into) {
		d.refuse(n, "must be a directory on this machine")
	} else if *into != "" {
		resolvePath(d, n, into)
		*into = filepath.Clean(*into)
	}
})

var (
	pattern = scalar("a pattern for the names of files, such as *.csv", func(s string) (string, bool, string) {
		if strings.Contains(s, "/") {
			return s, false, ": subdirectories are not read"
		}
		// Unlike filepath's, this Match looks at the whole pattern even after a mismatch.
		_, err := path.Match(s, "")
		return s, s != "" && err == nil, ""
	})
	suffix = scalar("a suffix for a file's name, such as .done", func(s string) (string, bool, string) {
		return s, s != "" && !strings.ContainsAny(s, `/\*?`), ""
	})
	nonNegativeDuration = signedDuration.then(func(d *decoder, n node, length *time.Duration) {
		if *length < 0 {
			d.refuse(n, "cannot be less than zero")
		}
	})
)

var directoryKeys = object("a directory source", slices.Concat([]key[Source]{
	required("directory", "The directory in which files arrive.", localDirectory, func(s *Source) *string { return &s.Directory }),
	optional("pattern", "The names to load, such as *.csv. Default: all.", pattern, func(s *Source) *string { return &s.Pattern }),
	optional("archive", "The directory to which loaded files are moved. By default they stay.",
		localDirectory, func(s *Source) *string { return &s.Archive }),
	optional("failed", "The directory to which bad files are moved. By default the stream stops at a bad file.",
		localDirectory, func(s *Source) *string { return &s.Failed }),
	optional("done_marker", "A suffix, such as .done. With .done, a.csv is loaded only once a.csv.done exists.",
		suffix, func(s *Source) *string { return &s.DoneMarker }),
	optional("settle", "How long a file must have been unchanged. 0s suits files that are renamed into place.",
		pointer(nonNegativeDuration), func(s *Source) **time.Duration { return &s.Settle }),
	optional("order", "Whether files are loaded by name (the default) or by the time of their last change.",
		oneOf("name", "mtime"), func(s *Source) *string { return &s.Order }),
}, readingKeys)...).then(refuseUnusedKeys).then(refuseSameDirectories)

func refuseSameDirectories(d *decoder, n node, s *Source) {
	for _, to := range [][2]string{{"archive", s.Archive}, {"failed", s.Failed}} {
		if to[1] != "" && to[1] == s.Directory {
			d.problems.Addf(n.lineOf(to[0]), "%s: is the source directory itself; name another, such as a subdirectory of it", to[0])
		}
	}
	if s.Failed != "" && s.Failed == s.Archive {
		d.problems.Addf(n.lineOf("failed"), "failed: is also the archive, where a bad file would be mistaken for a loaded one; name another")
	}
}

// directoryStreamKeys are a stream's keys for how the files of its directory are loaded.
var directoryStreamKeys = []key[Stream]{
	optional("protocol", "For a directory: a transaction per file (stream), many files in each (bulk), or whichever suits the backlog (auto, the default).",
		oneOf("auto", "stream", "bulk"), func(s *Stream) *string { return &s.Source.Protocol }),
	optional("rate", "For a directory: the most rows a second. Default: no limit.",
		count, func(s *Stream) *int { return &s.Source.Rate }),
	optional("batch_files", "For a directory: the most files in one bulk transaction.",
		count, func(s *Stream) *int { return &s.Source.BatchFiles }),
	optional("load_slots", "For a directory: how many bulk loads may run at once on the database.",
		count, func(s *Stream) *int { return &s.Source.LoadSlots }),
}

// checkDirectoryStream fills in a directory's defaults, and refuses keys that do not apply to its load or protocol.
// It allows them where a variable chooses the load or protocol, since another run may need them.
func checkDirectoryStream(d *decoder, n node, s *Stream) {
	load, stated := n.child("load")
	if n.has("retain") && s.Load == Snapshot && !hasVariable(load.text) {
		d.problems.Addf(n.lineOf("retain"), "retain: is only for load: append or upsert, since a snapshot keeps no old rows")
	}
	src := &s.Source
	if src.Kind != Directory {
		for _, k := range directoryStreamKeys {
			if n.has(k.name) {
				d.problems.Addf(n.lineOf(k.name), "%s: is only for a directory source", k.name)
			}
		}
		return
	}
	src.Order, src.Protocol = cmp.Or(src.Order, "name"), cmp.Or(src.Protocol, "auto")
	if !stated {
		d.problems.Addf(n.line, "a directory stream needs load: append (each file adds rows), upsert (each replaces rows by key) or snapshot (each replaces them all)")
	}
	if n.has("after") && !n.has("schedule") {
		d.problems.Addf(n.lineOf("after"), "after: needs a schedule on a directory, which is otherwise watched all the time")
	}
	protocol, _ := n.child("protocol")
	for _, k := range [][2]string{{"rate", "bulk"}, {"batch_files", "stream"}, {"load_slots", "stream"}} {
		if n.has(k[0]) && protocol.text == k[1] {
			d.problems.Addf(n.lineOf(k[0]), "%s: does not go with protocol: %s; remove one of them", k[0], k[1])
		}
	}
}
