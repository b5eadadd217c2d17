package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/child"
)

// simulated runs the marketplace's two binaries against a simulator, at a size that no kcp holds on a small machine.
func (b *bench) simulated(ctx context.Context, binDir, dir string) error {
	chain, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	certFile, keyFile := filepath.Join(dir, "simulated.crt"), filepath.Join(dir, "simulated.key")
	if err := cmp.Or(err, os.WriteFile(certFile, chain, 0o600), os.WriteFile(keyFile, key, 0o600)); err != nil {
		return err
	}
	for _, binary := range []string{install.MarketplaceVirtualWorkspace, install.MarketplaceController} {
		var cpu [2]sample
		var peak sample
		for range b.rounds {
			for i, tenants := range []int{b.catalogTenants / 10, b.catalogTenants} {
				b.progress("Simulating %d tenants for %s", tenants, binary)
				run := simulatedRun{bench: b, binary: filepath.Join(binDir, binary), dir: dir, certFile: certFile, keyFile: keyFile}
				started, ended, err := run.measure(ctx, &simulator{tenants: tenants, offerings: b.catalogOfferings})
				if err != nil {
					return fmt.Errorf("%s, simulated: %w", binary, err)
				}
				cpu[i] = append(cpu[i], started.cpuSeconds)
				if i == 1 {
					peak = append(peak, ended.peakMiB)
				}
			}
		}
		work := fmt.Sprintf("Simulated: %s with %d tenants and %d offerings: ", binary, b.catalogTenants, b.catalogOfferings)
		b.compare(work+"start-up CPU", "s", cpu[1], "a tenth of the tenants", cpu[0], atMost(12))
		b.state(work+"peak memory", "MiB", peak, under(256))
	}
	return nil
}

// simulatedRun is one start of a binary.
type simulatedRun struct {
	*bench
	binary, dir, certFile, keyFile string
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// measure returns the binary's usage once it has started, and again after a tenth of the tenants have listed.
func (r simulatedRun) measure(ctx context.Context, kcp *simulator) (started, ended usage, err error) {
	pair, err := tls.LoadX509KeyPair(r.certFile, r.keyFile)
	var addresses [4]string
	for i := 0; i < len(addresses) && err == nil; i++ {
		addresses[i], err = freeAddress(ctx)
	}
	if err != nil {
		return started, ended, err
	}
	server := httptest.NewUnstartedServer(kcp)
	server.EnableHTTP2, server.TLS, server.Config.ErrorLog = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	kcp.url = server.URL

	health, scrape, serving, profiling, kubeconfig := addresses[0], addresses[1], addresses[2], addresses[3], filepath.Join(r.dir, "simulated.kubeconfig")
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"kcp": {Server: server.URL + coreCluster.Path().RequestPath(), CertificateAuthority: r.certFile}},
		Contexts: map[string]*clientcmdapi.Context{"kcp": {Cluster: "kcp", AuthInfo: "kcp"}}, CurrentContext: "kcp", AuthInfos: map[string]*clientcmdapi.AuthInfo{"kcp": {Token: "any"}},
	}, kubeconfig)
	args, serves := []string{"--leader-elect=false"}, filepath.Base(r.binary) == install.MarketplaceVirtualWorkspace
	if _, port, _ := net.SplitHostPort(serving); serves {
		args = []string{"--bind-address=127.0.0.1", "--secure-port=" + port, "--tls-cert-file=" + r.certFile, "--tls-private-key-file=" + r.keyFile}
	}
	cmd := exec.CommandContext(ctx, r.binary, append(args, //nolint:gosec // It is one of Souk's.
		"--kubeconfig="+kubeconfig, "--health-probe-bind-address="+health, "--metrics-bind-address="+scrape, "--pprof-bind-address="+profiling, "--log-level=error")...)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, child.Attributes(syscall.SIGKILL)
	if err := cmp.Or(err, cmd.Start()); err != nil {
		return started, ended, err
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()

	err = await.Until(ctx, "its start", func(ctx context.Context) error {
		if err := await.Probe(ctx, http.DefaultClient, "http://"+health+"/readyz", time.Minute); err != nil || serves {
			return err
		}
		text, err := download(ctx, http.DefaultClient, "http://"+scrape+"/metrics")
		if m := metrics(text); m.sum("controller_runtime_reconcile_total", "stored-entries") < float64(kcp.tenants) || m.sum("souk_controller_writes_total", "Offering") < float64(kcp.offerings) {
			return cmp.Or(err, errors.New("it has not made its first pass"))
		}
		return nil
	})
	started, usageErr := usageOf(cmd.Process)
	if err = cmp.Or(err, usageErr); err == nil && serves {
		err = r.listAsTenants(ctx, "https://"+serving+"/services/marketplace", kcp)
	}
	ended, usageErr = usageOf(cmd.Process)
	if r.profiles != "" && err == nil {
		heap, heapErr := download(ctx, http.DefaultClient, "http://"+profiling+"/debug/pprof/heap?gc=1")
		err = cmp.Or(heapErr, os.MkdirAll(r.profiles, 0o700), os.WriteFile(filepath.Join(r.profiles, filepath.Base(r.binary)+"-heap.pprof"), heap, 0o600))
	}
	return started, ended, cmp.Or(err, usageErr)
}

// listAsTenants has a tenth of them list whole entries, with gzip as client-go does, and checks the first one's list.
func (r simulatedRun) listAsTenants(ctx context.Context, base string, kcp *simulator) error {
	c, err := rest.HTTPClientFor(&rest.Config{BearerToken: "any", TLSClientConfig: rest.TLSClientConfig{CAFile: r.certFile}})
	if err != nil {
		return err
	}
	address := func(i int) string {
		return base + paths.OrgsRoot.Join(tenantCluster(i).String()).RequestPath() + entriesPath
	}
	body, err := download(ctx, c, address(0))
	if listed, installed := bytes.Count(body, []byte(`"phase":`)), bytes.Count(body, []byte(`"phase":"Installed"`)); err != nil || listed != kcp.offerings || installed != bindingsEach {
		return cmp.Or(err, fmt.Errorf("a tenant has %d entries, of which %d are installed", listed, installed))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.connections)
	for i := range kcp.tenants / 10 {
		group.Go(func() error {
			_, err := drain(ctx, c, address(i))
			return err
		})
	}
	return group.Wait()
}
