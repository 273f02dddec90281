package sqlite

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"

	"github.com/couplet-db/couplet/internal/read/dbrows"
	"github.com/couplet-db/couplet/source/database"
)

// configure has a connection accept what the file's own application may have put in its schema.
func configure(conn *sqlite3.Conn) error {
	_, err := conn.Config(sqlite3.DBCONFIG_DQS_DML, true) // "Strings" in views.
	return errors.Join(err, conn.AnyCollationNeeded(), fts5.Register(conn), rtree.Register(conn))
}

func prepare(conn *sqlite3.Conn, sql string) (*sqlite3.Stmt, string, error) {
	stmt, tail, err := conn.Prepare(sql)
	if err != nil && strings.Contains(err.Error(), "no such module") {
		err = fmt.Errorf("%w: Couplet reads only the virtual tables of fts5, rtree and geopoly; "+
			"read an ordinary table that has the data, which for fts3 and fts4 is NAME_content", err)
	}
	return stmt, tail, err
}

// checkNames fails if a "name" in a query is misspelt, where the connection would take it for a string.
func checkNames(conn *sqlite3.Conn, query string) error {
	strict := withBackticks(query)
	if strict == query {
		return nil
	}
	stmt, _, err := prepare(conn, "SELECT * FROM "+database.Subquery(strict))
	return errors.Join(err, stmt.Close())
}

// quoted matches each string, quoted name and comment.
var quoted = regexp.MustCompile(`(?s)"(?:[^"]|"")*"|'[^']*'|\[[^\]]*\]|--[^\n]*|/\*.*?\*/|` + "`[^`]*`")

// withBackticks replaces double quotes with the quotes that SQLite never takes for those of a string.
func withBackticks(sql string) string {
	return quoted.ReplaceAllStringFunc(sql, func(token string) string {
		if token[0] != '"' {
			return token
		}
		return " " + dbrows.Quote(strings.ReplaceAll(token[1:len(token)-1], `""`, `"`)) + " "
	})
}
