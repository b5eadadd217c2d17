package portal

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
	"sigs.k8s.io/controller-runtime/pkg/client"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/portal/session"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

const (
	// tokenInterval is how often a terminal's token is looked at, and so renewed in time.
	tokenInterval = 2 * time.Second
	// maxFrame is what an agent takes.
	maxFrame = 1 << 20
)

// terminal joins a browser to an agent. If that fails or ends, it tells the browser what the Terminal's status says.
func (s *server) terminal(ctx context.Context, browser *websocket.Conn, own *session.Session, first hello) error {
	err := s.join(ctx, browser, own, first)
	all, token := own.Terminals()
	i := slices.IndexFunc(all, func(t session.Terminal) bool { return string(t.UID) == first.SessionID })
	if i < 0 || ctx.Err() != nil {
		return err
	}
	err = protocol.Explain(ctx, err, func(ctx context.Context) (*terminal.Terminal, error) {
		t := &terminal.Terminal{}
		c, err := protocol.Scheme.NewClient(s.configFor(token, all[i].Workspace))
		if err == nil {
			err = c.Get(ctx, client.ObjectKey{Name: all[i].Name}, t)
		}
		return t, err
	})
	if failed, is := errors.AsType[protocol.Failure](err); is {
		// A close frame has too little room for the reason.
		_ = write(browser, websocket.MessageText, []byte(failed))
		return websocket.CloseError{Code: websocket.StatusInternalError, Reason: "the terminal has failed"}
	}
	return err
}

// join does the parts of the protocol that have the token, and passes on the rest.
func (s *server) join(ctx context.Context, browser *websocket.Conn, own *session.Session, first hello) error {
	agent, err := s.dialAgent(ctx, first.SessionID)
	if err != nil {
		return err
	}
	defer func() { _ = agent.CloseNow() }()
	token, err := own.Token()
	if err != nil {
		return err
	}
	s.keepTerminals(own) //nolint:contextcheck // It outlives the socket.
	greet(agent, protocol.Hello{AuthToken: token, Size: first.Size, Resume: first.Resume}, []byte(string(protocol.Input)+token+"\n"))

	ended := make(chan error, 2)
	go func() { ended <- relay(agent, browser) }()
	go func() { ended <- relay(browser, agent) }()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case err := <-ended:
			return err
		case <-time.After(tokenInterval):
			latest, err := own.Token()
			if err == nil && latest != token {
				token = latest
				_ = write(agent, websocket.MessageBinary, []byte(string(protocol.Input)+protocol.UpdateToken+token+"\n"))
			}
		}
	}
}

func (s *server) dialAgent(ctx context.Context, sessionID string) (*websocket.Conn, error) {
	base := s.settings.Get().TerminalURL
	if base == "" {
		return nil, failure(http.StatusNotImplemented, "the operator must tell the portal where terminals are, by its setting terminalURL")
	}
	if !isName(sessionID) {
		return nil, failure(http.StatusBadRequest, "sessionId must be that of a Terminal")
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	//nolint:bodyclose // The socket owns the body.
	agent, _, err := websocket.Dial(ctx, strings.TrimRight(base, "/")+protocol.PathPrefix(sessionID)+"/ws",
		&websocket.DialOptions{HTTPClient: s.outside, Subprotocols: []string{protocol.Subprotocol}})
	if err != nil {
		return nil, unreachable("the terminal", err)
	}
	return agent, nil
}

// greet sends an agent the hello, and the frame that follows it. If that fails, reading tells why.
func greet(agent *websocket.Conn, hello protocol.Hello, frame []byte) {
	greeting, _ := json.Marshal(hello) //nolint:gosec // The agent is who it is for.
	_ = write(agent, websocket.MessageBinary, greeting)
	_ = write(agent, websocket.MessageBinary, frame)
}

// relay returns how its source was closed.
func relay(from, to *websocket.Conn) error {
	from.SetReadLimit(maxFrame)
	for {
		_, frame, err := from.Read(context.Background())
		if closed, ok := errors.AsType[websocket.CloseError](err); ok && closed.Code != websocket.StatusNoStatusRcvd {
			return closed
		} else if err != nil {
			return websocket.CloseError{Code: protocol.CloseUnavailable, Reason: "the connection to the terminal was lost"}
		}
		// The other relay reads why this fails, unless the peer has merely stalled.
		if write(to, websocket.MessageBinary, frame) != nil {
			_ = to.CloseNow()
		}
	}
}
