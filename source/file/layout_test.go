package file_test

import (
	"slices"
	"testing"
)

func TestWaysToSaveOneTable(t *testing.T) {
	want := list{"id|name|pay", "1|Ana|10", "2|Bo|NULL", "3|Cy|30"}
	const clean = "id,name,pay\n1,Ana,10\n2,Bo,\n3,Cy,30\n"
	for name, text := range map[string]string{
		"clean":                 clean,
		"semicolons":            "id;name;pay\n1;Ana;10\n2;Bo;\n3;Cy;30\n",
		"tabs":                  "id\tname\tpay\n1\tAna\t10\n2\tBo\t\n3\tCy\t30\n",
		"bars":                  "id|name|pay\n1|Ana|10\n2|Bo|\n3|Cy|30\n",
		"quoted semicolons":     "\"id\";\"name\";\"pay\"\n1;\"Ana\";10\n2;\"Bo\";\n3;\"Cy\";30\n",
		"byte-order mark":       "\uFEFF" + clean,
		"CRLF":                  "id,name,pay\r\n1,Ana,10\r\n2,Bo,\r\n3,Cy,30\r\n",
		"CR":                    "id,name,pay\r1,Ana,10\r2,Bo,\r3,Cy,30\r",
		"mixed line ends":       "id,name,pay\r\n1,Ana,10\n2,Bo,\r3,Cy,30",
		"double-spaced":         "id,name,pay\r\r\n1,Ana,10\r\r\n2,Bo,\r\r\n3,Cy,30\r\r\n",
		"blank rows":            "\n,,\nid,name,pay\n\n1,Ana,10\n  \n2,Bo,\n, ,\n3,Cy,30\n,,,,\n\n\x1a",
		"blank semicolon rows":  ";;\nid;name;pay\n1;Ana;10\n2;Bo;\n3;Cy;30\n;;\n;;\n;;\n;;\n",
		"trailing separator":    "id,name,pay,\n1,Ana,10,\n2,Bo,,\n3,Cy,30,\n",
		"trailing separators":   "id,name,pay,,,\n1,Ana,10,,,\n2,Bo,,,,\n3,Cy,30,,,\n",
		"trailing in records":   "id,name,pay\n1,Ana,10,\n2,Bo,,\n3,Cy,30,\n",
		"trailing in header":    "id,name,pay,\n1,Ana,10\n2,Bo,\n3,Cy,30\n",
		"spaces after":          "id, name, pay\n1, \"Ana\", 10\n2, Bo, \n3, Cy, 30\n",
		"spaces and trailing":   "id; name; pay; \n1; Ana; 10; \n2; Bo; ; \n3; Cy; 30; \n",
		"spaces after names":    "id ,name ,pay \n1,Ana,10\n2,Bo,\n3,Cy,30\n",
		"sep line":              "sep=,\r\n" + clean,
		"unusual sep line":      "\uFEFF\"SEP=^\"\nid^name^pay\n1^Ana^10\n2^Bo^\n3^Cy^30\n",
		"title":                 "Staff\n" + clean,
		"titles and a gap":      "Staff report\nSecond quarter\n\n" + clean,
		"spreadsheet title":     "Staff report,,\n,,\n" + clean,
		"comments":              "# Exported: 2024-01-31\n# By: HR, Oslo\n" + clean,
		"comma in a title":      "Staff, Oslo\n\nid;name;pay\n1;Ana;10\n2;Bo;\n3;Cy;30\n",
		"title in another code": "Z\xfcrich\n\n" + clean,
	} {
		readCases{
			name:                     {text, options{}, want},
			name + ", names known":   {text, options{Expected: list{"ID", "Name", "pay", "other"}}, want},
			name + ", one is known":  {text, options{Expected: list{"pay"}}, want},
			name + ", none is known": {text, options{Expected: list{"other"}}, want},
		}.run(t)
	}
}

