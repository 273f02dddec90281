package tempserver

import (
	"net"
	"strconv"
)

// FreePorts returns n different ports of 127.0.0.1, for a server that cannot listen on a socket.
func FreePorts(n int) (ports []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
