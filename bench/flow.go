package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

const (
	rowsPerFile = 300
	// defaultFiles is the size of a backlog. Other cases take a tenth of it, or ten times as many.
	defaultFiles = 2000
	// flowRows are those that a flow wrote last, which are the same whatever its stride.
	flowRows = "SELECT email FROM person WHERE email LIKE 'flow%'"
)

// flow is a series of small files. A tenth of their rows are new people, and the rest change
// people at random among span of them, who lie stride apart in a target of span × stride rows.
type flow struct{ files, span, stride int }

// flowFile is the feed that is one of them.
type flowFile struct {
	flow
	number int
}

func (f flowFile) name() string { return fmt.Sprintf("%06d.csv", f.number) }

func (f flowFile) write(w *bufio.Writer) error {
	draws, seen := rand.New(rand.NewPCG(4, uint64(f.number))), map[int]bool{}
	fmt.Fprintln(w, staffHeader)
	for row := range rowsPerFile {
		serial, n := f.number*rowsPerFile+row, draws.IntN(f.span)
		if row%10 == 0 || seen[n] {
			n = f.span + serial
		}
		seen[n] = true
		p := newPerson(n*f.stride, f.number+1)
		p.email = fmt.Sprintf("flow%d@example.org", serial)
		p.writeCSV(w)
	}
	return nil
}

func flowCases(rows, files int) []benchCase {
	few := max(files/10, 1)
	watched := flowStart("flow", "staff", rows)
	return []benchCase{
		againstLoop("stream", rows, few),
		againstLoop("bulk", rows, files),
		againstSmaller("dir-size", "one table", "flow", "staff", rows, few),
		againstSmaller("dir-lookup", "a distinct couple and a lookup", "flowlookup", "fanout", rows, few),
		{name: "dir-latency", study: watchStudy{watched, flow{few, rows, 1}}.latency},
		{name: "dir-memory", study: watchStudy{watched, flow{files * 10, rows, 1}}.memory, onRequest: true},
	}
}

func flowStart(shape, schema string, rows int) []step {
	return []step{psql(schema+"/schema.sql", nil), couplet(shape, staff{rows: rows}, "run")}
}

// giving has a step load a flow: couplet as the directory ${INBOX}, and psql once for each file.
func (f flow) giving(s step) step {
	s.flow = f
	return s
}

func (f flow) scan(shape, protocol string) step {
	return f.giving(couplet(shape, nil, "run", "--var", "LOAD="+protocol))
}

func againstLoop(protocol string, rows, files int) benchCase {
	f := flow{files, rows, 1}
	return benchCase{
		name: "dir-" + protocol, rows: staffRows,
		about:    fmt.Sprintf("%d files of %d rows by %s, against psql for each", files, rowsPerFile, protocol),
		couplet:  side{flowStart("flow", "staff", rows), f.scan("flow", protocol)},
		baseline: timeLast(psql("staff/schema.sql", nil), psql("staff/baseline.sql", staff{rows: rows}), f.giving(psql("flow/baseline.sql", nil))),
	}
}

func againstSmaller(name, about, shape, schema string, rows, files int) benchCase {
	span := max(rows/10, 1)
	on := func(stride int) side {
		return side{flowStart(shape, schema, span*stride), flow{files, span, stride}.scan(shape, "stream")}
	}
	return benchCase{
		name: name, rows: flowRows, couplet: on(10), baseline: on(1),
		about: fmt.Sprintf("%d files by stream, %s, against a target a tenth the size", files, about),
	}
}

// withFlow writes a step's flow if need be, and gives it to the process. Neither side moves the files.
func (l *lab) withFlow(p process, s step) (process, error) {
	f := s.flow
	dir := filepath.Join(l.dir, fmt.Sprintf("flow-%d-%d-%d", f.files, f.span, f.stride))
	if s.psql {
		const loop = `for file in "$0"/*; do "$@" < "$file" || exit; done`
		p.argv = slices.Concat([]string{"sh", "-c", loop, dir}, p.argv)
	} else {
		p.argv = append(p.argv, "--var", "INBOX="+dir)
	}
	err := os.MkdirAll(dir, 0o700)
	for n := 0; n < f.files && err == nil; n++ {
		file := flowFile{f, n}
		err = save(file, filepath.Join(dir, file.name()))
	}
	return p, err
}
