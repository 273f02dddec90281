// Package metrics exports the service's Prometheus metrics.
package metrics

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/couplet-db/couplet"
)

// cacheTime is how long the gauges are cached. Scrapes need no token, so they must not be able to load the database.
const cacheTime = 2 * time.Second

// Metrics has counters of this process's runs, and gauges that every process reads from the database.
type Metrics struct {
	handler    http.Handler
	withClient func(func(*couplet.Client, []couplet.StreamOutline))
	runs, rows *prometheus.CounterVec
	opened     *prometheus.CounterVec
	durations  *prometheus.HistogramVec

	mu     sync.Mutex
	gauges []prometheus.Metric
	read   time.Time
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("couplet_"+name, help, labels, nil)
}

var (
	up           = describe("up", "Whether the database could be read.")
	lastSuccess  = describe("last_success_timestamp_seconds", "When the stream last succeeded, or 0.", "stream")
	lastFailed   = describe("last_run_failed", "Whether the stream's last run failed.", "stream")
	lastDuration = describe("last_run_duration_seconds", "How long the stream's last run took.", "stream")
	lastRows     = describe("last_success_rows", "Rows of the stream's last success, by action.", "stream", "couple", "action")
	stale        = describe("stale", "Whether the stream has had no success within its stale_after.", "stream")
	paused       = describe("paused", "Whether the stream is paused.", "stream")
	held         = describe("held_rows", "Rows that have left upstream and are not deleted yet.", "stream", "couple")
	waiting      = describe("waiting_rows", "Upstream rows that cannot be applied yet.", "stream", "couple")
	conflicts    = describe("conflicts", "Overrides whose upstream value has changed, and that nobody has reviewed.", "stream", "couple")
	rejects      = describe("rejected_rows", "Bad rows that are set aside.", "stream")
	backlog      = describe("backlog_files", "Complete files that a directory has yet to load.", "stream")
)

// New registers the metrics. WithClient calls its argument with the current configuration's client, which a reload replaces.
func New(withClient func(func(*couplet.Client, []couplet.StreamOutline))) *Metrics {
	m := &Metrics{
		withClient: withClient,
		runs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "couplet_runs_total", Help: "Runs that this process has done.",
		}, []string{"stream", "status"}),
		rows: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "couplet_rows_total", Help: "Rows of the runs that this process has done, by action.",
		}, []string{"stream", "couple", "action"}),
		opened: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "couplet_new_conflicts_total", Help: "Cells that became conflicts in the runs that this process has done.",
		}, []string{"stream", "couple"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "couplet_run_duration_seconds", Help: "How long this process's successful runs took.", Buckets: prometheus.ExponentialBuckets(0.01, 4, 10),
		}, []string{"stream"}),
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m, m.runs, m.rows, m.opened, m.durations, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

// Handler serves the metrics in Prometheus's format.
func (m *Metrics) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.withClient(m.startCounters)
		m.handler.ServeHTTP(w, r)
	})
}

// startCounters makes each counter appear at 0. Prometheus sees no increase in one that appears at 1.
func (m *Metrics) startCounters(_ *couplet.Client, streams []couplet.StreamOutline) {
	for _, s := range streams {
		m.durations.WithLabelValues(s.Name)
		for _, status := range []string{couplet.Done, couplet.Failed, couplet.Cancelled} {
			m.runs.WithLabelValues(s.Name, status)
		}
		for _, c := range s.Couples {
			m.opened.WithLabelValues(s.Name, c.Name)
			for action := range byAction(couplet.CoupleReport{}) {
				m.rows.WithLabelValues(s.Name, c.Name, action)
			}
		}
	}
}

func byAction(c couplet.CoupleReport) map[string]int64 {
	return map[string]int64{
		"inserted": c.Inserted, "updated": c.Updated, "deleted": c.Deleted, "adopted": c.Adopted, "overridden": c.Overridden, "excluded": c.Excluded,
	}
}

// Observe counts a run of this process.
func (m *Metrics) Observe(r *couplet.Report) {
	m.runs.WithLabelValues(r.Stream, r.Status).Inc()
	if r.Status == couplet.Done {
		m.durations.WithLabelValues(r.Stream).Observe(r.Finished.Sub(r.Started).Seconds())
	}
	for _, c := range r.Couples {
		m.opened.WithLabelValues(r.Stream, c.Name).Add(float64(c.Conflicts))
		for action, n := range byAction(c) {
			m.rows.WithLabelValues(r.Stream, c.Name, action).Add(float64(n))
		}
	}
}

// Describe sends nothing, which makes this an unchecked [prometheus.Collector].
func (*Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect sends the gauges, and reads them again if the cache has expired.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.read) > cacheTime {
		m.withClient(m.refresh)
		m.read = time.Now()
	}
	for _, gauge := range m.gauges {
		out <- gauge
	}
}

func (m *Metrics) refresh(client *couplet.Client, streams []couplet.StreamOutline) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	statuses, err := client.Status(ctx)
	m.gauges = nil
	if m.flag(up, err == nil); err != nil {
		return
	}
	for i, o := range streams {
		m.stream(statuses[i])
		if n, err := client.Backlog(ctx, o.Name); err == nil && o.Directory {
			m.set(backlog, float64(n), o.Name)
		}
	}
}

func (m *Metrics) stream(s couplet.StreamStatus) {
	var succeeded int64
	if s.LastSuccess != nil {
		succeeded = s.LastSuccess.Finished.Unix()
		for _, c := range s.LastSuccess.Couples {
			for action, n := range byAction(c) {
				m.set(lastRows, float64(n), s.Stream, c.Name, action)
			}
		}
	}
	m.set(lastSuccess, float64(succeeded), s.Stream)
	if s.Last != nil {
		m.flag(lastFailed, s.Last.Status == couplet.Failed, s.Stream)
		m.set(lastDuration, s.Last.Finished.Sub(s.Last.Started).Seconds(), s.Stream)
	}
	m.flag(stale, s.Stale, s.Stream)
	m.flag(paused, s.Paused, s.Stream)
	m.set(rejects, float64(s.Rejects), s.Stream)
	for _, c := range s.Couples {
		m.set(held, float64(c.Held), s.Stream, c.Name)
		m.set(conflicts, float64(c.Conflicts), s.Stream, c.Name)
		m.set(waiting, float64(c.Waiting), s.Stream, c.Name)
	}
}

func (m *Metrics) set(gauge *prometheus.Desc, value float64, labels ...string) {
	m.gauges = append(m.gauges, prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...))
}

func (m *Metrics) flag(gauge *prometheus.Desc, on bool, labels ...string) {
	m.set(gauge, map[bool]float64{true: 1}[on], labels...)
}
