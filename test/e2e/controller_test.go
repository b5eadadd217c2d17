package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("The controller", Label("core"), func() {
	var (
		provider, tenant *Workspace
		group, name      string
	)
	BeforeEach(func() {
		provider, tenant, group = NewProvider(), NewTenant(), NewGroup()
		name = provider.Publish(group, "{resource: secrets, all: true}")
		tenant.Sees(name)
	})

	It("writes nothing after a restart in which nothing changed", func() {
		provider.ApplyYAML("%s", ReadFile("testdata/every-field.yaml"))
		provider.EmptyExport("api")
		tenant.Sees(provider.Offer("api", "complete"))
		tenant.BindEntry("mine", tenant.Sees(name))
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled))

		Expect(Metric(Shared.Process(Controller).MetricsURL, WritesMetric)).To(BeNumerically(">", 0))
		AwaitDeletions()
		AwaitIdle(Controller)
		Expect(WritesAfterRestart(Controller)).To(BeZero())
	})

	It("catches up with what changed while it was down", func() {
		process := Pause(Controller)
		provider.Remove(&marketplace.Offering{}, group)
		provider.Metadata("other", "Other")
		provider.Offering("again", group, "other")
		Expect(process.Start(Ctx)).To(Succeed())
		tenant.Loses(name)
		Eventually(EntryNames(tenant)).Should(ContainElement(HavePrefix(group + "-other-")))
	})

	It("takes the stored entries away under --store-entries=false, and still keeps status", func() {
		Replace(Controller, "--store-entries=false")
		Eventually(EntryNames(tenant)).Should(BeEmpty())

		added := provider.Publish(NewGroup())
		Eventually(tenant.Served(added)).Should(Titled("Team"))
		Expect(tenant.Marketplace("install", added, "--yes")).To(Printing("Installed"))
		Expect(EntryNames(tenant)()).To(BeEmpty())
	})

	It("writes from one replica at a time, and hands over on SIGTERM", func() {
		Pause(Controller)
		leader := StartReplica(Controller, "--leader-elect")
		Eventually(leader.Err).Should(gbytes.Say(`Starting workers" controller=stored-entries`))
		standby := StartReplica(Controller, "--leader-elect")
		tenant.Sees(provider.Publish(NewGroup()))
		Expect(Metric(leader.MetricsURL, WritesMetric)).To(BeNumerically(">", 0))
		Expect(Metric(standby.MetricsURL, WritesMetric)).To(BeZero())

		Eventually(leader.Terminate()).Should(gexec.Exit(0))
		tenant.Sees(provider.Publish(NewGroup()))
	})
})
