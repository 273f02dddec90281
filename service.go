package couplet

import (
	"errors"
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/engine"
)

// ServiceSettings are what a program needs to run the streams unattended: the configuration's database,
// its section serve, and its streams. They hold secrets.
type ServiceSettings struct {
	// Database is a connection string. Empty leaves the connection to the PG* variables.
	Database string
	// Streams are in the order of [Client.Streams].
	Streams []StreamOutline
	// Tokens has each token's holder by token. The name is empty for one that is shared.
	Tokens map[string]string
	// Hosts are names by which the console may be reached, besides localhost and addresses.
	Hosts []string
	// URL, if set, is where people find the console.
	URL string
	// Webhook, if set, is where alerts are posted.
	Webhook string
	// WebhookFormat is "json" or "teams".
	WebhookFormat string
	// Workers is how many scheduled runs one process does at once.
	Workers int
	// Drain is how long runs may go on after the service is told to stop or reload.
	Drain time.Duration
	// Zone is that of the console, and of schedules that name none. It is nil for UTC.
	Zone *time.Location
}

// ServiceSettings reads nothing but the configuration. If a stream that is to run unattended lacks a variable
// or reads standard input, it returns a [ConfigError] beside the settings.
func (c *Client) ServiceSettings() (ServiceSettings, error) {
	serve := c.file.Serve
	settings := ServiceSettings{
		Database: c.file.Database, Tokens: serve.Tokens, Hosts: serve.Hosts, URL: serve.URL,
		Webhook: serve.Webhook, WebhookFormat: serve.WebhookFormat, Workers: serve.Workers, Drain: serve.Drain, Zone: serve.Zone,
	}
	problems := []error{serve.Unset.OrNil()}
	for _, name := range c.file.Order {
		s := c.file.Stream(name)
		o := outlineStream(c.file, s)
		settings.Streams = append(settings.Streams, o)
		switch unattended := o.Watched || s.Schedule != nil || len(s.After) > 0; {
		case o.Runnable || !unattended:
		case s.Unset != nil:
			problems = append(problems, s.Unset)
		default:
			problems = append(problems, config.Errorf(s.Line, "the stream %s reads standard input, so it cannot run unattended; give it a file, or remove schedule and after", s.Name))
		}
	}
	return settings, engine.Explain(c.file, errors.Join(problems...))
}
