package e2e_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("A TenantConfig", Label("core"), Ordered, ContinueOnFailure, func() {
	var (
		gold, plain, tenant   *workspace
		goldEntry, plainEntry string
	)
	BeforeAll(func() {
		gold, plain = newProvider(), newProvider()
		goldEntry, plainEntry = gold.publish(newGroup()), plain.publish(newGroup())
		gold.labelProvider("{tier: gold}")
	})
	BeforeEach(func() { tenant = newTenant() })
	show := func(name, selectors string) {
		GinkgoHelper()
		configure("TenantConfig", name, "{workspaces: %s, %s}", named(tenant.Path, tenant.Path.Join("*")), selectors)
	}
	seesOnly := func(w *workspace, entries ...string) {
		GinkgoHelper()
		Eventually(entryNames(w.virtual())).Should(ConsistOf(entries), "served")
		Eventually(entryNames(w)).Should(ConsistOf(entries), "stored")
	}
	why := func(entry string, w *workspace) result {
		return operator().marketplace("why", entry, "--workspace="+w.Path.String())
	}

	It("governs get, list, an open watch and stored entries as it is edited, and only its own workspaces", func() {
		tenant.sees(plainEntry)
		events, informed := gbytes.BufferReader(stream(tenant.http(), tenant.url()+entriesPath+"?watch=true&fieldSelector=metadata.name="+plainEntry)), tenant.informer("")
		Eventually(events).Should(gbytes.Say(`"ADDED"`))

		show("acme", "providers: "+named(gold.Path))
		Eventually(events).Should(gbytes.Say(`"DELETED"`))
		seesOnly(tenant, goldEntry)
		Expect(tenant.get(entriesPath + "/" + plainEntry)()).To(haveCode(http.StatusNotFound))
		stack.enter(localstack.Globex, localstack.GlobexAdmin).sees(plainEntry)
		Eventually(configNamed[lookup.TenantConfig]("acme")).Should(SatisfyAll(beReady(lookup.ReasonAccepted), HaveField("Status", SatisfyAll(
			HaveField("Clusters", ConsistOf("local")), HaveField("Workspaces", ConsistOf(tenant.Path.String())),
			HaveField("Providers", ConsistOf(gold.Path.String())), HaveField("EntryCount", BeEquivalentTo(1))))))
		Expect(operator().kubectl("", "get", "tenantconfigs", "--namespace=souk-config").Out).To(MatchRegexp(`acme +True +Accepted +\["local"\] +1 +1 +1`))
		Expect(why(plainEntry, tenant)).To(printing("does not see", "TenantConfig acme", "no name that matches "+plain.Path.String()))
		Expect(why(goldEntry, tenant)).To(printing(" sees ", "TenantConfig acme has the workspace, and shows it"))

		By("adding a second tenant, which adds up")
		show("more", "providers: "+named("*"+strings.TrimPrefix(plain.Path.Base(), "provider")))
		Eventually(events).Should(gbytes.Say(`"ADDED"`))
		seesOnly(tenant, goldEntry, plainEntry)
		Eventually(configNamed[lookup.TenantConfig]("more")).Should(SatisfyAll(beReady(lookup.ReasonAccepted), HaveField("Status", SatisfyAll(
			HaveField("Workspaces", ConsistOf(tenant.Path.String())), HaveField("Providers", ConsistOf(plain.Path.String())), HaveField("EntryCount", BeEquivalentTo(1))))))

		By("restarting the controller, once it owes no write")
		own := func() []any {
			var stored marketplace.MarketplaceEntryList
			Expect(tenant.List(ctx, &stored)).To(Succeed())
			return []any{stored.Items, must(configNamed[lookup.TenantConfig]("acme")()), must(configNamed[lookup.TenantConfig]("more")())}
		}
		awaitDeletions()
		awaitIdle(controller)
		before := own()
		Expect(writesAfterRestart(controller)).To(BeZero())
		Expect(own()).To(Equal(before))

		By("demanding names and labels together, and following a provider's labels")
		show("more", "clusters: "+named("elsewhere"))
		show("acme", "providers: {nameSelector: {matchNames: ['root:providers:provider-??????']}, labelSelector: {matchLabels: {tier: gold}}}")
		Eventually(events).Should(gbytes.Say(`"DELETED"`))
		seesOnly(tenant, goldEntry)
		plain.labelProvider("{tier: gold}")
		Eventually(events).Should(gbytes.Say(`"ADDED"`))
		plain.labelProvider("{tier: null}")
		Eventually(informed).Should(SatisfyAll(HaveLen(1), HaveKey(goldEntry)))
	})

	It("leaves what is installed visible, and the right to bind as it is", func() {
		hidden := tenant.sees(plainEntry)
		show("acme", "")
		seesOnly(tenant)
		Expect(why(plainEntry, tenant)).To(printing("neither spec.clusters nor spec.providers"))
		tenant.bind("mine", hidden)
		seesOnly(tenant, plainEntry)
		Expect(why(plainEntry, tenant)).To(printing(" sees ", "installed there, as APIBinding mine"))
		tenant.remove(tenant.Version.NewBinding(), "mine")
		seesOnly(tenant)
	})

	It("selects the local cluster by the name and labels of its ClusterConfig", func() {
		show("acme", "providers: "+named(gold.Path)+", clusters: "+named("local"))
		seesOnly(tenant, goldEntry)
		configure("ClusterConfig", "home", "{labels: [{name: environment, value: production}, {name: flag}]}")
		seesOnly(tenant)
		Expect(why(goldEntry, tenant)).To(printing("spec.clusters.nameSelector has no name that matches home"))
		show("acme", "providers: "+named(gold.Path)+", clusters: {labelSelector: {matchExpressions: [{key: environment, operator: In, values: [production]}, {key: flag, operator: Exists}]}}")
		seesOnly(tenant, goldEntry)
	})

	It("shows nothing by default once a tenant has every workspace", func() {
		other := newTenant()
		show("acme", "providers: "+named(gold.Path))
		other.sees(plainEntry)
		Expect(why(plainEntry, other)).To(printing("No TenantConfig has the workspace"))
		configure("TenantConfig", "default", "{workspaces: %s}", named("*"))
		seesOnly(other)
		seesOnly(tenant, goldEntry)
	})

	It("fails closed if it cannot be understood, and is refused where the schema can tell", func() {
		for spec, problem := range map[string]string{
			"{portals: " + named("a") + "}":                                             "name it providers",
			"{providers: {}}":                                                           "set nameSelector or labelSelector",
			"{providers: {labelSelector: {matchLabel: {a: b}}}}":                        "set matchLabels or matchExpressions",
			"{clusters: {labelSelector: {matchExpressions: [{key: a, operator: In}]}}}": "In and NotIn need values",
			"{workspaces: " + named("root:Orgs:[a]") + "}":                              "spec.workspaces.nameSelector.matchNames[0]",
		} {
			Expect(operator().applyFile(configFile("TenantConfig", "bad", spec), "--validate=false")).To(failWith(problem))
		}
		tenant.sees(goldEntry)
		show("acme", "providers: {labelSelector: {matchExpressions: [{key: 'not a key', operator: DoesNotExist}]}}")
		Eventually(configNamed[lookup.TenantConfig]("acme")).Should(beUnready(lookup.ReasonInvalidSelector, "spec.providers.labelSelector.matchExpressions[0].key"))
		seesOnly(tenant)
		Expect(why(goldEntry, tenant)).To(printing("it cannot be understood"))
	})

	It("points at a mistyped path or field, in its status and in souk doctor", func() {
		configure("TenantConfig", "acme", "{workspaces: %s, providers: %s}", named(tenant.Path.Join("*")), named(gold.Path))
		Eventually(stack.doctor).Should(printing("every TenantConfig is in force as it was written"))

		configure("TenantConfig", "acme", "{workspaces: %s, providers: %s}", named("root:orgs:acne"), named(gold.Path))
		const path = "spec.workspaces.nameSelector.matchNames[0] (root:orgs:acne)"
		Eventually(configNamed[lookup.TenantConfig]("acme")).Should(beUnready(lookup.ReasonUnmatchedWorkspace, path))
		Expect(stack.doctor()).To(diagnose("TenantConfig acme", path))

		Expect(operator().applyFile(configFile("TenantConfig", "acme", "{workspaces: %s, clusters: %s, provider: %s}", named(tenant.Path), named("*"), named(gold.Path)), "--validate=false")).To(haveCode(0))
		Eventually(configNamed[lookup.TenantConfig]("acme")).Should(beUnready(lookup.ReasonUnknownField, "spec.provider,"))
		Expect(stack.doctor()).To(diagnose("TenantConfig acme", "spec.provider,"))

		show("acme", "providers: "+named(gold.Path))
		Eventually(configNamed[lookup.TenantConfig]("acme")).Should(beReady(lookup.ReasonAccepted))
	})

	It("gives nothing more to a tenant or provider who forges a path, or hides a child's", func() {
		child := stack.newWorkspace(tenant.Path.Join("a"), localstack.TenantType, localstack.AcmeAdmin)
		show("acme", "providers: "+named(gold.Path))
		child.forgePath("root:orgs:free")
		plain.forgePath(gold.Path.String())
		forged := plain.publish(newGroup())
		late := gold.publish(newGroup())
		DeferCleanup(gold.remove, &marketplace.Offering{}, child.sees(late).Spec.APIExport.Name)
		stack.enter(localstack.Globex, localstack.GlobexAdmin).sees(forged)
		seesOnly(child, goldEntry, late)

		tenant.answerClaim(marketplace.TenantExportName, "workspaces", "Rejected")
		Eventually(entryNames(child)).Should(BeEmpty())
		Expect(why(goldEntry, child)).To(printing("path is not confirmed", tenant.Path.String()+" must bind"))
		Expect(tenant.marketplace("why", goldEntry)).To(failWith("kcp's admin"))
	})

	It("keeps a service from getting ready while it cannot be read", func() {
		core := stack.enter(localstack.Platform.Join("core"), localstack.Admin)
		show("acme", "providers: "+named(gold.Path))
		seesOnly(tenant, goldEntry)
		mend := core.emptySlice(lookup.ExportName)
		replica := launchReplica(virtualWorkspace)
		Eventually(get(http.DefaultClient, replica.healthURL+"/readyz/catalog")).Should(HaveField("Body", ContainSubstring("kcp does not fill")))
		list := get(tenant.http(), tenant.servedBy(replica.url).Host+entriesPath)
		Eventually(list).Should(beRetryable("filling its caches"))
		seesOnly(tenant, goldEntry)
		mend()
		Eventually(list).Should(SatisfyAll(listing(goldEntry), Not(listing(plainEntry))))
	})

	It("counts only in its namespace of the platform workspace, where no tenant can write", func() {
		core, admin := stack.enter(localstack.Platform.Join("core"), localstack.Admin), tenant.as(localstack.Admin)
		export := must(core.Export(ctx, lookup.ExportName))
		Expect(tenant.Create(ctx, tenant.Version.BindingTo("mine", corePath, export))).To(MatchError(ContainSubstring("no permission to bind")))
		Expect(admin.Bind(ctx, core.Path, export)).To(Succeed())
		admin.apply("{apiVersion: v1, kind: Namespace, metadata: {name: souk-config}}")

		hiding := configFile("TenantConfig", "stray", "{workspaces: %s}", named(tenant.Path))
		Eventually(admin.applyFile).WithArguments(hiding).Should(haveCode(0))
		operator().applyFor(strings.Replace(hiding, lookup.Namespace, "default", 1))
		for _, c := range []client.Client{client.NewNamespacedClient(admin, lookup.Namespace), client.NewNamespacedClient(operator(), "default")} {
			Eventually(fetch[lookup.TenantConfig](c, "stray")).Should(beUnready(lookup.ReasonIgnored, "souk-config"))
		}
		restart(virtualWorkspace)
		tenant.sees(plainEntry)
	})
})
