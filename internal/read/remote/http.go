package remote

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/source"
)

const maxRedirects = 10

var redirects = []int{
	http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

func (f fetcher) http(ctx context.Context, u *url.URL) (content, error) {
	response, err := f.get(ctx, u)
	if err != nil {
		return content{}, err
	}
	context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		return content{}, statusError(response.StatusCode)
	}
	if response.ContentLength < 0 && response.ProtoMajor < 2 && !slices.Contains(response.TransferEncoding, "chunked") {
		return content{}, errors.New("the server does not say where the file ends, so a cut download would pass for a whole one; " +
			"have it send Content-Length or use chunked encoding")
	}
	return content{response.Body, response.ContentLength, response.Header}, nil
}

func refusePage(t *transfer, body *bufio.Reader) error {
	head, _ := body.Peek(512) // The transfer keeps the error.
	if isPage(head, t.content.header.Get("Content-Type")) {
		return t.fail(errors.New("the server sent an HTML page, perhaps a login page, in place of the file; " +
			"check the credentials, and that the URL is that of the file itself"))
	}
	return t.failure()
}

// get follows redirects itself. An http.Client would pass credentials to subdomains and other ports,
// pass a signed query on as the Referer, and quote URLs in its errors.
func (f fetcher) get(ctx context.Context, u *url.URL) (*http.Response, error) {
	request := (&http.Request{Method: http.MethodGet, URL: u, Header: http.Header{"User-Agent": {"couplet"}}}).WithContext(ctx)
	switch password, _ := u.User.Password(); {
	case u.User != nil && f.Token != "":
		return nil, errors.New("there is both a token and a user in the URL; remove one")
	case u.User != nil:
		request.SetBasicAuth(u.User.Username(), password)
	case f.Token != "":
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(f.Token))
	}
	for range maxRedirects + 1 {
		response, err := f.RoundTrip(request)
		if err != nil || !slices.Contains(redirects, response.StatusCode) {
			return response, err
		}
		_ = response.Body.Close()
		from := request.URL
		to, err := response.Location()
		switch {
		case err != nil:
			return nil, errors.New("the server redirects to no valid URL; check the URL")
		case to.Scheme != "https" && to.Scheme != from.Scheme:
			return nil, fmt.Errorf("the server redirects from %s to %s, which is not secure; give the file's final URL", from.Scheme, to.Scheme)
		}
		request = request.Clone(ctx)
		request.URL = to
		if !strings.EqualFold(to.Host, from.Host) {
			request.Header.Del("Authorization")
		}
	}
	return nil, fmt.Errorf("the server redirects more than %d times; check the URL and the credentials", maxRedirects)
}

// RoundTrip sends one request, for HTTP and for S3.
func (f fetcher) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := f.transport.RoundTrip(request)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, source.Unavailable(errors.New("the server closed the connection before it answered; run again"))
	}
	return response, err
}

// statusError leaves out the server's own words, which may repeat the request.
func statusError(status int) error {
	advice := "check the URL"
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		advice = "check the token, or the user and password or the signature in the URL"
	case mayPass(status):
		return source.Unavailable(fmt.Errorf("the server answered %d %s; run again later", status, http.StatusText(status)))
	}
	return fmt.Errorf("the server answered %d %s; %s", status, http.StatusText(status), advice)
}

// mayPass reports whether the same request may succeed later.
func mayPass(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// isPage does not go by the declared type alone, since scripts often send CSV as text/html.
func isPage(head []byte, declared string) bool {
	head = bytes.TrimLeft(head, "\ufeff \t\r\n")
	return strings.HasPrefix(http.DetectContentType(head), "text/html") ||
		strings.Contains(strings.ToLower(declared), "html") && bytes.HasPrefix(head, []byte("<"))
}
