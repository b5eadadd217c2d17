package sandbox

import (
	"crypto/sha256"
	"fmt"
	"sync"

	"k8s.io/utils/lru"

	"github.com/souk-project/souk/internal/kit/helm"
)

const cacheSize = 64 << 20

// cacheKey has the tenant, so that none is given what was fetched with the operator's credentials, or for another.
// It has a digest of the credentials, so that none is given what it could not fetch itself.
type cacheKey struct {
	tenant      string
	source      helm.Source
	credentials [sha256.Size]byte
}

func keyOf(job Job) cacheKey {
	return cacheKey{job.Tenant, job.Release.Source, sha256.Sum256(fmt.Appendf(nil, "%q %q", job.Credentials, job.CA))}
}

// cache holds the archives that were used last, up to a size in bytes.
type cache struct {
	mu          sync.Mutex
	archives    *lru.Cache
	size, limit int
}

func newCache(limit int) *cache {
	c := &cache{limit: limit}
	c.archives = lru.NewWithEvictionFunc(0, func(_ lru.Key, archive any) { c.size -= len(archive.([]byte)) })
	return c
}

func (c *cache) get(key cacheKey) []byte {
	found, _ := c.archives.Get(key)
	archive, _ := found.([]byte)
	return archive
}

func (c *cache) add(key cacheKey, archive []byte) {
	if archive == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.archives.Remove(key)
	c.archives.Add(key, archive)
	for c.size += len(archive); c.size > c.limit; {
		c.archives.RemoveOldest()
	}
}
