//go:build long && linux

package faults

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

type notice struct{ ID, Event, Stream, Text string }

// webhooks configures a stream hr that runs on request, and a receiver. The function returns the next notice about hr that is posted.
func (l *lab) webhooks(answer http.HandlerFunc) (next func() notice) {
	notices := make(chan notice, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n notice
		// The server notices that a client has gone only once the body is read to its end.
		if body, err := io.ReadAll(r.Body); err == nil && json.Unmarshal(body, &n) == nil && n.Stream == "hr" {
			notices <- n
			answer(w, r)
		}
	}))
	l.Cleanup(receiver.Close)
	l.write("couplet.yaml", "serve: {webhook: '"+receiver.URL+"', url: 'https://sync.example.org'}\nstreams: {hr: {source: {file: people.csv}, columns: {id: int}}}\n")
	l.write("people.csv", "id\nx\n")
	return func() (n notice) {
		l.Helper()
		select {
		case n = <-notices:
		case <-time.After(2 * time.Minute):
			l.Fatal("no webhook came")
		}
		return n
	}
}

func TestAWebhookOutlivesTheProcessThatQueuedIt(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]http.HandlerFunc{
		"while it is posted": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"after a refusal":    func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, localpg.Options{})
			l.sql("postgres", "CREATE DATABASE work")
			var accepting atomic.Bool
			next := l.webhooks(func(w http.ResponseWriter, r *http.Request) {
				if !accepting.Load() {
					fail(w, r)
				}
			})
			l.couplet(1, "run")
			first := l.serve("first")
			queued := next()
			l.equal("the text", queued.Text, "hr has failed: https://sync.example.org/runs/1")
			if name == "after a refusal" {
				l.equal("the second attempt", next(), queued)
			}
			l.kill(first)

			accepting.Store(true)
			second := l.serve("second")
			l.equal("what the second process posted", next(), queued)
			l.write("people.csv", "id\n1\n")
			l.couplet(0, "run")
			n := next()
			for n == queued {
				n = next()
			}
			l.equal("the next text", n.Text, "hr has recovered: https://sync.example.org/runs/2")
			l.stop(second)
		})
	}
}

func TestAMachineIsLostWhileItQueuesAWebhook(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	next := n.webhooks(func(http.ResponseWriter, *http.Request) {})
	n.write("people.csv", "id\n1\n")
	n.couplet(0, "run")
	n.serve("lost", "DATABASE_URL="+n.url)
	n.await("EXISTS (SELECT FROM couplet.alerts WHERE seen_run = 1)")

	// The lock stops the process inside its transaction, which gets the row once the machine is lost.
	holder := n.connect("work")
	_, err := holder.Exec(t.Context(), "BEGIN; SELECT FROM couplet.alerts FOR UPDATE")
	n.must(err)
	n.write("people.csv", "id\nx\n")
	n.couplet(1, "run")
	n.await("EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'lost' AND wait_event_type = 'Lock')")
	n.lose()
	n.must(holder.Close(t.Context()))

	n.serve("survivor")
	n.equal("the text", next().Text, "hr has failed: https://sync.example.org/runs/2")
}
