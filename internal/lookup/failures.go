package lookup

import (
	"hash/maphash"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// limit allows a burst of failures, and then one for each interval.
type limit struct {
	burst    int64
	interval time.Duration
}

// Behind an ingress, a guesser and the real client have one address. So guesses are limited for each of many shares of all passwords,
// which a secret hash picks. Wrong passwords use up their own shares, and the right one is held up only by a flood that uses up all.
const shares = 256

var (
	// These hold for each name and share: from one address, and more loosely from anywhere, so that many addresses gain little.
	fromOne = limit{5, time.Minute}
	fromAll = limit{25, 12 * time.Second}
	// backOff holds for each name from one address. It only has a client whose password is wrong told to wait.
	backOff = limit{5, 10 * time.Second}
)

// unguessable is the length from which the right password is never held up.
const unguessable = 24

// buckets is so many that keeping all of them full takes over 4,000 failures a second.
const buckets = 1 << 18

// failures counts failed logins in one replica. Names share a fixed set of buckets by a secret hash. So no
// flood of other names makes it forget one, and it need not know, and cannot show, which names exist.
type failures struct {
	seed maphash.Seed

	mu sync.Mutex
	// Each bucket is the time, in Unix nanoseconds, at which it is empty again.
	byAddress, byName, told [buckets]int64
	// lastWrong has the hash of the last wrong password in each of byName. To repeat that is no new guess.
	lastWrong [buckets]uint64
}

func newFailures() *failures { return &failures{seed: maphash.MakeSeed()} }

// admit returns how long to wait if an attempt is over a limit, and counts a wrong one.
func (f *failures) admit(now time.Time, name, password, address string, right bool) (wait time.Duration) {
	if right && utf8.RuneCountInString(password) >= unguessable {
		return 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	guess := maphash.String(f.seed, password)
	network, share := networkOf(address), strconv.FormatUint(guess%shares, 10)
	bucket := func(key ...string) uint64 { return maphash.String(f.seed, strings.Join(key, " ")) % buckets }
	last := &f.lastWrong[bucket(share, name)]
	wait = take(now, !right && *last != guess, map[limit]*int64{fromOne: &f.byAddress[bucket(network, share, name)], fromAll: &f.byName[bucket(share, name)]})
	// A refusal must be the same for a right guess as for a wrong one.
	if right && wait == 0 {
		return 0
	}
	if wait == 0 {
		*last = guess
	}
	return max(wait, take(now, true, map[limit]*int64{backOff: &f.told[bucket(network, name)]}))
}

// take returns how long it is until all buckets have room. If they have it now, a failure goes into each.
func take(now time.Time, failed bool, counted map[limit]*int64) (wait time.Duration) {
	for l, empty := range counted {
		wait = max(wait, time.Duration(*empty-now.UnixNano()-(l.burst-1)*int64(l.interval)))
	}
	if wait == 0 && failed {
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
