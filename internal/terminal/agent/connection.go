package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

const (
	handshakeTimeout = 30 * time.Second
	// pingInterval keeps gateways from closing a quiet connection.
	pingInterval = 20 * time.Second
	maxInput     = 1 << 20
)

func closing(code websocket.StatusCode, reason string) error {
	return websocket.CloseError{Code: code, Reason: reason}
}

// connection is one client's WebSocket.
type connection struct {
	*agent
	socket      *websocket.Conn
	tokenFilter *tokenFilter
	// token is the last one that was verified.
	token string
}

func (a *agent) serve(ctx context.Context, w http.ResponseWriter, req *http.Request) {
	// Any page may connect: it gets nothing without the token, which no browser adds by itself.
	socket, err := websocket.Accept(w, req, &websocket.AcceptOptions{Subprotocols: []string{protocol.Subprotocol}, InsecureSkipVerify: true})
	if err != nil {
		return
	}
	ctx, end := context.WithCancelCause(ctx)
	go func() {
		c := &connection{agent: a, socket: socket, tokenFilter: newTokenFilter()}
		end(c.run(ctx, end))
	}()
	<-ctx.Done()

	cause, ok := errors.AsType[websocket.CloseError](context.Cause(ctx))
	if !ok {
		log.Log.Error(context.Cause(ctx), "Cannot serve the shell")
		cause = websocket.CloseError{Code: websocket.StatusInternalError, Reason: "the shell cannot be served; the terminal's log says why"}
	}
	log.Log.Info("Closing a connection", "reason", cause.Reason)
	_ = socket.Close(cause.Code, cause.Reason)
}

var errGone = closing(websocket.StatusGoingAway, "the client has gone")

// read waits for a frame. It takes no context, whose end would drop the socket without a reason.
func (c *connection) read() ([]byte, error) {
	_, frame, err := c.socket.Read(context.Background())
	if err != nil {
		return nil, errGone
	}
	return frame, nil
}

func (c *connection) run(ctx context.Context, end context.CancelCauseFunc) error {
	slow := time.AfterFunc(handshakeTimeout, func() { end(closing(protocol.CloseRefused, "no token came in time")) })
	hello, keys, err := c.handshake(ctx)
	slow.Stop()
	if err != nil {
		return err
	}
	s, err := c.attach(ctx, end, c.token, hello.Size)
	if err != nil {
		return err
	}
	c.socket.SetReadLimit(maxInput)
	out := s.output.attach(ctx, ptr.Deref(hello.Resume, protocol.Position{}))
	if hello.Resume != nil {
		position, _ := json.Marshal(out.from)
		if c.socket.Write(context.WithoutCancel(ctx), websocket.MessageBinary, append([]byte{protocol.StartsAt}, position...)) != nil {
			return errGone
		}
	}
	go func() { end(c.send(out)) }()
	go c.keepAlive(ctx)
	// What a killed shell still had to say is not for a user who has lost access.
	defer context.AfterFunc(s.killed, func() { end(context.Cause(s.killed)) })()

	for frame := append([]byte{protocol.Input}, keys...); err == nil; frame, err = c.read() {
		if err := c.handle(ctx, s, out, frame); err != nil {
			return err
		}
	}
	return err
}

// handshake returns once the client has shown the creator's token, with any input that came early.
func (c *connection) handshake(ctx context.Context) (hello protocol.Hello, rest []byte, err error) {
	if c.socket.Subprotocol() != protocol.Subprotocol {
		return hello, nil, closing(websocket.StatusProtocolError, "ask for the subprotocol tty")
	}
	c.socket.SetReadLimit(maxTokenSize)
	frame, err := c.read()
	if err != nil {
		return hello, nil, err
	}
	if json.Unmarshal(frame, &hello) != nil {
		return hello, nil, closing(websocket.StatusProtocolError, "the first frame must be JSON with AuthToken, columns and rows")
	}
	if hello.AuthToken != "" {
		return hello, nil, c.accept(ctx, hello.AuthToken)
	}

	// The token comes only as the first line.
	for !bytes.ContainsAny(rest, "\r\n") && len(rest) <= maxTokenSize {
		if frame, err = c.read(); err != nil {
			return hello, nil, err
		}
		if len(frame) > 0 && frame[0] == protocol.Input {
			rest = append(rest, frame[1:]...)
		}
	}
	_, tokens, _ := newTokenFilter().sift(rest)
	return hello, rest, c.accept(ctx, append(tokens, "")[0])
}

func (c *connection) accept(ctx context.Context, token string) error {
	if err := c.verifier.verify(ctx, token); err != nil {
		return err
	}
	c.token = token
	return nil
}

func (c *connection) handle(ctx context.Context, s *shell, out *reader, frame []byte) error {
	if len(frame) == 0 || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	switch command, argument := frame[0], frame[1:]; command {
	case protocol.Input:
		return c.input(ctx, s, argument)
	case protocol.Resize:
		var size protocol.Size
		if json.Unmarshal(argument, &size) == nil {
			s.resize(size)
		}
	case protocol.Pause, protocol.Resume:
		out.pause(command == protocol.Pause)
	case protocol.End:
		c.end()
	}
	return nil
}

func (c *connection) input(ctx context.Context, s *shell, data []byte) error {
	keys, tokens, err := c.tokenFilter.sift(data)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		// Keys that were pressed before the first line was sent come ahead of its token.
		if strings.HasSuffix(token, c.token) {
			continue
		}
		if err := c.refresh(ctx, s, token); err != nil {
			return err
		}
	}
	if len(keys) == 0 {
		return nil
	}
	c.activity.touch()
	return s.typeIn(keys)
}

func (c *connection) refresh(ctx context.Context, s *shell, token string) error {
	switch err := c.accept(ctx, token); {
	case errors.Is(err, errUnreachable):
		s.unverified.Store(&token)
		return nil
	case err != nil:
		return err
	}
	s.unverified.Store(nil)
	if err := s.credentials.update(token); !errors.Is(err, errRevoked) {
		return err
	}
	return nil
}

func (c *connection) send(out *reader) error {
	for {
		data, err := out.next()
		if err != nil {
			return err
		}
		if c.socket.Write(context.Background(), websocket.MessageBinary, append([]byte{protocol.Output}, data...)) != nil {
			return errGone
		}
		out.sent(data)
	}
}

func (c *connection) keepAlive(ctx context.Context) {
	for await.Sleep(ctx, pingInterval) {
		// It returns with the pong, or when the socket is closed.
		_ = c.socket.Ping(context.WithoutCancel(ctx))
	}
}
