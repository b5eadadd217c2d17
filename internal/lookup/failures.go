package lookup

import (
	"hash/maphash"
	"net/netip"
	"sync"
	"time"
)

// limit allows a burst of failures, and then one for each interval.
type limit struct {
	burst    int64
	interval time.Duration
}

// Failed logins are limited for each name from one address, so that a stranger does not lock the client out,
// and more loosely for each name from anywhere, so that many addresses gain little.
var (
	fromOne = limit{5, 10 * time.Second}
	fromAll = limit{50, time.Second}
)

// buckets is so many that keeping all of them full takes 26,000 failures a second.
const buckets = 1 << 18

// failures counts failed logins in one replica. Names share a fixed set of buckets by a secret hash. So no
// flood of other names makes it forget one, and it need not know, and cannot show, which names exist.
type failures struct {
	seed maphash.Seed

	mu sync.Mutex
	// Each bucket is the time, in Unix nanoseconds, at which it is empty again.
	byAddress, byName [buckets]int64
}

func newFailures() *failures { return &failures{seed: maphash.MakeSeed()} }

// admit returns how long to wait if an attempt is over a limit, whether or not it is right. Else it counts a wrong one.
func (f *failures) admit(now time.Time, name, address string, right bool) (wait time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	counted := map[limit]*int64{
		fromOne: &f.byAddress[maphash.String(f.seed, networkOf(address)+" "+name)%buckets],
		fromAll: &f.byName[maphash.String(f.seed, name)%buckets],
	}
	for l, empty := range counted {
		wait = max(wait, time.Duration(*empty-now.UnixNano()-(l.burst-1)*int64(l.interval)))
	}
	if wait == 0 && !right {
		for l, empty := range counted {
			*empty = max(*empty, now.UnixNano()) + int64(l.interval)
		}
	}
	return wait
}

// networkOf takes a /64 for one address, as that is what one machine gets of IPv6.
func networkOf(address string) string {
	peer, _ := netip.ParseAddrPort(address)
	addr := peer.Addr().Unmap()
	network, _ := addr.Prefix(min(addr.BitLen(), 64))
	return network.String()
}
