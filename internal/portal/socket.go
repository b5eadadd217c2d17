package portal

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/portal/session"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

const (
	// maxSockets is for each user. A tab takes up to fifteen.
	maxSockets = 200
	// pingInterval keeps proxies from closing a quiet socket, and lets each side find that the other is gone.
	pingInterval = 20 * time.Second
	// closeBase plus an HTTP status is the code with which a socket closes on a failure.
	closeBase = 4000
	// maxReason is what a close frame holds.
	maxReason = 123
)

// hello is a socket's first message, as a browser can add no header to one.
type hello struct {
	Key string
	// Path is what to watch, and Accept the form to have it in.
	Path, Accept string
	// SessionID, Resume and Size are a terminal's.
	SessionID string
	Resume    *protocol.Position
	protocol.Size
}

// sockets counts the open ones of each identity.
type sockets struct {
	mu   sync.Mutex
	open map[string]int
}

func (s *sockets) add(identity string, delta int) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	openSockets.Add(float64(delta))
	s.open[identity] += delta
	if s.open[identity] == 0 {
		delete(s.open, identity)
	}
	return s.open[identity]
}

type socketHandler func(context.Context, *websocket.Conn, *session.Session, hello) error

// socket serves a WebSocket for as long as its session lasts. Accept refuses another site's.
func (s *server) socket(handle socketHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		conn, err := websocket.Accept(w, req, nil)
		if err != nil {
			return
		}
		err = s.serveSocket(req, conn, handle)
		closing, isClosing := errors.AsType[websocket.CloseError](err)
		if err == nil {
			closing.Code = websocket.StatusNormalClosure
		} else if !isClosing {
			status := statusOf(err)
			closing = websocket.CloseError{Code: closeBase + websocket.StatusCode(status.Code), Reason: status.Message}
		}
		_ = conn.Close(closing.Code, strings.ToValidUTF8(closing.Reason[:min(len(closing.Reason), maxReason)], ""))
		_ = conn.CloseNow()
	}
}

func (s *server) serveSocket(req *http.Request, conn *websocket.Conn, handle socketHandler) error {
	waiting, cancel := context.WithTimeout(req.Context(), readTimeout)
	defer cancel()
	var first hello
	if err := wsjson.Read(waiting, conn, &first); err != nil {
		return err
	}
	own, err := s.find(req, first.Key)
	if err != nil {
		return err
	}
	identity := own.Login().Identity
	defer s.sockets.add(identity, -1)
	if s.sockets.add(identity, 1) > maxSockets {
		return failure(http.StatusTooManyRequests, "you have %d watches and terminals open; close some tabs", maxSockets)
	}

	ctx, stop := during(req.Context(), own)
	defer stop()
	go keepAlive(ctx, conn)
	err = handle(ctx, conn, own, first)
	if own.Err() != nil {
		return session.ErrEnded
	}
	return err
}

func keepAlive(ctx context.Context, conn *websocket.Conn) {
	for await.Sleep(ctx, pingInterval) {
		waiting, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		// A page does not see pings, so it gets an empty message too.
		err := cmp.Or(conn.Write(waiting, websocket.MessageText, nil), conn.Ping(waiting))
		cancel()
		if err != nil {
			_ = conn.CloseNow()
			return
		}
	}
}

// write gives up on a peer that takes nothing. It takes no context, whose end would drop the socket without a reason.
func write(conn *websocket.Conn, kind websocket.MessageType, data []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	return conn.Write(ctx, kind, data)
}
