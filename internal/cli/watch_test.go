//go:build unix

package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

const rowsPerFile = 5

func TestWatchers(t *testing.T) {
	binary := pgtest.Program(t)
	for _, protocol := range []string{"stream", "bulk", "auto"} {
		t.Run("killed under "+protocol, func(t *testing.T) { killAtRandom(newFlow(t, binary, protocol)) })
		t.Run("two under "+protocol, func(t *testing.T) { shareADirectory(newFlow(t, binary, protocol)) })
	}
}

// killAtRandom times most kills from a commit, so that they fall within the work whatever the machine's speed.
func killAtRandom(f *flow) {
	random := rand.New(rand.NewPCG(6, 6))
	for range 15 {
		w := f.start()
		f.deliver(1 + random.IntN(4))
		if random.IntN(4) > 0 {
			f.await(w, couplet.EventLoaded)
		}
		f.deliver(1 + random.IntN(6))
		kill := time.After(time.Duration(random.IntN(25_000)) * time.Microsecond)
		f.deliver(random.IntN(3))
		<-kill
		_ = w.Process.Kill()
		_ = w.Wait()
		equal(f.t, "signal: killed", w.ProcessState.String())
	}
	f.finish(f.start())
}

func shareADirectory(f *flow) {
	first, second := f.start(), f.start()
	for i := range 20 {
		f.deliver(1 + i%7)
		f.awaitRows()
	}
	f.finish(first, second)
}

// flow appends numbered rows to a table of its own, where a row that came twice or out of turn would show.
type flow struct {
	*site
	ctx    context.Context
	binary string
	files  int
}

func newFlow(t *testing.T, binary, protocol string) *flow {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	f := &flow{site: newInbox(t, ""), ctx: ctx, binary: binary}
	f.db.Exec("CREATE TABLE arrival (turn bigint GENERATED ALWAYS AS IDENTITY, id int, name text)")
	f.configure(`  hr:
    source: {directory: in, archive: done, settle: 0s}
    table: arrival
    load: append
    protocol: ` + protocol + `
    couples:
      - {name: people, target: person, handle: [id]}
`)
	return f
}

func (f *flow) deliver(files int) {
	for range files {
		content := "id,name\n"
		for row := range rowsPerFile {
			content += fmt.Sprintf("%d,x\n", f.files*rowsPerFile+row+1)
		}
		f.files++
		if err := os.Rename(f.write("next", content), filepath.Join(f.dir, "in", fmt.Sprintf("%05d.csv", f.files))); err != nil {
			f.t.Fatal(err)
		}
	}
}

type watcher struct {
	*exec.Cmd
	events *json.Decoder
	stderr bytes.Buffer
}

func (f *flow) start() *watcher {
	w := &watcher{Cmd: exec.CommandContext(f.ctx, f.binary, f.arguments("watch", "hr", "--every", "20ms", "--json")...)}
	w.Stderr = &w.stderr
	stdout, err := w.StdoutPipe()
	if err == nil {
		err = w.Start()
	}
	if err != nil {
		f.t.Fatal(err)
	}
	w.events = json.NewDecoder(stdout)
	return w
}

func (f *flow) await(w *watcher, kind string) {
	for {
		var e couplet.Event
		if err := w.events.Decode(&e); err != nil {
			_ = w.Wait()
			f.t.Fatalf("the watcher ended before an event %q: %s\n%s", kind, w.ProcessState, &w.stderr)
		}
		switch e.Kind {
		case kind:
			return
		case couplet.EventStopped:
			f.t.Fatal(e.Message)
		}
	}
}

// awaitRows returns once the last row delivered is in the target. The server does the waiting.
func (f *flow) awaitRows() {
	f.db.Await(fmt.Sprintf("EXISTS (SELECT FROM person WHERE id = %d)", f.files*rowsPerFile))
}

// finish has the watchers load one more file, stops them, and checks the outcome.
func (f *flow) finish(watchers ...*watcher) {
	f.deliver(1)
	f.awaitRows()
	for _, w := range watchers {
		_ = w.Process.Signal(syscall.SIGTERM)
		if err := w.Wait(); err != nil {
			f.t.Errorf("%v\n%s", err, &w.stderr)
		}
	}
	rows := fmt.Sprint(f.files * rowsPerFile)
	equal(f.t, []string{rows + "|0"}, f.db.Rows(
		"SELECT count(*), count(*) FILTER (WHERE id <> place) FROM (SELECT id, row_number() OVER (ORDER BY turn) AS place FROM arrival) a"))
	equal(f.t, rows, f.db.Value("SELECT count(*) FROM person"))

	var want []string
	for n := range f.files {
		want = append(want, fmt.Sprintf("done/%05d.csv", n+1))
	}
	var got []string
	for _, dir := range []string{"in", "done"} {
		found, _ := filepath.Glob(filepath.Join(f.dir, dir, "*"))
		for _, path := range found {
			got = append(got, strings.TrimPrefix(path, f.dir+"/"))
		}
	}
	equal(f.t, want, got)
}
