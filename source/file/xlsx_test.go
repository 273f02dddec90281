package file_test

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"
)

// workbook has sheets named S0, S1 and so on. Styles 1 to 5 are a date, a date with a time, a time,
// a duration and an amount.
func workbook(properties string, sheets ...string) string {
	return zipped(workbookParts(properties, sheets...)...)
}

// workbookWith has one sheet, and another content for some parts, which it takes with their names in turn.
func workbookWith(sheet string, changed ...string) string {
	parts := workbookParts("", sheet)
	for ; len(changed) > 0; changed = changed[2:] {
		parts[slices.Index(parts, changed[0])+1] = changed[1]
	}
	return zipped(parts...)
}

func workbookParts(properties string, sheets ...string) []string {
	const link = `<Relationship Id="%s" Type="http://x/%s" Target="%s"/>`
	links := fmt.Sprintf(link+link, "a", "styles", "styles.xml", "b", "sharedStrings", "/xl/strings.xml")
	var names string
	var files []string
	for i, rows := range sheets {
		name := fmt.Sprint("S", i)
		links += fmt.Sprintf(link, name, "worksheet", name+".xml")
		names += fmt.Sprintf(`<sheet name="%s" r:id="%[1]s"/>`, name)
		files = append(files, "xl/"+name+".xml", "<worksheet><sheetData>"+rows+"</sheetData></worksheet>")
	}
	return append(files,
		"_rels/.rels", "<Relationships>"+fmt.Sprintf(link, "a", "officeDocument", "xl/workbook.xml")+"</Relationships>",
		"xl/_rels/workbook.xml.rels", "<Relationships>"+links+"</Relationships>",
		"xl/workbook.xml", "<workbook><workbookPr "+properties+"/><sheets>"+names+"</sheets></workbook>",
		"xl/strings.xml", `<sst><si><r><t>a &amp;</t></r><r><t> b_x000D_</t></r><rPh><t>guide</t></rPh></si></sst>`,
		"xl/styles.xml", `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[$-409]d/m/yy\ h:mm"/>
			<numFmt numFmtId="165" formatCode="[Red]0.0 &quot;days&quot;"/></numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
			<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="21"/><xf numFmtId="46"/><xf numFmtId="165"/></cellXfs></styleSheet>`,
	)
}

func sheetRow(line int, cells ...string) string {
	return fmt.Sprintf(`<row r="%d">%s</row>`, line, strings.Join(cells, ""))
}

func word(text string) string { return `<c t="inlineStr"><is><t>` + text + `</t></is></c>` }

func styled(style int, stored string) string {
	return fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, style, stored)
}

const uncalculated = "INVALID formula never calculated: recalculate and save the workbook"

func TestXLSXValues(t *testing.T) {
	cases := readCases{}
	for cell, want := range map[string]string{
		styled(0, "0.30000000000000004"): "0.3", styled(0, "-9.9999999999999995E-8"): "-0.0000001",
		styled(0, "99.999999999999986"): "100", styled(0, "1.2345678901234501E+19"): "12345678901234500000",
		styled(0, "9007199254740993"): "9007199254740993", styled(0, "0"): "0", styled(5, "1.5"): "1.5",
		styled(1, "45322"): "2024-01-31", styled(1, "59"): "1900-02-28", styled(1, "61"): "1900-03-01",
		styled(2, "45322.604166666664"): "2024-01-31 14:30:00", styled(3, "0.5"): "12:00:00", styled(4, "1.5"): "36:00:00",
		`<c t="b"><v>1</v></c>`: "true", `<c t="s"><v>0</v></c>`: "a & b\r", word("00742"): "00742",
		`<c t="str"><f>A1</f><v>x</v></c>`: "x", `<c s="1"/>`: "NULL",
		`<c t="e"><v>#N/A</v></c>`: "INVALID #N/A", styled(1, "60"): "INVALID 60 formatted as a date, which it is not",
		styled(0, "x"): "!should hold a number", `<c t="s"><v>1</v></c>`: "!missing from the workbook",
		`<c><f>A1</f><v/></c>`: uncalculated, `<c><f>A1</f></c>`: uncalculated, `<c t="str"><f>A1</f></c>`: uncalculated,
		`<c><f>A1</f><v>0</v></c>`: "0", `<c t="str"><f>A1</f><v/></c>`: "NULL",
	} {
		rows := list{"k|v", "1|" + want}
		if reason, fails := strings.CutPrefix(want, "!"); fails {
			rows = list{"error", `record 3: column "v"`, reason}
		}
		c := cases[cell]
		c.text, c.want = workbook("", sheetRow(1, word("k"), word("v"))+sheetRow(3, styled(0, "1"), cell)), rows
		cases[cell] = c
	}
	cases.unnamed(t)
}

