// Package console is the web console and the JSON API. Each operation is one function, which calls the root package
// and returns data: a page renders that, and the API encodes it.
package console

import (
	"embed"
	"log/slog"
	"net/http"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/server/scheduler"
)

//go:embed static templates
var files embed.FS

// Options configure a console.
type Options struct {
	// Settings must have a token.
	Settings couplet.ServiceSettings
	Log      *slog.Logger
	Metrics  http.Handler
}

type console struct {
	Options
	client    *couplet.Client
	scheduler *scheduler.Scheduler
	streams   []couplet.StreamOutline
	pages     pages
}

// request is an HTTP request and its authenticated user.
type request struct {
	*http.Request
	// by is the name that goes in the history.
	by string
}

// operation returns what a page shows and the API encodes.
type operation func(request) (any, error)

// New returns the handler for everything but the health checks.
func New(client *couplet.Client, scheduler *scheduler.Scheduler, opts Options) http.Handler {
	c := &console{Options: opts, client: client, scheduler: scheduler, streams: opts.Settings.Streams, pages: parsePages(opts.Settings.Zone)}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", c.page("overview", c.overview))
	mux.Handle("GET /api/streams", c.api(c.overview))
	for _, route := range []struct {
		method, path, page string
		operation
	}{
		{"GET", "/streams/{stream}", "stream", c.stream},
		{"GET", "/runs/{id}", "run", c.run},
		{"GET", "/overrides", "overrides", c.overrides},
		{"POST", "/streams/{stream}/plan", "plan", c.plan},
		{"POST", "/streams/{stream}/run", "", c.runNow},
		{"POST", "/streams/{stream}/pause", "", c.control(client.Pause)},
		{"POST", "/streams/{stream}/resume", "", c.control(client.Resume)},
		{"POST", "/streams/{stream}/cancel", "", c.control(client.Cancel)},
		{"POST", "/runs/{id}/approve", "", c.approve},
		{"POST", "/overrides/release", "", c.release},
	} {
		mux.Handle(route.method+" "+route.path, c.page(route.page, route.operation))
		mux.Handle(route.method+" /api"+route.path, c.api(route.operation))
	}
	mux.Handle("POST /api/overrides/keep", c.api(c.keep))
	mux.Handle("GET /api/runs/{id}/changes", c.api(c.changes))
	mux.Handle("POST /api/runs/{id}/undo", c.api(c.undo))
	mux.Handle("POST /api/erase", c.api(c.erase))
	mux.Handle("GET /api/history", c.api(c.history))
	mux.Handle("GET /overrides.csv", c.requireSession(c.export))
	mux.Handle("GET /api/overrides.csv", c.requireToken(c.export))
	mux.HandleFunc("GET /signin", c.signInPage)
	mux.HandleFunc("POST /signin", c.signIn)
	mux.HandleFunc("POST /signout", c.signOut)
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	mux.Handle("GET /metrics", opts.Metrics)
	return c.securityMiddleware(mux)
}
