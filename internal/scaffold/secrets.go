package scaffold

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/read/remote"
)

var (
	setting   = regexp.MustCompile(`(?s)\s*(\w+)\s*=\s*('(?:\\.|[^'\\])*'|(?:\\.|\S)*)`)
	nonLetter = regexp.MustCompile(`[^A-Z0-9]+`)
)

func isPassword(key string) bool { return strings.HasSuffix(strings.ToLower(key), "password") }

// WithoutPassword takes the passwords out of a connection string. It fails where it cannot be sure of that.
func WithoutPassword(database string) (string, bool) {
	if !strings.HasPrefix(database, "postgres://") && !strings.HasPrefix(database, "postgresql://") {
		kept := setting.ReplaceAllStringFunc(database, func(pair string) string {
			if isPassword(setting.FindStringSubmatch(pair)[1]) {
				return ""
			}
			return pair
		})
		return strings.TrimSpace(kept), strings.TrimSpace(setting.ReplaceAllString(database, "")) == ""
	}
	// The text is cut, not parsed and rebuilt, so that the rest keeps its spelling.
	scheme, rest, _ := strings.Cut(database, "://")
	authority, _, _ := strings.Cut(rest, "/")
	user := ""
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		user, _, _ = strings.Cut(rest[:at], ":")
		user, rest = user+"@", rest[at+1:]
	}
	place, query, _ := strings.Cut(rest, "?")
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		key, err := url.QueryUnescape(key)
		return err != nil || isPassword(key)
	})
	kept := strings.TrimSuffix(place+"?"+strings.Join(pairs, "&"), "?")
	return scheme + "://" + user + kept, !strings.Contains(place, "@") && !strings.Contains(user, "?")
}

// MayHoldSecret reports whether text is a URL with more to it than a user, a host and a path.
func MayHoldSecret(text string) bool {
	if !remote.IsURL(text) {
		return false
	}
	u, err := url.Parse(text)
	if err != nil {
		return true
	}
	// Over HTTP, a user with no password is often a token.
	_, hasPassword := u.User.Password()
	return hasPassword || u.User != nil && u.Scheme != "sftp" || u.RawQuery != "" || u.Fragment != ""
}

// Variable makes a variable's name of any words.
func Variable(words string) string {
	return strings.TrimLeft(nonLetter.ReplaceAllString(strings.ToUpper(words), "_"), "_0123456789")
}