func TestHeader(t *testing.T) {
	known := options{Expected: list{"emp_no", "name"}}
	readCases{
		"similar names":           {"cost!,cost%\n1,2", options{}, list{"cost!|cost%", "1|2"}},
		"reserved words":          {"order,user\n1,a", options{}, list{"order|user", "1|a"}},
		"alone":                   {"a;b", options{}, list{"a|b"}},
		"row labels":              {",name\na,x\nb,y", options{}, list{"column_1|name", "a|x", "b|y"}},
		"a spacer column":         {"a,,b\n1,,2", options{}, list{"a|column_2|b", "1|NULL|2"}},
		"years":                   {"land,2023,2024\nFR,NA,NA\nES,1,2", options{}, list{"land|2023|2024", "FR|NA|NA", "ES|1|2"}},
		"starts with #":           {"#id,name\nx,Ana\n1,Bo", options{}, list{"#id|name", "x|Ana", "1|Bo"}},
		"a gap below":             {"a,b\n\nx,y\nz,w", options{}, list{"a|b", "x|y", "z|w"}},
		"title over words":        {"Staff\nEmp No,NAME\nx,Ana", known, list{"Emp No|NAME", "x|Ana"}},
		"title over one column":   {"Staff list\n\nName\nAna", known, list{"Name", "Ana"}},
		"title over header alone": {"Staff\nemp_no,name", known, list{"emp_no|name"}},
		"details above":           {"Name,Q3\nBy,HR\n\nemp_no,name\n1,Ana", known, list{"emp_no|name", "1|Ana"}},
		"groups above":            {"Who,,\nemp_no,name,pay\n1,Ana,2", known, list{"emp_no|name|pay", "1|Ana|2"}},
		"a value spells a name":   {"id,nom\n1,x\n2,name", known, list{"id|nom", "1|x", "2|name"}},
		"skip":                    {"\"Staff\nx,y\n\na,b\n1,2", options{Skip: 2}, list{"a|b", "1|2"}},
		"skip is the last word":   {"x\nStaff list\n\nname\nAna", options{Skip: 1, Expected: list{"name"}}, list{"Staff list", "name", "Ana"}},
		"skip counts a sep line":  {"sep=:\nStaff\na:b\n1:2", options{Skip: 2}, list{"a|b", "1|2"}},
		"none":                    {"1;a\n2;b", options{NoHeader: true}, list{"column_1|column_2", "1|a", "2|b"}},
		"none, with names":        {"1,5;a;\n2,5;b;", options{NoHeader: true, Names: list{"", "v"}, Delimiter: ";"}, list{"column_1|v", "1,5|a", "2,5|b"}},
		"none, padded":            {"1, a\n2, b", options{NoHeader: true}, list{"column_1|column_2", "1|a", "2|b"}},
		"none, a space by chance": {"1, a\n2,b", options{NoHeader: true}, list{"column_1|column_2", "1| a", "2|b"}},
		"none, after skip":        {"a,b\n1,2", options{NoHeader: true, Skip: 1, Names: list{"x", "y"}}, list{"x|y", "1|2"}},
	}.run(t)
}

func TestDoubtfulHeader(t *testing.T) {
	second := list{"f.csv line 2:", "`skip: 1`"}
	errorCases{
		"title or a list":        {"name\nEk,Bo\nPark,Ana", options{}, second},
		"title, semicolons":      {"Staff\na;b\nx;y", options{}, second},
		"decimal commas":         {"price\n1,5\n2,5", options{}, second},
		"groups":                 {"Who,,Pay\nname,city,net\nAna,Oslo,1", options{}, second},
		"two full rows":          {"Who,Pay\nid,net\n1,5\n2,6", options{}, second},
		"comment over a list":    {"# Staff\nname\nAna", options{}, second},
		"title over a list":      {"Staff list\n\nname\nAna", options{}, list{"f.csv line 3:", "`skip: 2`"}},
		"title with a separator": {"Staff, Oslo\n\nid,name\n1,Ana", options{}, list{"f.csv line 3:", "`skip: 2`"}},
		"sorted into the rows":   {"1,Ana\nid,name\nx,Bo", options{Expected: list{"id", "name"}}, second},
		"a second table":         {"a,b\n1,2\n\na,b,c\n1,2,3", options{Expected: list{"a", "b", "c"}}, list{"record 4:", "3 cells"}},
		"wide title":             {"Staff,Oslo\nx,y,z\na,b,c", options{}, list{"record 2:", "`skip`"}},
	}.run(t)
}

