package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// Each case fails by itself if Couplet leaves the wrong rows.
func TestASampleOfCasesAtATinySize(t *testing.T) {
	l, err := openLab(t.Context(), pgtest.Program(t), os.Getenv(localpg.BinEnv), map[string]string{"fsync": "off", "shared_buffers": "32MB"})
	if err != nil {
		t.Fatal(err)
	}
	defer l.close()
	cases, err := chooseCases(options{rows: 1000, rounds: 1, cases: "composite,quoted,ten,overridden,stdin,load,console"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range append(cases, benchCase{name: "age", study: ageStudy{1000, 7, 5}.follow}) {
		if c.study != nil {
			_, err = c.study(t.Context(), l)
		} else {
			_, err = l.measure(t.Context(), c, options{rounds: 1}, io.Discard)
		}
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
	}

	p, err := l.proxy(nearby)
	if err != nil {
		t.Fatal(err)
	}
	if p.sent.Load() == 0 || p.received.Load() == 0 {
		t.Errorf("the proxy counted %d bytes sent and %d received", p.sent.Load(), p.received.Load())
	}
	if conn, err := pgx.Connect(t.Context(), strings.Replace(p.url("postgres"), p.pass, "wrong", 1)); err == nil {
		conn.Close(t.Context())
		t.Error("the proxy let in a connection without its pass")
	}
}

func TestASecondBuildIsTimedOnItsOwnDatabases(t *testing.T) {
	l, err := openLab(t.Context(), pgtest.Program(t), os.Getenv(localpg.BinEnv), map[string]string{"fsync": "off", "shared_buffers": "32MB"})
	if err != nil {
		t.Fatal(err)
	}
	defer l.close()
	// The second build is a script, which notes each call before it does the rest.
	script := func(rest string) string {
		path := filepath.Join(t.TempDir(), "couplet")
		if err := os.WriteFile(path, []byte("#!/bin/sh\necho $1 >>\"$0.calls\"\n"+rest), 0o700); err != nil {
			t.Fatal(err)
		}
		return path
	}
	c := ordinaryDay("1%", "", 1000)
	for _, noBaseline := range []bool{false, true} {
		opts := options{rounds: 2, against: script("exec " + shellQuote(l.couplet) + ` "$@"`), noBaseline: noBaseline}
		r, err := l.measure(t.Context(), c, opts, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		if calls, err := os.ReadFile(opts.against + ".calls"); string(calls) != "run\nrun\nrun\n" {
			t.Errorf("the second build's calls are %q (%v), want its own first load and one for each round", calls, err)
		}
		if r.ours.seconds == 0 || r.other.seconds == 0 || (r.theirs.seconds == 0) != noBaseline {
			t.Errorf("with noBaseline %t, the samples are %v, %v and %v", noBaseline, r.ours, r.other, r.theirs)
		}
		opts.against = script("")
		if _, err := l.measure(t.Context(), c, opts, io.Discard); err == nil || !strings.Contains(err.Error(), "the rows differ") {
			t.Errorf("with a second build that does nothing: got %v, want a complaint that the rows differ", err)
		}
	}
}

func TestBuildsAreComparedByTheirRatio(t *testing.T) {
	table := compareBuilds([]result{{name: "first", ours: sample{seconds: 2}, other: sample{seconds: 3}}})
	if _, row, _ := strings.Cut(table, "\n"); !slices.Equal(strings.Fields(row)[:4], []string{"first", "3.000", "2.000", "1.50"}) {
		t.Errorf("got:\n%s", table)
	}
}

func TestALinkAddsItsDelayOnceToAStream(t *testing.T) {
	var free atomic.Int64
	start := time.Now().Add(time.Hour)
	free.Store(start.UnixNano())
	var last time.Time
	for range 1000 {
		last = office.arrival(12_500, &free)
	}
	if got, want := last.Sub(start), time.Second+10*time.Millisecond; got != want {
		t.Errorf("100 Mbit arrive after %v, want %v", got, want)
	}
}

func TestChurnChangesOnePercentEachTime(t *testing.T) {
	f := newChurn(5000)
	for run := 2; run < 6; run++ {
		before, changed := records(t, f), 0
		f.change(run)
		after := records(t, f)
		for key, rest := range after {
			if before[key] != rest {
				changed++
			}
		}
		if changed != 50 || len(after) != len(before) {
			t.Errorf("run %d has %d lines, %d changed; want %d, 50 changed", run, len(after), changed, len(before))
		}
	}
}
