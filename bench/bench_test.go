package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

func records(t *testing.T, f feed) map[string]string {
	var text strings.Builder
	w := bufio.NewWriter(&text)
	if err := errors.Join(f.write(w), w.Flush()); err != nil {
		t.Fatal(err)
	}
	byKey := map[string]string{}
	for line := range strings.Lines(text.String()) {
		key, rest, _ := strings.Cut(line, ",")
		byKey[key] = rest
	}
	return byKey
}

func TestFeedsChangeTheStatedShare(t *testing.T) {
	const rows = 20_000
	first := records(t, staff{rows: rows})
	for _, f := range []staff{{rows, 0, true}, {rows, 1, false}, {rows, 10, false}, {rows, 100, false}} {
		next, changed := records(t, f), 0
		for key, rest := range next {
			if first[key] != rest {
				changed++
			}
		}
		want := rows * f.percent / 100
		if len(next) != len(first) || changed < want*9/10 || changed > want*11/10 {
			t.Errorf("%s has %d lines, %d changed; want %d, about %d changed", f.name(), len(next), changed, len(first), want)
		}
	}
}

func TestAContenderThatDoesNothingFails(t *testing.T) {
	idle, err := exec.LookPath("true")
	if err != nil {
		t.Fatal(err)
	}
	opts := options{rows: 100, rounds: 1, cases: "first", couplet: idle, serverBin: os.Getenv(localpg.BinEnv)}
	if err := run(t.Context(), opts, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "the rows differ") {
		t.Errorf("got %v, want a complaint that the rows differ", err)
	}
}

func TestARefusalNeedsStatusOneAndItsReason(t *testing.T) {
	for script, want := range map[string]bool{
		"echo bad date >&2; exit 1": true, "echo bad date >&2": false, "echo bad date >&2; exit 2": false, "exit 1": false,
	} {
		_, err := process{argv: []string{"sh", "-c", script}, refusal: "bad date"}.run(t.Context())
		if (err == nil) != want {
			t.Errorf("%s: got %v", script, err)
		}
	}
}
