//go:build cluster

package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/souk-project/souk/internal/cli/deploy"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

// platform is a kcp that knows nothing of Souk at first, behind a front-proxy that signs users in.
type platform struct{ *Platform }

func startKCP() platform {
	GinkgoHelper()
	// kcp and the proxy reach the cluster's Services through the tunnel.
	tunnel, dir := startTunnel(), GinkgoT().TempDir()
	for name, binary := range map[string]string{"kcp": KCPBinary, FrontProxy: filepath.Join(filepath.Dir(KCPBinary), FrontProxy)} {
		script := fmt.Sprintf("#!/bin/sh\nHTTPS_PROXY=%s NO_PROXY=%s exec %s \"$@\"\n", tunnel, hostAddress, localstack.ShellQuote(binary))
		Expect(os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700)).To(Succeed()) //nolint:gosec // It must be executable.
	}
	opts := StackOptions()
	opts.Address, opts.KCPBinary = hostAddress, filepath.Join(dir, "kcp")
	BehindProxy(&opts, filepath.Join(dir, FrontProxy))
	p := platform{Adopt(localstack.StartKCP(Ctx, opts))}
	proxy := p.Process(FrontProxy)
	proxy.Args = append(proxy.Args, p.SignInAtProxy()...)
	p.editFrontProxy("", "")
	return p
}

// proxyCA is the file with the CA of the proxy's client certificate.
func (p platform) proxyCA() string { return p.Path("front-proxy.crt") }

// editFrontProxy restarts the proxy with mappings as Souk prints them. The files that those name are this machine's.
func (p platform) editFrontProxy(lines, ca string) {
	GinkgoHelper()
	proxy := p.Process(FrontProxy)
	// It would wait for its watches.
	_ = proxy.OS().Kill()
	proxy.Stop()
	var own, given []map[string]string
	Expect(yaml.Unmarshal([]byte(ReadFile(p.Path("mapping.yaml"))), &own)).To(Succeed())
	own = slices.DeleteFunc(own, func(mapping map[string]string) bool { return mapping["path"] != "/clusters/" })
	local := strings.NewReplacer(deploy.CAFile, p.Path("souk-ca.crt"), "/etc/kcp-front-proxy/requestheader-client/tls", p.Path("front-proxy"))
	Expect(yaml.UnmarshalStrict([]byte(local.Replace(lines)), &given)).To(Succeed())
	Expect(os.WriteFile(p.Path("souk-ca.crt"), []byte(ca), 0o600)).To(Succeed())
	Expect(os.WriteFile(p.Path("mapping.yaml"), Must(yaml.Marshal(append(own, given...))), 0o600)).To(Succeed())
	Expect(proxy.Start(Ctx)).To(Succeed())
	Eventually(func() Result { return p.Enter(localstack.Root, localstack.Admin).Kubectl("", "get", "workspaces") }).Should(HaveCode(0))
}

// command has only the admin's kubeconfig, as an operator would.
func (p platform) command(binary string, args ...string) *exec.Cmd {
	return Command(binary, append(args, "--kubeconfig="+p.Path("kubeconfig"))...)
}

func (p platform) souk(args ...string) Result {
	GinkgoHelper()
	return finish(p.command("souk", args...))
}

// onCluster runs one of the commands that also take the cluster.
func (p platform) onCluster(args ...string) Result {
	GinkgoHelper()
	return p.souk(append(args, "--runtime-kubeconfig="+kubeconfig)...)
}

func (p platform) isHealthy() {
	GinkgoHelper()
	Eventually(p.souk).WithArguments("doctor").WithPolling(10 * time.Second).Should(Printing("0 failures, 0 warnings"))
}

func finish(cmd *exec.Cmd) Result {
	GinkgoHelper()
	session := Start(cmd).Wait(patience)
	return Result{Code: session.ExitCode(), Out: string(session.Out.Contents()), Err: string(session.Err.Contents())}
}
