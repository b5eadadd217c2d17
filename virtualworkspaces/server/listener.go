package server

import (
	"net"
	"time"
)

// connectionStallTimeout is how long a connection may take no data. Over HTTP/2, a write deadline
// ends only a stream, and not even that while the connection's own write is stuck.
const connectionStallTimeout = 30 * time.Second

// writeTimeoutListener closes the connections of clients that have frozen.
type writeTimeoutListener struct {
	net.Listener
}

func (l writeTimeoutListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	stall := time.AfterFunc(connectionStallTimeout, func() { _ = conn.Close() })
	stall.Stop()
	return writeTimeoutConn{conn, stall}, nil
}

// writeTimeoutConn is written to by TLS, one record at a time.
type writeTimeoutConn struct {
	net.Conn
	stall *time.Timer
}

func (c writeTimeoutConn) Write(data []byte) (int, error) {
	c.stall.Reset(connectionStallTimeout)
	defer c.stall.Stop()
	return c.Conn.Write(data)
}
