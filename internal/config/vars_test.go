package config

import (
	"fmt"
	"strings"
	"testing"
)

func env(values map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	}
}

func TestPrecedence(t *testing.T) {
	file := load(t, "vars: {A: default, B: default, C: default, D: default, E: default}\n"+withStream("version: ${A} ${B} ${C} ${D} [${E}]"), Vars{
		Given: map[string]string{"A": "given"},
		File:  write(t, "vars", "A=file\nB=file\n"),
		Env:   env(map[string]string{"A": "env", "B": "env", "C": "env", "E": ""}),
	})
	equal(t, "given file env default []", file.Streams[0].Version)
}

func TestValuesAreNeverScannedAgain(t *testing.T) {
	given := map[string]string{"A": "${B}\nload: append # $${", "B": "b", "NULL": "null"}
	file := load(t, "vars: {C: '$${A}'}\n"+withStream("version: ${A}|$${B}|${C}|$B|$$", `scope: {t: "${NULL}"}`), Vars{Given: given})
	equal(t, given["A"]+"|${B}|${A}|$B|$$", file.Streams[0].Version)
	equal(t, Snapshot, file.Streams[0].Load)
	equal(t, new("null"), file.Streams[0].Scope[0].Constant)
}

func TestVariablesInTypedKeys(t *testing.T) {
	file := load(t, withCouple("distinct: ${D}", "max_delete: ${N}%", "missing: ${M}"), Vars{Given: map[string]string{"D": "true", "N": "5", "M": "keep"}})
	c := file.Streams[0].Couples[0]
	equal(t, []any{true, Limit{Amount: 5, Percent: true}, MissingKeep}, []any{c.Distinct, c.MaxDelete, c.Missing})
}

func TestUnsetVariableStopsOnlyItsStream(t *testing.T) {
	file := load(t, `streams:
  upload:
    source: {file: "${FILE}"}
    load: ${LOAD}
    scope: {tenant: "${T}"}
    couples:
      - {name: people, target: person, handle: id, where: "tenant = ${T}", max_delete: "${N}"}
  other: {source: none}
`, Vars{})
	var got []string
	for _, p := range file.Streams[0].Unset.Problems {
		got = append(got, fmt.Sprint(p.Line, " ", strings.Fields(p.Message)[2]))
	}
	equal(t, []string{"3 FILE", "4 LOAD", "5 T", "7 T", "7 N"}, got)
	equal(t, file.Streams[0].Unset.Problems[1:], file.Streams[0].UnsetBesidesFile.Problems)
	equal(t, "person", file.Streams[0].Couples[0].Target)
	equal(t, (*Error)(nil), file.Streams[1].Unset)
}

func TestDatabase(t *testing.T) {
	environment := Vars{Env: env(map[string]string{"DATABASE_URL": "postgres:///env", "EMPTY": ""})}
	equal(t, "", load(t, withStream(), Vars{}).Database)
	equal(t, "postgres:///env", load(t, withStream(), environment).Database)
	equal(t, "dbname=own", load(t, "database: dbname=own\n"+withStream(), environment).Database)
	// Falling back to the PG* variables could load into the wrong database.
	equal(t, `line 1: database: "${EMPTY}" is not a connection string: it is empty`, refusal(t, "database: ${EMPTY}\n"+withStream(), environment))
	equal(t, "line 1: the variable URL is not set; give it with --var URL=VALUE, in the environment, or under vars",
		refusal(t, "database: ${URL}\n"+withStream(), environment))
}

func TestVariableRefusals(t *testing.T) {
	given := Vars{Given: map[string]string{"NUL": "a\x00", "EMPTY": "", "TENAT": "7"}}
	for content, want := range map[string]string{
		withStream("version: ${A:-1}"):                           "line 4: version: a variable is written ${NAME}",
		withStream("version: ${A"):                               "line 4: version: a variable is written ${NAME}",
		withStream("version: ${NUL}"):                            "line 4: the variable NUL holds a NUL",
		withStream(`scope: {t: "${EMPTY}"}`):                     `line 4: t: "${EMPTY}" is not a value for this slice: it is empty`,
		"vars: {A: '${B}'}\n" + withStream():                     "line 1: A: a default cannot use another variable",
		"vars: {a-b: 1}\n" + withStream():                        `line 1: the key "a-b" cannot name a variable`,
		"vars: {TENANT: 1}\n" + withStream("version: ${TENANT}"): `the variable TENAT is given, but nothing uses it; did you mean "TENANT"?`,
	} {
		if got := refusal(t, content, given); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestVarsFiles(t *testing.T) {
	want := map[string]string{"A": "007", "B": "p$ss=${A}#1", "C": " x # y", "D": ""}
	for name, content := range map[string]string{
		"prod.env":  "\ufeff# comment\r\nA = 007 # agent\r\n\r\nexport B=p$ss=${A}#1\r\nC=' x # y' # z\r\nD=\r\n",
		"prod.YML":  "A: 007\nB: p$ss=${A}#1\nC: ' x # y'\nD: ''\n",
		"prod.json": `{"A": "007", "B": "p$ss=${A}#1", "C": " x # y", "D": ""}`,
	} {
		got, err := readVarsFile(write(t, name, content))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, want, got)
	}
}

func TestBadVarsFileIsNamedAndNotQuoted(t *testing.T) {
	for name, content := range map[string]string{
		"colon.env": "A=1\nP: hunter2", "quote.env": "A=1\nP='hunter2", "twice.env": "P=1\nP=hunter2",
		"list.yaml": "A: 1\nP: [hunter2]", "open.yaml": "A: 1\nP: 'hunter2",
	} {
		path := write(t, name, content)
		_, err := Load(write(t, "couplet.yaml", withStream()), Vars{File: path})
		if got := fmt.Sprint(err); !strings.HasPrefix(got, path+" line 2: ") || strings.Contains(got, "hunter2") {
			t.Errorf("%s gives %s", name, got)
		}
	}
}
