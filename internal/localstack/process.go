package localstack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/child"
)

const (
	// stopGrace is how long a process has between SIGTERM and SIGKILL.
	stopGrace    = 10 * time.Second
	restartDelay = 2 * time.Second
)

// Process is a binary that is restarted if it exits after having been ready.
// Its methods must not be called concurrently.
type Process struct {
	Name string
	// Args can be changed while it is stopped.
	Args    []string
	LogFile string
	// HealthURL is the base of /readyz, and MetricsURL is the whole URL.
	HealthURL, MetricsURL string

	binary   string
	client   *http.Client
	progress func(message string)

	ready   atomic.Bool
	running atomic.Pointer[os.Process]
	cancel  context.CancelFunc
	// done is closed once nothing runs any more, after exitErr is set.
	done    chan struct{}
	exitErr error
}

// Start runs the process until Stop, and returns once it is ready.
func (p *Process) Start(ctx context.Context) error {
	p.Launch(ctx)
	return p.AwaitReady(ctx)
}

// Launch is Start without the wait.
func (p *Process) Launch(ctx context.Context) {
	ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
	p.done = make(chan struct{})
	p.ready.Store(false)
	go p.supervise(ctx)
}

// AwaitReady waits for /readyz, and fails at once if the process exits first.
func (p *Process) AwaitReady(ctx context.Context) error {
	err := await.Until(ctx, p.Name, func(ctx context.Context) error {
		if await.IsClosed(p.done) {
			return await.GiveUp(fmt.Errorf("it ended (%v)", p.exitErr)) //nolint:errorlint // It is nil after exit code 0.
		}
		return await.Probe(ctx, p.client, p.HealthURL+"/readyz", 5*time.Second)
	})
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("%w\nThe end of %s:\n%s", err, p.LogFile, p.logTail())
	}
	p.ready.Store(err == nil)
	return err
}

// Stop ends the process, and returns once it is gone. It is safe to repeat.
func (p *Process) Stop() {
	if p.cancel != nil {
		p.cancel()
		<-p.done
	}
}

// OS returns the latest process of the system that ran the binary. One that is killed is started again.
func (p *Process) OS() *os.Process { return p.running.Load() }

func (p *Process) supervise(ctx context.Context) {
	runtime.LockOSThread()
	defer close(p.done)
	for {
		p.exitErr = p.run(ctx)
		if ctx.Err() != nil || !p.ready.Load() {
			return
		}
		p.progress(fmt.Sprintf("%s ended (%v) and is started again; see %s", p.Name, p.exitErr, p.LogFile))
		if !await.Sleep(ctx, restartDelay) {
			return
		}
	}
}

func (p *Process) run(ctx context.Context) error {
	log, err := os.OpenFile(p.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, p.binary, p.Args...) //nolint:gosec // Running the user's binaries is the point.
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = child.Attributes(syscall.SIGKILL)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	if err := cmd.Start(); err != nil {
		return err
	}
	p.running.Store(cmd.Process)
	return cmd.Wait()
}

func (p *Process) logTail() []byte {
	data, _ := os.ReadFile(p.LogFile)
	lines := bytes.Split(bytes.TrimSpace(data), []byte("\n"))
	return bytes.Join(lines[max(0, len(lines)-10):], []byte("\n"))
}
