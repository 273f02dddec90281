package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/couplet-db/couplet/internal/demo"
)

// padding adds copies of the last run, so that with one more the history has 10,000.
const padding = `WITH last AS (SELECT * FROM couplet.runs ORDER BY id DESC LIMIT 1)
	INSERT INTO couplet.runs (stream, command, status, started_at, finished_at, refresh, couples)
	SELECT stream, command, status, started_at, finished_at, refresh, couples FROM last, generate_series(1, 9998)`

// consolePages times the console on a large installation, beside the demo's and the case's baseline.
func (c benchCase) consolePages(ctx context.Context, l *lab) (report string, err error) {
	ours, theirs, err := l.prepareBoth(ctx, c)
	if err == nil {
		_, err = l.wanted(ctx, c, ours, theirs)
	}
	if err != nil {
		return "", err
	}
	aged, err := l.prepare(ctx, side{slices.Concat(c.couplet.prepare, []step{
		statement("UPDATE person SET title = 'Director' WHERE emp_no LIKE '%0'"), statement(padding), c.couplet.timed,
	}), c.couplet.timed})
	if err == nil {
		_, err = aged.reset.run(ctx)
	}
	if err = errors.Join(err, l.query(ctx, "postgres", "CREATE DATABASE showcase")); err != nil {
		return "", err
	}
	config, err := demo.Showcase(ctx, l.url("showcase"), filepath.Join(l.dir, "showcase"))
	if err != nil {
		return "", err
	}
	small, err := l.serve(ctx, config, "showcase", "hr")
	if err != nil {
		return "", err
	}
	defer small.close()
	large, err := l.serve(ctx, "staff/couplet.yaml", runDatabase, "staff")
	if err != nil {
		return "", err
	}
	defer large.close()

	lines := []string{"page\tdemo ms\tlarge ms\ttimes as long"}
	for i, name := range []string{"overview", "stream", "run"} {
		var times [2][]float64
		for range 41 {
			for k, v := range []*visit{small, large} {
				times[k] = append(times[k], v.get(v.pages[i]))
			}
		}
		demo, own := median(times[0]), median(times[1])
		lines = append(lines, fmt.Sprintf("%s\t%.1f\t%.1f\t%.2f", name, 1000*demo, 1000*own, own/demo))
	}
	overrides := median([]float64{large.get("/overrides"), large.get("/overrides?offset=50000"), large.get("/overrides?q=director")})
	baseline := summarise(l.baselines[identity(c.baseline)]).seconds
	return fmt.Sprintf("10%% of rows edited and 10,000 runs; the overrides page takes %.3f s, %.2f times the baseline's %.3f s\n%s",
		overrides, overrides/baseline, baseline, columns(lines...)), errors.Join(small.err, large.err)
}

// visit is a couplet serve, and a browser that has signed in to it.
type visit struct {
	service *exec.Cmd
	browser http.Client
	address string
	// pages are the overview, a stream, and its last run.
	pages []string
	err   error
}

func (l *lab) serve(ctx context.Context, config, database, stream string) (*visit, error) {
	var run int64
	if err := l.query(ctx, database, "SELECT max(id) FROM couplet.runs WHERE stream = '"+stream+"'", &run); err != nil {
		return nil, err
	}
	v := &visit{pages: []string{"/", "/streams/" + stream, fmt.Sprint("/runs/", run)}}
	v.service = exec.CommandContext(ctx, l.couplet, "serve", "-c", config, "--listen", "127.0.0.1:0")
	v.service.Dir, v.service.Env = l.dir, append(os.Environ(), "DATABASE_URL="+l.url(database))
	printed, err := v.service.StdoutPipe()
	if err == nil {
		err = v.service.Start()
	}
	if err != nil {
		return nil, err
	}
	var token string
	if _, err := fmt.Fscanf(bufio.NewReader(printed), "console: %s\ntoken: %s\n", &v.address, &token); err != nil {
		v.close()
		return nil, fmt.Errorf("couplet serve did not start: %w", err)
	}
	v.browser.Jar, _ = cookiejar.New(nil)
	v.read(v.browser.PostForm(v.address+"/signin", url.Values{"token": {token}}))
	return v, nil
}

func (v *visit) close() {
	_ = v.service.Process.Kill()
	_ = v.service.Wait()
}

func (v *visit) get(path string) (seconds float64) {
	start := time.Now()
	v.read(v.browser.Get(v.address + path))
	return time.Since(start).Seconds()
}

func (v *visit) read(response *http.Response, err error) {
	if err == nil {
		defer response.Body.Close()
		if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
			err = fmt.Errorf("%s: %s", response.Request.URL.Path, response.Status)
		}
	}
	if v.err == nil {
		v.err = err
	}
}
