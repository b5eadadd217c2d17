package guard

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"k8s.io/client-go/rest"
)

// dialer's errors name no address, which would tell a tenant what the platform's own names resolve to.
func (n Networks) dialer(timeout time.Duration) func(ctx context.Context, network, address string) (net.Conn, error) {
	guarded := &net.Dialer{Timeout: timeout, Control: func(_, address string, _ syscall.RawConn) error {
		if target, err := netip.ParseAddrPort(address); err != nil || !n.Permit(target.Addr()) {
			return errAddress
		}
		return nil
	}}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := guarded.DialContext(ctx, network, address)
		if err != nil {
			return nil, Explain(ctx, err, timeout)
		}
		return conn, nil
	}
}

// Transport reaches only what the networks permit. The time is for connecting. It has no proxy, which would dial in its place.
func (n Networks) Transport(timeout time.Duration) *http.Transport {
	return &http.Transport{
		DialContext:            n.dialer(timeout),
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    timeout,
		MaxResponseHeaderBytes: 64 << 10,
		MaxIdleConns:           100,
		IdleConnTimeout:        30 * time.Second,
	}
}

// Confine does the same for the clients of a Kubernetes API. A proxy that the config names must itself be permitted.
func (n Networks) Confine(config *rest.Config, timeout time.Duration) {
	config.Dial = n.dialer(timeout)
	if config.Proxy == nil {
		// The default is the environment's.
		config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	}
}
