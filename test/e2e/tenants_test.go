package e2e_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("A TenantConfig", Label("core"), Ordered, ContinueOnFailure, func() {
	var (
		gold, plain, tenant   *Workspace
		goldEntry, plainEntry string
	)
	BeforeAll(func() {
		gold, plain = NewProvider(), NewProvider()
		goldEntry, plainEntry = gold.Publish(NewGroup()), plain.Publish(NewGroup())
		gold.LabelProvider("{tier: gold}")
	})
	BeforeEach(func() { tenant = NewTenant() })
	show := func(name, selectors string) {
		GinkgoHelper()
		Configure("TenantConfig", name, "{workspaces: %s, %s}", Named(tenant.Path, tenant.Path.Join("*")), selectors)
	}
	seesOnly := func(w *Workspace, entries ...string) {
		GinkgoHelper()
		Eventually(EntryNames(w.Virtual())).Should(ConsistOf(entries), "served")
		Eventually(EntryNames(w)).Should(ConsistOf(entries), "stored")
	}
	why := func(entry string, w *Workspace) Result {
		return Operator().Marketplace("why", entry, "--workspace="+w.Path.String())
	}

	It("excludes a provider by name, and shows all others", func() {
		show("acme", `providers: {nameSelector: {matchNames: ["*"], excludeNames: ["`+gold.Path.String()+`", "root:providers:misspelt"]}}`)
		tenant.Loses(goldEntry)
		tenant.Sees(plainEntry)
		Expect(why(goldEntry, tenant)).To(Printing("does not see", "excludeNames leaves out "+gold.Path.String()))
		Eventually(ConfigNamed[lookup.TenantConfig]("acme")).Should(HaveCondition(lookup.ConditionReady, metav1.ConditionTrue, lookup.ReasonUnmatchedName, "excludeNames[1]"))
	})

	It("governs get, list, an open watch and stored entries as it is edited, and only its own workspaces", func() {
		tenant.Sees(plainEntry)
		events, informed := gbytes.BufferReader(stream(tenant.HTTP(), tenant.URL()+EntriesPath+"?watch=true&fieldSelector=metadata.name="+plainEntry)), tenant.Informer("")
		Eventually(events).Should(gbytes.Say(`"ADDED"`))

		show("acme", "providers: "+Named(gold.Path))
		Eventually(events).Should(gbytes.Say(`"DELETED"`))
		seesOnly(tenant, goldEntry)
		Expect(tenant.Fetching(EntriesPath + "/" + plainEntry)()).To(HaveCode(http.StatusNotFound))
		Shared.Enter(localstack.Globex, localstack.GlobexAdmin).Sees(plainEntry)
		Eventually(ConfigNamed[lookup.TenantConfig]("acme")).Should(SatisfyAll(BeReady(lookup.ReasonAccepted), HaveField("Status", SatisfyAll(
			HaveField("Clusters", ConsistOf("local")), HaveField("Workspaces", ConsistOf(tenant.Path.String())),
			HaveField("Providers", ConsistOf(gold.Path.String())), HaveField("EntryCount", BeEquivalentTo(1))))))
		Expect(Operator().Kubectl("", "get", "tenantconfigs", "--namespace=souk-config").Out).To(MatchRegexp(`acme +True +Accepted +\["local"\] +1 +1 +1`))
		Expect(why(plainEntry, tenant)).To(Printing("does not see", "TenantConfig acme", "no name that matches "+plain.Path.String()))
		Expect(why(goldEntry, tenant)).To(Printing(" sees ", "TenantConfig acme has the workspace, and shows it"))

		By("adding a second tenant, which adds up")
		show("more", "providers: "+Named("*"+strings.TrimPrefix(plain.Path.Base(), "provider")))
		Eventually(events).Should(gbytes.Say(`"ADDED"`))
		seesOnly(tenant, goldEntry, plainEntry)
		Eventually(ConfigNamed[lookup.TenantConfig]("more")).Should(SatisfyAll(BeReady(lookup.ReasonAccepted), HaveField("Status", SatisfyAll(
			HaveField("Workspaces", ConsistOf(tenant.Path.String())), HaveField("Providers", ConsistOf(plain.Path.String())), HaveField("EntryCount", BeEquivalentTo(1))))))

		By("restarting the controller, once it owes no write")
		own := func() []any {
			var stored marketplace.MarketplaceEntryList
			Expect(tenant.List(Ctx, &stored)).To(Succeed())
			return []any{stored.Items, Must(ConfigNamed[lookup.TenantConfig]("acme")()), Must(ConfigNamed[lookup.TenantConfig]("more")())}
		}
		AwaitDeletions()
		AwaitIdle(Controller)
		before := own()
		Expect(WritesAfterRestart(Controller)).To(BeZero())
		Expect(own()).To(Equal(before))

		By("demanding names and labels together, and following a provider's labels")
		show("more", "clusters: "+Named("elsewhere"))
		show("acme", "providers: {nameSelector: {matchNames: ['root:providers:provider-??????']}, labelSelector: {matchLabels: {tier: gold}}}")
		Eventually(events).Should(gbytes.Say(`"DELETED"`))
		seesOnly(tenant, goldEntry)
		plain.LabelProvider("{tier: gold}")
		Eventually(events).Should(gbytes.Say(`"ADDED"`))
		plain.LabelProvider("{tier: null}")
		Eventually(informed).Should(SatisfyAll(HaveLen(1), HaveKey(goldEntry)))
	})

	It("leaves what is installed visible, and the right to bind as it is", func() {
		hidden := tenant.Sees(plainEntry)
		show("acme", "")
		seesOnly(tenant)
		Expect(why(plainEntry, tenant)).To(Printing("neither spec.clusters nor spec.providers"))
		tenant.BindEntry("mine", hidden)
		seesOnly(tenant, plainEntry)
		Expect(why(plainEntry, tenant)).To(Printing(" sees ", "installed there, as APIBinding mine"))
		tenant.Remove(tenant.Version.NewBinding(), "mine")
		seesOnly(tenant)
	})

	It("selects the local cluster by the name and labels of its ClusterConfig", func() {
		show("acme", "providers: "+Named(gold.Path)+", clusters: "+Named("local"))
		seesOnly(tenant, goldEntry)
		Configure("ClusterConfig", "home", "{labels: [{name: environment, value: production}, {name: flag}]}")
		seesOnly(tenant)
		Expect(why(goldEntry, tenant)).To(Printing("spec.clusters.nameSelector has no name that matches home"))
		show("acme", "providers: "+Named(gold.Path)+", clusters: {labelSelector: {matchExpressions: [{key: environment, operator: In, values: [production]}, {key: flag, operator: Exists}]}}")
		seesOnly(tenant, goldEntry)
	})

	It("shows nothing by default once a tenant has every workspace", func() {
		other := NewTenant()
		show("acme", "providers: "+Named(gold.Path))
		other.Sees(plainEntry)
		Expect(why(plainEntry, other)).To(Printing("No TenantConfig has the workspace"))
		Configure("TenantConfig", "default", "{workspaces: %s}", Named("*"))
		seesOnly(other)
		seesOnly(tenant, goldEntry)
	})

	It("fails closed if it cannot be understood, and is refused where the schema can tell", func() {
		for spec, problem := range map[string]string{
			"{portals: " + Named("a") + "}":                                             "name it providers",
			"{providers: {}}":                                                           "set nameSelector or labelSelector",
			"{providers: {labelSelector: {matchLabel: {a: b}}}}":                        "set matchLabels or matchExpressions",
			"{clusters: {labelSelector: {matchExpressions: [{key: a, operator: In}]}}}": "In and NotIn need values",
			"{workspaces: " + Named("root:Orgs:[a]") + "}":                              "spec.workspaces.nameSelector.matchNames[0]",
		} {
			Expect(Operator().ApplyFile(ConfigFile("TenantConfig", "bad", spec), "--validate=false")).To(FailWith(problem))
		}
		tenant.Sees(goldEntry)
		show("acme", "providers: {labelSelector: {matchExpressions: [{key: 'not a key', operator: DoesNotExist}]}}")
		Eventually(ConfigNamed[lookup.TenantConfig]("acme")).Should(BeUnready(lookup.ReasonInvalidSelector, "spec.providers.labelSelector.matchExpressions[0].key"))
		seesOnly(tenant)
		Expect(why(goldEntry, tenant)).To(Printing("it cannot be understood"))
	})

	It("points at a mistyped path or field, in its status and in souk doctor", func() {
		Configure("TenantConfig", "acme", "{workspaces: %s, providers: %s}", Named(tenant.Path.Join("*")), Named(gold.Path))
		Eventually(Shared.Doctor).Should(Printing("every TenantConfig is in force as it was written"))

		Configure("TenantConfig", "acme", "{workspaces: %s, providers: %s}", Named("root:orgs:acne"), Named(gold.Path))
		const path = "spec.workspaces.nameSelector.matchNames[0] (root:orgs:acne)"
		Eventually(ConfigNamed[lookup.TenantConfig]("acme")).Should(BeUnready(lookup.ReasonUnmatchedWorkspace, path))
		Expect(Shared.Doctor()).To(diagnose("TenantConfig acme", path))

		Expect(Operator().ApplyFile(ConfigFile("TenantConfig", "acme", "{workspaces: %s, clusters: %s, provider: %s}", Named(tenant.Path), Named("*"), Named(gold.Path)), "--validate=false")).To(HaveCode(0))
		Eventually(ConfigNamed[lookup.TenantConfig]("acme")).Should(BeUnready(lookup.ReasonUnknownField, "spec.provider,"))
		Expect(Shared.Doctor()).To(diagnose("TenantConfig acme", "spec.provider,"))

		show("acme", "providers: "+Named(gold.Path))
		Eventually(ConfigNamed[lookup.TenantConfig]("acme")).Should(BeReady(lookup.ReasonAccepted))
	})

	It("gives nothing more to a tenant or provider who forges a path, or hides a child's", func() {
		child := Shared.NewWorkspace(tenant.Path.Join("a"), localstack.TenantType, localstack.AcmeAdmin)
		show("acme", "providers: "+Named(gold.Path))
		child.ForgePath("root:orgs:free")
		plain.ForgePath(gold.Path.String())
		forged := plain.Publish(NewGroup())
		late := gold.Publish(NewGroup())
		DeferCleanup(gold.Remove, &marketplace.Offering{}, child.Sees(late).Spec.APIExport.Name)
		Shared.Enter(localstack.Globex, localstack.GlobexAdmin).Sees(forged)
		seesOnly(child, goldEntry, late)

		tenant.AnswerClaim(marketplace.TenantExportName, "workspaces", "Rejected")
		Eventually(EntryNames(child)).Should(BeEmpty())
		Expect(why(goldEntry, child)).To(Printing("path is not confirmed", tenant.Path.String()+" must bind"))
		Expect(tenant.Marketplace("why", goldEntry)).To(FailWith("kcp's admin"))
	})

	It("keeps a service from getting ready while it cannot be read", func() {
		core := Shared.Enter(localstack.Platform.Join("core"), localstack.Admin)
		show("acme", "providers: "+Named(gold.Path))
		seesOnly(tenant, goldEntry)
		mend := core.EmptySlice(lookup.ExportName)
		replica := LaunchReplica(VirtualWorkspace)
		Eventually(Get(http.DefaultClient, replica.HealthURL+"/readyz/catalog")).Should(HaveField("Body", ContainSubstring("kcp does not fill")))
		list := Get(tenant.HTTP(), tenant.ServedBy(replica.URL).Host+EntriesPath)
		Eventually(list).Should(BeRetryable("filling its caches"))
		seesOnly(tenant, goldEntry)
		mend()
		Eventually(list).Should(SatisfyAll(Listing(goldEntry), Not(Listing(plainEntry))))
	})

	It("counts only in its namespace of the platform workspace, where no tenant can write", func() {
		core, admin := Shared.Enter(localstack.Platform.Join("core"), localstack.Admin), tenant.AsUser(localstack.Admin)
		export := Must(core.Export(Ctx, lookup.ExportName))
		Expect(tenant.Create(Ctx, tenant.Version.BindingTo("mine", CorePath, export))).To(MatchError(ContainSubstring("no permission to bind")))
		Expect(admin.Bind(Ctx, core.Path, export)).To(Succeed())
		admin.ApplyYAML("{apiVersion: v1, kind: Namespace, metadata: {name: souk-config}}")

		hiding := ConfigFile("TenantConfig", "stray", "{workspaces: %s}", Named(tenant.Path))
		Eventually(admin.ApplyFile).WithArguments(hiding).Should(HaveCode(0))
		Operator().ApplyFor(strings.Replace(hiding, lookup.Namespace, "default", 1))
		for _, c := range []client.Client{client.NewNamespacedClient(admin, lookup.Namespace), client.NewNamespacedClient(Operator(), "default")} {
			Eventually(Fetch[lookup.TenantConfig](c, "stray")).Should(BeUnready(lookup.ReasonIgnored, "souk-config"))
		}
		Restart(VirtualWorkspace)
		tenant.Sees(plainEntry)
	})
})
