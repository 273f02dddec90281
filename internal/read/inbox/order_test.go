package inbox

import "testing"

func TestNumbersInNamesSortAsNumbers(t *testing.T) {
	for _, names := range [][]string{
		{"0.csv", "01.csv", "1.csv", "002.csv", "9.csv", "10.csv", "99999999999999999999.csv", "100000000000000000000.csv", "a.csv"},
		{"part.csv", "part9.csv", "part9b.csv", "part10.csv", "parts1.csv"},
		{"2027-9-30_2.csv", "2027-9-30_11.csv", "2027-10-1_1.csv"},
		{"x-018f10aa-0000-7000-8000-000000000000.csv", "x-018f9aaa-0000-7000-8000-000000000000.csv"},
		{"01HZ10AAAAAAAAAAAAAAAAAAAA.csv", "01HZ9AAAAAAAAAAAAAAAAAAAAA.csv"},
		{"00000001000000000000009F", "0000000100000000000000A0", "000000010000000000000100"},
	} {
		d := &Dir{Path: t.TempDir()}
		for _, name := range names {
			put(t, d, name, "x", 0)
		}
		lists(t, d, nil, names...)
	}
}
