//go:build cluster

package cluster_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/test/charts"
	. "github.com/souk-project/souk/test/framework"
)

var timeout = "--timeout=" + patience.String()

// offer has a new provider publish an API, and a new tenant install it, all through the front-proxy.
func (p platform) offer() (tenant *Workspace, group string) {
	GinkgoHelper()
	Expect(p.souk("platform", "create", "organization", "acme", "--admin="+localstack.AcmeAdmin)).To(HaveCode(0))
	Expect(p.souk("platform", "create", "provider", "shop", "--admin="+localstack.ProviderAdmin)).To(HaveCode(0))
	tenant, group = p.Enter(localstack.Acme, localstack.AcmeAdmin), NewGroup()
	p.Enter(paths.ProvidersRoot.Join("shop"), localstack.ProviderAdmin).Publish(group)
	p.install(tenant, group)
	return tenant, group
}

func (p platform) install(tenant *Workspace, export string) {
	GinkgoHelper()
	Eventually(p.souk).WithArguments("--context=acme", "marketplace", "list").Should(Printing(export))
	Expect(p.souk("--context=acme", "marketplace", "install", export, "--yes")).To(Printing("Installed"))
	Expect(tenant.BindingTo(export)).NotTo(BeEmpty())
}

func (p platform) uninstall(tenant *Workspace, group string) {
	GinkgoHelper()
	Expect(p.onCluster("uninstall", "--yes")).To(Printing("Souk is uninstalled"))
	Expect(tenant.Kubectl("", "api-resources", "--api-group="+group, "--output=name")).To(Printing(group))
}

