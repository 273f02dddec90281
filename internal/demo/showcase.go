package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet"
)

//go:embed showcase
var showcase embed.FS

const days = 21

// edits are what people do to the tables, by day.
var edits = map[int]string{
	3: `UPDATE person SET name = 'Bob Okafor' WHERE emp_no = 'E1002';
		UPDATE person SET email = replace(email, '@', '@lab.') WHERE emp_no IN ('E1011', 'E1027', 'E1063')`,
	6: `INSERT INTO laptop SELECT 'L-' || id, id FROM person WHERE emp_no = 'E1015';
		INSERT INTO person (emp_no, name, title) VALUES ('C0007', 'Noor Rahman', 'Contractor')`,
	9: `UPDATE product SET price = round(price * 0.8) - 0.01 WHERE sku IN ('P-1004', 'P-1019', 'P-1230');
		DELETE FROM product WHERE sku = 'P-1077'`,
	14: `UPDATE person SET title = 'Acting head of team' WHERE emp_no IN ('E1005', 'E1040');
		UPDATE product SET name = name || ' (refurbished)' WHERE sku = 'P-1102'`,
}

// Showcase gives an empty database three weeks of made-up feeds and local edits. The runs are real, and are backdated.
// It returns the path of the configuration, which it puts in dir, and which takes the database from DATABASE_URL.
func Showcase(ctx context.Context, url, dir string) (string, error) {
	files, _ := fs.Sub(showcase, "showcase")
	schema, _ := fs.ReadFile(files, "schema.sql")
	if err := errors.Join(os.CopyFS(dir, files), os.Mkdir(filepath.Join(dir, "inbox"), 0o700)); err != nil {
		return "", err
	}
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	path := filepath.Join(dir, "couplet.yaml")
	client, err := couplet.Open(path, couplet.Options{Vars: map[string]string{"DATABASE_URL": url}})
	if err != nil {
		return "", err
	}
	defer client.Close()
	if _, err := conn.Exec(ctx, string(schema)); err != nil {
		return "", err
	}

	r, company := replay{client, conn, dir}, newCompany()
	// The last day's runs fall on their schedules' most recent times, so none is overdue.
	last := time.Now().Add(-7 * time.Hour).Truncate(24 * time.Hour)
	for day := range days {
		midnight := last.AddDate(0, 0, day+1-days)
		company.advance(day)
		_, err := conn.Exec(ctx, edits[day])
		err = errors.Join(err,
			r.deliver(ctx, "hr", "people.csv", company.staffList(day), midnight.Add(2*time.Hour), day == duplicateDay),
			r.deliver(ctx, "accounts", "", "", midnight.Add(2*time.Hour+3*time.Second), false),
			r.deliver(ctx, "catalogue", "catalogue.csv", company.catalogue(day), midnight.Add(330*time.Minute), day == days-1),
			r.deliver(ctx, "stock", "inbox/stock-"+midnight.Format(time.DateOnly)+".csv", company.stockCounts(), midnight.Add(401*time.Minute), false))
		if err != nil {
			return "", err
		}
	}
	return path, nil
}

type replay struct {
	client *couplet.Client
	conn   *pgx.Conn
	dir    string
}

func (r replay) deliver(ctx context.Context, stream, file, content string, at time.Time, fails bool) error {
	if file != "" {
		if err := os.WriteFile(filepath.Join(r.dir, file), []byte(content), 0o600); err != nil {
			return err
		}
	}
	report, err := r.client.Run(ctx, stream, couplet.RunOptions{})
	if report == nil || (err != nil) != fails {
		return errors.Join(fmt.Errorf("the demo's run of %s did not end as it should", stream), err)
	}
	_, err = r.conn.Exec(ctx, "UPDATE couplet.runs SET started_at = $2, finished_at = $2::timestamptz + (finished_at - started_at) WHERE id = $1", report.ID, at)
	return err
}
