// Package localstack runs a real kcp and Souk's real binaries on loopback. It
// is behind "souk up", and behind the end-to-end tests.
package localstack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/souk-project/souk/internal/core/install"
)

// startTimeout bounds all of a start but building kcp.
const startTimeout = 5 * time.Minute

// Options describe a stack.
type Options struct {
	// Dir holds all state.
	Dir string
	// KCPBinary, if empty, is looked for and at last built.
	KCPBinary string
	// Address is the IP address that the servers listen on. It defaults to loopback, and only a test with real pods needs another.
	Address string
	// KCPArgs are further flags for each shard.
	KCPArgs []string
	// FrontProxy, if set, stands in front of kcp.
	FrontProxy *FrontProxyOptions
	// BinDir holds Souk's binaries. If empty, they are looked for.
	BinDir string
	// APIOnly leaves out the UI module.
	APIOnly bool
	// Enable names modules to switch on.
	Enable []string
	// RuntimeKubeconfig is for the cluster in which modules run workloads.
	RuntimeKubeconfig string
	// Progress is told of each step as it begins.
	Progress func(message string)
}

func (o Options) validate() error {
	for _, name := range o.Enable {
		local, isLocal := localModules[name]
		// Only an earlier run can have left a third party's definition.
		if _, err := os.Stat(filepath.Join(o.Dir, KCP)); err != nil && !isLocal {
			return fmt.Errorf("--enable: there is no module %q, only %s", name, strings.Join(install.BuiltIn(), ", "))
		} else if local.isUI && o.APIOnly {
			return fmt.Errorf("--enable: --api-only leaves out the module %s; drop one of the two", name)
		} else if err := local.check(); err != nil {
			return fmt.Errorf("--enable: %w", err)
		}
	}
	if o.RuntimeKubeconfig != "" {
		if _, err := clientcmd.BuildConfigFromFlags("", o.RuntimeKubeconfig); err != nil {
			return fmt.Errorf("--runtime-kubeconfig: %w", err)
		}
	}
	if o.Dir == "" {
		return errors.New("--dir: must not be empty")
	}
	return nil
}

// Stack is a running stack.
type Stack struct {
	opts  Options
	state state
	// proxyBinary is empty if there is no front-proxy.
	proxyBinary string
	// held are the directory's lock, the reservation of ports, and the server of the samples' pages.
	held []io.Closer
	// followers start and stop modules' processes, until stopFollowing.
	followers     sync.WaitGroup
	stopFollowing context.CancelFunc
	// removeEnv does nothing before the env file is written.
	removeEnv func()
	// ready is set once Start has done its part.
	ready atomic.Bool

	mu sync.Mutex
	// processes are in the order of their start.
	processes []*Process
}

// Start returns once kcp and Souk are ready, the samples are loaded, and
// the env file is written. After an error, nothing is left running.
func Start(ctx context.Context, opts Options) (*Stack, error) {
	s, err := StartKCP(ctx, opts)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("not ready after %s", startTimeout))
	defer cancel()
	for _, step := range []func(context.Context) error{s.moveSlices, s.installCore, s.StartCore, s.once("core", s.loadSamples), s.startSampleProvider, s.servePages, s.startModules, s.writeStory, s.writeEnv} {
		if err := step(ctx); err != nil {
			s.Stop()
			return nil, err
		}
	}
	s.ready.Store(true)
	return s, nil
}

// StartKCP returns a stack with nothing in it but a ready kcp.
func StartKCP(ctx context.Context, opts Options) (*Stack, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	s := &Stack{opts: opts, stopFollowing: func() {}, removeEnv: func() {}}
	for _, step := range []func(context.Context) error{s.claimDir, s.loadState, s.findServers, s.writeCredentials, s.startKCP, s.buildOpenAPI} {
		if err := step(ctx); err != nil {
			s.Stop()
			return nil, err
		}
	}
	return s, nil
}

func (s *Stack) claimDir(context.Context) (err error) {
	if s.opts.Dir, err = filepath.Abs(s.opts.Dir); err != nil {
		return fmt.Errorf("--dir: %w", err)
	}
	if err := os.MkdirAll(s.Path("logs"), 0o700); err != nil {
		return fmt.Errorf("--dir: %w", err)
	}
	lock := flock.New(s.Path("lock"))
	if locked, err := lock.TryLock(); err != nil {
		return fmt.Errorf("--dir: %w", err)
	} else if !locked {
		return fmt.Errorf("--dir: another stack is running in %s; stop it, or choose another directory", s.opts.Dir)
	}
	s.held = append(s.held, lock)
	// A crash of the machine leaves the env file behind.
	return os.RemoveAll(s.Path(envFile))
}

func (s *Stack) installCore(ctx context.Context) error {
	s.opts.Progress("Installing the core")
	return install.Core(ctx, s.Config(Admin, Root), install.Options{Platform: Platform, KubeconfigDir: s.KubeconfigDir(), Adjust: s.adjust, Progress: quietly})
}

func quietly(string) {}

// Stop ends every process, the last one first, and frees the directory.
func (s *Stack) Stop() {
	s.removeEnv()
	s.stopFollowing()
	s.followers.Wait()
	for _, p := range slices.Backward(s.processes) {
		p.Stop()
	}
	for _, held := range slices.Backward(s.held) {
		_ = held.Close()
	}
	s.held = nil
}

// Path returns the absolute path of a file in the stack's directory.
func (s *Stack) Path(elem ...string) string {
	return filepath.Join(append([]string{s.opts.Dir}, elem...)...)
}

// KubeconfigDir holds the kubeconfigs of Souk's binaries.
func (s *Stack) KubeconfigDir() string { return s.Path("kubeconfigs") }

// Config returns a sample user's credentials for a workspace.
func (s *Stack) Config(user string, workspace logicalcluster.Path) *rest.Config {
	return &rest.Config{
		Host:            s.KCPURL() + workspace.RequestPath(),
		BearerToken:     s.state.Tokens[user],
		TLSClientConfig: rest.TLSClientConfig{CAFile: s.Path(CAFile)},
		QPS:             -1,
	}
}

// Process returns the process of a binary, or nil if it was never started.
func (s *Stack) Process(name string) *Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.processes {
		if p.Name == name {
			return p
		}
	}
	return nil
}
