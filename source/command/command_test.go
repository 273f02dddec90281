//go:build unix

package command_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/command"
	"github.com/couplet-db/couplet/source/sourcetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// script opens a shell script that has the arguments as $1 and so on.
func script(t *testing.T, text string, opts command.Options, arguments ...string) source.DataSet {
	t.Helper()
	set, err := command.Open(t.Context(), append([]string{"/bin/sh", "-c", text, "sh"}, arguments...), opts)
	check(t, err)
	t.Cleanup(func() { check(t, set.Close()) })
	return set
}

// drain returns the raw records, one a line. The extraction is a full one if since is nil.
func drain(ctx context.Context, set source.DataSet, since *source.Since) (string, error) {
	var sets []source.RecordSet
	_, err := set.Discover(ctx)
	if err == nil && since == nil {
		sets, err = set.Extract(ctx, source.Request{})
	} else if err == nil {
		sets, err = set.(source.Incremental).ExtractChanges(ctx, source.Request{}, *since)
	}
	var lines []string
	for err == nil {
		var records []source.Record
		records, err = sets[0].Read()
		for _, record := range records {
			lines = append(lines, string(record.Raw))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.Join(lines, "\n"), err
}

func wantError(t *testing.T, err error, suffix string) {
	t.Helper()
	if err == nil || !strings.HasSuffix(err.Error(), suffix) {
		t.Errorf("got %v, want an error that ends with %q", err, suffix)
	}
}

func TestConformance(t *testing.T) {
	sourcetest.Run(t, sourcetest.Fixture{New: func(t *testing.T, rows []sourcetest.Row) sourcetest.Upstream {
		dir, log, serial := t.TempDir(), []byte("serial,id,name,note\n"), 0
		change := func(rows []sourcetest.Row) {
			for _, row := range rows {
				serial++
				if log = fmt.Appendf(log, "%d,%d,%s,", serial, row.ID, row.Name); row.Note != nil {
					log = fmt.Appendf(log, `"%s"`, strings.ReplaceAll(*row.Note, `"`, `""`))
				}
				log = append(log, '\n')
			}
			check(t, os.WriteFile(filepath.Join(dir, "log"), log, 0o600))
		}
		change(rows)
		return sourcetest.Upstream{Change: change, Open: func(ctx context.Context) (source.DataSet, error) {
			return command.Open(ctx, []string{"sh", "-c", `head -n 1 log; tail -n +$((${COUPLET_CURSOR:-0} + 2)) log`},
				command.Options{Dir: dir, Incremental: true, Cursor: "serial"})
		}}
	}})
}

func TestAFailureIsNoShorterFeed(t *testing.T) {
	for text, want := range map[string]string{
		`exit 3`:                                          "sh: the program failed (exit status 3), and printed no reason",
		`echo n; seq 200000; seq 9 >&2; exit 1`:           "(exit status 1): 5\n6\n7\n8\n9",
		`echo n; seq 200000; kill -9 $$`:                  "(signal: killed), and printed no reason",
		`(echo n; seq 200000) | gzip; exit 2`:             "(exit status 2), and printed no reason",
		`yes '{"n":1}' | head -n 50000; exit 4`:           "(exit status 4), and printed no reason",
		`echo n; exec >&-; seq 300000 >&2; exit 5`:        "299999\n300000",
		`echo n; sleep 600 2>&- & exit 6`:                 "(exit status 6), and printed no reason",
		`printf '\033[31mred\033[0m\0\377\a.' >&2; false`: ": red \ufffd .",
	} {
		_, err := drain(t.Context(), script(t, text, command.Options{}), nil)
		wantError(t, err, want)
	}
}

func TestArgumentsReachNoError(t *testing.T) {
	for _, argument := range []string{
		"hunter2!", "--token=hunter2!", "-phunter2!", "ann:hunter2!", "https://ann:hunter2%21@crm/x",
		"Authorization: Bearer hunter2!", "host=db password='hunter2!'", "/x?key=hunter2!&all",
	} {
		_, err := drain(t.Context(), script(t, `echo "$1 $2 hunter2! refused" >&2; exit 1`, command.Options{}, argument, "--all"), nil)
		wantError(t, err, ": *** --all *** refused")
	}
	for _, program := range []string{"absent", "/hunter2/absent", "./absent --token hunter2", "absent https://a:b@crm/hunter2"} {
		set, err := command.Open(t.Context(), []string{program, "hunter2"}, command.Options{Dir: t.TempDir()})
		check(t, err)
		if _, err = set.Discover(t.Context()); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.HasPrefix(err.Error(), "cannot run absent: ") {
			t.Errorf("%s: got %v", program, err)
		}
	}
}

func TestTheProgramHasNoShellAndNoInput(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Symlink("/bin/sh", filepath.Join(dir, "export")))
	set, err := command.Open(t.Context(), []string{"./export", "-c", `echo v; cat; echo "$0"; ls`, "$HOME *"}, command.Options{Dir: dir})
	check(t, err)
	defer set.Close()
	if got, err := drain(t.Context(), set, nil); err != nil || got != "$HOME *\nexport" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, is := set.(source.Incremental); is {
		t.Error("the data set is incremental unasked")
	}
}

func TestEnvironmentFollowsTheExtraction(t *testing.T) {
	t.Setenv("COUPLET_CURSOR", "inherited")
	t.Setenv("COUPLET_SINCE", "inherited")
	noon := time.Date(2024, 3, 1, 13, 0, 0, 0, time.FixedZone("", 3600))
	a, b := &source.Since{Time: noon, Cursor: "41"}, &source.Since{Time: noon, Cursor: "2024-03-01 00:01:00.250+02"}
	for _, c := range []struct {
		expected, given *source.Since
		overlap         time.Duration
		want, starts    string
	}{
		{nil, nil, 0, "x,,", "."},
		{a, nil, 0, "x,,", ".."},
		{a, new(*a), 0, "x,41,2024-03-01T11:55:00Z", "."},
		{nil, a, time.Hour, "x,41,2024-03-01T11:00:00Z", ".."},
		{a, b, 0, "x,2024-02-29 23:56:00.250+02,2024-03-01T11:55:00Z", ".."},
	} {
		opts := command.Options{Dir: t.TempDir(), Incremental: true, Since: c.expected, Overlap: c.overlap}
		got, err := drain(t.Context(), script(t, `printf . >>starts; echo a,b,c; echo "x,$COUPLET_CURSOR,$COUPLET_SINCE"`, opts), c.given)
		check(t, err)
		if starts, _ := os.ReadFile(filepath.Join(opts.Dir, "starts")); got != c.want || string(starts) != c.starts {
			t.Errorf("got %q after starts %q, want %q after %q", got, starts, c.want, c.starts)
		}
	}
}

func TestColumnsThatChangeOnARestartAreRefused(t *testing.T) {
	set := script(t, `echo "a,b$COUPLET_CURSOR"; echo 1,2`, command.Options{Incremental: true})
	_, err := drain(t.Context(), set, &source.Since{Cursor: "x"})
	wantError(t, err, "changed in between; run with --full")
}

func TestEndingTakesTheChildrenToo(t *testing.T) {
	for name, text := range map[string]string{
		"close":    `(echo >&3; exec sleep 600) & yes n`,
		"cancel":   `(echo >&3; exec sleep 600) & yes n`,
		"discover": `(echo >&3; exec sleep 600) & wait`,
		"stubborn": `trap '' TERM; (echo >&3; exec sleep 600) & yes n; wait`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The pipe ends when the last process that holds it does.
			path := filepath.Join(t.TempDir(), "alive")
			check(t, syscall.Mkfifo(path, 0o600))
			set := script(t, `exec 3>"$1"; `+text, command.Options{}, path)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			outcome := make(chan error, 1)
			go func() {
				_, err := set.Extract(ctx, source.Request{})
				outcome <- err
			}()
			alive, err := os.Open(path)
			check(t, err)
			defer alive.Close()
			_, err = alive.Read(make([]byte, 1))
			check(t, err)
			if name == "discover" {
				cancel()
				wantError(t, <-outcome, context.Canceled.Error())
			} else if check(t, <-outcome); name == "cancel" {
				cancel()
			} else {
				check(t, set.Close())
			}
			_, err = io.ReadAll(alive)
			check(t, err)
		})
	}
}
