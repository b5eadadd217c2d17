package lookup

import (
	"crypto/sha256"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

// Failed logins are limited for each name from one address, so that a stranger does not lock the client out,
// and more loosely for each name from anywhere, so that many addresses gain little.
const (
	burstFromOne, intervalFromOne = 5, 10 * time.Second
	burstFromAll, intervalFromAll = 50, time.Second
	// remembered bounds each of the tables.
	remembered = 10_000
)

type attempt struct {
	name, address string
	exists        bool
}

// failures counts failed logins in one replica.
type failures struct {
	mu sync.Mutex
	// Names that exist have a table of their own, which no flood of other names can empty.
	fromOne, ofKnown, ofUnknown *lru.Cache
}

func newFailures() *failures {
	return &failures{fromOne: lru.New(remembered), ofKnown: lru.New(remembered), ofUnknown: lru.New(remembered)}
}

// admit returns how long to wait if the attempt is over a limit, whether or not it is right. Else it counts a wrong one.
func (f *failures) admit(now time.Time, a attempt, right bool) (wait time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	byName := f.ofUnknown
	if a.exists {
		byName = f.ofKnown
	}
	limiters := []*rate.Limiter{
		limiter(f.fromOne, networkOf(a.address)+" "+a.name, intervalFromOne, burstFromOne),
		limiter(byName, a.name, intervalFromAll, burstFromAll),
	}
	for _, l := range limiters {
		wait = max(wait, time.Duration((1-l.TokensAt(now))/float64(l.Limit())*float64(time.Second)))
	}
	if wait == 0 && !right {
		for _, l := range limiters {
			l.AllowN(now, 1)
		}
	}
	return wait
}

func limiter(table *lru.Cache, name string, interval time.Duration, burst int) *rate.Limiter {
	// A name can be as long as a request.
	key := sha256.Sum256([]byte(name))
	known, exists := table.Get(key)
	if !exists {
		known = rate.NewLimiter(rate.Every(interval), burst)
		table.Add(key, known)
	}
	return known.(*rate.Limiter)
}

// networkOf takes a /64 for one address, as that is what one machine gets of IPv6.
func networkOf(address string) string {
	peer, _ := netip.ParseAddrPort(address)
	addr := peer.Addr().Unmap()
	network, _ := addr.Prefix(min(addr.BitLen(), 64))
	return network.String()
}
