package main

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/localpg"
)

func records(f feed) map[string]string {
	var text strings.Builder
	f.write(&text)
	byKey := map[string]string{}
	for line := range strings.Lines(text.String()) {
		key, rest, _ := strings.Cut(line, ",")
		byKey[key] = rest
	}
	return byKey
}

func TestFeedsChangeTheStatedShare(t *testing.T) {
	const rows = 20_000
	first := records(staff{rows: rows})
	for _, f := range []staff{{rows, 0, true}, {rows, 1, false}, {rows, 10, false}, {rows, 100, false}} {
		next, changed := records(f), 0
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
