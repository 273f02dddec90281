package console

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet"
)

// journalPage is a page of the journal's entries.
type journalPage struct {
	*couplet.RowHistory
	Changes []couplet.JournalEntry `json:"changes"`
	// Next is the value of after for the next page, or empty.
	Next  string `json:"next,omitempty"`
	limit int64
}

var errPageFull = errors.New("the page is full")

// readJournal gives read a function that fills a page.
func readJournal(r request, read func(*journalPage) error) (any, error) {
	page := &journalPage{Changes: []couplet.JournalEntry{}}
	var err error
	if page.limit, err = r.number("limit", pageLength); err != nil || page.limit < 1 || page.limit > maxPageLength {
		return nil, httpError{http.StatusBadRequest, fmt.Sprint("limit must be from 1 to ", maxPageLength)}
	}
	if err = read(page); !errors.Is(err, errPageFull) {
		return page, err
	}
	return page, nil
}

func (p *journalPage) add(e couplet.JournalEntry) error {
	if int64(len(p.Changes)) == p.limit {
		p.Next = p.Changes[p.limit-1].Position
		return errPageFull
	}
	p.Changes = append(p.Changes, e)
	return nil
}

func (r request) runID() (int64, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		return 0, httpError{http.StatusNotFound, fmt.Sprintf("the history has no run %q", r.PathValue("id"))}
	}
	return id, nil
}

func (c *console) changes(r request) (any, error) {
	return readJournal(r, func(page *journalPage) (err error) {
		q := couplet.ChangeQuery{Couple: r.FormValue("couple"), Column: r.FormValue("column"), After: r.FormValue("after")}
		if q.Run, err = r.runID(); err != nil {
			return err
		}
		return c.client.Changes(r.Context(), q, page.add)
	})
}

func (c *console) history(r request) (any, error) {
	return readJournal(r, func(page *journalPage) (err error) {
		q := couplet.HistoryQuery{Handle: r.URL.Query()["handle"], Column: r.FormValue("column"), After: r.FormValue("after")}
		q.Stream, q.Couple, _ = strings.Cut(r.FormValue("in"), ".")
		page.RowHistory, err = c.client.History(r.Context(), q, page.add)
		return err
	})
}

// undo refuses all but what it knows, so that a dry run that is asked for wrongly does not become a real one.
func (c *console) undo(r request) (any, error) {
	opts := couplet.UndoOptions{RequestedBy: r.by}
	var err error
	if opts.Run, err = r.runID(); err != nil {
		return nil, err
	}
	opts.DryRun = r.URL.RawQuery == "dry_run=true"
	if r.ContentLength != 0 || !opts.DryRun && r.URL.RawQuery != "" && r.URL.RawQuery != "dry_run=false" {
		return nil, httpError{http.StatusBadRequest, "an undo takes no body, and no parameter but ?dry_run=true; nothing was changed"}
	}
	if !opts.DryRun {
		c.Log.Info("an undo was requested", "run", opts.Run, "by", r.by)
		return c.client.Undo(r.Context(), opts)
	}
	preview := newPlanView()
	opts.OnChange = preview.add
	preview.Report, err = c.client.Undo(r.Context(), opts)
	return preview, err
}

func (c *console) erase(r request) (any, error) {
	opts := couplet.EraseOptions{Handle: r.URL.Query()["handle"], RequestedBy: r.by}
	opts.Stream, opts.Couple, _ = strings.Cut(r.URL.Query().Get("in"), ".")
	c.Log.Info("an erasure was requested", "stream", opts.Stream, "couple", opts.Couple, "by", r.by)
	return c.client.Erase(r.Context(), opts)
}