func TestDelimiter(t *testing.T) {
	const both = "name;price, EUR\na;1,50\n"
	want := list{"name|price, EUR", "a|1,50"}
	readCases{
		"stated":                {both, options{Delimiter: ";"}, want},
		"by a sep line":         {"sep=;\n" + both, options{}, want},
		"by a known name":       {both, options{Expected: list{"name"}}, want},
		"by the records":        {both + "b;2\n", options{}, append(want, "b|2")},
		"by the quotes":         {"a;\"b,c\"\n1;\"x,y\"", options{}, list{"a|b,c", "1|x,y"}},
		"by the names":          {"1,5;2,5\n", options{NoHeader: true, Names: list{"a", "b"}}, list{"a|b", "1,5|2,5"}},
		"not by the values":     {"id,tags\n1,a;b|c\n2,c;5|6", options{}, list{"id|tags", "1|a;b|c", "2|c;5|6"}},
		"not in a known column": {"path\na|b\nc|d", options{Expected: list{"path"}}, list{"path", "a|b", "c|d"}},
		"tab by name":           {"a\tb,c\n1\t2,3", options{Delimiter: "tab"}, list{"a|b,c", "1|2,3"}},
		"space":                 {"a b c\n1  \"x y\"", options{Delimiter: " ", Trim: true}, list{"a|b|c", "1|NULL|x y"}},
		"not ASCII":             {"a¦b\næ¦\"x¦\ny\"\n¦", options{Delimiter: "¦"}, list{"a|b", "æ|x¦\ny"}},
	}.run(t)
	errorCases{
		"ambiguous":            {both, options{}, list{"f.csv line 1:", `"," and ";"`, "`delimiter`"}},
		"ambiguous, no header": {"1,5;2,5\n", options{NoHeader: true}, list{"f.csv line 1:", "`delimiter`"}},
		"too long":             {both, options{Delimiter: "||"}, list{`"||" cannot be a delimiter`}},
		"a quote":              {both, options{Delimiter: `"`}, list{"cannot be a delimiter"}},
	}.run(t)
}

func TestNoContent(t *testing.T) {
	for _, text := range []string{"", "\uFEFF", "\xff\xfe", "\n", "\r\n \r\n", ";;\n;;", "sep=;\n"} {
		for _, opts := range []options{{}, {Skip: 3}, {NoHeader: true, Names: list{"a"}}} {
			if got := mustRead(t, text, opts); got.rows != nil {
				t.Errorf("%q with %+v gave %q", text, opts, got.rows)
			}
		}
	}
}

func TestFingerprintsOutliveChance(t *testing.T) {
	first := mustRead(t, "id,v\n1,é\n", options{})
	for text, opts := range map[string]options{
		"id,v\r\n1,é\r\n":                 {},
		"\uFEFFid,v\r1,é":                 {Delimiter: ","},
		"Tuesday\n\nid,v\n1,é\n,\n":       {Expected: list{"id"}},
		"id,v\n1,\xe9\n":                  {Encoding: "latin1"},
		"id,v\n\"2\",\"\"\n3, x;y\n1,é\n": {},
	} {
		got := mustRead(t, text, opts)
		if got.layout.Dialect != first.layout.Dialect || !slices.Contains(got.raw, first.raw[0]) {
			t.Errorf("%q gave %s and %q, want %s and %q", text, got.layout.Dialect, got.raw, first.layout.Dialect, first.raw)
		}
	}
}

func TestDialectFollowsEachChoice(t *testing.T) {
	seen := map[string]int{}
	for i, c := range []struct {
		text string
		opts options
	}{
		{"a,b", options{}}, {"b,a", options{}}, {"a;b", options{}}, {"a, b", options{}}, {`"a","b"`, options{}},
		{"a,b,", options{}}, {"a,b", options{Trim: true}}, {"a,b", options{Nulls: list{"NA"}}},
		{"a,b", options{Nulls: list{"N", "A"}}}, {"a,b", options{NoHeader: true}},
	} {
		dialect := mustRead(t, c.text, c.opts).layout.Dialect
		if other, found := seen[dialect]; found {
			t.Errorf("cases %d and %d share %s", other, i, dialect)
		}
		seen[dialect] = i
	}
}
