package e2e_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("Publishing", Label("core"), func() {
	var provider, tenant *Workspace
	BeforeEach(func() { provider, tenant = NewProvider(), Shared.Enter(localstack.Acme, localstack.AcmeAdmin) })

	It("says on the Offering what is missing, until there is an entry", func() {
		group, offering := NewGroup(), provider.OfferingNamed("first")
		provider.Offering("first", group, "team")
		Eventually(offering).Should(BeUnready(marketplace.ReasonAPIExportNotFound, "spec.apiExportName"))

		provider.ApplyYAML("apiVersion: apis.kcp.io/v1alpha1\nkind: APIExport\nmetadata: {name: %s}\nspec: {latestResourceSchemas: [v1.widgets.%[1]s]}", group)
		Eventually(offering).Should(BeUnready(marketplace.ReasonProviderMetadataNotFound, "spec.providerMetadataName"))

		provider.Metadata("team", "Team")
		Eventually(offering).Should(SatisfyAll(
			BeReady(marketplace.ReasonListed),
			HaveCondition(marketplace.ConditionSchemasFound, metav1.ConditionFalse, marketplace.ReasonSchemaNotFound, "v1.widgets."+group),
			HaveCondition(marketplace.ConditionPathConfirmed, metav1.ConditionTrue, marketplace.ReasonConfirmed, provider.Path.String()),
			HaveField("Status.ObservedGeneration", BeEquivalentTo(1)),
		))
		name := Must(offering()).Status.EntryName
		Expect(name).To(MatchRegexp(`^%s-team-[0-9a-f]{10}$`, group))
		Eventually(Fetch[marketplace.ProviderMetadata](provider, "team")).Should(SatisfyAll(BeReady(marketplace.ReasonListed), HaveField("Status.Entries", ConsistOf(name))))

		provider.MakeSchema(group)
		tenant.Sees(name, InPhase(marketplace.PhaseAvailable), AtPath(provider.Path),
			HaveField("Labels", SatisfyAll(HaveKeyWithValue(marketplace.ProviderLabel, "team"), HaveKeyWithValue(marketplace.InstalledLabel, "false"))),
			HaveField("Spec.Kinds", ConsistOf(marketplace.ExportedKind{Group: group, Resource: "widgets", Kind: "Widget", Scope: "Cluster", Versions: []string{"v1"}})),
			HaveField("Spec.APIExport.Spec.LatestResourceSchemas", ConsistOf("v1.widgets."+group)),
			HaveField("Spec.APIExport.Spec.Resources", ConsistOf(SatisfyAll(HaveField("Name", "widgets"), HaveField("Group", group)))),
		)

		provider.Offering("second", group, "team")
		Eventually(provider.OfferingNamed("second")).Should(BeUnready(marketplace.ReasonDuplicate, "first"))
		provider.Remove(&marketplace.Offering{}, "first")
		Eventually(provider.OfferingNamed("second")).Should(HaveField("Status.EntryName", name))
		provider.Remove(&marketplace.Offering{}, "second")
		tenant.Loses(name)
	})

	It("lists a labelled export with its own workspace's metadata, unless an Offering takes over", func() {
		export := NewGroup()
		NewProvider().Metadata("team", "Another workspace's")
		provider.EmptyExport(export)
		provider.PatchYAML(&apisv1alpha1.APIExport{}, export, "metadata: {labels: {ui.platform-mesh.io/content-for: team}}")
		provider.EmptyExport("later")
		provider.Metadata("other", "Other")
		tenant.Sees(provider.Offer("later", "other"))
		Expect(EntryNames(tenant.Virtual())()).NotTo(ContainElement(HavePrefix(export)))

		provider.Metadata("team", "Team")
		labelled := catalog.EntryName(provider.Cluster, export, "team")
		tenant.Sees(labelled, Titled("Team"), HaveField("Spec.Lifecycle", marketplace.LifecycleAvailable))

		offered := provider.Offer(export, "other")
		provider.PatchYAML(&marketplace.Offering{}, export, "spec: {displayName: Title, description: Text, tags: [tag], lifecycle: Deprecated}")
		tenant.Sees(offered, Titled("Title"), HaveField("Spec.Description", "Text"), HaveField("Spec.Tags", ConsistOf("tag")), HaveField("Spec.Lifecycle", marketplace.LifecycleDeprecated))
		tenant.Loses(labelled)
	})

	It("carries every field of a ProviderMetadata into the entry", func() {
		written := Objects(ReadFile("testdata/every-field.yaml"))[0]
		spec := written.Object["spec"].(map[string]any)
		Expect(spec).To(HaveLen(reflect.TypeFor[marketplace.ProviderMetadataSpec]().NumField()), "the fixture must set every field")
		Expect(provider.Kubectl(ReadFile("testdata/every-field.yaml"), "apply", "-f", "-")).To(Printing("created"))
		provider.EmptyExport("api")

		name := provider.Offer("api", "complete")
		served := tenant.Sees(name).Spec.ProviderMetadata.Spec
		Expect(json.Marshal(served)).To(MatchJSON(Must(json.Marshal(spec))))
		Expect(string(served.Data.Raw)).To(ContainSubstring("9007199254740993"))

		served.Data, served.Icon.Light.Data, served.Icon.Dark.Data = nil, "", ""
		Expect(Must(tenant.Stored(name)()).Spec.ProviderMetadata.Spec).To(Equal(served))
	})

	It("gives equal and look-alike names entries of their own", func() {
		long, other := strings.Repeat("x", 252), NewProvider()
		titles := map[string]string{}
		for i, offer := range []struct {
			in               *Workspace
			export, metadata string
		}{
			{provider, "a-b", "c"}, {provider, "a", "b-c"}, {other, "a-b", "c"},
			{provider, long + "1", long + "1"}, {provider, long + "2", long + "2"},
		} {
			offer.in.EmptyExport(offer.export)
			offer.in.Metadata(offer.metadata, fmt.Sprint("Provider ", i))
			titles[offer.in.Offer(offer.export, offer.metadata)] = fmt.Sprint("Provider ", i)
		}
		Expect(titles).To(HaveLen(5))

		Restart(VirtualWorkspace)
		for name, title := range titles {
			Expect(validation.IsDNS1123Subdomain(name)).To(BeEmpty())
			tenant.Sees(name, Titled(title))
		}
	})

	It("lists a 515 KB icon without storing it in the tenant", func() {
		name, icon := provider.Publish(NewGroup()), "data:image/png;base64,"+strings.Repeat("A", 515_000)
		provider.PatchYAML(&marketplace.ProviderMetadata{}, "team", fmt.Sprintf(
			"spec: {displayName: Large, description: %s, icon: {light: {data: %q}, dark: {data: %[2]q}}}", strings.Repeat("é", 60_000/8), icon))

		Expect(tenant.Sees(name, Titled("Large")).Spec.ProviderMetadata.Spec.Icon.Light.Data).To(Equal(icon))
		stored := Must(Get(tenant.HTTP(), tenant.Config.Host+EntriesPath+"/"+name)())
		Expect(stored).To(Listing(name))
		Expect(len(stored.Body)).To(BeNumerically("<=", marketplace.MaxStoredEntrySize))
	})

	It("keeps listing a provider whose metadata is over 1 MiB, and tells it so", func() {
		name, metadata := provider.Publish(NewGroup()), Fetch[marketplace.ProviderMetadata](provider, "team")
		provider.PatchYAML(&marketplace.ProviderMetadata{}, "team", "spec: {displayName: Huge, data: "+strings.Repeat("x", 1<<20)+"}")
		Eventually(metadata).Should(BeUnready(marketplace.ReasonTooLarge, "1 MiB"))
		tenant.Sees(name, Titled("Huge"), HaveField("Spec.ProviderMetadata.Spec.Data", BeNil()))

		provider.PatchYAML(&marketplace.ProviderMetadata{}, "team", "spec: {data: small}")
		Eventually(metadata).Should(BeReady(marketplace.ReasonListed))
	})

	It("refuses bad input, and names the field", func() {
		half := strings.Repeat("A", 600_000)
		for _, tc := range []struct{ kind, spec, want string }{
			{"ProviderMetadata", "", "spec.displayName"},
			{"ProviderMetadata", "{description: text}", "spec.displayName: Required"},
			{"ProviderMetadata", `{displayName: ""}`, "spec.displayName"},
			{"ProviderMetadata", "{displayName: A, serviceLevel: gold}", `spec.serviceLevel: Unsupported value: "gold": supported values: "veryHigh24x7"`},
			{"ProviderMetadata", "{displayName: A, icon: {light: {url: x}}}", "spec.icon.dark: Required"},
			{"ProviderMetadata", "{displayName: A, icon: {light: {data: " + half + "}, dark: {data: " + half + "}}}", "exceed the limit of 1 MiB"},
			{"Offering", "", "set spec.apiExportName and spec.providerMetadataName"},
			{"Offering", "{apiExportName: a}", "spec.providerMetadataName: Required"},
			{"Offering", `{apiExportName: "root:other:a", providerMetadataName: b}`, "without a workspace path"},
			{"Offering", "{apiExportName: a, providerMetadataName: b, lifecycle: Gone}", `supported values: "Available", "Deprecated", "Withdrawn"`},
		} {
			obj := Objects("apiVersion: marketplace.platform-mesh.io/v1alpha1\nkind: %s\nmetadata: {name: bad}\nspec: %s", tc.kind, tc.spec)[0]
			Eventually(func() error { return provider.Create(Ctx, obj) }).Should(MatchError(ContainSubstring(tc.want)))
		}
	})
})
