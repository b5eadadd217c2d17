package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/creack/pty"

	"github.com/souk-project/souk/internal/terminal/protocol"
)

const (
	// inputFrames and inputBytes bound what waits for a program that does not read.
	inputFrames = 16 << 10
	inputBytes  = 4 << 20
	// drainTimeout is how long an ended shell's last output may take to arrive.
	drainTimeout = 2 * time.Second
)

// shell is a process on a PTY. It outlives connections.
type shell struct {
	pty         *os.File
	credentials *credentials
	input       chan []byte
	waiting     atomic.Int64 // bytes in input
	output      *output
	// unverified is a refreshed token that came while kcp could not be asked.
	unverified atomic.Pointer[string]

	// killed ends, with a cause, if the shell does not get to end by itself.
	killed context.Context
	kill   context.CancelCauseFunc
	// done is closed once the shell and all that it started are gone.
	done chan struct{}
}

func startShell(settings protocol.Settings, opts Options, token string, size protocol.Size) (*shell, error) {
	s := &shell{input: make(chan []byte, inputFrames), output: newOutput(), done: make(chan struct{})}
	var err error
	if s.credentials, err = newCredentials(settings, opts.MemoryDir, token); err != nil {
		return nil, fmt.Errorf("--memory-dir: %w", err)
	}
	cmd := shellCommand(settings, s.credentials.kubeconfig())
	if s.pty, err = pty.StartWithSize(cmd, winsize(size)); err != nil {
		s.credentials.revoke()
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	if opts.Notice != "" {
		_, _ = io.WriteString(s.output, opts.Notice+"\r\n")
	}
	s.killed, s.kill = context.WithCancelCause(context.Background())
	go s.feed()
	go s.run(cmd.Process)
	return s, nil
}

func shellCommand(settings protocol.Settings, kubeconfig string) *exec.Cmd {
	// The system's profile would replace PATH and the prompt.
	cmd := exec.Command("bash", "--noprofile", "--norc") //nolint:noctx // run ends it, with all that it started.
	if cmd.Err != nil {
		cmd = exec.Command("sh") //nolint:noctx // As above.
	}
	cmd.Dir = os.Getenv("HOME")
	cmd.Env = []string{
		"HOME=" + cmd.Dir, "PATH=" + os.Getenv("PATH"), "SHELL=" + cmd.Path, "TERM=xterm-256color", "LANG=C.UTF-8",
		"KUBECONFIG=" + kubeconfig, "WORKSPACE=" + settings.Workspace, "PS1=$WORKSPACE $ ",
	}
	return cmd
}

func winsize(size protocol.Size) *pty.Winsize {
	return &pty.Winsize{Cols: cmp.Or(size.Columns, 80), Rows: cmp.Or(size.Rows, 24)}
}

// resize does nothing for a shell that has ended.
func (s *shell) resize(size protocol.Size) { _ = pty.Setsize(s.pty, winsize(size)) }

// typeIn never waits, as a token or a request to resume may come behind these keys.
func (s *shell) typeIn(keys []byte) error {
	if s.waiting.Add(int64(len(keys))) <= inputBytes {
		select {
		case s.input <- keys:
			return nil
		default:
		}
	}
	s.waiting.Add(-int64(len(keys)))
	return closing(websocket.StatusMessageTooBig, "too much input is waiting for a program that does not read it")
}

func (s *shell) feed() {
	for {
		select {
		case data := <-s.input:
			_, _ = s.pty.Write(data)
			s.waiting.Add(-int64(len(data)))
		case <-s.done:
			return
		}
	}
}

func (s *shell) run(process *os.Process) {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(s.output, s.pty)
	}()
	spare := context.AfterFunc(s.killed, func() { _ = process.Kill() })
	code := awaitExit(process.Pid)
	spare()
	s.credentials.revoke()
	killRemaining(process.Pid)

	s.output.release()
	select {
	case <-drained:
	case <-time.After(drainTimeout):
	}
	_ = s.pty.Close()
	s.output.close(cmp.Or(context.Cause(s.killed), closing(protocol.CloseEnded, fmt.Sprintf("the shell has ended with status %d", code))))
	close(s.done)
}
