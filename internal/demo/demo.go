// Package demo shows Couplet at work on a private PostgreSQL, with the files in example.
package demo

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

//go:embed example
var example embed.FS

const tableQuery = "SELECT * FROM person ORDER BY emp_no;"

// Play tells the story on out. It calls run with each couplet command line, without the program's name;
// run prints to the same out and returns the exit status. Given an address to listen at, it goes on to serve the showcase until ctx ends.
func Play(ctx context.Context, out io.Writer, listen string, run func(ctx context.Context, args ...string) int) (err error) {
	fmt.Fprintln(out, "Starting a private PostgreSQL. No other database is touched.")
	server, err := localpg.Start(ctx, localpg.Options{Bin: os.Getenv(localpg.BinEnv)})
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, server.Stop()); err == nil {
			fmt.Fprintln(out, "\nThe private PostgreSQL has been removed.")
		}
	}()

	s := player{out: out, run: run, dir: server.Dir(), url: server.URL(localpg.Superuser, "postgres")}
	if s.conn, err = pgx.Connect(ctx, s.url); err != nil {
		return err
	}
	defer s.conn.Close(ctx)
	if err := s.setUp(ctx); err != nil {
		return err
	}
	for i, scene := range story {
		fmt.Fprintf(out, "\n== %d. %s\n", i+1, scene.title)
		if err := s.play(ctx, scene); err != nil {
			return err
		}
	}
	if listen == "" {
		return nil
	}
	return s.serve(ctx, server.URL(localpg.Superuser, "showcase"), listen)
}

func (s player) serve(ctx context.Context, url, listen string) error {
	fmt.Fprintln(s.out, "\n== The console, after three weeks of made-up feeds. Ctrl-C ends it.")
	if _, err := s.conn.Exec(ctx, "CREATE DATABASE showcase"); err != nil {
		return err
	}
	config, err := Showcase(ctx, url, filepath.Join(s.dir, "showcase"))
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "\nIts files are in %s, and its database is %s\n\n$ couplet serve\n", filepath.Dir(config), url)
	if status := s.run(ctx, "serve", "-c", config, "--var", "DATABASE_URL="+url, "--listen", listen); status != 0 {
		return fmt.Errorf("the demo's service ended with status %d", status)
	}
	return nil
}

type player struct {
	out      io.Writer
	run      func(ctx context.Context, args ...string) int
	dir, url string
	conn     *pgx.Conn
}

func (s player) setUp(ctx context.Context) error {
	fmt.Fprintln(s.out, "\n== An application's table, and a configuration that ties a nightly feed to it")
	schema, err := example.ReadFile("example/schema.sql")
	if err != nil {
		return err
	}
	if err := s.exec(ctx, string(schema)); err != nil {
		return err
	}
	return s.copyFile("couplet.yaml", "couplet.yaml")
}

func (s player) play(ctx context.Context, scene scene) error {
	var err error
	if scene.edit != "" {
		err = s.exec(ctx, scene.edit)
	} else if scene.delivery != "" {
		err = s.copyFile(scene.delivery, "people.csv")
	}
	if err != nil {
		return err
	}
	for _, c := range scene.commands {
		if err := s.runCommand(ctx, c); err != nil {
			return err
		}
	}
	if err := s.showTable(ctx); err != nil {
		return err
	}
	_, err = fmt.Fprintf(s.out, "\n%s\n", scene.explanation)
	return err
}

func (s player) runCommand(ctx context.Context, c command) error {
	fmt.Fprintln(s.out, "\n$ couplet", c.line)
	// --var outranks the environment, where DATABASE_URL may name a real database.
	status := s.run(ctx, append(strings.Fields(c.line), "-c", filepath.Join(s.dir, "couplet.yaml"), "--var", "DATABASE_URL="+s.url)...)
	if err := ctx.Err(); err != nil {
		return err
	}
	if status != c.status {
		return fmt.Errorf("the demo's command %q ended with status %d, not %d", c.line, status, c.status)
	}
	return nil
}

// copyFile copies one of the example's files to where the run looks for it, and shows it.
func (s player) copyFile(file, as string) error {
	content, err := example.ReadFile("example/" + file)
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "\n$ cat %s\n%s", as, content)
	return os.WriteFile(filepath.Join(s.dir, as), content, 0o600)
}

func (s player) exec(ctx context.Context, sql string) error {
	fmt.Fprintf(s.out, "\n=> %s\n", strings.TrimSpace(sql))
	_, err := s.conn.Exec(ctx, sql)
	return err
}

func (s player) showTable(ctx context.Context) error {
	fmt.Fprintf(s.out, "\n=> %s\n", tableQuery)
	result := s.conn.PgConn().ExecParams(ctx, tableQuery, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return result.Err
	}
	var header [][]byte
	for _, field := range result.FieldDescriptions {
		header = append(header, []byte(field.Name))
	}
	table := tabwriter.NewWriter(s.out, 0, 0, 1, ' ', tabwriter.Debug)
	for _, row := range append([][][]byte{header}, result.Rows...) {
		fmt.Fprintf(table, " %s\n", bytes.Join(row, []byte("\t ")))
	}
	return table.Flush()
}
