package server

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
)

// notice is an event as one watcher sees it.
type notice struct {
	kind watch.EventType
	item item
}

// cursor is a watcher's place in a history.
type cursor struct {
	filter filter
	at     version
}

// openCursor returns where a watch starts, and the existing objects that it gets first.
func openCursor(h history, q *query) (*cursor, []notice, error) {
	n, err := q.locate(h)
	if err != nil {
		return nil, nil, err
	}
	if !ptr.Deref(q.SendInitialEvents, !q.pinned()) {
		return &cursor{q.filter, h.stateAt(n).version}, nil, nil
	}
	var initial []notice
	for _, it := range h.items {
		if q.filter.matches(it.Object) {
			initial = append(initial, notice{watch.Added, it})
		}
	}
	// In this order, a client that is cut off can resume from the last one it got.
	slices.SortStableFunc(initial, func(a, b notice) int { return cmp.Compare(a.item.version.tick(), b.item.version.tick()) })
	return &cursor{q.filter, h.current().version}, initial, nil
}

// advance moves the cursor to the end of a history, and returns what it passed.
func (c *cursor) advance(h history) ([]notice, error) {
	n, ok := h.find(c.at)
	if !ok {
		return nil, errVersionExpired
	}
	var notices []notice
	for _, e := range h.events[n:] {
		switch was, is := c.filter.matches(e.old.Object), c.filter.matches(e.new.Object); {
		case was && is:
			notices = append(notices, notice{watch.Modified, e.new})
		case is:
			notices = append(notices, notice{watch.Added, e.new})
		case was:
			notices = append(notices, notice{watch.Deleted, item{e.old.Object, e.after.version}})
		}
	}
	c.at = h.current().version
	return notices, nil
}
