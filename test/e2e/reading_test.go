package e2e_test

import (
	"fmt"
	"net/http"
	"regexp"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("A release", Label("core"), func() {
	const fields = `region: {type: string, description: "Where it is kept.\e[31m"}, size: {type: integer, maximum: 100}`
	var (
		provider *Workspace
		group    string
	)
	BeforeEach(func() { provider, group = NewProvider(), NewGroup() })
	publish := func(fields string, args ...string) Result {
		GinkgoHelper()
		return provider.Provider(append([]string{"publish", "--yes", "--open", "-f", WriteTemp(fmt.Appendf(nil, bucketCRD, group, fields))}, args...)...)
	}
	example := func(spec string) string {
		return fmt.Sprintf("{apiVersion: %s/v1, kind: Bucket, metadata: {name: photos}, spec: {%s}}", group, spec)
	}
	has := func(kind string, status metav1.ConditionStatus, reason, text string) *marketplace.Offering {
		GinkgoHelper()
		Eventually(provider.OfferingNamed(group)).Should(HaveCondition(kind, status, reason, text))
		return Must(provider.OfferingNamed(group)())
	}

	It("can be read before it is installed, by those who are shown it", func() {
		Expect(publish(fields, "--examples", WriteTemp([]byte(example("size: 500, colour: red"))))).
			To(FailWith("/file: example 1: spec.colour: the schema has no such field", "spec.size", "less than or equal to 100", "Nothing was changed"))
		Expect(publish(fields, "--examples", WriteTemp([]byte(example("size: 77"))), "--version=1.0.0", "--release-notes=The first.")).To(HaveCode(0))
		tenant, name := NewTenant(), has(marketplace.ConditionExamplesValid, metav1.ConditionTrue, marketplace.ReasonValid, "fits").Status.EntryName
		tenant.Sees(name, HaveField("Spec.Version", "1.0.0"))
		Eventually(tenant.Marketplace).WithArguments("show", group).Should(Printing("1.0.0", "The first.", "Examples:", "    size: 77"))
		Expect(tenant.Marketplace("explain", group)).To(Printing("KIND:       Bucket", "spec\t<Object>"))
		Expect(tenant.Marketplace("explain", group, "Buckets.spec.region")).To(Printing("FIELD: region <string>", `Where it is kept.\x1b[31m`))
		Expect(tenant.Marketplace("explain", group, "bucket", "--recursive")).To(Printing("size\t<integer>"))
		Expect(tenant.Marketplace("explain", group, "bucket.spec.sise")).To(FailWith(`"sise" does not exist`))
		Expect(tenant.Marketplace("explain", group, "vault")).To(FailWith("its kinds are Bucket"))
		Expect(tenant.Marketplace("explain", group, "--api-version=v2")).To(FailWith("--api-version", "v1"))
		Expect(Must(tenant.Fetching(EntriesPath)()).Body).To(SatisfyAll(ContainSubstring(name), Not(ContainSubstring("Where it is kept")), Not(ContainSubstring("photos"))))

		schema, examples := EntriesPath+"/"+name+"/schemas/buckets."+group, EntriesPath+"/"+name+"/examples"
		Expect(Decode[apisv1alpha1.APIResourceSchema](Must(tenant.Fetching(schema)()).Body)).To(SatisfyAll(HaveField("Spec.Names.Kind", "Bucket"), HaveField("Annotations", BeEmpty())))
		Expect(tenant.Fetching(EntriesPath + "/" + name + "/schemas/secrets")()).To(HaveCode(http.StatusNotFound))
		Expect(tenant.AsUser(localstack.GlobexAdmin).Fetching(schema)()).To(HaveCode(http.StatusForbidden))

		By("holding the examples against a later release, and against an edit by hand")
		Expect(publish("size: {type: integer, maximum: 50}", "--allow-breaking-changes")).To(FailWith("the published Offering", "spec.examples[0].object", "spec.size"))
		Expect(publish(fields, "--version=1.0.1")).To(HaveCode(0))
		tenant.Sees(name, HaveField("Spec.Version", "1.0.1"), HaveField("Spec.ReleaseNotes", ""))
		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {examples: [{object: "+example("size: large")+"}]}")
		has(marketplace.ConditionExamplesValid, metav1.ConditionFalse, marketplace.ReasonInvalidExample, "spec.examples[0].object: spec.size")
		Eventually(tenant.Fetching(examples)).Should(HaveField("Body", MatchRegexp(`"items": ?\[\]`)))

		By("hiding the provider")
		Configure("TenantConfig", "none", "{workspaces: %s}", Named(tenant.Path))
		tenant.Loses(name)
		Expect([]Response{Must(tenant.Fetching(schema)()), Must(tenant.Fetching(examples)())}).To(HaveEach(BeStatus(http.StatusNotFound, name)))
	})

	It("that breaks tenants by other means shows on the Offering, until it is undone or accepted", func() {
		Expect(publish(fields)).To(HaveCode(0))
		first := Must(provider.Export(Ctx, group)).Spec.LatestResourceSchemas[0]
		byHand := func(prefix, fields string) {
			GinkgoHelper()
			name := prefix + ".buckets." + group
			provider.ApplyYAML(`{apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: %s}, spec: {group: %s, scope: Namespaced,
  names: {kind: Bucket, listKind: BucketList, plural: buckets, singular: bucket}, versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
  schema: {type: object, properties: {spec: {type: object, properties: {%s}}, status: {type: object, properties: {ready: {type: boolean}}}}}}]}}`, name, group, fields)
			provider.PatchYAML(&apisv1alpha1.APIExport{}, group, "spec: {latestResourceSchemas: ["+name+"]}")
			Eventually(provider.OfferingNamed(group)).Should(HaveField("Status.Release.Schemas", ConsistOf(HaveField("Name", name))))
		}
		compatible := func() { has(marketplace.ConditionCompatible, metav1.ConditionTrue, marketplace.ReasonCompatible, "") }
		broken := func(text string) *marketplace.Offering {
			return has(marketplace.ConditionCompatible, metav1.ConditionFalse, marketplace.ReasonBreakingChange, text)
		}

		byHand("lossy", "size: {type: integer, maximum: 100}")
		broken("spec.region: the field is removed")
		Expect(provider.Kubectl("", "get", "offerings").Out).To(MatchRegexp(`COMPATIBLE(?s).* False `))
		provider.PatchYAML(&apisv1alpha1.APIExport{}, group, "spec: {latestResourceSchemas: ["+first+"]}")
		compatible()

		byHand("wider", fields+", class: {type: string}")
		compatible()
		byHand("narrower", fields)
		token := regexp.MustCompile(`acceptedRelease to (\w+)`).FindStringSubmatch(fmt.Sprint(broken("spec.class").Status.Conditions))[1]
		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {acceptedRelease: "+token+"}")
		compatible()

		By("accepting no later break with that, but with the command's flag")
		byHand("empty", "")
		broken("spec.size")
		Expect(publish("")).To(HaveField("Err", ContainSubstring("breaking change")))
		Expect(publish("", "--allow-breaking-changes")).To(HaveField("Err", BeEmpty()))
		compatible()
	})

	It("counts its consumers, and writes those counts no more often than the interval", func() {
		name := provider.Publish(group, "{resource: secrets, all: true}")
		counted := func(counts marketplace.ConsumerCounts) {
			GinkgoHelper()
			Eventually(provider.OfferingNamed(group)).Should(HaveField("Status.Consumers", HaveValue(Equal(counts))))
		}
		one, two := NewTenant(), NewTenant()
		one.Install(group)
		counted(marketplace.ConsumerCounts{Total: 1, Installed: 1})

		replica := Replace(Controller, "--count-interval=1h")
		Eventually(Metric).WithArguments(replica.MetricsURL, `controller_runtime_reconcile_total{controller="provider-status"`).Should(BeNumerically(">", 0))
		two.Install(group)
		Expect(one.Marketplace("revoke", group, "secrets", "--yes")).To(Printing("Took it back"))
		one.Sees(name, AskingFor("secrets"))
		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {displayName: Edited}")
		Eventually(provider.OfferingNamed(group)).Should(SatisfyAll(HaveField("Status.ObservedGeneration", BeEquivalentTo(2)), HaveField("Status.Consumers.Total", BeEquivalentTo(1))))

		Eventually(replica.Terminate()).Should(gexec.Exit(0))
		StartReplica(Controller)
		counted(marketplace.ConsumerCounts{Total: 2, Installed: 2, WithOpenClaims: 1})
	})
})