var _ = Describe("A first installation", Ordered, func() {
	var (
		p         platform
		left      func() ([]string, error)
		tenant    *Workspace
		group     string
		terminals = client.InNamespace("terminal-sessions")
	)
	shell := func() *exec.Cmd {
		return p.command("souk", "--context=acme", "terminal", "--terminal-url="+gatewayURL, timeout)
	}

	BeforeAll(func() { p, left = startKCP(), added() })

	It("passes doctor after three commands and one edit of the front-proxy", func() {
		namespace, name, _ := strings.Cut(gateway, "/")
		values := WriteTemp(fmt.Appendf(nil, `
workloads: {replicas: 1}
moduleController:
  chartValues:
    terminal: &gateway {gatewayNamespace: %s, gatewayName: %s}
    portal: {<<: *gateway, hostnames: [portal.example.com]}`, namespace, name))
		flags := []string{"--image=" + registry + "/souk:" + tag, "--front-proxy-ca=" + p.proxyCA(), "--values=" + values}
		Expect(p.onCluster(append(flags, "check")...)).To(Printing("admits routes from the namespace terminal-sessions", "0 failures, 0 warnings"))
		Expect(left()).To(BeEmpty())

		installed := p.onCluster(append(flags, "install", timeout)...)
		Expect(installed).To(Printing("The core is installed and running"))
		printed := strings.Split(installed.Out, "\n\n")
		p.editFrontProxy(printed[len(printed)-3], printed[len(printed)-1])
		p.isHealthy()
	})

	It("lists and installs an offering through the front-proxy", func() {
		tenant, group = p.offer()
		Expect(EntryNames(tenant.Certified(localstack.AcmeAdmin))()).To(ContainElement(HavePrefix(group)))
		Eventually(p.Copies).Should(BeEmpty())
	})

	It("opens a terminal through the Gateway", func() {
		Expect(p.souk("modules", "enable", "terminal", timeout)).To(Printing("The module is on"))
		p.install(tenant, terminal.ExportName)
		cmd := shell()
		cmd.Stdin = strings.NewReader(`kubectl get marketplaceentries --output json | jq --raw-output '"found " + .items[].metadata.name'` + "\n")
		Expect(finish(cmd)).To(Printing("found " + group))
	})

	DescribeTable("says why a terminal has ended", func(keys string, deletePod bool, reason string) {
		cmd := shell()
		input := Must(cmd.StdinPipe())
		session := Start(cmd)
		Must(io.WriteString(input, "echo up $((40+2))\n"))
		Eventually(session.Out).Should(gbytes.Say("up 42"))
		Must(io.WriteString(input, keys+"\n"))
		if deletePod {
			Expect(cluster.DeleteAllOf(Ctx, &corev1.Pod{}, terminals)).To(Succeed())
		}
		Eventually(session).Should(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say(reason))
	},
		Entry("out of memory", "tail /dev/zero", false, "memory"),
		Entry("out of disk", "dd if=/dev/zero of=$HOME/large bs=1M count=300 conv=fsync", false, "(?i)limit"),
		Entry("with its pod deleted", "", true, "deleted"),
	)

	It("serves the portal through the Gateway, and its content with a certificate of Souk's", func() {
		Expect(p.souk("modules", "enable", "ui", timeout)).To(Printing("The module is on"))
		Expect(p.souk("modules", "enable", "portal", timeout)).To(Printing("The module is on"))
		request := Must(http.NewRequestWithContext(Ctx, http.MethodGet, gatewayURL+"/auth/methods", nil))
		request.Host = "portal.example.com"
		Eventually(http.DefaultClient.Do).WithArguments(request).Should(SatisfyAll(HaveHTTPStatus(http.StatusOK), HaveHTTPBody(ContainSubstring(`"token"`))))
		p.isHealthy()
		for _, name := range []string{"portal", "ui"} {
			Expect(p.souk("modules", "disable", name, timeout)).To(Printing("The module is off"))
		}
	})

	It("keeps its values through a change, and runs a plugin's pod", func() {
		Expect(p.onCluster("install", "--set=moduleController.clusterAdmin=true", timeout)).To(Printing("front-proxy routes to it"))
		Expect(p.souk("modules", "enable", "plugins", timeout)).To(Printing("The module is on"))
		Eventually(runningImages).Should(SatisfyAll(HaveLen(5), HaveEach(registry+"/souk:"+tag)))

		pod := DeploymentOf("replicas: 1", fmt.Sprintf(`image: %q, command: [bash, -c, "trap exit TERM; sleep 3600 & wait"]`, terminalBase))
		repository := &httptest.Server{
			Listener: Must(new(net.ListenConfig).Listen(Ctx, "tcp", net.JoinHostPort(hostAddress, "0"))),
			Config:   &http.Server{Handler: Must(charts.Handler(GinkgoT().TempDir(), ToolChart("tool", "1.0.0", pod))), ReadHeaderTimeout: patience},
		}
		repository.Start()
		DeferCleanup(repository.Close)
		approval := PluginObject("AdminPluginDefinition", "tool", "{helmChart: {repository: %q, name: tool, version: 1.0.0}}", repository.URL)
		Eventually(func() Result { return p.Enter(localstack.Platform, localstack.Admin).ApplyFile(approval) }).Should(HaveCode(0))
		p.install(tenant, plugins.ExportName)
		member := Member{Workspace: tenant}
		Eventually(member.Try).WithArguments("AdminPlugin", "tool", "{definition: tool}").Should(Succeed())
		Eventually(member.AdminPlugin("tool")).Should(BeInstalled())
		var pods corev1.PodList
		Expect(cluster.List(Ctx, &pods, client.InNamespace(member.Runs("tool").Namespace))).To(Succeed())
		Expect(pods.Items).To(ConsistOf(HaveField("Status.Phase", corev1.PodRunning)))
		p.isHealthy()
		member.Drop("AdminPlugin", "tool")
		member.Loses("AdminPlugin", "tool")
	})

	It("leaves nothing on the cluster", func() {
		Expect(left()).To(ContainElement("Namespace /" + SystemNamespace))
		p.uninstall(tenant, group)
		Eventually(left).Should(BeEmpty())
	})
})
