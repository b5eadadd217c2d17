// Package local runs agents as processes of this machine, for "souk up".
//
// It is no sandbox: a shell can do all that the controller's own user can.
// That is why it serves only on loopback.
package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/controllers/terminal"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

// Options configure the runtime.
type Options struct {
	Address, Dir string
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Address, "local-bind-address", "127.0.0.1:8080", "Local runtime: loopback address of /terminals/.")
	flags.StringVar(&o.Dir, "local-dir", "", "Local runtime: directory for the shells' homes. Required there.")
}

// CheckLoopback refuses an address that other machines could reach.
func CheckLoopback(flag, address string) error {
	if parsed, err := netip.ParseAddrPort(address); err != nil || !parsed.Addr().IsLoopback() {
		return fmt.Errorf("%s: the local runtime is no sandbox, so it listens only on loopback; give an address such as 127.0.0.1:8080, not %q", flag, address)
	}
	return nil
}

// Runtime is a manager's runnable. Its agents end with it.
type Runtime struct {
	dir, binary string
	changed     func(name string)
	listener    net.Listener

	mu        sync.RWMutex
	processes map[string]*process
	stopped   bool
}

// New opens the port, and adds the runtime to a manager.
func New(ctx context.Context, mgr manager.Manager, opts Options, host terminal.Host) (*Runtime, error) {
	if err := CheckLoopback("--local-bind-address", opts.Address); err != nil {
		return nil, err
	}
	if opts.Dir == "" {
		return nil, errors.New("--local-dir: name a directory for the shells' homes")
	}
	r := &Runtime{changed: host.Changed, processes: map[string]*process{}}
	var err error
	if r.dir, err = filepath.Abs(opts.Dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return nil, fmt.Errorf("--local-dir: %w", err)
	}
	self, _ := os.Executable()
	if r.binary, err = exec.LookPath(filepath.Join(filepath.Dir(self), protocol.AgentBinary)); err != nil {
		return nil, fmt.Errorf("%s must be beside this binary: %w", protocol.AgentBinary, err)
	}
	if r.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", opts.Address); err != nil {
		return nil, fmt.Errorf("--local-bind-address: %w", err)
	}
	log.Log.Info(notice, "address", opts.Address)
	return r, mgr.Add(r)
}

// Start does the gateway's job until ctx ends, and then stops the agents.
func (r *Runtime) Start(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.HandleFunc(protocol.PathPrefix("{session}")+"/", func(w http.ResponseWriter, req *http.Request) {
		if p := r.serving(req.PathValue("session")); p != nil {
			http.StripPrefix(protocol.PathPrefix(p.sessionID), p.proxy).ServeHTTP(w, req)
		} else {
			http.Error(w, "there is no such terminal", http.StatusNotFound)
		}
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 30 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	err := server.Serve(r.listener)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	var stopping sync.WaitGroup
	for _, p := range r.processes {
		stopping.Go(p.stop)
	}
	stopping.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (r *Runtime) serving(sessionID string) *process {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, p := range r.processes {
		if p.sessionID == sessionID {
			return p
		}
	}
	return nil
}

// Ensure starts a workload's agent once, and waits until it answers.
func (r *Runtime) Ensure(ctx context.Context, w terminal.Workload) (terminal.State, error) {
	p, err := r.process(w)
	if err != nil {
		return terminal.State{}, err
	}
	state := p.state(ctx)
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.stopped || ctx.Err() != nil {
		// An agent that was stopped has not ended: the next controller starts it again.
		return terminal.State{}, nil
	}
	return state, nil
}

func (r *Runtime) process(w terminal.Workload) (*process, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.processes[w.Name]; p != nil {
		return p, nil
	} else if r.stopped {
		return nil, context.Canceled
	}
	p, err := start(r.binary, filepath.Join(r.dir, w.Name), w, func() { r.changed(w.Name) })
	if err != nil {
		return nil, fmt.Errorf("start the agent of %s: %w", w.Name, err)
	}
	r.processes[w.Name] = p
	r.changed(w.Name)
	return p, nil
}

// Sweep stops the agents that are not wanted, and deletes their homes.
func (r *Runtime) Sweep(_ context.Context, wanted func(name string) bool) error {
	dirs, err := os.ReadDir(r.dir)
	errs := []error{err}
	r.mu.RLock()
	names := slices.Collect(maps.Keys(r.processes))
	r.mu.RUnlock()
	for _, dir := range dirs {
		names = append(names, dir.Name())
	}
	for _, name := range names {
		if strings.HasPrefix(name, "terminal-") && !wanted(name) {
			r.mu.Lock()
			p := r.processes[name]
			delete(r.processes, name)
			r.mu.Unlock()
			if p != nil {
				p.stop()
			}
			errs = append(errs, os.RemoveAll(filepath.Join(r.dir, name)), os.RemoveAll(memoryDir(name)))
		}
	}
	return errors.Join(errs...)
}
