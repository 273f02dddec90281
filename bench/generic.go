package main

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
)

// column makes the CSV cell of record n, drawing from a generator that n alone has seeded.
type column struct {
	Name, Type string
	cell       func(n int, r *rand.Rand) string
}

// layout describes a shape whose feeds are generated, and whose files come from the templates in shapes/generic.
type layout struct {
	name, about string
	// shrink, if set, divides the number of rows.
	shrink int
	Handle []column
	// steady columns never change. One more, amount, follows them and does.
	steady []column
	// split gives each steady column a target of its own, with the handle and amount.
	split bool
}

// target is a table with a layout's handle and some of its other columns.
type target struct {
	Name  string
	Cells []column
}

var amount = column{Name: "amount", Type: "numeric(12, 2)"}

// Cells are the feed's columns after the handle.
func (y layout) Cells() []column { return slices.Concat(y.steady, []column{amount}) }

func (y layout) Targets() []target {
	if !y.split {
		return []target{{"item", y.Cells()}}
	}
	var targets []target
	for _, c := range y.steady {
		targets = append(targets, target{"item_" + c.Name, []column{c, amount}})
	}
	return targets
}

// each lists a pattern once for every column, with its name for @ and its type for #.
func each(pattern string, columns ...[]column) string {
	var items []string
	for _, c := range slices.Concat(columns...) {
		items = append(items, strings.NewReplacer("@", c.Name, "#", c.Type).Replace(pattern))
	}
	return strings.Join(items, ", ")
}

// render writes the layout's directory among the other shapes.
func (y layout) render(dir string) error {
	files, err := template.New("").Funcs(template.FuncMap{"each": each}).ParseFS(shapes, "shapes/generic/*")
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(dir, y.name), 0o700); err != nil {
		return err
	}
	for _, file := range files.Templates() {
		var text bytes.Buffer
		if err := file.Execute(&text, y); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, y.name, strings.TrimSuffix(file.Name(), ".tmpl")), text.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (y layout) onePercent(rows int) benchCase {
	rows = max(rows/max(y.shrink, 1), 1)
	var queries []string
	for i, t := range y.Targets() {
		queries = append(queries, fmt.Sprintf("SELECT %d, hash_record_extended(ROW(%s), 0) FROM %s", i, each("@", y.Handle, t.Cells), t.Name))
	}
	return deliveries(y.name, y.about+", 1% changed", y.name, strings.Join(queries, " UNION ALL "), generated{y, rows, 0}, generated{y, rows, 1})
}

// generated is a layout's feed. It changes as staff does.
type generated struct {
	layout        layout
	rows, percent int
}

func (g generated) name() string {
	return fmt.Sprintf("%s-%d-%d.csv", g.layout.name, g.rows, g.percent)
}

func (g generated) write(w *bufio.Writer) error {
	fmt.Fprintln(w, strings.ReplaceAll(each("@", g.layout.Handle, g.layout.Cells()), " ", ""))
	columns := slices.Concat(g.layout.Handle, g.layout.steady)
	for n, rise := range (staff{rows: g.rows, percent: g.percent}).records() {
		r := rand.New(rand.NewPCG(uint64(n), 5))
		for _, c := range columns {
			_, _ = w.WriteString(c.cell(n, r) + ",")
		}
		fmt.Fprintf(w, "%d.%02d\n", r.IntN(100_000)+rise, r.IntN(100))
	}
	return nil
}
