package couplet_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/localdb/localpg"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

const configuration = `
database: ${DATABASE}
streams:
  hr:
    source: {connector: memory}
    couples:
      - {name: people, target: person, handle: [emp_no]}
`

var (
	ctx    = context.Background()
	server *localpg.Server
	dir    string
)

func ExampleClient_Run() {
	feed := "emp_no,name\n1,Ada\n2,Grace\n"
	client, db := install(&feed)
	defer client.Close()
	defer db.Close(ctx)
	must(client.Run(ctx, "hr", couplet.RunOptions{}))

	// An application edits one name, and then upstream changes both.
	must(db.Exec(ctx, "UPDATE person SET name = 'Ada L.' WHERE emp_no = 1"))
	feed = "emp_no,name\n1,ADA\n2,GRACE\n"
	people := must(client.Run(ctx, "hr", couplet.RunOptions{})).Couples[0]
	fmt.Println(people.Updated, "updated,", people.Overridden, "overridden")
	// Output: 1 updated, 1 overridden
}

func ExampleDataError() {
	client, db := install(new("emp_no,name\n1,Ada\ntwo,Grace\n"))
	defer client.Close()
	defer db.Close(ctx)

	_, err := client.Run(ctx, "hr", couplet.RunOptions{})
	if bad, ok := errors.AsType[*couplet.DataError](err); ok {
		fmt.Println(bad.Code, bad.Source, bad.Lines, bad.Column)
	}
	// Output: bad_rows feed.csv [3] emp_no
}

func ExampleClient_Plan() {
	client, db := install(new("emp_no,name\n1,Ada\n"))
	defer client.Close()
	defer db.Close(ctx)

	must(client.Plan(ctx, "hr", couplet.RunOptions{}, func(change couplet.Change) error {
		fmt.Println(change.Action, change.Handle)
		return nil
	}))
	// Output: insert [1]
}

func ExampleClient_Release() {
	client, db := install(new("emp_no,name\n1,Ada\n"))
	defer client.Close()
	defer db.Close(ctx)
	must(client.Run(ctx, "hr", couplet.RunOptions{}))
	must(db.Exec(ctx, "UPDATE person SET name = 'Ada L.'"))

	people := couplet.Selection{Stream: "hr", Couple: "people"}
	check(client.Overrides(ctx, people, func(d couplet.Difference) error {
		fmt.Printf("%s of %s: %q here, %q upstream\n", d.Kind, d.Column, *d.Local, *d.Upstream)
		return nil
	}))
	report := must(client.Release(ctx, couplet.ReleaseOptions{Selection: people, Handle: couplet.Handle{"1"}}))
	fmt.Println(report.Couples[0].Updated, "updated")
	// Output:
	// override of name: "Ada L." here, "Ada" upstream
	// 1 updated
}

// install makes an empty table, and opens the configuration with a connector that serves the feed.
func install(feed *string) (*couplet.Client, *pgx.Conn) {
	url := server.URL(localpg.Superuser, "postgres")
	db := must(pgx.Connect(ctx, url))
	must(db.Exec(ctx, `DROP SCHEMA IF EXISTS couplet, couplet_data, public CASCADE; CREATE SCHEMA public;
		CREATE TABLE person (emp_no int PRIMARY KEY, name text)`))
	path := filepath.Join(dir, "couplet.yaml")
	check(os.WriteFile(path, []byte(configuration), 0o600))

	return must(couplet.Open(path, couplet.Options{
		Vars: map[string]string{"DATABASE": url},
		Connectors: map[string]source.Connector{
			"memory": func(context.Context, source.Settings) (source.DataSet, error) {
				return file.New("feed.csv", strings.NewReader(*feed), file.Options{}), nil
			},
		},
	})), db
}

func TestMain(m *testing.M) {
	server = must(localpg.Start(ctx, localpg.Options{Bin: os.Getenv(localpg.BinEnv)}))
	dir = must(os.MkdirTemp("", "couplet"))
	defer func() { check(errors.Join(server.Stop(), os.RemoveAll(dir))) }()
	m.Run()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
