package main

import (
	"io"
	"os"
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
	for _, c := range append(cases, benchCase{name: "age", study: ageStudy{1000, 7}.follow}) {
		if c.study != nil {
			_, err = c.study(t.Context(), l)
		} else {
			_, err = l.measure(t.Context(), c, 1, io.Discard)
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