func TestXLSXLayout(t *testing.T) {
	header, ann := sheetRow(3, word("id"), word("name")), sheetRow(5, styled(0, "1"), word("Ann"))
	table, want := header+sheetRow(4, `<c/>`, word(" "))+ann, list{"id|name", "1|Ann"}
	readCases{
		"title":       {text: workbook("", sheetRow(1, word("Staff list"))+table), want: want},
		"skip":        {text: workbook("", sheetRow(2, word("a"), word("b"))+table), opts: options{Skip: 2}, want: want},
		"no header":   {text: workbook("", ann), opts: options{NoHeader: true, Names: list{"id", "name"}}, want: want},
		"empty sheet": {text: workbook("", sheetRow(1, `<c s="1"/>`), table), want: want},
		"named sheet": {text: workbook("", header, table), opts: options{Sheet: "s1"}, want: want},
		"no values":   {text: workbook("", "")},
		"gap":         {text: workbook("", table+sheetRow(6, `<c r="B6"><v>2</v></c>`)), want: append(want, "NULL|2")},
		"1904":        {text: workbook(`date1904="1"`, header+sheetRow(4, styled(1, "43860"))), want: list{"id|name", "2024-01-31|NULL"}},
		"two sheets":  {text: workbook("", table, table), want: list{"error", "`sheet`", `"S0" "S1"`}},
		"no sheet":    {text: workbook("", table), opts: options{Sheet: "x"}, want: list{"error", `no sheet "x"`, "S0"}},
		"stray value": {text: workbook("", table+sheetRow(6, word("2"), word("b"), word("c"))), opts: options{Expected: list{"id", "name"}}, want: list{"error", "record 6", "last column"}},
		"repeated":    {text: workbook("", table+sheetRow(6, word("id"), word("name"))), want: list{"error", "f line 6", "repeated"}},
		"unclosed":    {text: workbook("", table+"<row>"), want: list{"error", "damaged"}},
	}.unnamed(t)
}

func TestXLSXErrorCells(t *testing.T) {
	const missing = `<c t="e"><f>NA()</f><v>#N/A</v></c>`
	table := sheetRow(1, word("k"), word("v")) + sheetRow(2, styled(0, "1"), missing)
	readCases{
		"nulls":  {text: workbook("", table), opts: options{Nulls: list{"#N/A"}}, want: list{"k|v", "1|NULL"}},
		"header": {text: workbook("", sheetRow(1, word("k"), missing)), want: list{"error", "line 1", "in the header", "#N/A"}},
	}.unnamed(t)
}

func TestXLSXPlaceholderResults(t *testing.T) {
	formula := func(result string) string { return "<c><f>A1</f><v>" + result + "</v></c>" }
	book := func(calculation string, rows ...string) string {
		return workbookWith(sheetRow(1, word("a"), word("b"), word("c"))+strings.Join(rows, ""),
			"xl/workbook.xml", `<workbook><sheets><sheet name="S0" r:id="S0"/></sheets><calcPr `+calculation+`/></workbook>`)
	}
	zero := styled(0, "0")
	rows := sheetRow(2, zero, formula("0"), formula("0")) + sheetRow(3, zero, formula("5"), `<c><f t="shared" si="0"/><v>0</v></c>`)
	array := sheetRow(2, zero, `<c><f t="array" ref="B2:C3">A1</f><v>0</v></c>`, zero) + sheetRow(3, zero, zero, zero) + sheetRow(4, zero, zero, zero)
	both := "0|" + uncalculated + "|" + uncalculated
	readCases{
		"as written": {text: book(`fullCalcOnLoad="1"`, rows), want: list{"a|b|c", "0|0|" + uncalculated, "0|5|" + uncalculated}},
		"once saved": {text: book(`calcId="191029"`, rows), want: list{"a|b|c", "0|0|0", "0|5|0"}},
		"array":      {text: book(`fullCalcOnLoad="true"`, array), want: list{"a|b|c", both, both, "0|0|0"}},
	}.unnamed(t)
}

