package server

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
)

// A history keeps all events of its latest update, and earlier ones within both of these.
const (
	keptEvents = 256
	// keptBytes counts the replaced objects, which only the events keep alive.
	keptBytes = 8 << 20
)

// versionEpoch is second zero of every resourceVersion: 2026-01-01 UTC.
const versionEpoch = 1767225600

// version is a resourceVersion. Its high half is a tick, which grows with the
// clock and with each event. Its low half comes from the digest of all objects
// in the workspace after that event. Another replica can therefore honour it
// if it has, or recently had, the same content; a client that lists from one
// replica and watches another is not sent round in a loop of 410s.
type version uint64

func (v version) String() string { return strconv.FormatUint(uint64(v), 10) }

func (v version) tick() uint64 { return uint64(v) >> 32 }

// isOwn tells a version of this server's from one of etcd's, which counts writes, and stays far below.
func (v version) isOwn() bool { return v.tick() > 1<<20 }

func (v version) fits(digest uint64) bool { return uint64(v)<<32 == digest<<32 }

// item is an object, and the version at which a workspace got it.
type item struct {
	*Object
	version version
}

// state identifies a workspace's content at some moment.
type state struct {
	version version
	digest  uint64
}

// event is one change. Its old or new Object is nil for an addition or deletion.
type event struct {
	old, new item
	after    state
}

// history is one workspace's objects, and the events that led to them. It is
// a value: an update returns a new one, so readers need no lock.
type history struct {
	// items are sorted by name.
	items []item
	// base is the state before the first of events.
	base   state
	events []event
}

func newHistory(cluster logicalcluster.Name, objects []*Object, now time.Time) history {
	// The seed keeps one workspace's versions and tokens from fitting another.
	seed := sha256.Sum256([]byte(cluster))
	h := history{items: make([]item, len(objects)), base: state{digest: binary.BigEndian.Uint64(seed[:])}}
	latest := nextVersion(0, 0, now)
	for i, o := range objects {
		// No watch can resume from such a version: it stands for no state.
		h.items[i], latest = item{o, o.born}, max(latest, o.born)
		h.base.digest ^= o.digest
	}
	h.base.version = nextVersion(latest, h.base.digest, now)
	return h
}

func nextVersion(previous version, digest uint64, now time.Time) version {
	tick := max(previous.tick()+1, uint64(max(now.Unix()-versionEpoch, 0)))
	return version(tick<<32 | digest&(1<<32-1))
}

// stateAt returns the state after the first n events.
func (h history) stateAt(n int) state {
	if n == 0 {
		return h.base
	}
	return h.events[n-1].after
}

func (h history) current() state { return h.stateAt(len(h.events)) }

// update returns the history that leads on to objects, which are sorted by name.
func (h history) update(objects []*Object, now time.Time) history {
	var fresh []event
	last := h.current()
	record := func(old item, o *Object) item {
		for _, changed := range []*Object{old.Object, o} {
			if changed != nil {
				last.digest ^= changed.digest
			}
		}
		last.version = nextVersion(last.version, last.digest, now)
		fresh = append(fresh, event{old: old, new: item{o, last.version}, after: last})
		return item{o, last.version}
	}

	items, rest := make([]item, 0, len(objects)), h.items
	for _, o := range objects {
		for len(rest) > 0 && rest[0].Object != o && rest[0].name < o.name {
			record(rest[0], nil)
			rest = rest[1:]
		}
		var old item
		if len(rest) > 0 && (rest[0].Object == o || rest[0].name == o.name) {
			old, rest = rest[0], rest[1:]
		}
		if old.Object == o || (old.Object != nil && old.digest == o.digest) {
			items = append(items, item{o, old.version})
		} else {
			items = append(items, record(old, o))
		}
	}
	for _, old := range rest {
		record(old, nil)
	}

	if len(fresh) == 0 {
		return history{items: items, base: h.base, events: h.events}
	}
	drop := h.surplus()
	return history{items: items, base: h.stateAt(drop), events: slices.Concat(h.events[drop:], fresh)}
}

// surplus returns how many of the oldest events need not be kept.
func (h history) surplus() int {
	size := 0
	for i, e := range slices.Backward(h.events) {
		if e.old.Object != nil {
			size += e.old.size
		}
		if size > keptBytes || len(h.events)-i > keptEvents {
			return i + 1
		}
	}
	return 0
}

// find returns after how many events the workspace was at a version: exactly
// that one if this process issued it, and else the latest with its content.
func (h history) find(v version) (int, bool) {
	found := -1
	for n := len(h.events); n >= 0; n-- {
		switch s := h.stateAt(n); {
		case s.version == v:
			return n, true
		case found < 0 && v.fits(s.digest):
			found = n
		}
	}
	return found, found >= 0
}

// itemsAt returns the objects as they were after the first n events.
func (h history) itemsAt(n int) []item {
	if n == len(h.events) {
		return h.items
	}
	items := slices.Clone(h.items)
	for _, e := range slices.Backward(h.events[n:]) {
		switch {
		case e.new.Object == nil:
			i, _ := search(items, e.old.name)
			items = slices.Insert(items, i, e.old)
		case e.old.Object == nil:
			i, _ := search(items, e.new.name)
			items = slices.Delete(items, i, i+1)
		default:
			i, _ := search(items, e.new.name)
			items[i] = e.old
		}
	}
	return items
}

func search(items []item, name string) (int, bool) {
	return slices.BinarySearchFunc(items, name, func(it item, name string) int { return strings.Compare(it.name, name) })
}
