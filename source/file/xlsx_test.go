package file_test

import (
	"fmt"
	"strings"
	"testing"
)

// workbook has sheets named S0, S1 and so on. Styles 1 to 5 are a date, a date with a time, a time,
// a duration and an amount.
func workbook(properties string, sheets ...string) string {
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
	return zipped(append(files,
		"_rels/.rels", "<Relationships>"+fmt.Sprintf(link, "a", "officeDocument", "xl/workbook.xml")+"</Relationships>",
		"xl/_rels/workbook.xml.rels", "<Relationships>"+links+"</Relationships>",
		"xl/workbook.xml", "<workbook><workbookPr "+properties+"/><sheets>"+names+"</sheets></workbook>",
		"xl/strings.xml", `<sst><si><r><t>a &amp;</t></r><r><t> b_x000D_</t></r><rPh><t>guide</t></rPh></si></sst>`,
		"xl/styles.xml", `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[$-409]d/m/yy\ h:mm"/>
			<numFmt numFmtId="165" formatCode="[Red]0.0 &quot;days&quot;"/></numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
			<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="21"/><xf numFmtId="46"/><xf numFmtId="165"/></cellXfs></styleSheet>`,
	)...)
}

func sheetRow(line int, cells ...string) string {
	return fmt.Sprintf(`<row r="%d">%s</row>`, line, strings.Join(cells, ""))
}

func word(text string) string { return `<c t="inlineStr"><is><t>` + text + `</t></is></c>` }

func styled(style int, stored string) string {
	return fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, style, stored)
}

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
		`<c t="e"><v>#N/A</v></c>`: "!#N/A", `<c><f>A1</f><v/></c>`: "!no stored result", styled(1, "60"): "!stands for none",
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
