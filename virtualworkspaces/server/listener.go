package server

import (
	"net"
	"time"
)

// connectionStallTimeout is how long a connection may take no data. Over HTTP/2, a write deadline
// ends only a stream, and not even that while the connection's own write is stuck.
const connectionStallTimeout = 30 * time.Second

// impatientListener closes the connections of clients that have frozen.
type impatientListener struct {
	net.Listener
}

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	stall := time.AfterFunc(connectionStallTimeout, func() { _ = conn.Close() })
	stall.Stop()
	return impatientConn{conn, stall}, nil
}

// impatientConn is written to by TLS, one record at a time.
type impatientConn struct {
	net.Conn
	stall *time.Timer
}

func (c impatientConn) Write(data []byte) (int, error) {
	c.stall.Reset(connectionStallTimeout)
	defer c.stall.Stop()
	return c.Conn.Write(data)
}
