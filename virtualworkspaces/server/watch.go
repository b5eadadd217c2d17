package server

import (
	"context"
	"net/http"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
)

const (
	// heartbeat is how often a watch checks access again. One falls between renewAfter and accessTTL.
	heartbeat        = 3 * time.Second
	bookmarkInterval = 10 * time.Second
	// defaultWatchTimeout is stretched by up to as much again, to spread reconnects.
	defaultWatchTimeout = 30 * time.Minute
	maxWatchTimeout     = 24 * time.Hour
)

// watch streams events until the timeout, shutdown, or an error from recheck.
func (s *Server) watch(w http.ResponseWriter, req *http.Request, cluster logicalcluster.Name, q *query, recheck func(context.Context) error) error {
	h, _, err := s.store.read(cluster)
	if err != nil {
		return err
	}
	c, initial, err := openCursor(h, q)
	if err != nil {
		return err
	}
	openWatches.WithLabelValues(s.config.Name).Inc()
	defer openWatches.WithLabelValues(s.config.Name).Dec()

	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	out := s.newStream(w, q.format)
	defer out.close()
	out.send(initial)
	if ptr.Deref(q.SendInitialEvents, false) && q.AllowWatchBookmarks {
		out.bookmark(c.at, true)
	}

	timeout := wait.Jitter(defaultWatchTimeout, 1)
	if seconds := ptr.Deref(q.TimeoutSeconds, 0); seconds > 0 {
		timeout = time.Duration(min(seconds, int64(maxWatchTimeout.Seconds()))) * time.Second
	}
	ctx, cancel := context.WithTimeout(req.Context(), timeout)
	defer cancel()
	err = s.follow(ctx, cluster, c, out, q.AllowWatchBookmarks, recheck)
	if err != nil {
		out.fail(err)
	} else if q.AllowWatchBookmarks {
		out.bookmark(c.at, false)
	}
	return nil
}

func (s *Server) follow(ctx context.Context, cluster logicalcluster.Name, c *cursor, out *stream, bookmarks bool, recheck func(context.Context) error) error {
	ticker, bookmarkTicker := time.NewTicker(heartbeat), time.NewTicker(bookmarkInterval)
	defer ticker.Stop()
	defer bookmarkTicker.Stop()
	for out.err == nil {
		h, changed, err := s.store.read(cluster)
		if err != nil {
			return err
		}
		notices, err := c.advance(h)
		if err != nil {
			return err
		}
		if len(notices) > 0 {
			// The heartbeat's check may have used a decision that has since expired.
			if err := recheck(ctx); err != nil {
				return err
			}
			out.send(notices)
		}

		select {
		case <-changed:
		case <-ticker.C:
			err := recheck(ctx)
			if err != nil && ctx.Err() == nil {
				return err
			}
			// Its result is cached, for the next check to find.
			go func() { _ = recheck(renewing(ctx)) }()
		case <-bookmarkTicker.C:
			if bookmarks {
				out.bookmark(c.at, false)
			}
		case <-ctx.Done():
			return nil
		case <-s.stopping:
			return nil
		}
	}
	return nil
}
