package server

import (
	"context"
	"fmt"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	// accessTTL is how long a revoked right may still work.
	accessTTL = 10 * time.Second
	// renewAfter is the age from which a watch has its decision replaced, so that no event waits for kcp.
	renewAfter = 6500 * time.Millisecond
	// denialTTL is short, so that a right that was just granted works promptly.
	denialTTL     = time.Second
	reviewTimeout = 10 * time.Second
	maxDecisions  = 50_000
)

type question struct {
	caller     string
	workspace  logicalcluster.Path
	permission permission
	// route asks for the workspace's cluster instead of a permission.
	route bool
}

type answer struct {
	cluster logicalcluster.Name
	err     error
	asked   time.Time
}

// decisions remembers kcp's answers, and asks once for callers who ask together.
type decisions struct {
	cache   *cache.LRUExpireCache
	pending singleflight.Group
}

func newDecisions() *decisions {
	return &decisions{cache: cache.NewLRUExpireCache(maxDecisions)}
}

type renewingKey struct{}

// renewing marks a context whose questions go to kcp even if an older answer still holds.
func renewing(ctx context.Context) context.Context {
	return context.WithValue(ctx, renewingKey{}, true)
}

func (d *decisions) get(ctx context.Context, q question, ask func(context.Context) answer) answer {
	if known, ok := d.cache.Get(q); ok && (time.Since(known.(answer).asked) < renewAfter || ctx.Value(renewingKey{}) == nil) {
		return known.(answer)
	}
	result, _, _ := d.pending.Do(fmt.Sprintf("%#v", q), func() (any, error) {
		// Others may be waiting for this answer, so it outlives its own request.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
		defer cancel()
		asked := time.Now()
		a := ask(ctx)
		a.asked = asked
		switch {
		case a.err == nil:
			d.cache.Add(q, a, accessTTL-time.Since(asked))
		case q.route || apierrors.IsForbidden(a.err) || apierrors.IsUnauthorized(a.err):
			d.cache.Add(q, a, denialTTL)
		}
		return a, nil
	})
	return result.(answer)
}
