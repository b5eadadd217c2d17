package localstack

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

// A stack takes a block of ports, below the range that the kernel gives to
// outgoing connections. It listens on the first itself, which keeps other
// stacks off the ports of modules that are not running.
const (
	firstBlock = 20000
	blockSize  = 40
	blockCount = 300
)

// port is an offset in the block. Add new ones at the end, so that URLs stay as they are.
type port int

const (
	portReservation port = iota
	portKCP
	portEtcdClient
	portEtcdPeer
	portMarketplace
	portMarketplaceHealth
	portMarketplaceMetrics
	portControllerHealth
	portControllerMetrics
	portContent
	portValidator
	portPortal
	portLookup
	portTerminal
	portContentHealth
	portContentMetrics
	portContentControllerHealth
	portContentControllerMetrics
	portTerminalWebhook
	portTerminalHealth
	portTerminalMetrics
	portModulesWebhook
	portModulesHealth
	portModulesMetrics
	_
	_
	_
	_
	portPortalHealth
	portPortalMetrics
	portPages
	portLookupHealth
	portLookupMetrics
	portPluginsWebhook
	portPluginsHealth
	portPluginsMetrics
	portFrontProxy
	portSampleHealth
)

// reservePorts takes the preferred block if all of it is free, and else another.
func reservePorts(ctx context.Context, preferred int) (base int, reservation net.Listener, err error) {
	candidates := []int{preferred}
	for _, block := range rand.Perm(blockCount) { //nolint:gosec // Ports are no secret.
		candidates = append(candidates, firstBlock+block*blockSize)
	}
	for _, base := range candidates {
		if base >= firstBlock {
			if reservation := reserveBlock(ctx, base); reservation != nil {
				return base, reservation, nil
			}
		}
	}
	return 0, nil, errors.New("found no free ports on " + loopback)
}

func reserveBlock(ctx context.Context, base int) net.Listener {
	listen := func(offset int) (net.Listener, error) {
		return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, strconv.Itoa(base+offset)))
	}
	reservation, err := listen(int(portReservation))
	if err != nil {
		return nil
	}
	for offset := 1; offset < blockSize; offset++ {
		probe, err := listen(offset)
		if err != nil {
			_ = reservation.Close()
			return nil
		}
		_ = probe.Close()
	}
	return reservation
}

func (s *Stack) port(p port) string { return strconv.Itoa(s.state.BasePort + int(p)) }

func (s *Stack) host() string { return cmp.Or(s.opts.Address, loopback) }

func (s *Stack) address(p port) string { return net.JoinHostPort(s.host(), s.port(p)) }

func (s *Stack) url(p port) string { return "https://" + s.address(p) }

// KCPURL is kcp's URL, without a path. It is the front-proxy's, if there is one.
func (s *Stack) KCPURL() string {
	if s.proxyBinary != "" {
		return s.url(portFrontProxy)
	}
	return s.ShardURL()
}

// ShardURL leads past any front-proxy. It is the same with and without one.
func (s *Stack) ShardURL() string { return s.url(portKCP) }

// MarketplaceURL is the virtual workspace's URL, up to its /clusters/.
func (s *Stack) MarketplaceURL() string { return s.url(portMarketplace) + "/services/marketplace" }
