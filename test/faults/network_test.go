//go:build long && linux

package faults

import (
	"net"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

// network is a TCP proxy between one process and the lab's server, which can drop every packet as if that process's machine were lost.
type network struct {
	*lab
	url string

	mu   sync.Mutex
	lost bool
	// toServer are the connections to the server, and all those of both sides.
	toServer, all []*net.TCPConn
}

// newNetwork makes a lab with a server that also listens on TCP, and a database "work".
func newNetwork(t *testing.T) *network {
	port := (&lab{T: t}).freePort()
	n := &network{lab: newLab(t, localpg.Options{Settings: map[string]string{"listen_addresses": "127.0.0.1", "port": port}})}
	n.sql("postgres", "CREATE DATABASE work")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	n.must(err)
	n.url = "postgres://postgres@" + listener.Addr().String() + "/work?sslmode=disable"
	n.Cleanup(func() {
		listener.Close()
		n.restore()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			n.join(client.(*net.TCPConn), "127.0.0.1:"+port)
		}
	}()
	return n
}

func (n *network) join(client *net.TCPConn, address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.all = append(n.all, client); n.lost {
		return
	}
	// The proxy's own keepalives would be a sign of life.
	conn, err := (&net.Dialer{KeepAlive: -1}).Dial("tcp", address)
	if err != nil {
		client.Close()
		return
	}
	server := conn.(*net.TCPConn)
	n.toServer, n.all = append(n.toServer, server), append(n.all, server)
	go n.carry(client, server)
	go n.carry(server, client)
}

func (n *network) carry(from, to *net.TCPConn) {
	for buffer := make([]byte, 64<<10); ; {
		size, err := from.Read(buffer)
		n.mu.Lock()
		lost := n.lost
		if !lost && err == nil {
			_, err = to.Write(buffer[:size])
		}
		if !lost && err != nil {
			from.Close()
			to.Close()
		}
		if n.mu.Unlock(); lost || err != nil {
			return
		}
	}
}

// lose stops the traffic with no FIN or RST. A socket filter has the kernel drop the server's packets, whose keepalives it would otherwise answer.
func (n *network) lose() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lost = true
	dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	for _, conn := range n.toServer {
		raw, err := conn.SyscallConn()
		n.must(err)
		_ = raw.Control(func(fd uintptr) { // It fails only for a closed connection.
			// Data that is not acknowledged yet would be sent again and again, which is a sign of life too.
			for unsent := 1; unsent > 0 && err == nil && established(fd); <-time.After(time.Millisecond) {
				unsent, err = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ)
			}
			n.must(err)
			n.must(unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll))
		})
	}
}

func established(fd uintptr) bool {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	return err == nil && info.State == unix.BPF_TCP_ESTABLISHED
}

// restore closes the old connections, as the server would on hearing from them, and lets new ones through.
func (n *network) restore() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.all {
		conn.Close()
	}
	n.lost, n.toServer, n.all = false, nil, nil
}
