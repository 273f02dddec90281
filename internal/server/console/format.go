package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/couplet-db/couplet"
)

// pages has each page's template by name.
type pages map[string]*template.Template

func parsePages(zone *time.Location) pages {
	zone = cmp.Or(zone, time.UTC)
	layout := template.Must(template.New("layout.html").Funcs(template.FuncMap{
		"moment": func(t time.Time) string { return t.In(zone).Format("2006-01-02 15:04:05 MST") },
		"iso":    func(t time.Time) string { return t.Format(time.RFC3339) },
		"ago":    humanize.Time, "number": humanize.Comma, "bytes": func(n int64) string { return humanize.Bytes(uint64(n)) },
		"firstLine": firstLine, "took": took, "summary": summary, "state": state, "cells": cells, "join": strings.Join,
		"streamPath": streamPath, "pick": pickOf, "kinds": func() []string { return kinds }, "chart": chartOf, "diagram": diagramOf,
	}).ParseFS(files, "templates/layout.html"))
	all := pages{}
	paths, _ := fs.Glob(files, "templates/*.page.html")
	for _, file := range paths {
		all[strings.TrimSuffix(path.Base(file), ".page.html")] = template.Must(template.Must(layout.Clone()).ParseFS(files, file))
	}
	return all
}

func took(r couplet.Report) string {
	d := r.Finished.Sub(r.Started)
	if d < time.Second {
		return fmt.Sprint(d.Milliseconds(), " ms")
	} else if d < time.Minute {
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// state is a run's status, or "stopped" for a run that a guard stopped.
func state(r couplet.Report) string {
	if r.Status == couplet.Failed && len(r.Guards) > 0 {
		return "stopped"
	}
	return r.Status
}

// firstLine leaves out an error's advice, which is for the command line.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// summary is a run in one line.
func summary(r couplet.Report) string {
	if r.Error != "" {
		return firstLine(r.Error)
	}
	sum := r.Total()
	var parts []string
	for i, n := range []int64{sum.Inserted, sum.Updated, sum.Deleted, sum.Overridden + sum.Excluded} {
		if n > 0 {
			parts = append(parts, humanize.Comma(n)+" "+[]string{"inserted", "updated", "deleted", "kept as edited"}[i])
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no changes")
}

// cells splits a difference's JSON row into columns, and labels those that have keys.
func cells(row *string, keys map[string]*couplet.NaturalKey) (list []couplet.CellChange) {
	var values map[string]json.RawMessage
	if row == nil || json.Unmarshal([]byte(*row), &values) != nil {
		return nil
	}
	for _, column := range slices.Sorted(maps.Keys(values)) {
		value := new(string(values[column]))
		_ = json.Unmarshal(values[column], &value) // A value other than a string or null keeps its JSON text.
		list = append(list, couplet.CellChange{Column: column, After: keys[column].LabelCell(value)})
	}
	return list
}
