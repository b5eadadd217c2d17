package e2e_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/kube-openapi/pkg/handler3"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	. "github.com/souk-project/souk/test/framework"
)

// selections are what the versions of Platform Mesh's marketplace UI ask of each entry.
var selections = func() map[string]string {
	entry := func(claims, documentation, more string) string {
		return `metadata {name} spec {apiBindingName apiExport {metadata spec {permissionClaims {group identityHash resource ` + claims + `}}}
  providerMetadata {spec {displayName description contacts {displayName email role} documentation {url ` + documentation + `}
    icon {light {url data} dark {url data}} preferredSupportChannels {url displayName} ` + more + `}}}`
	}
	const since13 = "data detailViewExtensions {url}"
	return map[string]string{
		"v0.12.14": entry("all", "", ""),
		"v0.13.0":  entry("all", "displayName", since13),
		"next": entry("verbs defaultSelector {matchAll matchLabels matchExpressions {key operator values}}", "displayName",
			since13+" category type serviceLevel labels {title color glyph} mainLink {displayName url}"),
	}
}()

// leavesOf returns the path of each field that a selection ends in.
func leavesOf(selection string) (leaves [][]string) {
	var path []string
	tokens := append(regexp.MustCompile(`\w+|[{}]`).FindAllString(selection, -1), "")
	for i, token := range tokens[:len(tokens)-1] {
		switch {
		case token == "}":
			path = path[:len(path)-1]
		case tokens[i+1] == "{":
			path = append(path, token)
		case token != "{":
			leaves = append(leaves, append(slices.Clip(path), token))
		}
	}
	return leaves
}

// valuesAt returns all that is at a path, through any list.
func valuesAt(value any, path []string) (all []any) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			all = append(all, valuesAt(item, path)...)
		}
	default:
		if len(path) == 0 {
			return []any{value}
		}
		return valuesAt(value.(map[string]any)[path[0]], path[1:])
	}
	return all
}

// installComplete publishes an entry with every field that the server can hold, and has a tenant install it.
func installComplete(provider, tenant *Workspace) string {
	GinkgoHelper()
	provider.ApplyYAML("%s", ReadFile("testdata/every-field.yaml"))
	provider.AllowBinding()
	provider.ApplyYAML(`
apiVersion: apis.kcp.io/v1alpha2
kind: APIExport
metadata: {name: complete}
spec:
  permissionClaims:
    - {group: tenancy.kcp.io, resource: workspaces, identityHash: %s, verbs: [get]}
    - {resource: secrets, verbs: [get], defaultSelector: {matchLabels: {a: b}, matchExpressions: [{key: c, operator: In, values: [d]}]}}`,
		Must(provider.Platform.Root.Export(Ctx, "tenancy.kcp.io")).Status.IdentityHash)
	name := provider.Offer("complete", "complete")
	tenant.BindEntry("mine", tenant.Sees(name))
	tenant.Sees(name, HaveField("Spec.APIBindingName", "mine"))
	return name
}

var _ = Describe("For Platform Mesh's GraphQL gateway, the marketplace", Label("platformmesh"), Ordered, ContinueOnFailure, func() {
	var (
		tenant  *Workspace
		entry   any
		schemas map[string]*spec.Schema
	)
	const kind, objectMeta = "io.platform-mesh.marketplace.v1alpha1.MarketplaceEntry", "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
	// read sends the media type of aggregated discovery alone, as the gateway's listener does for OpenAPI.
	read := func(path string) string {
		GinkgoHelper()
		answer := Must(Get(tenant.HTTP(), Shared.MarketplaceURL()+"/clusters/*"+path, "Accept: "+discovery.AcceptV2)())
		Expect(answer).To(HaveCode(http.StatusOK), path)
		return answer.Body
	}
	BeforeAll(func() {
		tenant = NewTenant()
		entry = Decode[any](Must(tenant.Fetching(EntriesPath + "/" + installComplete(NewProvider(), tenant))()).Body)
		index := Decode[handler3.OpenAPIV3Discovery](read("/openapi/v3"))
		Expect(index.Paths).To(HaveLen(1))
		schemas = Decode[spec3.OpenAPI](read(index.Paths[GroupVersionPath[1:]].ServerRelativeURL)).Components.Schemas
	})

	It("has its kind in the discovery of every workspace at once", func() {
		for _, path := range []string{"/api", "/apis", "/apis/" + marketplace.GroupName} {
			Expect(Decode[metav1.TypeMeta](read(path)).Kind).To(HavePrefix("API"))
		}
		Expect(Decode[metav1.APIResourceList](read(GroupVersionPath)).APIResources).To(ConsistOf(HaveField("Kind", "MarketplaceEntry")))
	})

	It("names one kind, refers to ObjectMeta through allOf, and leaves an export's metadata without properties", func() {
		Expect(schemas).To(HaveKey(objectMeta))
		Expect(schemas[kind].Extensions).To(HaveKeyWithValue("x-kubernetes-group-version-kind", HaveLen(1)))
		Expect(schemas[kind].Properties["metadata"].AllOf[0].Ref.String()).To(HaveSuffix(objectMeta))
		Expect(schemas[kind].Properties["spec"].Properties["apiExport"].Properties["metadata"]).To(SatisfyAll(HaveField("Type", ConsistOf("object")), HaveField("Properties", BeEmpty())))
		Expect(valuesAt(entry, []string{"spec", "apiExport", "metadata", "annotations"})).To(ConsistOf(HaveKey("kcp.io/path")))
	})

	DescribeTable("declares and fills each field that is selected by the UI", func(version string) {
		leaves := leavesOf(selections[version])
		Expect(len(leaves)).To(BeNumerically(">", 15))
		for _, path := range leaves {
			dotted, node := strings.Join(path, "."), *schemas[kind]
			for _, name := range path {
				Expect(node.Properties).To(HaveKey(name), dotted)
				node = node.Properties[name]
				if node.Items != nil {
					node = *node.Items.Schema
				} else if len(node.AllOf) > 0 {
					node = *schemas[objectMeta]
				}
			}
			Expect(node.Properties).To(BeEmpty(), "%s must be a scalar in GraphQL", dotted)
			// Only v1alpha2 lets an export select by label.
			if tenant.Version == kcpapi.V1alpha2 || !regexp.MustCompile(`match(Labels|Expressions)`).MatchString(dotted) {
				Expect(valuesAt(entry, path)).To(ContainElement(Not(BeZero())), dotted)
			}
		}
	}, Entry(nil, "v0.12.14"), Entry(nil, "v0.13.0"), Entry(nil, "next"))
})
