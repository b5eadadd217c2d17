package server

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash/crc32"
	"hash/maphash"
	"io"
	"iter"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"k8s.io/utils/lru"
)

const (
	// gzipThreshold is the size from which Kubernetes compresses, too.
	gzipThreshold = 128 << 10
	gzipBudget    = 8 << 20
	// A run ends after about one object in runLength, or at runSize.
	runLength = 32
	runSize   = 256 << 10
)

// A list is compressed in runs of objects, each on its own, and sent as it goes. Where a run ends depends on the objects' names.
// So most runs are the same in all workspaces, and before and after a change, and are compressed once.
type run struct {
	// packed is some deflate blocks, which end on a whole byte.
	packed []byte
	size   int
	// crc, xored with the checksum of a text that is followed by size zeros, gives that of the text followed by the run.
	crc uint32
}

// runCache keeps the most recently used runs, within gzipBudget.
type runCache struct {
	seed maphash.Seed
	// packers bounds the compressors, each of which takes a megabyte. One is made when it is first used.
	packers chan *packer

	mu   sync.Mutex
	runs *lru.Cache
	size int
}

func newRunCache() *runCache {
	c := &runCache{seed: maphash.MakeSeed(), packers: make(chan *packer, min(runtime.GOMAXPROCS(0), 8))}
	c.runs = lru.NewWithEvictionFunc(0, func(_ lru.Key, old any) { c.size -= len(old.(*run).packed) })
	for range cap(c.packers) {
		c.packers <- nil
	}
	return c
}

// next returns how many items the first run has, and a key for their bytes.
func (c *runCache) next(items []item) (count int, key uint64) {
	size := 0
	for _, it := range items {
		count, size, key = count+1, size+it.size, maphash.Comparable(c.seed, [3]uint64{key, uint64(it.version), it.digest})
		if size >= runSize || maphash.String(c.seed, it.name)%runLength == 0 {
			break
		}
	}
	return count, key
}

func (c *runCache) get(key uint64, write func(io.Writer) error) *run {
	if known, ok := c.runs.Get(key); ok {
		return known.(*run)
	}
	r := c.pack(write)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runs.Remove(key)
	c.runs.Add(key, r)
	for c.size += len(r.packed); c.size > gzipBudget; {
		c.runs.RemoveOldest()
	}
	return r
}

// packer compresses into memory, which cannot fail.
type packer struct {
	deflate *flate.Writer
	packed  bytes.Buffer
	size    int
	crc     uint32
}

func (p *packer) Write(plain []byte) (int, error) {
	p.size, p.crc = p.size+len(plain), crc32.Update(p.crc, crc32.IEEETable, plain)
	return p.deflate.Write(plain)
}

func (c *runCache) pack(write func(io.Writer) error) *run {
	p := <-c.packers
	defer func() { c.packers <- p }()
	if p == nil {
		p = &packer{}
		// It is packed once and unpacked by every client, and the longer matches of this level unpack faster than BestSpeed's.
		p.deflate, _ = flate.NewWriter(nil, flate.DefaultCompression)
	}
	p.packed.Reset()
	p.deflate.Reset(&p.packed)
	p.size, p.crc = 0, 0
	_, _ = write(p), p.deflate.Flush()
	return &run{bytes.Clone(p.packed.Bytes()), p.size, p.crc ^ overZeros(0, p.size)}
}

var zeros [32 << 10]byte

func overZeros(crc uint32, count int) uint32 {
	for ; count > 0; count -= len(zeros) {
		crc = crc32.Update(crc, crc32.IEEETable, zeros[:min(count, len(zeros))])
	}
	return crc
}

// gzipWriter joins runs and short texts into one gzip member, as browsers read no second one. See RFC 1951 and RFC 1952.
type gzipWriter struct {
	encoder
	crc  uint32
	size int
}

const (
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	// The bytes before the text of a stored block, and after a member's last block.
	storedHeaderSize, gzipTrailerSize = 5, 8
)

// stored writes a block that is not compressed, of under 64 KiB.
func (g *gzipWriter) stored(text []byte, last bool) {
	head, size := append(g.AvailableBuffer(), 0), uint16(len(text)) //nolint:gosec // It is a list's punctuation or metadata.
	if last {
		head[0] = 1
	}
	g.bytes(binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(head, size), ^size))
	g.bytes(text)
	g.crc, g.size = crc32.Update(g.crc, crc32.IEEETable, text), g.size+len(text)
}

// runsOf yields the runs of a list's items. It holds one at a time, so a slow client keeps no more of them in memory.
func (s *Server) runsOf(p page) iter.Seq[*run] {
	return func(yield func(*run) bool) {
		for items := p.items; len(items) > 0; {
			count, key := s.runs.next(items)
			r := s.runs.get(key, func(w io.Writer) error {
				return s.encodeTo(w, largeBuffers, format{}, func(e encoder) { e.items(items[:count]) })
			})
			if !yield(r) {
				return
			}
			items = items[count:]
		}
	}
}

// gzipLength returns how many bytes gzipList writes.
func (s *Server) gzipLength(p page) int {
	length := len(gzipHeader) + s.measure(func(e encoder) { e.listStart(p) })
	for r := range s.runsOf(p) {
		length += storedHeaderSize + len(",") + len(r.packed)
	}
	// The first run has the list's start in place of a comma.
	return length - len(",") + storedHeaderSize + len(listEnd) + gzipTrailerSize
}

// gzipList writes what encoder.list would, compressed.
func (s *Server) gzipList(e encoder, p page) {
	var before bytes.Buffer
	_ = s.encodeTo(&before, frameBuffers, e.format, func(e encoder) { e.listStart(p) })
	g := gzipWriter{encoder: e}
	g.text(gzipHeader)
	for r := range s.runsOf(p) {
		g.stored(before.Bytes(), false)
		g.bytes(r.packed)
		g.crc, g.size = overZeros(g.crc, r.size)^r.crc, g.size+r.size
		before.Reset()
		before.WriteByte(',')
	}
	g.stored([]byte(listEnd), true)
	g.bytes(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, g.crc), uint32(g.size))) //nolint:gosec // The format takes the low bits.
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
