package portal

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/coder/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/souk-project/souk/internal/portal/session"
)

// maxEvent is well above the largest object that kcp stores.
const maxEvent = 8 << 20

// watch relays a Kubernetes watch: an empty message once it is open, and then one for each event.
// It is a WebSocket since, without HTTP/2, a browser makes only six requests at a time for all of its tabs.
func (s *server) watch(ctx context.Context, conn *websocket.Conn, own *session.Session, first hello) error {
	asked, err := url.ParseRequestURI(first.Path)
	if err != nil {
		return failure(http.StatusBadRequest, "path: %v", err)
	}
	ctx, cancel := s.whileAllowed(ctx, own, http.MethodGet, asked)
	defer cancel()
	go func() {
		// The browser sends nothing more, so this returns when it leaves.
		_, _, _ = conn.Read(context.WithoutCancel(ctx))
		cancel()
	}()

	req, err := s.request(ctx, own, http.MethodGet, asked, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Accept", cmp.Or(first.Accept, "application/json"))
	resp, err := s.kcp.Do(req) //nolint:gosec // The host is one of the operator's three.
	if err != nil {
		return unreachable("the platform", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		status := metav1.Status{Message: resp.Status}
		_ = json.NewDecoder(io.LimitReader(resp.Body, maxMessage)).Decode(&status)
		return failure(int32(resp.StatusCode), "%s", status.Message) //nolint:gosec // It has three digits.
	}

	events := bufio.NewScanner(resp.Body)
	events.Buffer(nil, maxEvent)
	for err = write(conn, websocket.MessageText, nil); err == nil && events.Scan(); {
		// A watch that breaks off may end in a part of an event.
		if json.Valid(events.Bytes()) {
			err = write(conn, websocket.MessageText, events.Bytes())
		}
	}
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		return cmp.Or(cause, err)
	}
	return err
}
