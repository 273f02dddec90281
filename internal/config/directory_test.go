package config

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func withDirectory(sourceKeys string, keys ...string) string {
	return "streams:\n  orders:\n    source: {directory: in" + sourceKeys + "}\n    " + strings.Join(keys, "\n    ") + "\n"
}

func TestDirectory(t *testing.T) {
	content := withDirectory(`, pattern: "*.csv", archive: in/done/, settle: 0s, delimiter: ";"`, "load: append", "retain: 30d", "batch_files: 50")
	file := load(t, content, Vars{})
	dir, s := filepath.Dir(file.Path), file.Streams[0]
	equal(t, Source{
		Kind: Directory, Dir: dir, Directory: filepath.Join(dir, "in"), Archive: filepath.Join(dir, "in", "done"), Pattern: "*.csv",
		Settle: new(time.Duration), Order: "name", Protocol: "auto", BatchFiles: 50, Delimiter: ";",
	}, s.Source)
	equal(t, 30*24*time.Hour, s.Retain)
	equal(t, "directory "+s.Source.Directory, s.Source.String())
	if err := validator(t)(content); err != nil {
		t.Error(err)
	}
}

func TestAVariableSwitchesTheProtocol(t *testing.T) {
	content := withDirectory("", "load: append", "protocol: ${LOAD}", "rate: 100", "load_slots: 1")
	for _, protocol := range []string{"auto", "stream", "bulk"} {
		equal(t, protocol, load(t, content, Vars{Given: map[string]string{"LOAD": protocol}}).Streams[0].Source.Protocol)
	}
}

func TestDirectoryRefusals(t *testing.T) {
	const appends = "load: append"
	for want, content := range map[string]string{
		"line 2: a directory stream needs load":         withDirectory(""),
		"line 6: rate: does not go with protocol: bulk": withDirectory("", appends, "protocol: bulk", "rate: 5"),
		"batch_files: does not go with protocol":        withDirectory("", appends, "protocol: stream", "batch_files: 5"),
		"archive: is the source directory itself":       withDirectory(", archive: ./in/", appends),
		"failed: is the source directory itself":        withDirectory(", failed: x/../in", appends),
		"failed: is also the archive":                   withDirectory(", archive: x, failed: x", appends),
		"archive: must be a directory on this machine":  withDirectory(`, archive: "s3://b/x"`, appends),
		`"a[" is not a pattern`:                         withDirectory(`, pattern: "a["`, appends),
		"subdirectories are not read":                   withDirectory(`, pattern: "*/a"`, appends),
		"is not a suffix":                               withDirectory(`, done_marker: "*.done"`, appends),
		"settle: cannot be less than zero":              withDirectory(", settle: -1s", appends),
		"sheet: is only for xlsx":                       withDirectory(", format: csv, sheet: a", appends),
		"retain: is only for load: append or upsert":    withDirectory("", "load: snapshot", "retain: 1d"),
		"protocol: is only for a directory":             withStream("protocol: bulk"),
	} {
		if got := refusal(t, content, Vars{}); !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("got %q, want only %q", got, want)
		}
	}
}
