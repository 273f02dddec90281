package console

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const (
	contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
	maxBody = 4 << 20
)

// securityMiddleware sets security headers, limits the body's size, and refuses cross-origin requests and unknown host names.
func (c *console) securityMiddleware(next http.Handler) http.Handler {
	hosts := append([]string{"localhost"}, c.Settings.Hosts...)
	if public, err := url.Parse(c.Settings.URL); err == nil && public.Host != "" {
		hosts = append(hosts, public.Host)
	}
	next = http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(next), maxBody)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		// This stops DNS rebinding, which needs a host name, so IP addresses are allowed.
		host := hostName(r.Host)
		if _, err := netip.ParseAddr(host); err != nil && !slices.ContainsFunc(hosts, func(known string) bool { return hostName(known) == host }) {
			http.Error(w, "the console does not answer to this host name; add it under serve: hosts", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostName(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.Trim(host, "[]."))
}
