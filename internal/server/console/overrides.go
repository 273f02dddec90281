package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/spreadsheet"
)

const (
	pageLength    = 50
	maxPageLength = 1000
)

var kinds = []string{"override", "exclusion", "held", "waiting", "local"}

func filterOf(r request) (couplet.Filter, error) {
	f := couplet.Filter{Kind: r.FormValue("kind"), Column: strings.TrimSpace(r.FormValue("column")), Text: strings.TrimSpace(r.FormValue("q"))}
	f.Stream, f.Couple, _ = strings.Cut(r.FormValue("in"), ".")
	if f.Kind != "" && !slices.Contains(kinds, f.Kind) {
		return f, httpError{http.StatusBadRequest, "kind must be one of " + strings.Join(kinds, ", ")}
	}
	return f, nil
}

// overridesPage is a page of differences, with what the form and the links need.
type overridesPage struct {
	*couplet.Review
	Offset int64 `json:"offset"`
	Limit  int64 `json:"limit"`

	Query    url.Values              `json:"-"`
	Streams  []couplet.StreamOutline `json:"-"`
	Released []*couplet.RunDetail    `json:"-"`
}

func (c *console) overrides(r request) (any, error) {
	f, err := filterOf(r)
	if err != nil {
		return nil, err
	}
	page := overridesPage{Query: r.URL.Query(), Streams: c.streams}
	for _, text := range page.Query["released"] {
		id, _ := strconv.ParseInt(text, 10, 64) // No run has the ID 0.
		run, err := c.client.RunDetail(r.Context(), id)
		if err != nil {
			return nil, err
		}
		if run != nil && run.Release != nil {
			page.Released = append(page.Released, run)
		}
	}
	page.Query.Del("released")
	if page.Offset, err = r.number("offset", 0); err != nil {
		return nil, err
	}
	if page.Limit, err = r.number("limit", pageLength); err != nil || page.Limit < 1 || page.Limit > maxPageLength {
		return nil, httpError{http.StatusBadRequest, fmt.Sprint("limit must be from 1 to ", maxPageLength)}
	}
	page.Review, err = c.client.Review(r.Context(), f, page.Offset, page.Limit)
	return page, err
}

// Link is the address of the list, or of its export, with one parameter changed.
func (p overridesPage) Link(path, name string, value any) string {
	query := url.Values{}
	for _, kept := range []string{"in", "q", "column", "kind", "limit"} {
		query.Set(kept, p.Query.Get(kept))
	}
	query.Set(name, fmt.Sprint(value))
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	return path + "?" + query.Encode()
}

// First and End number the page's first and last difference. Previous is the offset of the page before.
func (p overridesPage) First() int64    { return p.Offset + 1 }
func (p overridesPage) End() int64      { return p.Offset + int64(len(p.Differences)) }
func (p overridesPage) Previous() int64 { return max(0, min(p.Offset, p.Total)-p.Limit) }

// pick is the part of a difference that a release needs.
type pick struct {
	Stream string         `json:"stream"`
	Couple string         `json:"couple"`
	Kind   string         `json:"kind"`
	Handle couplet.Handle `json:"handle"`
	Column string         `json:"column,omitempty"`
	Digest string         `json:"digest"`
}

// pickOf is the value of a difference's checkbox, or empty if releasing would do nothing to it.
func pickOf(d couplet.Difference) (string, error) {
	if !d.Releasable() {
		return "", nil
	}
	text, err := json.Marshal(pick{d.Stream, d.Couple, d.Kind, d.Handle, d.Column, d.Digest})
	return string(text), err
}

func picksOf(r request) (picks []couplet.Difference, err error) {
	if r.isAPI() {
		err = json.NewDecoder(r.Body).Decode(&picks)
	} else if err = r.ParseForm(); err == nil {
		values := r.PostForm["pick"]
		if r.PostForm.Has("only") {
			values = r.PostForm["only"]
		}
		err = json.Unmarshal([]byte("["+strings.Join(values, ",")+"]"), &picks)
	}
	switch {
	case err != nil:
		return nil, httpError{http.StatusBadRequest, "the request must be a JSON array of differences: " + err.Error()}
	case len(picks) == 0:
		return nil, httpError{http.StatusBadRequest, "nothing was selected, so nothing was released"}
	// With no column, the whole row would be released.
	case slices.ContainsFunc(picks, func(p couplet.Difference) bool {
		return !p.Releasable() || (p.Kind == "override") != (p.Column != "")
	}):
		return nil, httpError{http.StatusBadRequest, "each difference must be an override with its column, or an exclusion or a held row with none"}
	}
	return picks, nil
}

// release takes one transaction for each couple.
func (c *console) release(r request) (any, error) {
	picks, err := picksOf(r)
	if err != nil {
		return nil, err
	}
	var releases []couplet.ReleaseOptions
	for _, p := range picks {
		i := slices.IndexFunc(releases, func(o couplet.ReleaseOptions) bool { return o.Stream == p.Stream && o.Couple == p.Couple })
		if i < 0 {
			i, releases = len(releases), append(releases, couplet.ReleaseOptions{Stream: p.Stream, Couple: p.Couple, RequestedBy: r.by})
		}
		releases[i].Picks = append(releases[i].Picks, p.Pick())
	}
	done, back := actionResult{Status: couplet.Done}, r.URL.Query()
	for _, opts := range releases {
		report, err := c.client.Release(r.Context(), opts)
		if err != nil && len(done.Runs) > 0 {
			err = fmt.Errorf("%w\nthe selections in earlier couples were dealt with in the runs %s", err, strings.Join(back["released"], ", "))
		}
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", opts.Stream, opts.Couple, err)
		}
		done.Runs, done.Left = append(done.Runs, report), done.Left+report.Release.Left
		back.Add("released", fmt.Sprint(report.ID))
	}
	done.next = "/overrides?" + back.Encode()
	return done, nil
}

func (c *console) export(w http.ResponseWriter, r request) {
	f, err := filterOf(r)
	var out *spreadsheet.Writer
	start := func() {
		if out == nil {
			w.Header().Set("Content-Type", "text/csv; charset=utf-8")
			w.Header().Set("Content-Disposition", `attachment; filename="overrides.csv"`)
			out = spreadsheet.NewWriter(w, "stream", "couple", "kind", "handle", "column", "local", "upstream", "reason", "null")
		}
	}
	if err == nil {
		err = c.client.Overrides(r.Context(), f, func(d couplet.Difference) error {
			start()
			return out.Write(record(d)...)
		})
	}
	switch {
	case err == nil:
		start()
		_ = out.Flush() // The client has gone.
	case out != nil:
		panic(http.ErrAbortHandler) // Abort the response, or a truncated file would look complete.
	default:
		c.fail(w, r, err)
	}
}

func record(d couplet.Difference) []string {
	cells := []string{d.Stream, d.Couple, d.Kind, strings.Join(d.Handle, ", "), d.Column, "", "", d.Reason, ""}
	for i, value := range []*string{d.Local, d.Upstream} {
		if value != nil {
			cells[5+i] = *value
		} else if d.Kind == "override" {
			cells[8] = []string{"local", "upstream"}[i]
		}
	}
	return cells
}
