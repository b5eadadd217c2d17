package e2e_test

import (
	"slices"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("souk marketplace", Label("core"), func() {
	var (
		provider, tenant *Workspace
		group, name      string
	)
	BeforeEach(func() {
		provider, tenant, group = NewProvider(), NewTenant(), NewGroup()
		name = provider.Publish(group, "{resource: secrets, all: true}")
		tenant.Sees(name)
	})
	bound := func() []*kcpapi.Binding {
		return slices.DeleteFunc(Must(tenant.Version.ListBindings(Ctx, tenant)), func(b *kcpapi.Binding) bool { return b.ExportName != group })
	}
	createWidgets := func(names ...string) {
		for _, widget := range names {
			Expect(tenant.Kubectl("apiVersion: "+group+"/v1\nkind: Widget\nmetadata: {name: "+widget+"}", "create", "-f", "-")).To(Printing("created"))
		}
	}

	It("lists, searches and shows, with kubectl's habits", func() {
		Expect(tenant.Marketplace("list")).To(SatisfyAll(Printing("NAME"), HaveField("Out", MatchRegexp(name+` +Team +Team +Available +Available\n`))))
		Expect(tenant.Marketplace("list", "-o", "wide")).To(Printing(provider.Path.String()))
		Expect(NamesOf(Decode[marketplace.MarketplaceEntryList](tenant.Marketplace("list", "-o", "json").Out).Items)).To(ContainElement(name))
		Expect(tenant.Marketplace("search", "WIDGET", group, "-o", "name").Out).To(Equal("marketplaceentry.marketplace.platform-mesh.io/" + name + "\n"))
		Expect(tenant.Marketplace("search", "no-such-word")).To(Equal(Result{Err: "No entries found in " + tenant.Path.String() + ".\n"}))
		Expect(tenant.Marketplace("show", group)).To(Printing("Widget (widgets."+group, "secrets: read, create, change and delete"))
		Expect(tenant.Marketplace("show", name, "-o", "jsonpath={.status.phase}").Out).To(Equal("Available"))
		Expect(tenant.Marketplace("list", "-o", "xml")).To(FailWith("--output", "wide, json"))
		Expect(tenant.Marketplace("show", "nothing")).To(FailWith("souk marketplace list"))
		Expect(Run(Command("souk", "marketplace", "list"))).To(FailWith("found no kubeconfig"))

		By("working as a kubectl plugin, and completing names")
		Expect(Run(tenant.Command("kubectl", "souk", "marketplace", "list"))).To(Printing(name))
		complete := tenant.Command("souk", "__complete", "marketplace", "install")
		complete.Args = append(complete.Args, group[:len(group)-3])
		Expect(Run(complete)).To(Printing(group+"\tTeam\n", name+"\tTeam\n"))
	})

	It("asks before it installs, and before it deletes objects", func() {
		Expect(tenant.Answering("n\n", "install", group)).To(SatisfyAll(FailWith("cancelled"), HaveField("Out", ContainSubstring("secrets: read, create, change and delete (all of them)"))))
		Expect(tenant.Answering("", "install", group)).To(FailWith("pass --yes"))
		Expect(tenant.Marketplace("install", group, "--dry-run")).To(Printing("dry run"))
		Expect(bound()).To(BeEmpty())

		Expect(tenant.Answering("y\r\n", "install", group)).To(Printing("Installed " + name))
		createWidgets("one", "two")
		Expect(bound()).To(ConsistOf(HaveField("Claims", ConsistOf(SatisfyAll(HaveField("Resource", "secrets"), HaveField("Accepted", true))))))
		Expect(tenant.Marketplace("install", name)).To(Printing("already installed"))
		Expect(tenant.Marketplace("list", "--installed", "--no-headers").Out).To(MatchRegexp(`^%s .* Installed\n$`, name))

		Expect(tenant.Answering("no\n", "uninstall", group)).To(SatisfyAll(FailWith("cancelled"), HaveField("Out", ContainSubstring("will delete 2 objects"))))
		Expect(bound()).To(ConsistOf(HaveField("Deleting", false)))
		Expect(tenant.Answering("yes\n", "uninstall", group)).To(Printing("Uninstalled"))
		Expect(bound()).To(BeEmpty())
		Expect(tenant.Marketplace("uninstall", group)).To(FailWith("is not installed"))
	})

	It("installs from the stored entries where it knows no virtual workspace", func() {
		cmd := tenant.Command("souk", "marketplace", "install", group, "--yes")
		cmd.Env = append(cmd.Env, "MARKETPLACE_URL=")
		Pause(VirtualWorkspace)
		Expect(Run(cmd)).To(Printing("Installed " + name))
		createWidgets("one")
	})

	It("says so, before it asks, if the user may not bind", func() {
		closed, other := NewProvider(), NewGroup()
		closed.EmptyExport(other)
		closed.Metadata("team", "Team")
		tenant.Sees(closed.Offer(other, "team"))
		Expect(tenant.Marketplace("install", other)).To(SatisfyAll(FailWith("you may not install", "bind", closed.Path.String()), HaveField("Out", "")))

		tenant.Grant(localstack.GlobexAdmin, "")
		guest := tenant.AsUser(localstack.GlobexAdmin)
		Eventually(func() Result { return guest.Marketplace("list") }).Should(Printing(name))
		Expect(guest.Marketplace("install", group, "--yes")).To(FailWith("forbidden"))
		Expect(bound()).To(BeEmpty())
	})

	It("lists the candidates for an ambiguous name, and names a binding that is in the way", func() {
		rival := NewProvider()
		second := rival.Publish(group)
		tenant.Sees(second)
		Expect(tenant.Marketplace("install", group, "--yes")).To(FailWith("ambiguous", name, provider.Path.String(), second, rival.Path.String()))
		Expect(tenant.Marketplace("install", name, "--yes")).To(Printing("Installed"))
		Expect(tenant.Marketplace("install", second, "--yes")).To(FailWith("APIBinding "+group+" blocks this", "widgets."+group))
		Expect(bound()).To(HaveLen(1))
	})

	It("handles a binding whose export is gone", func() {
		Expect(tenant.Marketplace("install", group, "--yes")).To(Printing("Installed"))
		createWidgets("one")
		other := provider.Publish(NewGroup())
		provider.Remove(&apisv1alpha1.APIExport{}, group)
		tenant.Loses(name)
		Eventually(func() Result { return tenant.Marketplace("list") }).Should(HaveField("Out", MatchRegexp(`apibinding/%s +\(export is gone\)`, group)))

		tenant.Sees(other)
		if attempt := tenant.Marketplace("install", other, "--yes"); tenant.Version == kcpapi.V1alpha1 {
			Expect(attempt).To(FailWith("APIBinding "+group+" blocks this", "uninstall apibinding/"+group))
		} else {
			Expect(attempt).To(Printing("Installed"))
		}
		Expect(tenant.Marketplace("uninstall", group, "--yes")).To(Printing("Uninstalled"))
		Expect(tenant.Marketplace("install", other, "--yes")).To(Printing("nstalled"))
		Expect(bound()).To(BeEmpty())
	})

	It("prints a provider's text as text", func() {
		provider.PatchYAML(&marketplace.Offering{}, group, `spec: {displayName: "Red\e[31m\nfake row", description: "\e]0;title\a\nPhase: Installed", lifecycle: Deprecated}`)
		tenant.Sees(name, HaveField("Spec.Lifecycle", marketplace.LifecycleDeprecated))
		for _, args := range [][]string{{"list"}, {"show", name}, {"install", name, "--dry-run"}} {
			Expect(tenant.Marketplace(args...)).To(SatisfyAll(Printing(`Red\x1b[31m fake row`), HaveField("Out", Not(MatchRegexp("[\x1b\a]|\nPhase: Installed")))))
		}
		Expect(tenant.Marketplace("install", name, "--dry-run").Err).To(ContainSubstring("deprecated"))
	})
})
