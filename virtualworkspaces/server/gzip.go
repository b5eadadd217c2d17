package server

import (
	"bytes"
	"compress/gzip"
	"hash/maphash"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/utils/lru"
)

const (
	// gzipThreshold is the size from which Kubernetes compresses, too.
	gzipThreshold = 128 << 10
	gzipBudget    = 32 << 20
)

// gzipKey identifies the bytes of a list.
type gzipKey struct {
	cluster logicalcluster.Name
	version version
	next    string
	items   uint64
}

var gzipSeed = maphash.MakeSeed()

// gzipKeyOf returns nil for a list that is not worth compressing.
func gzipKeyOf(cluster logicalcluster.Name, f format, p page) *gzipKey {
	if f.shape != shapeWhole {
		return nil
	}
	var hash maphash.Hash
	hash.SetSeed(gzipSeed)
	maphash.WriteComparable(&hash, p.remaining)
	size := 0
	for _, it := range p.items {
		maphash.WriteComparable(&hash, state{it.version, it.digest})
		size += it.size
	}
	if size < gzipThreshold {
		return nil
	}
	return &gzipKey{cluster: cluster, version: p.version, next: p.next, items: hash.Sum64()}
}

// gzipCache keeps the most recently used compressed lists, within gzipBudget.
type gzipCache struct {
	mu     sync.Mutex
	bodies *lru.Cache
	size   int
}

func newGzipCache() *gzipCache {
	c := &gzipCache{}
	c.bodies = lru.NewWithEvictionFunc(0, func(_ lru.Key, body any) { c.size -= len(body.([]byte)) })
	return c
}

func (c *gzipCache) get(key gzipKey, write func(io.Writer) error) ([]byte, error) {
	if body, ok := c.bodies.Get(key); ok {
		return body.([]byte), nil
	}
	var buffer bytes.Buffer
	// It is packed once and unpacked by every client, and the longer matches of this level unpack faster than BestSpeed's.
	compressor := gzip.NewWriter(&buffer)
	if err := write(compressor); err != nil {
		return nil, err
	}
	if err := compressor.Close(); err != nil {
		return nil, err
	}
	body := bytes.Clone(buffer.Bytes())

	c.mu.Lock()
	defer c.mu.Unlock()
	c.bodies.Remove(key)
	c.bodies.Add(key, body)
	for c.size += len(body); c.size > gzipBudget; {
		c.bodies.RemoveOldest()
	}
	return body, nil
}

func acceptsGzip(req *http.Request) bool {
	for coding := range strings.SplitSeq(req.Header.Get("Accept-Encoding"), ",") {
		name, params, _ := strings.Cut(coding, ";")
		if strings.EqualFold(strings.TrimSpace(name), "gzip") {
			weight, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(params), "q="), 64)
			return err != nil || weight > 0
		}
	}
	return false
}
