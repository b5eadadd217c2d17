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

func (s *Stack) startKCP(ctx context.Context) error {
	binary, err := FindKCP(ctx, s.opts.KCPBinary, s.opts.Progress)
	if err != nil {
		return err
	}
	s.opts.Progress(fmt.Sprintf("Starting kcp at %s", s.KCPURL()))
	if s.opts.FrontProxyBinary != "" {
		return s.startSharded(ctx, binary)
	}
	return s.startShard(ctx, binary, KCP, portKCP, portEtcdClient, portEtcdPeer)
}

func (s *Stack) startShard(ctx context.Context, binary, name string, secure, etcdClient, etcdPeer port, args ...string) error {
	url := "https://" + s.address(secure)
	return s.startKCPProcess(ctx, &Process{Name: name, HealthURL: url, binary: binary, Args: slices.Concat([]string{
		"start",
		"--root-directory=" + s.Path(name),
		"--embedded-etcd-client-port=" + s.port(etcdClient),
		"--embedded-etcd-peer-port=" + s.port(etcdPeer),
		"--token-auth-file=" + s.Path(tokensFile),
		// Without these four and --bind-address, kcp advertises the machine's outside address.
		"--external-hostname=" + loopback,
		"--shard-base-url=" + url,
		"--shard-external-url=" + s.KCPURL(),
		"--shard-virtual-workspace-url=" + url,
	}, s.servingFlags(secure), args, s.opts.KCPArgs)})
}

func (s *Stack) startKCPProcess(ctx context.Context, p *Process) (err error) {
	if p.client, err = rest.HTTPClientFor(s.Config(Admin, Root)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("not ready after %s", startTimeout))
	defer cancel()
	return s.add(p).Start(ctx)
}

// StartCore starts the core's binaries, with the kubeconfigs in KubeconfigDir.
func (s *Stack) StartCore(ctx context.Context) error {
	s.opts.Progress(fmt.Sprintf("Starting %s and %s", install.MarketplaceController, install.MarketplaceVirtualWorkspace))
	// The directory's lock already rules out a second controller.
	if err := s.startService(ctx, install.MarketplaceController, portControllerHealth, portControllerMetrics, "--leader-elect=false"); err != nil {
		return err
	}
	return s.startService(ctx, install.MarketplaceVirtualWorkspace, portMarketplaceHealth, portMarketplaceMetrics, s.virtualWorkspaceFlags(portMarketplace)...)
}

func (s *Stack) servingFlags(p port) []string {
	return []string{"--bind-address=" + loopback, "--secure-port=" + s.port(p), "--tls-cert-file=" + s.Path(CertFile), "--tls-private-key-file=" + s.Path(KeyFile)}
}

func (s *Stack) virtualWorkspaceFlags(p port) []string {
	if s.opts.FrontProxyBinary != "" {
		return append(s.servingFlags(p), "--requestheader-client-ca-file="+s.Path(proxyIdentity+".crt"))
	}
	return s.servingFlags(p)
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
	path, err := findBinary(s.opts.BinDir, binary)
	if err != nil {
		return fmt.Errorf("%s is neither beside souk nor in PATH; `make build` or `go install ./cmd/...` builds it", binary)
	}
	return s.add(&Process{
		Name: name, binary: path, client: &http.Client{},
		HealthURL:  "http://" + s.address(health),
		MetricsURL: "http://" + s.address(metrics) + "/metrics",
		Args:       append(args, "--log-format=text"),
	}).Start(ctx)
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
