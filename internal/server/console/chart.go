package console

import (
	"fmt"
	"math"

	"github.com/couplet-db/couplet"
)

const (
	chartHeight = 32
	barStep     = 7
)

// chart has a bar for each run, the latest on the right.
type chart struct {
	Width, Height int
	Label         string
	Bars          []bar
}

type bar struct {
	X     int
	Run   couplet.Report
	Parts []part
}

type part struct {
	Class     string
	Y, Height float64
}

// chartOf scales by the square root, or a first load would flatten every other run.
func chartOf(runs []couplet.Report) chart {
	var most int64
	for _, run := range runs {
		sum := run.Total()
		most = max(most, sum.Inserted+sum.Updated+sum.Deleted)
	}
	c := chart{Width: runsShown * barStep, Height: chartHeight, Label: fmt.Sprintf("Rows changed in each of %d runs, at most %d", len(runs), most)}
	for i, run := range runs {
		b, sum := bar{X: c.Width - (i+1)*barStep, Run: run}, run.Total()
		changed := float64(sum.Inserted + sum.Updated + sum.Deleted)
		switch {
		case run.Status != couplet.Done:
			b.Parts = []part{{state(run), 0, chartHeight}}
		case changed == 0:
			b.Parts = []part{{"idle", chartHeight - 1, 1}}
		default:
			y, height := float64(chartHeight), max(3, chartHeight*math.Sqrt(changed/float64(most)))
			for k, n := range []int64{sum.Updated, sum.Inserted, sum.Deleted} {
				if share := height * float64(n) / changed; n > 0 {
					y -= share
					b.Parts = append(b.Parts, part{[]string{"update", "insert", "delete"}[k], y, share})
				}
			}
		}
		c.Bars = append(c.Bars, b)
	}
	return c
}
