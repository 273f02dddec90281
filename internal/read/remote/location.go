package remote

import (
	"errors"
	"net/url"
	"strings"
)

// errInvalidURL quotes nothing: in a URL that does not parse, any part may be the password.
var errInvalidURL = errors.New("the file's URL is not valid; it needs a host, and in a password or path " +
	"write @ as %40 and % as %25, and in a password / as %2F, ? as %3F, # as %23 and a space as %20")

// IsURL tells a URL from a path.
func IsURL(location string) bool { return strings.Contains(location, "://") }

// Redact returns a path as it is, and a URL without the parts that may hold a secret.
func Redact(location string) string {
	if !IsURL(location) {
		return location
	}
	u, err := parse(location)
	if err != nil {
		return "an invalid URL"
	}
	// Parameters such as ;jsessionid= are as secret as a query.
	path, _, _ := strings.Cut(u.EscapedPath(), ";")
	return u.Scheme + "://" + u.Host + path
}

func parse(location string) (*url.URL, error) {
	u, err := url.Parse(location)
	if err != nil || u.Hostname() == "" {
		return nil, errInvalidURL
	}
	// In user:12/34@host, a password with a bare slash would pass for a port and a path.
	_, rest, _ := strings.Cut(location, "://")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 && strings.Contains(rest[:end], ":") && strings.Contains(rest[end:], "@") {
		return nil, errInvalidURL
	}
	return u, nil
}
