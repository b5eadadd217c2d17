package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

const (
	tokenInterval = 5 * time.Second
	// resumeTime is how long a dropped connection is tried again.
	resumeTime  = 30 * time.Second
	resumePause = 500 * time.Millisecond
	// soundAfter is how long a connection must last to count as resumed.
	soundAfter = 2 * time.Second
)

// Attach joins the user's terminal to the shell, and returns why that has ended.
func (c *Console) Attach(ctx context.Context, in, out *os.File) (string, error) {
	if fd := int(in.Fd()); term.IsTerminal(fd) {
		state, err := term.MakeRaw(fd)
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(fd, state) }()
	}
	// Input is read only once the shell has spoken, so that none is lost on a connection that fails.
	keys := make(chan []byte)
	heard := sync.OnceFunc(func() { go readKeys(in, keys) })

	var position protocol.Position
	for giveUp := time.Now().Add(resumeTime); ; {
		lasted, err := c.connect(ctx, keys, out, &position, heard)
		err = protocol.Explain(ctx, err, c.read)
		_, failed := errors.AsType[protocol.Failure](err)
		closed, _ := errors.AsType[websocket.CloseError](err)
		if lasted > soundAfter && closed.Code != protocol.CloseUnavailable {
			giveUp = time.Now().Add(resumeTime)
		}
		switch {
		case ctx.Err() != nil:
			return "interrupted", nil
		case failed:
			return "", err
		case closed.Code == protocol.CloseEnded:
			return closed.Reason, nil
		case closed.Reason != "" && closed.Code != protocol.CloseUnavailable:
			return "", errors.New(closed.Reason)
		case time.Now().After(giveUp):
			return "", fmt.Errorf("cannot reach the terminal at %s: %w", c.base, err)
		}
		await.Sleep(ctx, resumePause)
	}
}

// readKeys ends the shell when the input ends, so that a script can be piped in.
func readKeys(in io.Reader, keys chan<- []byte) {
	for {
		buffer := make([]byte, 4096)
		n, err := in.Read(buffer)
		keys <- buffer[:n]
		if err != nil {
			keys <- []byte("\nexit\n")
			return
		}
	}
}

func sizeOf(out *os.File) protocol.Size {
	columns, rows, _ := term.GetSize(int(out.Fd()))
	return protocol.Size{Columns: uint16(min(columns, math.MaxUint16)), Rows: uint16(min(rows, math.MaxUint16))} //nolint:gosec // It is bounded.
}

// connect runs one connection to its end, and returns how long it was open. It calls heard for output, and keeps position at its end.
func (c *Console) connect(ctx context.Context, keys <-chan []byte, out *os.File, position *protocol.Position, heard func()) (time.Duration, error) {
	dialCtx, cancel := context.WithTimeout(ctx, resumeTime)
	defer cancel()
	//nolint:bodyclose // The socket owns the body.
	socket, _, err := websocket.Dial(dialCtx, c.base+protocol.PathPrefix(c.terminal.Status.SessionID)+"/ws",
		&websocket.DialOptions{HTTPClient: c.gateway, Subprotocols: []string{protocol.Subprotocol}})
	if err != nil {
		return 0, err
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(-1)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go c.send(ctx, socket, keys, out, *position)
	for opened := time.Now(); ; {
		_, frame, err := socket.Read(ctx)
		if err != nil {
			return time.Since(opened), err
		}
		heard()
		if _, err := out.Write(advance(position, frame)); err != nil {
			return time.Since(opened), websocket.CloseError{Reason: err.Error()}
		}
	}
}

// advance moves a position past a frame, and returns what to show for that.
func advance(position *protocol.Position, frame []byte) []byte {
	var from protocol.Position
	switch {
	case len(frame) == 0:
	case frame[0] == protocol.Output:
		position.Offset += int64(len(frame) - 1)
		return frame[1:]
	case frame[0] == protocol.StartsAt && json.Unmarshal(frame[1:], &from) == nil:
		missed := position.Shell != "" && from != *position
		*position = from
		if missed {
			return []byte("\r\n[Some output was lost while the connection was down.]\r\n")
		}
	}
	return nil
}

// send writes until ctx ends. It ignores failures, which the reading side meets too.
func (c *Console) send(ctx context.Context, socket *websocket.Conn, keys <-chan []byte, out *os.File, position protocol.Position) {
	write := func(prefix string, data []byte) {
		_ = socket.Write(ctx, websocket.MessageBinary, append([]byte(prefix), data...))
	}
	writeJSON := func(prefix string, v any) {
		data, _ := json.Marshal(v)
		write(prefix, data)
	}
	token := *c.token.Load()
	writeJSON("", protocol.Hello{AuthToken: token, Size: sizeOf(out), Resume: &position})
	write(string(protocol.Input), []byte(token+"\n"))

	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	tokens := c.renewals(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case data := <-keys:
			write(string(protocol.Input), data)
		case <-resized:
			writeJSON(string(protocol.Resize), sizeOf(out))
		case latest := <-tokens:
			if latest != token {
				token = latest
				write(string(protocol.Input), []byte(protocol.UpdateToken+token+"\n"))
			}
		}
	}
}

// renewals sends the user's current token regularly.
func (c *Console) renewals(ctx context.Context) <-chan string {
	tokens := make(chan string, 1)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if _, err := c.read(ctx); err == nil {
			select {
			case tokens <- *c.token.Load():
			default:
			}
		}
	}, tokenInterval)
	return tokens
}
