package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	isolate(t)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// serveRaw answers with these bytes and hangs up.
func serveRaw(t *testing.T, response string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, response)
	})
}

func withPassword(location string) string {
	return strings.Replace(location, "://", "://ann:"+secret+"%2F@", 1)
}

func TestHTTPCredentialsFollowARedirectOnTheSameHost(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/old":
			http.Redirect(w, r, "/a.csv", http.StatusFound)
		case user == "ann" && password == secret+"/", r.Header.Get("Authorization") == "Bearer "+secret:
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, feed)
		default:
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		}
	})
	arrives(t, newFetcher(Options{}), withPassword(base)+"/old")
	arrives(t, newFetcher(Options{Token: secret + "\n"}), base+"/old")
	fails(t, newFetcher(Options{Token: secret + "x"}), base+"/old", "401 Unauthorized")
	fails(t, newFetcher(Options{Token: secret + "\nx"}), base+"/old", "Authorization")
	fails(t, newFetcher(Options{Token: secret}), withPassword(base), "remove one")
}

func TestHTTPCredentialsStayWithTheirHost(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Referer() != "" {
			t.Errorf("another server received %v", r.Header)
		}
		fmt.Fprint(w, feed)
	})
	redirect := http.RedirectHandler(other, http.StatusTemporaryRedirect)
	base := serve(t, redirect.ServeHTTP)
	arrives(t, newFetcher(Options{}), withPassword(base)+"/a.csv?sig="+secret)
	arrives(t, newFetcher(Options{Token: secret}), base)

	secure := httptest.NewTLSServer(redirect)
	defer secure.Close()
	f := newFetcher(Options{Token: secret})
	fails(t, f, secure.URL, "certificate")
	f.transport.TLSClientConfig = secure.Client().Transport.(*http.Transport).TLSClientConfig
	fails(t, f, secure.URL, "from https to http")
}

func TestHTTPRefusesWhatIsNotTheWholeFile(t *testing.T) {
	const ok, chunked = "HTTP/1.1 200 OK\r\n", "Transfer-Encoding: chunked\r\n\r\n"
	whole := func(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }
	for _, c := range []struct{ response, fact string }{
		{"", "cannot download"},
		{ok + "Content-Length: 9000\r\n\r\n" + feed[:14], "cut short after 14 bytes"},
		{ok + "Content-Length: 9000\r\n\r\n" + feed[:2048], "cut short after 2048 bytes"},
		{ok + chunked + "800\r\n" + feed[:2048] + "\r\n", "cut short after 2048 bytes"},
		{ok + "\r\n" + feed[:14], "Content-Length"},
		{ok + whole("\ufeff\n<!doctype html><title>Log in</title>"), "HTML page"},
		{ok + "Content-Type: text/html\r\n" + whole("<form>"), "HTML page"},
		{"HTTP/1.1 204 No Content\r\n\r\n", "204"},
		{"HTTP/1.1 206 Partial Content\r\n" + whole(feed[:14]), "206"},
		{"HTTP/1.1 503 " + secret + "\r\n" + whole(secret), "503 Service Unavailable"},
		{"HTTP/1.1 302 Found\r\nLocation: /%zz?sig=" + secret + "\r\n\r\n", "no valid URL"},
		{"HTTP/1.1 302 Found\r\nLocation: /?sig=" + secret + "\r\n\r\n", "more than 10 times"},
	} {
		fails(t, newFetcher(Options{}), withPassword(serveRaw(t, c.response))+"/a.csv?sig="+secret, c.fact)
	}
}

func TestAStalledDownloadEnds(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/a b.csv" {
			fmt.Fprint(w, feed[:10_000])
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	})
	f := newFetcher(Options{})
	f.idle = 50 * time.Millisecond
	fails(t, f, base+"/silent", "sent nothing for 50ms")
	fails(t, f, base+"/a%20b.csv", "sent nothing for 50ms")
	f.KnownHosts = write(t, filepath.Join(t.TempDir(), "hosts"), "")
	fails(t, f, withPassword("sftp://"+listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })+"/a.csv"), "sent nothing for 50ms")

	ctx, cancel := context.WithCancel(t.Context())
	d := must(Open(ctx, base+"/a%20b.csv?v=1", Options{}))
	defer d.Close()
	cancel()
	if _, err := io.ReadAll(d); !errors.Is(err, context.Canceled) || d.Name != "a b.csv" {
		t.Errorf("%q ended in %v; want a b.csv, cancelled", d.Name, err)
	}
}

func TestBadURLsAreRefusedUnquoted(t *testing.T) {
	base := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was made") })
	host := strings.TrimPrefix(base, "http://")
	f := newFetcher(Options{Endpoint: base})
	fails(t, f, "http://ann:"+secret+"%@"+host, "%25")
	fails(t, f, withPassword("ftp://"+host+"/a.csv"), "ftp:// is not supported")
	fails(t, f, withPassword("s3://feeds/a.csv"), "AWS_ACCESS_KEY_ID")
	fails(t, f, "s3://feeds/a.csv?sig="+secret, "%3F")
	fails(t, f, "s3://feeds", "file's name")
	fails(t, f, "sftp://"+host+"/a.csv", "no user")
	fails(t, newFetcher(Options{Endpoint: withPassword(base)}), "s3://feeds/a.csv", "endpoint is not valid")
}
