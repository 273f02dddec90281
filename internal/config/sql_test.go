package config

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func withWhere(sql string) string { return withCouple("where: " + strconv.Quote(sql)) }

func TestSQLIsMadeSafeToWrap(t *testing.T) {
	vars := Vars{Given: map[string]string{"T": "o'x", "B": `a\`}}
	for written, want := range map[string]string{
		"a = 1 -- why":                      "a = 1",
		"a -- it's ${UNSET}; (\nAND b":      "a \nAND b",
		"a/* x /* ' */ ; */AND b":           "a AND b",
		"a -/**/- b":                        "a - - b",
		"SELECT 1; -- done\n;":              "SELECT 1",
		`'; -- )' = "a;""(" || $q$;'$$)$q$`: `'; -- )' = "a;""(" || $q$;'$$)$q$`,
		`a = E'\';' OR b = '\' OR c$1$ = 1`: `a = E'\';' OR b = '\' OR c$1$ = 1`,
		`tags = $${a,b}$$`:                  `tags = $${a,b}$$`,
		`'$${T}' || $q$ $${T} $q$`:          `'${T}' || $q$ ${T} $q$`,
		"t = ${T}":                          "t = 'o''x'",
		"t IN (${T},${B})":                  `t IN ('o''x',E'a\\')`,
		"t = 'it''s ${T}-$${T}'":            "t = 'it''s o''x-${T}'",
		`t = text'\${B}'`:                   `t = text E'\\a\\'`,
	} {
		equal(t, want, load(t, withWhere(written), vars).Streams[0].Couples[0].Where)
	}
}

func TestSQLRefusals(t *testing.T) {
	for written, want := range map[string]string{
		"true; DROP TABLE t": "goes on after a semicolon",
		"a) OR (b":           "a ) that closes nothing",
		"a[(1])":             "a ] that closes nothing",
		"f(a":                "lacks a closing )",
		"a = 'x":             "is never closed",
		`a = E'x\'`:          "is never closed",
		`"a = 1`:             "a quoted name is never closed",
		"a = $x$ b $$":       "a dollar quote is never closed",
		"a /* /* */":         "a comment in the SQL is never closed",
		"-- nothing":         "the SQL is empty",
		"a = $1":             "starts neither a dollar quote nor a variable",
		"a = $T":             "starts neither a dollar quote nor a variable",
		`"${T}" = 1`:         "a variable cannot be used in a quoted name",
		"a = $$ ${T} $$":     "a variable cannot be used in a dollar quote",
		"a = $q$${T}$q$":     "a variable cannot be used in a dollar quote",
		`a = E'\${T}'`:       "a variable cannot be used in a string that starts with E'",
		"col_${T} = 1":       "cannot be part of a name",
		"t.${T} = 1":         "cannot be part of a name",
		"${T}.f(a)":          "cannot be part of a name",
		"a = ${T}${T}":       "two values in a row",
		"a = E'x'\n'\\'":     "two values in a row",
		"a = ${T":            "a variable is written ${NAME}",
	} {
		got := refusal(t, withWhere(written), Vars{Given: map[string]string{"T": "1"}})
		if !strings.HasPrefix(got, "line 8: where: ") || !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", written, got, want)
		}
	}
}

func TestServerReadsVariablesAsTheirValues(t *testing.T) {
	db := pgtest.New(t)
	path := write(t, "couplet.yaml", withWhere("${V} || '|it''s ${V}\\|' || text'${V}' -- ${V}"))
	pieces := rapid.SampledFrom([]string{"'", `\`, `"`, "$$", "${V}", "$${", ";", "--", "/*", ")", "\n", "E", "é", " "})
	for _, setting := range []string{"on", "off"} {
		db.Exec("SET standard_conforming_strings = " + setting)
		for seed := range 200 {
			value := strings.Join(rapid.SliceOfN(pieces, 0, 8).Example(seed), "")
			file, err := Load(path, Vars{Given: map[string]string{"V": value}})
			if err != nil {
				t.Fatal(err)
			}
			equal(t, value+"|it's "+value+`\|`+value, db.Value("SELECT ("+file.Streams[0].Couples[0].Where+")"))
		}
	}
}

func TestSQLOverSeveralLines(t *testing.T) {
	where := func(lines ...string) string { return withCouple(append(lines, "distinct: true")...) }
	for _, c := range []struct{ content, want string }{
		{where("where: |", "  a -- first", "  AND\tb"), "a \nAND\tb"},
		{where("where: >", "  a", "  AND\tb"), "a AND\tb"},
		{where("where: >", "  a -- only"), "a"},
		{where("where:", "  a -- only", "# and a comment"), "a"},
		{where("where:", `  "a -- only"`), "a"},
		{where("where: a\tAND b\t# and a comment"), "a\tAND b"},
		{where("where: a", "  AND\tb"), "a AND\tb"},
		{where("where: 'a\tAND b'"), "a\tAND b"},
		{where("where:\ta"), "a"},
	} {
		equal(t, c.want, load(t, c.content, Vars{}).Streams[0].Couples[0].Where)
	}
	for _, content := range []string{
		where("where: >", "  a -- first", "  AND b"),
		where("where: a -- first", "  AND b"),
		where(`where: "a -- first`, `  AND b"`),
		where(`where: 'a -- first`, `  AND b'`),
	} {
		if got := refusal(t, content, Vars{}); !strings.Contains(got, "line 8: where: YAML joins these lines") {
			t.Errorf("got %s for\n%s", got, content)
		}
	}
}
