package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

const writesMetric = "souk_controller_writes_total"

var _ = Describe("The controller", Label("core"), func() {
	var (
		provider, tenant *workspace
		group, name      string
	)
	BeforeEach(func() {
		provider, tenant, group = newProvider(), newTenant(), newGroup()
		name = provider.publish(group, "{resource: secrets, all: true}")
		tenant.sees(name)
	})

	It("writes nothing after a restart in which nothing changed", func() {
		provider.apply("%s", readFile("testdata/every-field.yaml"))
		provider.emptyExport("api")
		tenant.sees(provider.offer("api", "complete"))
		tenant.bind("mine", tenant.sees(name))
		tenant.sees(name, inPhase(marketplace.PhaseInstalled))

		Expect(metric(stack.Process(controller).MetricsURL, writesMetric)).To(BeNumerically(">", 0))
		awaitDeletions()
		awaitIdle(controller)
		Expect(writesAfterRestart(controller)).To(BeZero())
	})

	It("catches up with what changed while it was down", func() {
		process := pause(controller)
		provider.remove(&marketplace.Offering{}, group)
		provider.metadata("other", "Other")
		provider.offering("again", group, "other")
		Expect(process.Start(ctx)).To(Succeed())
		tenant.loses(name)
		Eventually(entryNames(tenant)).Should(ContainElement(HavePrefix(group + "-other-")))
	})

	It("takes the stored entries away under --store-entries=false, and still keeps status", func() {
		replace(controller, "--store-entries=false")
		Eventually(entryNames(tenant)).Should(BeEmpty())

		added := provider.publish(newGroup())
		Eventually(tenant.served(added)).Should(titled("Team"))
		Expect(tenant.marketplace("install", added, "--yes")).To(printing("Installed"))
		Expect(entryNames(tenant)()).To(BeEmpty())
	})

	It("writes from one replica at a time, and hands over on SIGTERM", func() {
		pause(controller)
		leader := startReplica(controller, "--leader-elect")
		Eventually(leader.Err).Should(gbytes.Say(`Starting workers" controller=stored-entries`))
		standby := startReplica(controller, "--leader-elect")
		tenant.sees(provider.publish(newGroup()))
		Expect(metric(leader.metricsURL, writesMetric)).To(BeNumerically(">", 0))
		Expect(metric(standby.metricsURL, writesMetric)).To(BeZero())

		Eventually(leader.Terminate()).Should(gexec.Exit(0))
		tenant.sees(provider.publish(newGroup()))
	})
})
