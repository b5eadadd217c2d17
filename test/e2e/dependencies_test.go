package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("An offering that needs others", Label("core"), Ordered, ContinueOnFailure, func() {
	// The app claims the store's kind, and the store declares that it needs the disks.
	var (
		apps, base, tenant               *Workspace
		app, store, disks                string
		appEntry, storeEntry, disksEntry string
	)
	BeforeAll(func() {
		apps, base = NewProvider(), NewProvider()
		app, store, disks = NewGroup(), NewGroup(), NewGroup()
		disksEntry, storeEntry = base.Publish(disks), base.Publish(store, "{resource: secrets, all: true}")
		base.PatchYAML(&marketplace.Offering{}, store, "spec: {dependencies: [{name: "+disks+"}]}")
		appEntry = apps.Publish(app, fmt.Sprintf("{group: %s, resource: widgets, identityHash: %q, all: true}", store, Must(base.Export(Ctx, store)).Status.IdentityHash))
		apps.PatchYAML(&marketplace.Offering{}, app, fmt.Sprintf(`spec: {lifecycle: Deprecated, deprecationMessage: Move by May., successor: {path: %q, name: %s}}`, base.Path, disks))
	})
	BeforeEach(func() {
		tenant = NewTenant()
		tenant.Sees(appEntry, HaveField("Status.Dependencies", ConsistOf(HaveField("EntryName", storeEntry))), HaveField("Status.Successor", disksEntry))
		tenant.Sees(storeEntry, HaveField("Status.Dependencies", ConsistOf(HaveField("EntryName", disksEntry))))
	})
	installed := func() string { return tenant.Marketplace("list", "--installed", "-o=name").Out }

	It("is installed after them, each with its own consent, and warns before one is uninstalled", func() {
		Expect(tenant.Marketplace("show", app)).To(Printing("Needs:         "+storeEntry, "Successor:     "+disksEntry, "Move by May."))
		Expect(tenant.Answering("y\nn\n", "install", app)).To(FailWith("cancelled", "--with-dependencies=false"))
		Expect(tenant.Answering("y\ny\nn\n", "install", app)).To(FailWith("cancelled", "Its successor is "+disksEntry, "Move by May."))
		Expect(installed()).To(BeEmpty())
		Expect(tenant.Marketplace("install", app, "--with-dependencies", "--dry-run", "-o=yaml").Out).To(MatchRegexp(`(?s)name: %s.*---.*name: %s.*---.*name: %s`, disks, store, app))

		Expect(tenant.Answering("y\ny\ny\n", "install", app)).To(SatisfyAll(HaveCode(0),
			HaveField("Out", MatchRegexp(`(?s)secrets: read.*Installed %s.*Installed %s.*Installed %s`, disksEntry, storeEntry, appEntry))))
		tenant.Sees(appEntry, HaveField("Status.Claims", ConsistOf(HaveField("EffectiveVerbs", Not(BeEmpty())))))
		Expect(tenant.Marketplace("uninstall", store, "--dry-run").Err).To(ContainSubstring("Warning: %s (Team) is installed here and needs this", appEntry))
		Expect(tenant.Marketplace("uninstall", disks, "--dry-run").Err).To(ContainSubstring(storeEntry))
		Expect(tenant.Marketplace("uninstall", app, "--dry-run").Err).To(BeEmpty())
	})

	It("brings none of them with --yes alone, and names none that is hidden", func() {
		Expect(tenant.Marketplace("install", store, "--yes")).To(HaveField("Err", ContainSubstring("needs %s, which is not installed", disksEntry)))
		Expect(installed()).To(SatisfyAll(ContainSubstring(storeEntry), Not(ContainSubstring(disksEntry))))

		Configure("TenantConfig", "apps", "{workspaces: %s, providers: %s}", Named(tenant.Path, apps.Path), Named(apps.Path))
		tenant.Loses(disksEntry)
		// What is installed stays visible.
		tenant.Sees(appEntry, HaveField("Status.Dependencies", ConsistOf(HaveField("EntryName", storeEntry))), HaveField("Status.Successor", ""))
		tenant.Sees(storeEntry, HaveField("Status.Dependencies", Equal([]marketplace.Dependency{{}})))
		Expect(Must(tenant.Fetching(EntriesPath)()).Body).NotTo(ContainSubstring(disks))
		Eventually(apps.OfferingNamed(app)).Should(HaveCondition(marketplace.ConditionReferencesFound, metav1.ConditionFalse, marketplace.ReasonEntryNotFound, "spec.successor"))

		Expect(tenant.Marketplace("uninstall", store, "--yes")).To(Printing("Uninstalled"))
		tenant.Sees(appEntry, HaveField("Status.Dependencies", ConsistOf(HaveField("EntryName", ""))))
		Expect(Must(tenant.Fetching(EntriesPath)()).Body).NotTo(SatisfyAny(ContainSubstring(storeEntry), ContainSubstring(base.Path.String())))
		Expect(tenant.Marketplace("install", app, "--dry-run").Err).To(ContainSubstring("needs an API with widgets.%s, which this workspace's marketplace does not have", store))
	})
})
