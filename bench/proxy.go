package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

// link is a network between a client and the server. Each of its directions has the delay and the rate.
type link struct {
	delay, perByte time.Duration
}

// proxy carries loopback TCP connections over a link to the lab's server, and counts their bytes.
type proxy struct {
	link
	listener net.Listener
	// pass must be in a connection's first message: other users can reach the port, and the server asks for no password.
	pass           string
	sent, received atomic.Int64
	// up and down are when each direction is next free, in Unix nanoseconds. All connections share the rate.
	up, down atomic.Int64
}

// proxy starts on first use.
func (l *lab) proxy(over *link) (*proxy, error) {
	if p, ok := l.proxies[over]; ok {
		return p, nil
	}
	config, err := pgconn.ParseConfig(l.url("postgres"))
	if err != nil {
		return nil, err
	}
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{link: *over, listener: listener, pass: rand.Text()}
	l.proxies[over] = p
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, network, address)
		}
	}()
	return p, nil
}

func (p *proxy) url(database string) string {
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable&options=-cbench.pass%%3D%s", localpg.Superuser, p.listener.Addr(), database, p.pass)
}

func (p *proxy) serve(client net.Conn, network, address string) {
	defer client.Close()
	from := bufio.NewReader(client)
	size, err := from.Peek(4)
	if err != nil {
		return
	}
	if startup, _ := from.Peek(int(binary.BigEndian.Uint32(size))); !bytes.Contains(startup, []byte(p.pass)) {
		return
	}
	time.Sleep(2 * p.delay) // TCP's own handshake
	server, err := net.Dial(network, address)
	if err != nil {
		return
	}
	go p.carry(server, from, &p.sent, &p.up)
	p.carry(client, server, &p.received, &p.down)
}

// carry goes on reading while earlier chunks are under way, so that a stream pays the delay once.
func (p *proxy) carry(to io.WriteCloser, from io.Reader, count, free *atomic.Int64) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan chunk, 256)
	go func() {
		defer close(underWay)
		buffer := make([]byte, 16<<10)
		for {
			n, err := from.Read(buffer)
			count.Add(int64(n))
			underWay <- chunk{bytes.Clone(buffer[:n]), p.arrival(n, free)}
			if err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for c := range underWay {
		time.Sleep(time.Until(c.due))
		// A peer that has gone ends the other direction, and that ends this one.
		_, _ = to.Write(c.data)
	}
}

// arrival books the line for so many bytes, and says when they reach its other end.
func (k link) arrival(size int, free *atomic.Int64) time.Time {
	for {
		was := free.Load()
		next := max(was, time.Now().UnixNano()) + int64(size)*int64(k.perByte)
		if free.CompareAndSwap(was, next) {
			return time.Unix(0, next).Add(k.delay)
		}
	}
}
