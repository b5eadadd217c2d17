package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	terminalv1alpha1 "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/controllers/terminal"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/child"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

const (
	notice = "This terminal is no sandbox: its shell runs on this machine, as the user who started Souk."
	// agentTimeout is how long an agent has to start answering, or to stop.
	agentTimeout = 8 * time.Second
)

// process is one agent.
type process struct {
	sessionID, logFile string
	url                *url.URL
	proxy              http.Handler
	cancel             context.CancelFunc
	// done is closed once it has exited, after err is set.
	done chan struct{}
	err  error
}

// memoryDir is where an agent keeps credentials. Only Linux has a standard place in memory.
func memoryDir(name string) string {
	if info, err := os.Stat("/dev/shm"); err == nil && info.IsDir() {
		return filepath.Join("/dev/shm", "souk-"+name)
	}
	return filepath.Join(os.TempDir(), "souk-"+name)
}

func start(binary, dir string, w terminal.Workload, exited func()) (*process, error) {
	settings, err := w.Settings.Encode()
	if err != nil {
		return nil, err
	}
	home, memory := filepath.Join(dir, "home"), memoryDir(w.Name)
	// Mkdir fails if someone else has put anything there.
	if err := errors.Join(os.MkdirAll(home, 0o700), os.RemoveAll(memory), os.Mkdir(memory, 0o700)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &process{sessionID: w.SessionID, logFile: filepath.Join(dir, "agent.log"), cancel: cancel, done: make(chan struct{})}

	// The agent inherits an open socket, so no other program can take its port.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	logFile, err := os.Create(p.logFile)
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	p.url = &url.URL{Scheme: "http", Host: listener.Addr().String()}
	p.proxy = httputil.NewSingleHostReverseProxy(p.url)

	//nolint:gosec // It is Souk's own binary.
	cmd := exec.CommandContext(ctx, binary, "--listen-fd=3", "--memory-dir="+memory, "--activity-file="+filepath.Join(dir, "active"), "--notice="+notice)
	cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), protocol.SettingsVariable + "=" + settings}
	cmd.Dir, cmd.ExtraFiles, cmd.Stderr = home, []*os.File{socket}, logFile
	cmd.SysProcAttr = child.Attributes(syscall.SIGTERM)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, agentTimeout

	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
		}
		_ = os.RemoveAll(memory)
		close(p.done)
		exited()
	}()
	return p, <-started
}

func (p *process) stop() {
	p.cancel()
	<-p.done
}

func (p *process) state(ctx context.Context) terminal.State {
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	if !await.IsClosed(p.done) && await.Probe(ctx, http.DefaultClient, p.url.String()+"/readyz", time.Minute) == nil {
		return terminal.Ready
	}
	select {
	case <-p.done:
	case <-ctx.Done():
		state := terminal.Starting("The agent does not answer yet.")
		state.Recheck = time.Now().Add(time.Second)
		return state
	}
	if p.err != nil {
		return terminal.Failed(terminalv1alpha1.ReasonCrashed, fmt.Sprintf("The agent ended (%v); see %s. Open another terminal.", p.err, p.logFile))
	}
	return terminal.State{Ended: true}
}
