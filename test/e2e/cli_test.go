package e2e_test

import (
	"slices"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("souk marketplace", Label("core"), func() {
	var (
		provider, tenant *workspace
		group, name      string
	)
	BeforeEach(func() {
		provider, tenant, group = newProvider(), newTenant(), newGroup()
		name = provider.publish(group, "{resource: secrets, all: true}")
		tenant.sees(name)
	})
	answering := func(answer string, args ...string) result {
		cmd := tenant.command("souk", append([]string{"marketplace"}, args...)...)
		cmd.Stdin = strings.NewReader(answer)
		return run(cmd)
	}
	bound := func() []*kcpapi.Binding {
		return slices.DeleteFunc(must(tenant.Version.ListBindings(ctx, tenant)), func(b *kcpapi.Binding) bool { return b.ExportName != group })
	}
	createWidgets := func(names ...string) {
		for _, widget := range names {
			Expect(tenant.kubectl("apiVersion: "+group+"/v1\nkind: Widget\nmetadata: {name: "+widget+"}", "create", "-f", "-")).To(printing("created"))
		}
	}

	It("lists, searches and shows, with kubectl's habits", func() {
		Expect(tenant.marketplace("list")).To(SatisfyAll(printing("NAME"), HaveField("Out", MatchRegexp(name+` +Team +Team +Available +Available\n`))))
		Expect(tenant.marketplace("list", "-o", "wide")).To(printing(provider.Path.String()))
		Expect(namesOf(decode[marketplace.MarketplaceEntryList](tenant.marketplace("list", "-o", "json").Out).Items)).To(ContainElement(name))
		Expect(tenant.marketplace("search", "WIDGET", group, "-o", "name").Out).To(Equal("marketplaceentry.marketplace.platform-mesh.io/" + name + "\n"))
		Expect(tenant.marketplace("search", "no-such-word")).To(Equal(result{Err: "No entries found in " + tenant.Path.String() + ".\n"}))
		Expect(tenant.marketplace("show", group)).To(printing("Widget (widgets."+group, "secrets: read, create, change and delete"))
		Expect(tenant.marketplace("show", name, "-o", "jsonpath={.status.phase}").Out).To(Equal("Available"))
		Expect(tenant.marketplace("list", "-o", "xml")).To(failWith("--output", "wide, json"))
		Expect(tenant.marketplace("show", "nothing")).To(failWith("souk marketplace list"))
		Expect(run(command("souk", "marketplace", "list"))).To(failWith("found no kubeconfig"))

		By("working as a kubectl plugin, and completing names")
		Expect(run(tenant.command("kubectl", "souk", "marketplace", "list"))).To(printing(name))
		complete := tenant.command("souk", "__complete", "marketplace", "install")
		complete.Args = append(complete.Args, group[:len(group)-3])
		Expect(run(complete)).To(printing(group+"\tTeam\n", name+"\tTeam\n"))
	})

	It("asks before it installs, and before it deletes objects", func() {
		Expect(answering("n\n", "install", group)).To(SatisfyAll(failWith("cancelled"), HaveField("Out", ContainSubstring("secrets: read, create, change and delete (all of them)"))))
		Expect(answering("", "install", group)).To(failWith("pass --yes"))
		Expect(tenant.marketplace("install", group, "--dry-run")).To(printing("dry run"))
		Expect(bound()).To(BeEmpty())

		Expect(answering("y\r\n", "install", group)).To(printing("Installed " + name))
		createWidgets("one", "two")
		Expect(bound()).To(ConsistOf(HaveField("Claims", ConsistOf(SatisfyAll(HaveField("Resource", "secrets"), HaveField("Accepted", true))))))
		Expect(tenant.marketplace("install", name)).To(printing("already installed"))
		Expect(tenant.marketplace("list", "--installed", "--no-headers").Out).To(MatchRegexp(`^%s .* Installed\n$`, name))

		Expect(answering("no\n", "uninstall", group)).To(SatisfyAll(failWith("cancelled"), HaveField("Out", ContainSubstring("will delete 2 objects"))))
		Expect(bound()).To(ConsistOf(HaveField("Deleting", false)))
		Expect(answering("yes\n", "uninstall", group)).To(printing("Uninstalled"))
		Expect(bound()).To(BeEmpty())
		Expect(tenant.marketplace("uninstall", group)).To(failWith("is not installed"))
	})

	It("installs from the stored entries where it knows no virtual workspace", func() {
		cmd := tenant.command("souk", "marketplace", "install", group, "--yes")
		cmd.Env = append(cmd.Env, "MARKETPLACE_URL=")
		pause(virtualWorkspace)
		Expect(run(cmd)).To(printing("Installed " + name))
		createWidgets("one")
	})

	It("says so, before it asks, if the user may not bind", func() {
		closed, other := newProvider(), newGroup()
		closed.emptyExport(other)
		closed.metadata("team", "Team")
		tenant.sees(closed.offer(other, "team"))
		Expect(tenant.marketplace("install", other)).To(SatisfyAll(failWith("you may not install", "bind", closed.Path.String()), HaveField("Out", "")))

		tenant.grant(localstack.GlobexAdmin, "")
		guest := tenant.as(localstack.GlobexAdmin)
		Eventually(func() result { return guest.marketplace("list") }).Should(printing(name))
		Expect(guest.marketplace("install", group, "--yes")).To(failWith("forbidden"))
		Expect(bound()).To(BeEmpty())
	})

	It("lists the candidates for an ambiguous name, and names a binding that is in the way", func() {
		rival := newProvider()
		second := rival.publish(group)
		tenant.sees(second)
		Expect(tenant.marketplace("install", group, "--yes")).To(failWith("ambiguous", name, provider.Path.String(), second, rival.Path.String()))
		Expect(tenant.marketplace("install", name, "--yes")).To(printing("Installed"))
		Expect(tenant.marketplace("install", second, "--yes")).To(failWith("APIBinding "+group+" blocks this", "widgets."+group))
		Expect(bound()).To(HaveLen(1))
	})

	It("handles a binding whose export is gone", func() {
		Expect(tenant.marketplace("install", group, "--yes")).To(printing("Installed"))
		createWidgets("one")
		other := provider.publish(newGroup())
		provider.remove(&apisv1alpha1.APIExport{}, group)
		tenant.loses(name)
		Eventually(func() result { return tenant.marketplace("list") }).Should(HaveField("Out", MatchRegexp(`apibinding/%s +\(export is gone\)`, group)))

		tenant.sees(other)
		if attempt := tenant.marketplace("install", other, "--yes"); tenant.Version == kcpapi.V1alpha1 {
			Expect(attempt).To(failWith("APIBinding "+group+" blocks this", "uninstall apibinding/"+group))
		} else {
			Expect(attempt).To(printing("Installed"))
		}
		Expect(tenant.marketplace("uninstall", group, "--yes")).To(printing("Uninstalled"))
		Expect(tenant.marketplace("install", other, "--yes")).To(printing("nstalled"))
		Expect(bound()).To(BeEmpty())
	})

	It("prints a provider's text as text", func() {
		provider.patch(&marketplace.Offering{}, group, `spec: {displayName: "Red\e[31m\nfake row", description: "\e]0;title\a\nPhase: Installed", lifecycle: Deprecated}`)
		tenant.sees(name, HaveField("Spec.Lifecycle", marketplace.LifecycleDeprecated))
		for _, args := range [][]string{{"list"}, {"show", name}, {"install", name, "--dry-run"}} {
			Expect(tenant.marketplace(args...)).To(SatisfyAll(printing(`Red\x1b[31m fake row`), HaveField("Out", Not(MatchRegexp("[\x1b\a]|\nPhase: Installed")))))
		}
		Expect(tenant.marketplace("install", name, "--dry-run").Err).To(ContainSubstring("deprecated"))
	})
})
