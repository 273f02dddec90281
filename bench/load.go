package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

var (
	nearby = &link{}
	// office has a round trip of 20 ms, and 100 Mbit/s each way.
	office = &link{delay: 10 * time.Millisecond, perByte: 80 * time.Nanosecond}
)

// over has both sides of a case connect through a link when they are timed.
func (c benchCase) over(k *link) benchCase {
	c.couplet.timed.link, c.baseline.timed.link = k, k
	return c
}

// serverLoad reports what one run of each side asks of the server.
func (c benchCase) serverLoad(ctx context.Context, l *lab) (string, error) {
	ours, theirs, err := l.prepareBoth(ctx, c.over(nearby))
	if err != nil {
		return "", err
	}
	theirLoad, want, err := l.load(ctx, theirs, c.rows)
	if err != nil {
		return "", err
	}
	ourLoad, got, err := l.load(ctx, ours, c.rows)
	if err != nil {
		return "", err
	}
	return "one run, 1% changed\n" + columns("side\tWAL MB\tsent MB\treceived MB\tdatabase MB\ttarget locked s\trun s",
		"baseline\t"+theirLoad, "Couplet\t"+ourLoad), sameRows(got, want)
}

func (l *lab) load(ctx context.Context, t trial, rows string) (line, digest string, err error) {
	if _, err := t.reset.run(ctx); err != nil {
		return "", "", err
	}
	conn, err := pgx.Connect(ctx, l.url(runDatabase))
	if err != nil {
		return "", "", err
	}
	defer conn.Close(ctx)
	p := l.proxies[nearby]
	p.sent.Store(0)
	p.received.Store(0)

	var since time.Time
	ended, watched := make(chan struct{}), make(chan error)
	go func() {
		var err error
		since, err = firstLock(ctx, conn, ended)
		watched <- err
	}()
	s, err := l.cost(ctx, t.timed)
	close(ended)
	if err := errors.Join(err, <-watched); err != nil {
		return "", "", err
	}
	locked := "too brief to see"
	if !since.IsZero() {
		locked = fmt.Sprintf("%.3f", max(s.end.Sub(since), 0).Seconds())
	}
	var size float64
	if err := conn.QueryRow(ctx, "SELECT pg_database_size(current_database())").Scan(&size); err != nil {
		return "", "", err
	}
	digest, err = l.digest(ctx, runDatabase, rows)
	return fmt.Sprintf("%.1f\t%.3f\t%.3f\t%.1f\t%s\t%.3f", s.walBytes/mb, float64(p.sent.Load())/mb, float64(p.received.Load())/mb,
		size/mb, locked, s.seconds), digest, err
}

// firstLock is when another connection is first seen with a table lock that writing or locking the target's rows takes.
// No row is locked before then. It is zero if the run ends first.
func firstLock(ctx context.Context, conn *pgx.Conn, ended <-chan struct{}) (time.Time, error) {
	const held = `SELECT EXISTS (SELECT FROM pg_locks
		WHERE relation = 'person'::regclass AND granted AND mode NOT IN ('AccessShareLock', 'ShareUpdateExclusiveLock'))`
	for {
		var seen bool
		if err := conn.QueryRow(ctx, held).Scan(&seen); err != nil || seen {
			return time.Now(), err
		}
		select {
		case <-ended:
			return time.Time{}, nil
		case <-time.After(2 * time.Millisecond):
		}
	}
}
