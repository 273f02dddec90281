package remote

import (
	"errors"
	"testing"

	"github.com/couplet-db/couplet/source"
)

func TestFailuresThatMayPassAreMarked(t *testing.T) {
	const noBody = "\r\nContent-Length: 0\r\n\r\n"
	for response, want := range map[string]bool{
		"":                              true,
		"HTTP/1.1 200 OK\r\nServer: x":  true,
		"HTTP/1.1 408 Timeout" + noBody: true,
		"HTTP/1.1 429 Slow" + noBody:    true,
		"HTTP/1.1 404 None" + noBody:    false,
	} {
		base := serveRaw(t, response)
		for _, location := range []string{base + "/a.csv", "s3://feeds/a.csv"} {
			_, err := Open(t.Context(), location, Options{Endpoint: base, Region: "eu-north-1"})
			if err == nil || errors.Is(err, source.ErrUnavailable) != want {
				t.Errorf("%s, answered with %q: got %v, want one that may pass = %t", location, response, err, want)
			}
		}
	}
}
