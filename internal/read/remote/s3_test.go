package remote

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

// Amazon's answers are played here, since SeaweedFS accepts any region. The object has an Expires that is no date.
func TestS3FollowsABucketToItsRegion(t *testing.T) {
	for status, code := range map[int]string{http.StatusMovedPermanently: "PermanentRedirect", http.StatusBadRequest: "AuthorizationHeaderMalformed"} {
		endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/s3/") {
				w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
				http.Error(w, "<Error><Code>"+code+"</Code></Error>", status)
				return
			}
			w.Header().Set("Expires", "0")
			http.ServeContent(w, r, "a.csv", time.Now(), strings.NewReader(feed))
		})
		t.Setenv("AWS_ACCESS_KEY_ID", "ENV")
		t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
		for _, region := range []string{"", "us-west-2"} {
			t.Setenv("AWS_REGION", region)
			arrives(t, newFetcher(Options{Endpoint: endpoint}), "s3://feeds/a.csv")
			arrives(t, newFetcher(Options{Endpoint: endpoint + "/s3"}), "s3://feeds/a.csv")
		}
	}
}

func TestS3RefusesWhatIsNotTheWholeObject(t *testing.T) {
	const (
		ok     = "HTTP/1.1 200 OK\r\nLast-Modified: Mon, 02 Jan 2006 15:04:05 GMT\r\n"
		denial = "<Error><Code>AccessDenied</Code><Message>" + secret + "</Message></Error>"
	)
	for fact, response := range map[string]string{
		"cut short after 14 bytes":  ok + "Content-Length: 9000\r\n\r\n" + feed[:14],
		"object's size":             ok + "\r\n" + feed[:14],
		"only a part":               strings.Replace(ok, "200 OK", "206 Partial Content", 1) + "Content-Length: 14\r\n\r\n" + feed[:14],
		"no credentials were found": fmt.Sprintf("HTTP/1.1 403 Forbidden\r\nContent-Length: %d\r\n\r\n%s", len(denial), denial),
	} {
		fails(t, newFetcher(Options{Endpoint: serveRaw(t, response), Region: "us-east-1"}), "s3://feeds/a.csv", fact)
	}
}
