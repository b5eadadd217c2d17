// Package agent serves one terminal's shell over a WebSocket, to its creator alone.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/log"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/souk-project/souk/internal/terminal/protocol"
)

// Options are the agent's flags.
type Options struct {
	Address        string
	ListenerFD     uint
	MemoryDir      string
	ActivityFile   string
	Notice         string
	MetricsAddress string
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Address, "listen", "127.0.0.1:8080", "Address of /ws, /healthz and /readyz.")
	flags.UintVar(&o.ListenerFD, "listen-fd", 0, "Inherited socket to serve on, in place of --listen.")
	flags.StringVar(&o.MemoryDir, "memory-dir", "/dev/shm", "Memory-backed directory, for the user's kubeconfig.")
	flags.StringVar(&o.ActivityFile, "activity-file", "", "File that carries the time of the last input over to the next agent.")
	flags.StringVar(&o.Notice, "notice", "", "Line to show at the start of each shell.")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", "0", "Address of /metrics, or 0 for none.")
}

type agent struct {
	opts     Options
	settings protocol.Settings
	verifier *verifier
	activity *activity
	// end stops the agent at its user's wish, by closing ended.
	end   func()
	ended chan struct{}

	mu sync.Mutex
	// shell is the latest one, which may have ended.
	shell *shell
	// evict closes the connection that has the shell.
	evict context.CancelCauseFunc
}

// Run serves until ctx ends, or the terminal's time is up. Neither is an error.
func (o *Options) Run(ctx context.Context) error {
	settings, err := protocol.DecodeSettings(os.Getenv(protocol.SettingsVariable))
	if err != nil {
		return err
	}
	a := &agent{opts: *o, settings: settings, evict: func(error) {}, ended: make(chan struct{})}
	a.end = sync.OnceFunc(func() { close(a.ended) })
	if a.verifier, err = newVerifier(settings); err != nil {
		return err
	}
	if a.activity, err = newActivity(o.ActivityFile); err != nil {
		return fmt.Errorf("--activity-file: %w", err)
	}
	if err := guardProcess(); err != nil {
		return err
	}
	listener, err := o.listen(ctx)
	if err != nil {
		return err
	}

	// Each connection is closed with the cause that ends this context.
	serving, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	var connections sync.WaitGroup
	mux := http.NewServeMux()
	for _, path := range []string{"GET /healthz", "GET /readyz"} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "OK") })
	}
	mux.HandleFunc("GET /ws", func(w http.ResponseWriter, req *http.Request) {
		connections.Add(1)
		defer connections.Done()
		a.serve(serving, w, req)
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: handshakeTimeout, IdleTimeout: time.Minute}
	failed := make(chan error, 2)
	go func() { failed <- server.Serve(listener) }()
	go serveMetrics(serving, o.MetricsAddress, failed)

	reason, err := a.await(ctx, failed)
	log.Log.Info("Stopping", "reason", reason)
	stop(closing(protocol.CloseEnded, reason))
	_ = server.Close()
	a.endShell(context.Cause(serving))
	connections.Wait()
	return err
}

func (o *Options) listen(ctx context.Context) (net.Listener, error) {
	if o.ListenerFD == 0 {
		return new(net.ListenConfig).Listen(ctx, "tcp", o.Address)
	}
	// The copy that FileListener makes is not passed on to the shell.
	file := os.NewFile(uintptr(o.ListenerFD), "--listen-fd")
	defer file.Close()
	return net.FileListener(file)
}

func serveMetrics(ctx context.Context, address string, failed chan<- error) {
	server, err := metricsserver.NewServer(metricsserver.Options{BindAddress: address}, nil, nil)
	if server != nil {
		err = server.Start(ctx)
	}
	if err != nil {
		failed <- fmt.Errorf("--metrics-bind-address: %w", err)
	}
}

// await returns why the agent must stop.
func (a *agent) await(ctx context.Context, failed <-chan error) (string, error) {
	for {
		var due <-chan time.Time
		if end, reason := a.settings.End(a.activity.last()); !end.IsZero() {
			if !time.Now().Before(end) {
				return reason, nil
			}
			due = time.After(time.Until(end))
		}
		select {
		case <-due:
		case <-ctx.Done():
			return protocol.Stopped, nil
		case <-a.ended:
			return "the terminal was closed", nil
		case err := <-failed:
			return "the terminal has failed", err
		}
	}
}

// attach gives the shell to a verified connection, and starts one if none runs.
func (a *agent) attach(ctx context.Context, evict context.CancelCauseFunc, token string, size protocol.Size) (*shell, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	a.evict(closing(protocol.CloseReplaced, "this terminal was opened somewhere else"))
	a.evict = evict
	a.activity.touch()

	if a.shell != nil {
		if err := a.shell.credentials.update(token); !errors.Is(err, errRevoked) {
			a.shell.resize(size)
			return a.shell, err
		}
		<-a.shell.done
	}
	s, err := startShell(a.settings, a.opts, token, size)
	if err != nil {
		return nil, err
	}
	a.shell = s
	go a.verifier.watch(s)
	return s, nil
}

func (a *agent) endShell(cause error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shell != nil {
		a.shell.kill(cause)
		<-a.shell.done
	}
}
