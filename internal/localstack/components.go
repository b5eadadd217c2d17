package localstack

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/install"
)

// KCP is the name of kcp's process.
const KCP = "kcp"

func (s *Stack) startKCP(ctx context.Context) error {
	binary, err := FindKCP(ctx, s.opts.KCPBinary, s.opts.Progress)
	if err != nil {
		return err
	}
	admin, err := rest.HTTPClientFor(s.Config(Admin, Root))
	if err != nil {
		return err
	}
	s.opts.Progress("Starting kcp at %s", s.KCPURL())
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("not ready after %s", startTimeout))
	defer cancel()
	return s.add(&Process{
		Name: KCP, HealthURL: s.KCPURL(), binary: binary, client: admin,
		Args: []string{
			"start",
			"--root-directory=" + s.Path("kcp"),
			"--secure-port=" + s.port(portKCP),
			"--embedded-etcd-client-port=" + s.port(portEtcdClient),
			"--embedded-etcd-peer-port=" + s.port(portEtcdPeer),
			"--tls-cert-file=" + s.Path(CertFile),
			"--tls-private-key-file=" + s.Path(KeyFile),
			"--token-auth-file=" + s.Path(tokensFile),
			// Without all five, kcp advertises the machine's outside address.
			"--bind-address=" + loopback,
			"--external-hostname=" + loopback,
			"--shard-base-url=" + s.KCPURL(),
			"--shard-external-url=" + s.KCPURL(),
			"--shard-virtual-workspace-url=" + s.KCPURL(),
		},
	}).Start(ctx)
}

// StartCore starts the core's binaries, with the kubeconfigs in KubeconfigDir.
func (s *Stack) StartCore(ctx context.Context) error {
	s.opts.Progress("Starting %s and %s", install.MarketplaceController, install.MarketplaceVirtualWorkspace)
	// The directory's lock already rules out a second controller.
	if err := s.startService(ctx, install.MarketplaceController, portControllerHealth, portControllerMetrics, "--leader-elect=false"); err != nil {
		return err
	}
	return s.startService(ctx, install.MarketplaceVirtualWorkspace, portMarketplaceHealth, portMarketplaceMetrics, s.servingFlags(portMarketplace)...)
}

func (s *Stack) servingFlags(p port) []string {
	return []string{"--bind-address=" + loopback, "--secure-port=" + s.port(p), "--tls-cert-file=" + s.Path(CertFile), "--tls-private-key-file=" + s.Path(KeyFile)}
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

// add makes a process part of the stack, in place of a stopped one of its name. The first gets an empty log.
func (s *Stack) add(p *Process) *Process {
	p.LogFile, p.progress = s.Path("logs", p.Name+".log"), s.opts.Progress
	if s.Process(p.Name) == nil {
		_ = os.Remove(p.LogFile)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processes = append(slices.DeleteFunc(s.processes, func(old *Process) bool { return old.Name == p.Name }), p)
	return p
}
