package service_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/server/scheduler"
	"github.com/couplet-db/couplet/internal/server/service"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const people = "couples: [{name: people, target: person, handle: [id]}]"

// site is a database with a table person, and a configuration that a service can be started on.
type site struct {
	*pgtest.DB
	t          *testing.T
	dir        string
	url, token string
	vars       map[string]string
	reload     chan os.Signal
	log        *transcript
	stop       func()
}

func newSite(t *testing.T, serve string, streams ...string) *site {
	t.Parallel()
	s := &site{DB: pgtest.New(t), t: t, dir: t.TempDir(), reload: make(chan os.Signal), log: newTranscript()}
	s.Exec("CREATE TABLE person (id int PRIMARY KEY, name text, city text)")
	s.configure(serve, streams...)
	s.deliver(3, "Oslo")
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) equal(got, want any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Fatalf("-want +got:\n%s", diff)
	}
}

func (s *site) mentions(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Fatalf("%q is not in\n%s", part, text)
		}
	}
}

// write replaces a file atomically, since a run may be reading it.
func (s *site) write(name, content string) {
	s.t.Helper()
	s.must(os.WriteFile(filepath.Join(s.dir, ".next"), []byte(content), 0o600))
	s.must(os.Rename(filepath.Join(s.dir, ".next"), filepath.Join(s.dir, name)))
}

func (s *site) configure(serve string, streams ...string) {
	s.write("couplet.yaml", fmt.Sprintf("database: %q\nserve: {%s}\nstreams:\n  %s\n", s.URL, serve, strings.Join(streams, "\n  ")))
}

// deliver writes people.csv.
func (s *site) deliver(rows int, city string) {
	lines := []string{"id,name,city"}
	for id := 1; id <= rows; id++ {
		lines = append(lines, fmt.Sprintf("%d,Name %[1]d,%s", id, city))
	}
	s.write("people.csv", strings.Join(lines, "\n")+"\n")
}

func (s *site) open() (*couplet.Client, error) {
	return couplet.Open(filepath.Join(s.dir, "couplet.yaml"), couplet.Options{Vars: s.vars})
}

// run runs the stream hr from outside the service.
func (s *site) run() error {
	client, err := s.open()
	s.must(err)
	defer client.Close()
	_, err = client.Run(s.t.Context(), "hr", couplet.RunOptions{})
	return err
}

// start returns once the service answers. Unless a token is given, it reads the one that is printed.
func (s *site) start(token ...string) {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := service.Run(ctx, service.Options{
			Open: s.open, Listen: "127.0.0.1:0", Reload: s.reload, Out: out, Log: slog.New(slog.NewTextHandler(s.log, nil)),
		})
		out.CloseWithError(err)
		ended <- err
	}()
	s.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil || s.t.Failed() {
			s.t.Errorf("the service returned %v, and logged:\n%s", err, s.log)
		}
	})
	s.t.Cleanup(s.stop)
	lines := bufio.NewReader(printed)
	_, err := fmt.Fscanf(lines, "console: %s\n", &s.url)
	if s.token = strings.Join(token, ""); err == nil && s.token == "" {
		_, err = fmt.Fscanf(lines, "token: %s\n", &s.token)
	}
	s.must(err)
}

func (s *site) hangUp() { s.reload <- syscall.SIGHUP }

var direct = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// ask sends "METHOD /path", with any headers as name and value, and requires a status.
func (s *site) ask(status int, line, body string, headers ...string) (string, http.Header) {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	s.must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := direct.Do(request)
	s.must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if s.must(err); response.StatusCode != status {
		s.t.Fatalf("%s: status %d, want %d\n%s", line, response.StatusCode, status, answer)
	}
	return string(answer), response.Header
}

func (s *site) api(status int, line string, body ...string) string {
	s.t.Helper()
	answer, _ := s.ask(status, line, strings.Join(body, ""), "Authorization", "Bearer "+s.token, "From", "Dana")
	return answer
}

func decode[T any](s *site, text string) (value T) {
	s.t.Helper()
	s.must(json.Unmarshal([]byte(text), &value))
	return value
}

// awaitRuns returns once the history has n runs that meet a condition.
func (s *site) awaitRuns(n int, condition string) {
	s.t.Helper()
	s.Await(fmt.Sprintf("(SELECT count(*) FROM couplet.runs WHERE %s) >= %d", condition, n))
}

// lockPerson keeps a run that changes the row 1 waiting until the function is called.
func (s *site) lockPerson() func() {
	conn := s.Connect()
	_, err := conn.Exec(s.t.Context(), "BEGIN; SELECT FROM person WHERE id = 1 FOR UPDATE")
	s.must(err)
	return func() { s.must(conn.Close(s.t.Context())) }
}

// transcript is a log that can be waited on.
type transcript struct {
	changed *sync.Cond
	text    strings.Builder
}

func newTranscript() *transcript { return &transcript{changed: sync.NewCond(&sync.Mutex{})} }

func (l *transcript) Write(p []byte) (int, error) {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	l.changed.Broadcast()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	return l.text.String()
}

func (s *site) awaitLog(part string) {
	s.t.Helper()
	const timedOut = "\ntimed out\n"
	defer time.AfterFunc(time.Minute, func() { fmt.Fprint(s.log, timedOut) }).Stop()
	s.log.changed.L.Lock()
	for !strings.Contains(s.log.text.String(), part) && !strings.Contains(s.log.text.String(), timedOut) {
		s.log.changed.Wait()
	}
	s.log.changed.L.Unlock()
	s.mentions(s.log.String(), part)
}

// receiver takes webhooks, but refuses the first. The function returns the next that it took.
func (s *site) receiver() (url string, next func() scheduler.Notice) {
	notices := make(chan scheduler.Notice, 100)
	var first sync.Once
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n scheduler.Notice
		err := json.NewDecoder(r.Body).Decode(&n)
		if first.Do(func() { err = io.EOF }); err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		notices <- n
	}))
	s.t.Cleanup(server.Close)
	return server.URL + "/hook-secret", func() (n scheduler.Notice) {
		s.t.Helper()
		select {
		case n = <-notices:
		case <-time.After(time.Minute):
			s.t.Fatal("no webhook came")
		}
		return n
	}
}
