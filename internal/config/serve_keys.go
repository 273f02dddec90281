package config

import (
	"fmt"
	"net/url"
	"strings"
	"time"
)

// Serve holds the settings of the service.
type Serve struct {
	// Tokens maps each token to its owner's name, which is empty for a shared token.
	Tokens map[string]string
	// Hosts are names by which the console may be reached, besides localhost and addresses.
	Hosts []string
	// URL, if set, is where people find the console.
	URL     string
	Webhook string
	// WebhookFormat is "json" or "teams".
	WebhookFormat string
	Workers       int
	Drain         time.Duration
	// Zone is nil for UTC.
	Zone *time.Location
	// Unset lists the variables that these settings lack. Only the service needs them.
	Unset Error
}

var defaultServe = Serve{WebhookFormat: "json", Workers: 4, Drain: time.Minute}

const minToken = 16

var serveSettings = object("serve",
	optional("token", "The console's token, or a map from people's names to their own tokens. Default: one is generated and printed at start.",
		confidential(tokens), func(s *Serve) *map[string]string { return &s.Tokens }),
	optional("hosts", "Host names by which the console may be reached, besides localhost, addresses and that of url.",
		listOf(nonEmpty("a host name")), func(s *Serve) *[]string { return &s.Hosts }),
	optional("url", "Where people find the console, for links in webhooks.",
		webAddress, func(s *Serve) *string { return &s.URL }),
	optional("webhook", "A URL to which failures, recoveries, guard stops and stale streams are posted.",
		confidential(webAddress), func(s *Serve) *string { return &s.Webhook }),
	optional("webhook_format", "What is posted to webhook: json, which also suits Slack, or teams, a card for a Microsoft Teams workflow. Default: json.",
		oneOf("json", "teams"), func(s *Serve) *string { return &s.WebhookFormat }),
	optional("workers", "How many scheduled runs one process does at once. Default: 4.",
		count.then(func(d *decoder, n node, workers *int) {
			if *workers < 1 || *workers > 1000 {
				d.refuse(n, "must be from 1 to 1000")
			}
		}), func(s *Serve) *int { return &s.Workers }),
	optional("drain", "How long runs may go on after SIGTERM or a reload, before they are rolled back and queued again. Default: 1m.",
		duration, func(s *Serve) *time.Duration { return &s.Drain }),
	optional("timezone", "The time zone of the console, and of schedules that have no timezone of their own. Default: UTC.",
		zone, func(s *Serve) **time.Location { return &s.Zone }),
)

var serveKeys = reader[Serve]{schema: serveSettings.schema, read: func(d *decoder, n node, s *Serve) {
	own := *d
	own.unset = &s.Unset
	serveSettings.read(&own, n, s)
}}

// secret is like scalar, but never shows the value in an error.
func secret(want string, valid func(string) bool) reader[string] {
	return single(want, func(d *decoder, n node, into *string) {
		if text, complete := d.substitute(n, n.text); complete && valid(text) {
			*into = text
		} else if complete {
			d.refuse(n, "must be %s", want)
		}
	})
}

var webAddress = secret("an http:// or https:// URL", func(s string) bool {
	u, err := url.Parse(s)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
})

var oneToken = secret(fmt.Sprintf("a token of at least %d characters, with no spaces", minToken), func(s string) bool {
	return len(s) >= minToken && !strings.ContainsAny(s, whitespace)
})

var tokens = forms[map[string]string]{
	want: "a token, or a map from names to tokens",
	scalar: reader[map[string]string]{schema: oneToken.schema, read: func(d *decoder, n node, into *map[string]string) {
		var shared string
		oneToken.read(d, n, &shared)
		*into = map[string]string{shared: ""}
	}},
	mapping: reader[map[string]string]{schema: entriesOf("", oneToken).schema, read: func(d *decoder, n node, into *map[string]string) {
		*into = map[string]string{}
		entriesOf("", oneToken.then(func(d *decoder, n node, own *string) {
			if other, taken := (*into)[*own]; taken && *own != "" {
				d.refuse(n, "has the same token as %s; give each their own", other)
			}
			(*into)[*own] = n.key
		})).then(atLeastOne).read(d, n, new([]string))
	}},
}.reader()
