//go:build replay

package acceptance_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// sample is a file, the table that it loads into, and what that then holds.
type sample struct {
	// refusal is what the first run must fail with, and remedy the setting of the source that then loads the file.
	refusal []string
	remedy  string
	// columns starts with the handle. If it is empty there is no couple, and query reads the stream table.
	columns string
	query   string
	want    []string
}

var uncalculated = []string{"line 2", "never calculated", "save the workbook"}

var samples = map[string]sample{
	"made/alternate-content.xlsx": {columns: "id int, a int, b date, c int", want: []string{"1|20301|2024-01-31|45000"}},
	"made/builtin-times.xlsx":     {columns: "id int, v time", query: "SELECT count(*), v FROM t GROUP BY v", want: []string{"6|13:30:00"}},
	"made/error-cell.xlsx":        {columns: "id int, name text", want: []string{"1|Ann", "2|Bo"}},
	"made/formats.xlsx": {
		columns: "id text, v text", query: `SELECT v, count(*) FROM t GROUP BY v ORDER BY v COLLATE "C"`,
		want: []string{"1234.5|15", "1903-05-18 12:00:00|4", "29628:00:00|1"},
	},
	"made/merged-cells.xlsx":         {columns: "emp int, dept text", want: []string{"1|Sales", "2|Sales"}},
	"made/pad.csv.gz":                {columns: "id int, v text", want: []string{"1|a"}},
	"made/postcode.xlsx":             {columns: "id int, zip text", want: []string{"1|02035", "2|90210"}},
	"made/split.zip":                 {columns: "id int, v text", want: []string{"1|a"}},
	"made/str-formula-no-value.xlsx": {columns: "id int, a text", refusal: uncalculated},
	"made/xlsxwriter-formula.xlsx":   {columns: "id int, gross numeric", refusal: uncalculated},
	"made/two-header-rows.xlsx": {
		columns: "area text, pupils_male int, pupils_female int", refusal: []string{"header_rows: 2"}, remedy: "header_rows: 2",
		want: []string{"North|10|12", "South|8|9"},
	},

	"parquet-testing/column_chunk_key_value_metadata.parquet":   {query: "SELECT count(column1 + column2) FROM t", want: []string{"0"}},
	"parquet-testing/datapage_v2_empty_datapage.snappy.parquet": {query: "SELECT count(*), count(value) FROM t", want: []string{"1|0"}},
	"parquet-testing/hadoop_lz4_compressed.parquet":             lz4Sample,
	"parquet-testing/non_hadoop_lz4_compressed.parquet":         lz4Sample,
	"parquet-testing/hadoop_lz4_compressed_larger.parquet": {
		query: `SELECT count(*), md5(string_agg(a, '' ORDER BY a COLLATE "C")) FROM t`, want: []string{"10000|bcf12621409672d14194d175edc63427"},
	},
	"parquet-testing/int96_from_spark.parquet": {query: "SELECT coalesce((a AT TIME ZONE 'UTC')::text, 'none') FROM t ORDER BY a", want: []string{
		"2024-01-01 01:00:00", "2024-01-01 20:34:56.123456", "2024-12-30 23:00:00", "9999-12-31 03:00:00", "290000-12-30 23:00:00", "none",
	}},
	"parquet-testing/map_no_value.parquet": {query: "SELECT my_map, my_map_no_v, my_list FROM t ORDER BY my_list", want: []string{
		`{"1": null, "2": null, "3": null}|[1, 2, 3]|[1, 2, 3]`,
		`{"4": null, "5": null, "6": null}|[4, 5, 6]|[4, 5, 6]`,
		`{"7": null, "8": null, "9": null}|[7, 8, 9]|[7, 8, 9]`,
	}},
}

var lz4Sample = sample{
	query: "SELECT c0, encode(c1, 'escape'), v11 FROM t ORDER BY 1, 2",
	want:  []string{"1593604800|abc|42", "1593604800|def|7.7", "1593604801|abc|42.125", "1593604801|def|7.7"},
}

func samplesDirectory(t *testing.T) string {
	t.Helper()
	root := os.Getenv("COUPLET_SAMPLES")
	if root == "" {
		t.Fatal("set COUPLET_SAMPLES to the directory of the samples")
	}
	return root
}

func TestReplaySamplesIntoNumbers(t *testing.T) {
	made := filepath.Join(samplesDirectory(t), "made")
	errors := func(settings string) string {
		return stream("errors", "source: {"+joined("file: errors", settings)+"}", "name: errors, target: errors, handle: [id]")
	}
	s := setup(t, "CREATE TABLE zips (id int PRIMARY KEY, zip int); CREATE TABLE errors (id int PRIMARY KEY, helper int)",
		fed("zips", "", "name: zips, target: zips, handle: [id]"), errors(""))
	s.run("zips", couplet.RunOptions{File: filepath.Join(made, "postcode.xlsx")})
	s.expect("TABLE zips ORDER BY id", "1|2035", "2|90210")

	delivery := couplet.RunOptions{File: filepath.Join(made, "error-cell.xlsx")}
	s.failsWith("errors", delivery, "line 3", "#N/A", "nulls")
	s.configure(fed("zips", "", "name: zips, target: zips, handle: [id]"), errors(`nulls: ["#N/A"]`))
	s.run("errors", delivery)
	s.expect("SELECT id, coalesce(helper, -1) FROM errors ORDER BY id", "1|3", "2|-1")
}

func TestReplaySamples(t *testing.T) {
	root := samplesDirectory(t)
	made, _ := filepath.Glob(filepath.Join(root, "made", "*"))
	parquet, _ := filepath.Glob(filepath.Join(root, "parquet-testing", "*.parquet"))
	if found := len(made) + len(parquet); found != len(samples) {
		t.Fatalf("there are %d files, and %d are expected", found, len(samples))
	}
	for name, c := range samples {
		t.Run(name, func(t *testing.T) {
			schema, couples := "", []string(nil)
			if c.columns != "" {
				handle, _, _ := strings.Cut(c.columns, " ")
				schema, couples = "CREATE TABLE t ("+c.columns+", PRIMARY KEY ("+handle+"))", []string{"name: t, target: t, handle: [" + handle + "]"}
			} else {
				c.query = strings.Replace(c.query, "FROM t", "FROM couplet_data.feed", 1)
			}
			configured := func(more string) string {
				return stream("feed", "source: {"+joined("file: feed", more)+"}, allow_empty: true", couples...)
			}
			s, delivery := setup(t, schema, configured("")), couplet.RunOptions{File: filepath.Join(root, name)}
			if c.refusal != nil {
				s.failsWith("feed", delivery, c.refusal...)
				if c.remedy == "" {
					return
				}
				s.configure(configured(c.remedy))
			}
			s.run("feed", delivery)
			s.expect(cmp.Or(c.query, "TABLE t ORDER BY 1"), c.want...)
		})
	}
}
