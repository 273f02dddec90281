//go:build long && linux

package faults

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// wire stands between the command and the lab's server, and has a fault strike at one step.
// A step is a request that the client waits on, or the start or end of the data of a COPY.
type wire struct {
	dir string

	mu     sync.Mutex
	steps  []string
	at     int
	strike func(*link)
}

// link is one connection, stopped before a step.
type link struct {
	client, server net.Conn
	request        []byte
	muted          atomic.Bool
	answered       chan struct{}
}

// send passes the request on, and gives the server a moment to answer. The client never hears that.
func (k *link) send() {
	k.muted.Store(true)
	_, _ = k.server.Write(k.request)
	select {
	case <-k.answered:
	case <-time.After(map[bool]time.Duration{true: 0, false: 5 * time.Second}[k.request[0] == 'd']):
	}
}

func (k *link) cut() {
	k.client.Close()
	k.server.Close()
}

func (l *lab) newWire() *wire {
	dir, err := os.MkdirTemp("", "wire") // The test's own directory is too long a name for a socket.
	l.must(err)
	config, err := pgconn.ParseConfig(l.url("postgres"))
	l.must(err)
	listener, err := net.Listen("unix", filepath.Join(dir, ".s.PGSQL.5432"))
	l.must(err)
	l.Cleanup(func() {
		listener.Close()
		os.RemoveAll(dir)
	})
	w := &wire{dir: dir}
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial(network, address); err == nil {
				go w.carry(&link{client: client, server: server, answered: make(chan struct{}, 1)})
			} else {
				client.Close()
			}
		}
	}()
	return w
}

func (w *wire) url(database string) string {
	return "postgres://postgres@/" + database + "?host=" + w.dir
}

// arm starts the count of steps again, from 1, and returns the steps so far.
func (w *wire) arm(at int, strike func(*link)) (steps []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	steps, w.steps, w.at, w.strike = w.steps, nil, at, strike
	return steps
}

// A command that takes over a second also makes these requests, on another connection. As steps they would shift the count.
var monitoring = regexp.MustCompile(`^(SELECT couplet\.note_progress|-- ping)|pg_blocking_pids\(\$1\)`)

func (w *wire) count(step string) func(*link) {
	if monitoring.MatchString(step) {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.steps = append(w.steps, step); len(w.steps) == w.at {
		return w.strike
	}
	return nil
}

func (w *wire) carry(k *link) {
	go k.answer()
	from, head, last, step := bufio.NewReader(k.client), 4, byte(0), "" // The first message has no type.
	for ; ; head = 5 {
		size, err := from.Peek(head)
		if err == nil {
			k.request = make([]byte, head-4+int(binary.BigEndian.Uint32(size[head-4:])))
			_, err = io.ReadFull(from, k.request)
		}
		if err != nil {
			k.cut()
			return
		}
		kind := k.request[0]
		if kind == 'Q' || kind == 'P' {
			step = strings.Trim(string(k.request[head:]), "\x00")
		}
		if kind == 'Q' || kind == 'S' || kind == 'c' || kind == 'd' && last != 'd' {
			if strike := w.count(step); strike != nil {
				strike(k)
				return
			}
		}
		last = kind
		_, _ = k.server.Write(k.request) // The other direction sees a server that has gone.
	}
}

func (k *link) answer() {
	defer k.cut()
	for buffer := make([]byte, 64<<10); ; {
		n, err := k.server.Read(buffer)
		if !k.muted.Load() {
			_, _ = k.client.Write(buffer[:n])
		} else if len(k.answered) == 0 {
			k.answered <- struct{}{}
		}
		if err != nil {
			return
		}
	}
}
