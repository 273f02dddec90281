package console

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/server/scheduler"
)

const (
	runsShown  = 30
	planLength = 200
)

// streamView is a stream's status, schedule and recent runs.
type streamView struct {
	couplet.StreamStatus
	// Health is the first that applies of "running", "stopped" (by a guard), "failing", "paused", "stale", "new" and "ok".
	Health  string                `json:"health"`
	Next    *scheduler.Upcoming   `json:"next_run"`
	Outline couplet.StreamOutline `json:"configuration"`
	Runs    []couplet.Report      `json:"runs"`
	// Older is the value of before for the next page of runs, or 0.
	Older int64 `json:"older,omitempty"`
}

func health(s couplet.StreamStatus) string {
	switch {
	case s.Running:
		return "running"
	case s.Last != nil && len(s.Last.Guards) > 0:
		return "stopped"
	case s.Last != nil && s.Last.Status == couplet.Failed:
		return "failing"
	case s.Paused:
		return "paused"
	case s.Stale:
		return "stale"
	case s.LastSuccess == nil:
		return "new"
	}
	return "ok"
}

func (c *console) streamViews(ctx context.Context, outlines []couplet.StreamOutline, before int64) ([]streamView, error) {
	query := couplet.RunQuery{Before: before, Limit: runsShown}
	for _, o := range outlines {
		query.Streams = append(query.Streams, o.Name)
	}
	// In this order, a run that ends meanwhile shows as under way or as finished, never as neither.
	next, err := c.scheduler.Upcoming(ctx)
	if err != nil {
		return nil, err
	}
	statuses, err := c.client.Status(ctx, query.Streams...)
	if err != nil {
		return nil, err
	}
	runs, err := c.client.Runs(ctx, query)
	byStream := map[string][]couplet.Report{}
	for _, run := range runs {
		byStream[run.Stream] = append(byStream[run.Stream], run)
	}
	all := make([]streamView, len(outlines))
	for i, o := range outlines {
		own := append([]couplet.Report{}, byStream[o.Name]...)
		all[i] = streamView{StreamStatus: statuses[i], Health: health(statuses[i]), Next: next[o.Name], Outline: o, Runs: own}
		if len(own) == runsShown {
			all[i].Older = own[runsShown-1].ID
		}
	}
	return all, err
}

func (c *console) overview(r request) (any, error) { return c.streamViews(r.Context(), c.streams, 0) }

func (c *console) find(stream string) (couplet.StreamOutline, error) {
	if i := slices.IndexFunc(c.streams, func(o couplet.StreamOutline) bool { return o.Name == stream }); i >= 0 {
		return c.streams[i], nil
	}
	return couplet.StreamOutline{}, httpError{http.StatusNotFound, fmt.Sprintf("there is no stream %q", stream)}
}

func (c *console) stream(r request) (any, error) {
	o, err := c.find(r.PathValue("stream"))
	if err != nil {
		return nil, err
	}
	before, err := r.number("before", 0)
	if err != nil {
		return nil, err
	}
	all, err := c.streamViews(r.Context(), []couplet.StreamOutline{o}, before)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

// number reads a parameter that may be left out.
func (r request) number(name string, otherwise int64) (int64, error) {
	if r.FormValue(name) == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(r.FormValue(name), 10, 53)
	if err != nil || n < 0 {
		return 0, httpError{http.StatusBadRequest, name + " must be a whole number"}
	}
	return n, nil
}

func streamPath(stream string) string { return "/streams/" + url.PathEscape(stream) }

func (c *console) runNow(r request) (any, error) { return c.queueRun(r, r.PathValue("stream"), 0) }

func (c *console) queueRun(r request, stream string, approve int64) (any, error) {
	if _, err := c.find(stream); err != nil {
		return nil, err
	}
	c.Log.Info("a run was requested", "stream", stream, "by", r.by, "approves", approve)
	return actionResult{Status: "queued", next: streamPath(stream)}, c.scheduler.Request(r.Context(), stream, approve, r.by)
}

func (c *console) control(act func(context.Context, string) error) operation {
	return func(r request) (any, error) {
		o, err := c.find(r.PathValue("stream"))
		if err != nil {
			return nil, err
		}
		c.Log.Info("a stream was paused, resumed or cancelled", "stream", o.Name, "by", r.by, "with", r.URL.Path)
		return actionResult{Status: couplet.Done, next: streamPath(o.Name)}, act(r.Context(), o.Name)
	}
}

// planView is a plan's report with the first of its changes.
type planView struct {
	*couplet.Report
	Changes []couplet.Change `json:"changes"`
	// Unlisted counts the rest.
	Unlisted int64 `json:"unlisted"`
	// counts are by couple and action.
	counts map[[2]string]int
}

func newPlanView() *planView {
	return &planView{Changes: []couplet.Change{}, counts: map[[2]string]int{}}
}

func (p *planView) add(change couplet.Change) error {
	kind := [2]string{change.Couple, change.Action}
	if p.counts[kind]++; p.counts[kind] > planLength {
		p.Unlisted++
	} else {
		p.Changes = append(p.Changes, change)
	}
	return nil
}

func (c *console) plan(r request) (any, error) {
	o, err := c.find(r.PathValue("stream"))
	if err != nil {
		return nil, err
	} else if !o.Runnable {
		return nil, httpError{http.StatusBadRequest, o.Name + " needs a variable or standard input from its caller; use couplet plan"}
	}
	p := newPlanView()
	p.Report, err = c.client.Plan(r.Context(), o.Name, couplet.RunOptions{}, p.add)
	return p, err
}

func (c *console) detail(r request) (*couplet.RunDetail, error) {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64)
	detail, err := c.client.RunDetail(r.Context(), id)
	if err == nil && detail == nil {
		err = httpError{http.StatusNotFound, fmt.Sprintf("the history has no run %q", r.PathValue("id"))}
	}
	return detail, err
}

func (c *console) run(r request) (any, error) { return c.detail(r) }

func (c *console) approve(r request) (any, error) {
	detail, err := c.detail(r)
	if err != nil {
		return nil, err
	} else if !detail.Approvable {
		return nil, httpError{http.StatusConflict, fmt.Sprintf("run %d cannot be approved: no guard stopped it, or a later run has succeeded", detail.ID)}
	}
	return c.queueRun(r, detail.Stream, detail.ID)
}
