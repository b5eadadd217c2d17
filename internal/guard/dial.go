package guard

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"k8s.io/client-go/rest"
)

func (n Networks) dialer(timeout time.Duration) *net.Dialer {
	return &net.Dialer{Timeout: timeout, Control: func(_, address string, _ syscall.RawConn) error {
		if target, err := netip.ParseAddrPort(address); err != nil || !n.Permit(target.Addr()) {
			return errAddress
		}
		return nil
	}}
}

// Transport reaches only what the networks permit. The time is for connecting. It has no proxy, which would dial in its place.
func (n Networks) Transport(timeout time.Duration) *http.Transport {
	return &http.Transport{
		DialContext:            n.dialer(timeout).DialContext,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    timeout,
		MaxResponseHeaderBytes: 64 << 10,
		MaxIdleConns:           100,
		IdleConnTimeout:        30 * time.Second,
	}
}

// Confine does the same for the clients of a Kubernetes API. A proxy that the config names must itself be permitted.
func (n Networks) Confine(config *rest.Config, timeout time.Duration) {
	config.Dial = n.dialer(timeout).DialContext
	if config.Proxy == nil {
		// The default is the environment's.
		config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	}
}
