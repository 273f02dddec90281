package scheduler

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"github.com/couplet-db/couplet"
)

const (
	eventConflict = "conflict"
	eventFailure  = "failure"
	eventGuard    = "guard"
	eventRecovery = "recovery"
	eventStale    = "stale"
)

var headlines = map[string]string{
	eventConflict: "%s has new conflicts to review",
	eventFailure:  "%s has failed",
	eventGuard:    "%s was stopped by a guard",
	eventRecovery: "%s has recovered",
	eventStale:    "%s has had no success within its stale_after",
}

// Notice is a webhook to be posted.
type Notice struct {
	// ID is the same each time that one notice is posted.
	ID     string    `json:"id"`
	Event  string    `json:"event"`
	Time   time.Time `json:"time"`
	Stream string    `json:"stream,omitempty"`
	// Text is what a chat service shows. It holds nothing from a feed, since such a service would take that for markup.
	Text string          `json:"text"`
	URL  string          `json:"url,omitempty"`
	Run  *couplet.Report `json:"run,omitempty"`
}

// Kind implements [river.JobArgs].
func (n Notice) Kind() string { return kind("notice", n.Stream) }

// InsertOpts allows attempts for about six hours.
func (Notice) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: noticeQueue, MaxAttempts: 45}
}

func (s *Scheduler) notice(event, stream string, run *couplet.Report) Notice {
	n := Notice{ID: rand.Text(), Event: event, Time: time.Now(), Stream: stream, Text: fmt.Sprintf(headlines[event], stream), Run: run}
	page := "/streams/" + url.PathEscape(stream)
	if run != nil {
		n.Time, page = run.Finished, fmt.Sprint("/runs/", run.ID)
	}
	if s.settings.URL != "" {
		n.URL = strings.TrimRight(s.settings.URL, "/") + page
	}
	return n
}

type noticeWorker struct {
	river.WorkerDefaults[Notice]
	*Scheduler
}

func (w *noticeWorker) Work(ctx context.Context, job *river.Job[Notice]) error {
	defer w.trackJob(job.JobRow)()
	return w.post(ctx, job.Args)
}

func (*noticeWorker) NextRetry(job *river.Job[Notice]) time.Time {
	return time.Now().Add(retryDelay(job.Attempt))
}

var webhookClient = &http.Client{
	Timeout: 10 * time.Second,
	// Following a redirect would turn the POST into a GET, whose success would be mistaken for a delivery.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// post leaves the URL out of its errors: with many services it is the secret.
func (s *Scheduler) post(ctx context.Context, n Notice) error {
	if s.settings.Webhook == "" {
		return nil
	}
	err := send(ctx, s.settings.Webhook, payload(n, s.settings.WebhookFormat))
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		s.Log.Warn("the webhook was not delivered", "event", n.Event, "stream", n.Stream, "error", err)
	}
	return err
}

func send(ctx context.Context, address string, payload any) error {
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := webhookClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