func TestXLSXNumberFormats(t *testing.T) {
	for _, c := range []struct {
		stored, want string
		// formats holds codes, and the numbers of built-in formats after "id ".
		formats list
	}{
		{"1234.5", "1234.5", list{
			"0.00 USD", `0.00 "USD"`, "0.00 [$USD]", "0.0 km", "0 pcs", "0 m", "0 h", "0.0 yd", "DM 0.00", "$0.0,,M", "# days", "Standard", "Estándar",
			"General USD", "General d", "G/標準", "0.00E+00", "[Red]0", "000-00-0000", "00000", `"Yes";"No"`, "@", "0%", "[<1]h:mm;0.0", "id 59",
		}},
		{"45322", "2024-01-31", list{
			"yyyy-mm-dd", "YYYYMMDD", "ddmmmyy", "d", "mmm", "[$-411]ge.m.d", `ggge"年"`, "yyyy年m月d日", "yyyy-mm-01", "d/m/yy;@", "[=0]0;d/m", "aaa",
			"id 14", "id 31", "id 34", "id 56", "id 71", "id 81",
		}},
		{"45322.5", "2024-01-31 12:00:00", list{"yyyy-mm-ddThh:mm:ssZ", "yyyy-mm-dd hh:mm UTC", "d/m/yy 00:00:00", "id 22", "id 55", "id 77"}},
		{"0.5625", "13:30:00", list{
			"h:mm AM/PM", "hh:mm:00", "mm:ss.0", "ss.000", "[<1]h:mm;0.0", "id 32", "id 33", "id 34", "id 35", "id 52", "id 53", "id 55", "id 56", "id 75", "id 80",
		}},
		{"0", "00:00:00", list{"h:mm;;", `h:mm;;"-"`, "id 34"}},
		{"1.5", "36:00:00", list{"[h]:mm", "[mm]:ss.00", "id 46", "id 79"}},
		{"2035", "02035", list{"00000", "#00000", `000\ 00`, `"D-"00000`, "[<=99999]00000;00000-0000", "00000;;;@"}},
		{"20351234", "020351234", list{"000-00-0000", "[<=99999]00000;00000-0000"}},
		{"-7", "-007", list{"000"}},
		{"7", "7", list{"0", "00.0", "00%", "#,##0", "00E+00", "0 00/00", "0;000"}},
	} {
		for _, code := range c.formats {
			custom := `<numFmt numFmtId="164" formatCode="` + html.EscapeString(code) + `"/>`
			id, builtin := strings.CutPrefix(code, "id ")
			if !builtin {
				id = "164"
			}
			got := must(readBytes(t, workbookWith(sheetRow(1, word("v"))+sheetRow(2, styled(1, c.stored)), "xl/styles.xml",
				`<styleSheet><numFmts>`+custom+`</numFmts><cellXfs><xf/><xf numFmtId="`+id+`"/></cellXfs></styleSheet>`), options{}))
			if got.rows[1] != c.want {
				t.Errorf("%s as %s is %s, want %s", c.stored, code, got.rows[1], c.want)
			}
		}
	}
}

func TestXLSXAlternateContent(t *testing.T) {
	either := func(choice, fallback string) string {
		return `<mc:AlternateContent><mc:Choice Requires="x">` + choice + `</mc:Choice><mc:Fallback>` + fallback + `</mc:Fallback></mc:AlternateContent>`
	}
	got := must(readBytes(t, workbookWith(
		sheetRow(1, word("a"), word("b"), word("c"))+sheetRow(2, styled(1, "45322"), styled(2, "45000"), `<c t="s"><v>0</v></c>`),
		"xl/styles.xml", "<styleSheet>"+either("", "<cellXfs>"+either(`<xf/>`, `<xf/>`)+`<xf numFmtId="14"/><xf/></cellXfs>`)+"</styleSheet>",
		"xl/strings.xml", "<sst><si>"+either("<t>new</t>", "<t>old</t>")+"</si></sst>"), options{}))
	if want := "2024-01-31|45000|old"; got.rows[1] != want {
		t.Errorf("got %s, want %s", got.rows[1], want)
	}
}

func mergedWorkbook(rows string, ranges ...string) string {
	return workbookWith("", "xl/S0.xml", "<worksheet><sheetData>"+rows+`</sheetData><mergeCells><mergeCell ref="`+
		strings.Join(ranges, `"/><mergeCell ref="`)+`"/></mergeCells></worksheet>`)
}

