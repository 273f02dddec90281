package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// step is one process: couplet, which is given its feed as a file, or psql, which reads it from standard input.
type step struct {
	psql bool
	// program, if set, takes the place of the lab's couplet.
	program string
	args    []string
	feed    feed
	// piped is set where either reads the feed from a pipe.
	piped bool
	// link, if set, lies between the process and the server.
	link *link
	// refusal, if set, is what the process must say as it exits with status 1.
	refusal string
	// upstream, if set, is read in place of a feed.
	upstream upstream
	// fills is set where there is no process, and the feed goes into upstream.
	fills bool
	// flow, if set, is read in place of a feed.
	flow flow
}

func couplet(shape string, f feed, args ...string) step {
	return step{args: append(args, "-c", shape+"/couplet.yaml"), feed: f}
}

func psql(script string, f feed, args ...string) step {
	return step{psql: true, args: append(args, "-f", script), feed: f}
}

func statement(sql string) step { return step{psql: true, args: []string{"-c", sql}} }

// process is a step, ready to run on one database.
type process struct {
	dir, url, upstream, stdin, refusal string
	argv                               []string
	piped                              bool
}

// process writes the step's feed if need be.
func (l *lab) process(ctx context.Context, s step, database string) (p process, err error) {
	p = process{dir: l.dir, url: l.url(database), refusal: s.refusal, piped: s.piped, argv: slices.Concat([]string{cmp.Or(s.program, l.couplet)}, s.args)}
	if s.link != nil {
		proxy, err := l.proxy(s.link)
		if err != nil {
			return p, err
		}
		p.url = proxy.url(database)
	}
	if s.psql {
		// The server's own psql: the one on the PATH may be a wrapper that is slow to start.
		p.argv = slices.Concat([]string{l.server.Program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-d", p.url}, s.args)
	}
	if s.upstream != (upstream{}) {
		if s.psql {
			const pipe = `"$0" -X -d "$UPSTREAM" -c 'COPY staff TO STDOUT (FORMAT csv, HEADER)' | "$0" "$@"`
			p.argv = slices.Concat([]string{"sh", "-c", pipe}, p.argv)
		}
		p.upstream, err = l.address(ctx, s.upstream)
		return p, err
	}
	if s.flow != (flow{}) {
		return l.withFlow(p, s)
	}
	if s.feed == nil {
		return p, nil
	}
	path := filepath.Join(l.dir, s.feed.name())
	if s.psql || s.piped {
		p.stdin = path
	} else {
		p.argv = append(p.argv, "--file", path)
	}
	return p, save(s.feed, path)
}

// run discards what the process prints, unless it fails.
func (p process) run(ctx context.Context) (*os.ProcessState, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, p.argv[0], p.argv[1:]...)
	cmd.Dir, cmd.Stderr = p.dir, &stderr
	cmd.Env = append(os.Environ(), "DATABASE_URL="+p.url, "UPSTREAM="+p.upstream, "PGCLIENTENCODING=UTF8")
	if p.stdin != "" {
		file, err := os.Open(p.stdin)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		cmd.Stdin = file
		if p.piped {
			// exec makes a pipe for a reader that is not a file.
			cmd.Stdin = struct{ io.Reader }{file}
		}
	}
	err := cmd.Run()
	if p.refusal != "" {
		if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), p.refusal) {
			return nil, fmt.Errorf("%s: %s, and should have refused %s with status 1\n%s", p, cmd.ProcessState, p.refusal, &stderr)
		}
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", p, err, &stderr)
	}
	return cmd.ProcessState, nil
}

// String is the process as a shell command, to be run in its directory.
func (p process) String() string {
	words := []string{"DATABASE_URL=" + shellQuote(p.url)}
	if p.upstream != "" {
		words = append(words, "UPSTREAM="+shellQuote(p.upstream))
	}
	for _, arg := range p.argv {
		words = append(words, shellQuote(arg))
	}
	if p.piped {
		words = slices.Concat([]string{"cat", shellQuote(p.stdin), "|"}, words)
	} else if p.stdin != "" {
		words = append(words, "<", shellQuote(p.stdin))
	}
	return strings.Join(words, " ")
}

func shellQuote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
