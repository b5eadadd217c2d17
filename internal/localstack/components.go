package localstack

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/core/install"
)

// KCP is the name of kcp's process.
const KCP = "kcp"

// findServers comes before all that needs kcp's URL, which is the front-proxy's if there is one.
func (s *Stack) findServers(ctx context.Context) (err error) {
	if s.opts.KCPBinary, err = FindKCP(ctx, s.opts.KCPBinary, s.opts.Progress); err == nil {
		s.proxyBinary = s.opts.FrontProxy.find(ctx, s.opts.KCPBinary)
	}
	return err
}

func (s *Stack) startKCP(ctx context.Context) (err error) {
	s.opts.Progress(fmt.Sprintf("Starting kcp at %s", s.KCPURL()))
	var proxyFlags []string
	if s.proxyBinary != "" {
		if proxyFlags, err = s.prepareFrontProxy(); err != nil {
			return fmt.Errorf("prepare %s: %w", FrontProxy, err)
		}
	}
	url := s.ShardURL()
	err = s.StartServer(ctx, KCP, s.opts.KCPBinary, url, slices.Concat([]string{
		"start",
		"--root-directory=" + s.Path(KCP),
		"--embedded-etcd-client-port=" + s.port(portEtcdClient),
		"--embedded-etcd-peer-port=" + s.port(portEtcdPeer),
		"--token-auth-file=" + s.Path(TokensFile),
		// Without these four and --bind-address, kcp advertises the machine's outside address.
		"--external-hostname=" + s.host(),
		"--shard-base-url=" + url,
		"--shard-external-url=" + s.KCPURL(),
		"--shard-virtual-workspace-url=" + url,
	}, s.servingFlags(portKCP), proxyFlags, s.opts.KCPArgs))
	if err != nil || s.proxyBinary == "" {
		return err
	}
	return s.startFrontProxy(ctx)
}

// StartServer adds one of kcp's servers to the stack, and returns once the URL answers the admin that it is ready.
func (s *Stack) StartServer(ctx context.Context, name, binary, url string, args []string) error {
	client, err := rest.HTTPClientFor(s.Config(Admin, Root))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("not ready after %s", startTimeout))
	defer cancel()
	return s.add(&Process{Name: name, HealthURL: url, Args: args, binary: binary, client: client}).Start(ctx)
}

// StartCore starts the core's binaries, with the kubeconfigs in KubeconfigDir.
func (s *Stack) StartCore(ctx context.Context) error {
	s.opts.Progress(fmt.Sprintf("Starting %s and %s", install.MarketplaceVirtualWorkspace, install.MarketplaceController))
	// In this order, the controller finds a route at once, and stores no entry.
	err := s.startService(ctx, install.MarketplaceVirtualWorkspace, portMarketplaceHealth, portMarketplaceMetrics, s.virtualWorkspaceFlags(portMarketplace)...)
	if err != nil {
		return err
	}
	// The directory's lock already rules out a second controller, and there is only one proxy to agree with.
	return s.startService(ctx, install.MarketplaceController, portControllerHealth, portControllerMetrics, "--leader-elect=false", "--route-settle-time=6s", "--count-interval=2s")
}

func (s *Stack) servingFlags(p port) []string {
	return []string{"--bind-address=" + s.host(), "--secure-port=" + s.port(p), "--tls-cert-file=" + s.Path(CertFile), "--tls-private-key-file=" + s.Path(KeyFile)}
}

func (s *Stack) virtualWorkspaceFlags(p port) []string {
	if s.proxyBinary == "" {
		return s.servingFlags(p)
	}
	return append(s.servingFlags(p), s.trustProxyFlag())
}

func (s *Stack) coreKubeconfigFlag(binary string) string {
	return "--core-kubeconfig=" + install.KubeconfigPath(s.KubeconfigDir(), binary+"-core")
}

// startService starts a binary that has a kubeconfig of its name.
func (s *Stack) startService(ctx context.Context, name string, health, metrics port, args ...string) error {
	return s.startBinary(ctx, name, name, health, metrics, append([]string{
		"--kubeconfig=" + install.KubeconfigPath(s.KubeconfigDir(), name),
		"--health-probe-bind-address=" + s.address(health),
		"--metrics-bind-address=" + s.address(metrics),
	}, args...)...)
}

func (s *Stack) startBinary(ctx context.Context, name, binary string, health, metrics port, args ...string) error {
	path, err := s.findOwnBinary(binary)
	if err != nil {
		return err
	}
	return s.add(&Process{
		Name: name, binary: path, client: &http.Client{},
		HealthURL:  "http://" + s.address(health),
		MetricsURL: "http://" + s.address(metrics) + "/metrics",
		Args:       append(args, "--log-format=text"),
	}).Start(ctx)
}

func (s *Stack) findOwnBinary(name string) (string, error) {
	path, err := findBinary(s.opts.BinDir, name)
	if err != nil {
		return "", fmt.Errorf("%s is neither beside souk nor in PATH; `make build` or `go install ./cmd/...` builds it", name)
	}
	return path, nil
}

// add makes a process part of the stack, with an empty log. A module that comes back on gets the stopped one of that name.
func (s *Stack) add(p *Process) *Process {
	if stopped := s.Process(p.Name); stopped != nil {
		return stopped
	}
	p.LogFile, p.progress = s.Path("logs", p.Name+".log"), s.opts.Progress
	_ = os.Remove(p.LogFile)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processes = append(s.processes, p)
	return p
}
