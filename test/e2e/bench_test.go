package e2e_test

import (
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("The benchmark", Label("release"), OwnPlatform, Long, func() {
	It("runs every part at a tiny size", func() {
		Expect(Run(Command("bench", "--workspaces=3"))).To(FailWith("--workspaces: must be at least 10"))

		profiles, cluster := GinkgoT().TempDir(), StartRuntimeCluster().Kubeconfig("owner", "system:masters")
		session := Start(Command("bench", "--bin-dir="+BinDir, "--profiles="+profiles, "--entries=4", "--sources=2", "--tenant-configs=5", "--workspaces=10", "--contents=2", "--watchers=3",
			"--releases=2", "--cluster-kubeconfig="+cluster, "--catalog-tenants=100", "--catalog-offerings=100", "--rounds=1", "--round=200ms", "--connections=2")).Wait("12m")
		Expect(session.ExitCode()).To(BeZero())
		// Speed is not judged here, but what is counted is.
		report := strings.Join(strings.Fields(string(session.Out.Contents())), " ")
		for _, row := range []string{
			"live heap", "Simulated: " + Controller + " with 100 tenants and 100 offerings: peak memory", "for an edit of an offering", "The first list after a change, HTTP/2, gzip",
			"Storing 9 entries in each of 12 workspaces", "with 5 TenantConfigs", "static TLS server", "gzip", "Navigation for 2 bindings", "Start of terminal-controller-manager, 10 tenants: peak memory",
			"4 ContentConfigurations in 2 workspaces", "A new offering reaches 3 watchers", "A new binding reaches 3 watchers",
			VirtualWorkspace + " | 0 calls", ContentWorkspace + " | 0 calls", "10 tenants | 0 writes", "Check for drift, 2 Plugins",
		} {
			Expect(report).To(ContainSubstring(row))
		}
		Expect(filepath.Join(profiles, "lists-http2.pprof")).To(BeARegularFile())
	})
})
