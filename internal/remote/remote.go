// Package remote downloads a file from a URL.
package remote

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"
)

// Options hold what a URL does not say.
type Options struct {
	// Token is sent to an HTTP server as a bearer token.
	Token string
	// Endpoint and Region are those of an S3 service.
	Endpoint, Region string
	// IdentityFile and KnownHosts are paths, for SFTP.
	IdentityFile, KnownHosts string
}

// Download is a file's content. Reading one that was cut short ends in an error, never in io.EOF.
type Download struct {
	io.ReadCloser
	// Name is the last element of the path.
	Name string
}

// IsURL tells a URL from a path.
func IsURL(location string) bool { return strings.Contains(location, "://") }

// Redact returns a path as it is, and a URL without the parts that may hold a secret.
func Redact(location string) string {
	if !IsURL(location) {
		return location
	}
	u, err := url.Parse(location)
	if err != nil {
		return "an invalid URL"
	}
	return u.Scheme + "://" + u.Host + u.Path
}

// Open starts a download.
func Open(_ context.Context, location string, _ Options) (*Download, error) {
	return nil, fmt.Errorf("%s: the scheme is not supported", Redact(location))
}
