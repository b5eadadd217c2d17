package marketplace

import (
	"maps"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"golang.org/x/time/rate"
)

// An organization can send a provider requestBurst requests at once, and then one in each requestInterval.
// The limit on open requests alone would let it make and delete them without end.
const (
	requestBurst    = 30
	requestInterval = time.Minute
)

// lane is the way from an organization to a provider.
type lane struct {
	provider     logicalcluster.Name
	organization string
}

// pace limits how fast requests reach providers. Its zero value is ready for use.
type pace struct {
	mu sync.Mutex
	// lanes has only those that were used lately.
	lanes map[lane]*rate.Limiter
	swept time.Time
}

// take reports whether one more request may pass, and counts it if so.
func (p *pace) take(l lane, now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.swept) > requestInterval {
		maps.DeleteFunc(p.lanes, func(_ lane, limiter *rate.Limiter) bool { return limiter.TokensAt(now) >= requestBurst })
		p.swept = now
	}
	if p.lanes == nil {
		p.lanes = map[lane]*rate.Limiter{}
	}
	if p.lanes[l] == nil {
		p.lanes[l] = rate.NewLimiter(rate.Every(requestInterval), requestBurst)
	}
	return p.lanes[l].AllowN(now, 1)
}

// isSpent reports whether take would refuse.
func (p *pace) isSpent(l lane, now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lanes[l] != nil && p.lanes[l].TokensAt(now) < 1
}
