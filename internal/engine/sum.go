package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/types"
)

// maxNotices keeps a notice that every file causes from filling the report.
const maxNotices = 20

// AddReport adds the report of later files to total.
func AddReport(total, next *types.Report) {
	total.ID, total.RunBy, total.Files = next.ID, next.RunBy, total.Files+next.Files
	if total.Refresh == nil {
		total.Refresh = &types.RefreshReport{}
	}
	addRefresh(total.Refresh, *next.Refresh)
	addCouples(total, next.Couples)
	for _, notice := range next.Notices {
		if len(total.Notices) < maxNotices && !slices.Contains(total.Notices, notice) {
			total.Notices = append(total.Notices, notice)
		}
	}
}

func addRefresh(total *types.RefreshReport, next types.RefreshReport) {
	total.Source = sourceRange(total.Source, next.Source)
	total.Rows += next.Rows
	total.Added += next.Added
	total.Removed += next.Removed
	total.Rejected += next.Rejected
}

// addCouples adds a later merge to total. Its counts of held and waiting rows replace the earlier ones.
func addCouples(total *types.Report, couples []types.CoupleReport) {
	for _, c := range couples {
		i := slices.IndexFunc(total.Couples, func(known types.CoupleReport) bool { return known.Name == c.Name })
		if i < 0 {
			total.Couples = append(total.Couples, c)
			continue
		}
		sum := types.Report{Couples: []types.CoupleReport{total.Couples[i], c}}.Total()
		sum.Name, sum.Target, sum.Held, sum.Waiting, sum.Reasons = c.Name, c.Target, c.Held, c.Waiting, c.Reasons
		sum.Columns = addColumns(total.Couples[i].Columns, c.Columns)
		total.Couples[i] = sum
	}
}

func addColumns(total, next []types.ColumnCount) []types.ColumnCount {
	total = slices.Clone(total)
	for _, column := range next {
		if i := slices.IndexFunc(total, func(known types.ColumnCount) bool { return known.Name == column.Name }); i >= 0 {
			total[i].Cells += column.Cells
		} else {
			total = append(total, column)
		}
	}
	slices.SortFunc(total, func(a, b types.ColumnCount) int {
		return cmp.Or(cmp.Compare(b.Cells, a.Cells), cmp.Compare(a.Name, b.Name))
	})
	return total
}

// sourceRange joins two file names, or ranges of them, into one range: "a.csv ... c.csv".
func sourceRange(earlier, later string) string {
	const through = " ... "
	if earlier == "" || later == "" {
		return earlier + later
	}
	first, _, _ := strings.Cut(earlier, through)
	if _, last, isRange := strings.CutLast(later, through); isRange {
		later = last
	}
	return first + through + later
}
