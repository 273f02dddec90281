package console

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/couplet-db/couplet"
)

const (
	boxWidth, boxHeight = 215, 50
	columnStep, rowStep = 275, 66
)

// diagram has four columns: the source, what couples read, the couples, and their targets.
type diagram struct {
	Width, Height int
	Boxes         []box
	Links         []link
	rows          [4]int
}

type box struct {
	X, Y                 int
	Class, Caption, Name string
}

// Short is as much of the name as fits.
func (b box) Short() string { return runewidth.Truncate(b.Name, 24, "…") }

type link struct{ Class, Path string }

func diagramOf(o couplet.StreamOutline) diagram {
	d := diagram{Width: 3*columnStep + boxWidth + 2}
	var table box
	if o.Table != "" {
		table = d.place(1, "", "stream table, "+o.Load, o.Table)
	}
	if kind, name, ok := strings.Cut(o.Source, " "); ok {
		if kind == "file" || kind == "directory" {
			name = filepath.Base(name)
		}
		d.join(d.place(0, "", kind, name), table, "")
	}
	for _, c := range o.Couples {
		from := table
		if c.From != "" || o.Table == "" {
			from = d.place(1, "", "couple source", cmp.Or(c.From, "none"))
		}
		couple := d.place(2, "couple", runewidth.Truncate("couple by "+strings.Join(c.Handle, ", "), 28, "…"), c.Name)
		d.join(from, couple, "")
		d.join(couple, d.place(3, "", "target", c.Target), "")
	}
	for _, c := range o.Couples {
		for _, parent := range c.Lookups {
			d.join(d.place(3, "", "looked up", parent), d.place(2, "", "", c.Name), "lookup")
		}
	}
	d.Height = slices.Max(d.rows[:])*rowStep - (rowStep - boxHeight) + 2
	return d
}

// place returns a column's box of that name, and adds it if it is missing.
func (d *diagram) place(column int, class, caption, name string) box {
	x := 1 + column*columnStep
	if i := slices.IndexFunc(d.Boxes, func(b box) bool { return b.X == x && b.Name == name }); i >= 0 {
		return d.Boxes[i]
	}
	b := box{x, 1 + d.rows[column]*rowStep, class, caption, name}
	d.rows[column]++
	d.Boxes = append(d.Boxes, b)
	return b
}

// join draws an arrow to the side of a box that faces another.
func (d *diagram) join(from, to box, class string) {
	x1, y1, x2, y2 := from.X+boxWidth, from.Y+boxHeight/2, to.X, to.Y+boxHeight/2
	if from.X > to.X {
		x1, y1, x2, y2 = from.X, y1+12, to.X+boxWidth, y2-12
	}
	d.Links = append(d.Links, link{class, fmt.Sprintf("M%d %dC%d %[2]d %[3]d %[4]d %d %[4]d", x1, y1, (x1+x2)/2, y2, x2)})
}
