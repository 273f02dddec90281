package remote

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

func TestS3(t *testing.T) {
	const object = "s3://feeds/in/a%20b.csv"
	store := s3mem.New()
	if err := store.CreateBucket("feeds"); err != nil {
		t.Fatal(err)
	}
	meta := map[string]string{"Last-Modified": "Mon, 02 Jan 2006 15:04:05 GMT"}
	must(store.PutObject("feeds", "in/a b.csv", meta, strings.NewReader(feed), int64(len(feed)), nil))
	service := gofakes3.New(store).Server()
	var signature atomic.Value
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		signature.Store(r.Header.Get("Authorization"))
		service.ServeHTTP(w, r)
	})
	signed := func(region, want string) {
		t.Helper()
		arrives(t, newFetcher(Options{Endpoint: endpoint, Region: region}), object)
		if got := signature.Load().(string); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("signed with %q, want %q", got, want)
		}
	}
	home := isolate(t)
	signed("", "")
	write(t, filepath.Join(home, ".aws", "credentials"), "[default]\naws_access_key_id=FILE\naws_secret_access_key="+secret)
	signed("", "Credential=FILE/")
	t.Setenv("AWS_PROFILE", "absent")
	f := newFetcher(Options{Endpoint: endpoint})
	fails(t, f, object, `profile "absent"`)
	t.Setenv("AWS_ACCESS_KEY_ID", "ENV")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	signed("", "Credential=ENV/")
	signed("eu-north-1", "/eu-north-1/s3/")
	fails(t, f, "s3://feeds/absent.csv", "NoSuchKey")
	fails(t, f, "s3://absent/a.csv", "NoSuchBucket")
}

func TestS3RefusesWhatIsNotTheWholeObject(t *testing.T) {
	const (
		ok     = "HTTP/1.1 200 OK\r\nLast-Modified: Mon, 02 Jan 2006 15:04:05 GMT\r\n"
		denial = "<Error><Code>AccessDenied</Code><Message>" + secret + "</Message></Error>"
	)
	for fact, response := range map[string]string{
		"cut short after 14 bytes":  ok + "Content-Length: 9000\r\n\r\n" + feed[:14],
		"object's size":             ok + "\r\n" + feed[:14],
		"no credentials were found": fmt.Sprintf("HTTP/1.1 403 Forbidden\r\nContent-Length: %d\r\n\r\n%s", len(denial), denial),
	} {
		fails(t, newFetcher(Options{Endpoint: serveRaw(t, response), Region: "us-east-1"}), "s3://feeds/a.csv", fact)
	}
}
