package main

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/couplet-db/couplet/internal/localdb/localmysql"
)

// upstream is a source database that holds the table staff. Templates do not copy it, so each side
// that changes one needs its own. Those of PostgreSQL are on the lab's one server.
type upstream struct{ kind, name string }

// fill is the step that makes the table hold a delivery.
func (u upstream) fill(s staff) step {
	if u.kind == "postgres" {
		return psql("postgres/fill.sql", s, "-v", "upstream="+u.name)
	}
	return step{upstream: u, feed: s, fills: true}
}

// feeding gives a step the table: to couplet as ${UPSTREAM}, and to psql piped from COPY TO.
func (u upstream) feeding(s step) step {
	s.upstream = u
	return s
}

// address is what a source needs to reach u. MariaDB starts on first use.
func (l *lab) address(ctx context.Context, u upstream) (address string, err error) {
	switch u.kind {
	case "postgres":
		return l.url(u.name), nil
	case "sqlite":
		return filepath.Join(l.dir, u.name+".sqlite"), nil
	}
	if l.mariadb == nil {
		if l.mariadb, err = localmysql.Start(ctx, "--innodb-buffer-pool-size=1G", "--innodb-log-file-size=512M"); err != nil {
			return "", err
		}
	}
	return l.mariadb.URL(url.User(localmysql.Superuser), u.name), nil
}

// fill replaces the table of a MariaDB or SQLite upstream.
func (l *lab) fill(ctx context.Context, u upstream, s staff) error {
	address, err := l.address(ctx, u)
	if err != nil {
		return err
	}
	create := `DROP TABLE IF EXISTS staff;
		CREATE TABLE staff (emp_no varchar(12) PRIMARY KEY, first_name varchar(40), last_name varchar(40), email varchar(80),
		dept varchar(8), title varchar(40), salary decimal(12, 2), hired date, active boolean, grade integer,
		updated timestamp NULL, address varchar(80))`
	var db *sql.DB
	layout := zonedTime
	if u.kind == "sqlite" {
		db, err = sql.Open("sqlite3", address)
	} else {
		db, err = l.mariadb.Open("")
		create, layout = "CREATE DATABASE IF NOT EXISTS "+u.name+"; USE "+u.name+"; "+create, time.DateTime
	}
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // USE holds for one connection
	if _, err := db.ExecContext(ctx, create); err != nil {
		return err
	}
	return insert(ctx, db, s, layout)
}

func insert(ctx context.Context, db *sql.DB, s staff, timeLayout string) error {
	const row, columns, batch = ",(?,?,?,?,?,?,?,?,?,?,?,?)", 12, 500
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	var args []any
	left := s.rows
	for p := range s.people() {
		args = append(args, p.empNo, p.firstName, p.lastName, p.email, p.dept, p.title, p.salary(), p.hired.Format(time.DateOnly),
			p.active, p.grade, p.updated.Format(timeLayout), sql.NullString{String: p.address, Valid: p.address != ""})
		if left--; left%batch == 0 {
			if _, err := tx.ExecContext(ctx, "INSERT INTO staff VALUES "+strings.Repeat(row, len(args)/columns)[1:], args...); err != nil {
				return errors.Join(err, tx.Rollback())
			}
			args = args[:0]
		}
	}
	return tx.Commit()
}