func TestXLSXMergedCells(t *testing.T) {
	const none = "<c/>"
	n := func(i int) string { return styled(0, fmt.Sprint(i)) }
	header := sheetRow(3, word("k"), word("a"), word("b"))
	table := header + sheetRow(4, n(1), word("x")) + sheetRow(5, n(2)) + sheetRow(7, n(3))
	twoRows := sheetRow(1, word("Area"), word("Pupils")) + sheetRow(2, none, word("Male"), word("Female")) +
		sheetRow(3, word("North"), n(10), n(12)) + sheetRow(4, none, n(8), n(9))
	words := sheetRow(1, word("k"), word("a")) + sheetRow(2, none, word("b")) + sheetRow(3, word("x"), word("y"))
	long, wantLong := list{header, sheetRow(4, n(4), word("x"))}, list{"k|a|b", "4|x|NULL"}
	for i := 5; i < 9000; i++ {
		long, wantLong = append(long, sheetRow(i, n(i))), append(wantLong, fmt.Sprint(i, "|x|NULL"))
	}
	readCases{
		"down":                {text: mergedWorkbook(table, "B4:B6"), want: list{"k|a|b", "1|x|NULL", "2|x|NULL", "3|NULL|NULL"}},
		"block":               {text: mergedWorkbook(table, "B4:C5"), want: list{"k|a|b", "1|x|x", "2|x|x", "3|NULL|NULL"}},
		"whole sheet":         {text: mergedWorkbook(table, "B4:XFD1048576"), want: list{"k|a|b", "1|x|x", "2|x|x", "3|x|x"}},
		"no value":            {text: mergedWorkbook(table, "B6:B7", "C4:C5", "junk"), want: list{"k|a|b", "1|x|NULL", "2|NULL|NULL", "3|NULL|NULL"}},
		"overlap":             {text: mergedWorkbook(table, "B4:B5", "B4:B5", "B5:C5"), want: list{"k|a|b", "1|x|NULL", "2|x|NULL", "3|NULL|NULL"}},
		"title":               {text: mergedWorkbook(sheetRow(1, word("Staff list"))+table, "A1:F2"), want: list{"k|a|b", "1|x|NULL", "2|NULL|NULL", "3|NULL|NULL"}},
		"long":                {text: mergedWorkbook(strings.Join(long, ""), "B4:B9000"), want: wantLong},
		"wide name":           {text: mergedWorkbook(sheetRow(1, word("k"), none, word("v"))+sheetRow(2, n(1), none, n(2)), "A1:B1", "A2:B2"), want: list{"k|column_2|v", "1|1|2"}},
		"total":               {text: mergedWorkbook(table+sheetRow(8, word("Total"), none, n(6)), "A8:B8"), want: list{"error", "line 8", "`footer: '^Total"}},
		"two rows":            {text: mergedWorkbook(twoRows, "A1:A2", "B1:C1", "A3:A4"), want: list{"error", "header_rows"}},
		"name reaches down":   {text: mergedWorkbook(words, "A1:A2"), want: list{"error", "line 1", "`header_rows: 2`"}},
		"part of the header":  {text: mergedWorkbook(words, "A1:A2"), opts: options{HeaderRows: 2}, want: list{"k|a b", "x|y"}},
		"part of the records": {text: mergedWorkbook(words, "A1:A2"), opts: options{HeaderRows: 1}, want: list{"k|a", "k|b", "x|y"}},
		"group of columns":    {text: mergedWorkbook(twoRows, "B1:C1"), opts: options{Expected: list{"area"}}, want: list{"error", "`header_rows: 2`"}},
		"header_rows": {
			text: mergedWorkbook(twoRows, "A1:A2", "B1:C1", "A3:A4"), opts: options{HeaderRows: 2},
			want: list{"Area|Pupils Male|Pupils Female", "North|10|12", "North|8|9"},
		},
		"skip": {text: mergedWorkbook(twoRows, "A1:A2", "B1:C1", "A3:A4"), opts: options{Skip: 1}, want: list{"Area|Male|Female", "North|10|12", "North|8|9"}},
	}.unnamed(t)

	// Only changed records are decoded, so a new value in a range must change the raw form of each of its rows.
	before := must(readBytes(t, mergedWorkbook(table, "B4:B5"), options{}))
	after := must(readBytes(t, mergedWorkbook(strings.Replace(table, word("x"), word("y"), 1), "B4:B5"), options{}))
	if before.raw[1] == after.raw[1] || before.raw[2] != after.raw[2] {
		t.Errorf("the records went from %q to %q", before.raw, after.raw)
	}
}
