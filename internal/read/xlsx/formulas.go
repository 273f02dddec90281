package xlsx

import "github.com/couplet-db/couplet/internal/read/record"

// notCalculated stands for the result of a formula in messages, so it has the remedy.
const notCalculated = "formula never calculated: recalculate and save the workbook"

// formulas tells the results of formulas from what programs that do not calculate write in their place:
// nothing, or a zero and a request to calculate on opening. Spreadsheet programs drop that request when they save.
type formulas struct {
	// calculated is nil unless the workbook has that request. It then marks the columns where some
	// formula has another result than zero, which shows that the writer supplied the results there.
	calculated []bool
	// arrayEnd has, for each column, the last row of an array formula that was not calculated.
	// Only the first cell of its range has the formula.
	arrayEnd []int64
}

func (f *formulas) uncalculated(c *content, kind string, line int64, column int) bool {
	if !c.formula {
		return column < len(f.arrayEnd) && line <= f.arrayEnd[column] && (len(c.text) == 0 || isZero(c, kind))
	}
	switch {
	case len(c.text) == 0 && c.stored && (kind == "str" || kind == "inlineStr"):
		return false // The result is the empty string.
	case len(c.text) > 0 && (f.calculated == nil || f.calculated[column] || !isZero(c, kind)):
		return false
	}
	if array, ok := parseRange(c.array); ok {
		if f.arrayEnd == nil {
			f.arrayEnd = make([]int64, record.MaxColumns+1)
		}
		for i := column; i <= min(int(array.right), record.MaxColumns); i++ {
			f.arrayEnd[i] = int64(array.bottom)
		}
	}
	return true
}

func isZero(c *content, kind string) bool {
	return string(c.text) == "0" && (kind == "" || kind == "n" || kind == "str")
}

// showsCalculation tells a formula whose result no writer would use as a placeholder.
func showsCalculation(c *content, kind string) bool {
	return c.formula && len(c.text) > 0 && kind != "e" && !isZero(c, kind)
}
