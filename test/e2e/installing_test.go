package e2e_test

import (
	"encoding/json"
	"maps"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("An entry's state in a workspace", Label("core"), func() {
	var provider, tenant *workspace
	BeforeEach(func() { provider, tenant = newProvider(), newTenant() })

	It("follows the binding, in that workspace alone", func() {
		group, neighbour := newGroup(), stack.enter(localstack.Globex, localstack.GlobexAdmin)
		name := provider.publish(group)
		tenant.bind("mine", tenant.sees(name))
		tenant.sees(name, inPhase(marketplace.PhaseInstalled), HaveField("Spec.APIBindingName", "mine"), HaveField("Labels", HaveKeyWithValue(marketplace.InstalledLabel, "true")))
		neighbour.sees(name, inPhase(marketplace.PhaseAvailable), HaveField("Spec.APIBindingName", ""))

		By("showing a withdrawn offering only where it is installed")
		provider.patch(&marketplace.Offering{}, group, "spec: {lifecycle: Withdrawn}")
		tenant.sees(name, HaveField("Spec.Lifecycle", marketplace.LifecycleWithdrawn))
		neighbour.loses(name)
		tenant.remove(tenant.Version.NewBinding(), "mine")
		tenant.loses(name)
	})

	It("names a claim that the provider adds later, until it is accepted", func() {
		group := newGroup()
		name := provider.publish(group)
		tenant.bind("mine", tenant.sees(name))
		provider.export(group, group, "{resource: secrets, all: true}")
		tenant.sees(name, inPhase(marketplace.PhaseInstalled), HaveField("Status.UnacceptedClaims", ConsistOf(HaveField("Resource", "secrets"))))

		Expect(tenant.marketplace("install", group, "--yes")).To(printing("has not accepted all of its claims", "secrets"))
		tenant.sees(name, HaveField("Status.UnacceptedClaims", BeEmpty()), HaveField("Spec.APIBindingName", "mine"))
	})

	It("is Blocked, with kcp's reason, while another binding has its kinds", func() {
		group := newGroup()
		first, second := provider.publish(group), newProvider().publish(group)
		tenant.bind("first", tenant.sees(first))
		tenant.sees(first, inPhase(marketplace.PhaseInstalled))
		tenant.bind("second", tenant.sees(second, inPhase(marketplace.PhaseAvailable)))
		tenant.sees(second, inPhase(marketplace.PhaseBlocked), HaveField("Status.Reason", apisv1alpha1.NamingConflictsReason), HaveField("Status.Message", ContainSubstring("first")))
	})

	It("is enough to build a binding with exactly the export's claims", func() {
		cases := []struct {
			version         kcpapi.Version
			claims, binding string
		}{{
			kcpapi.V1alpha1,
			"[{resource: configmaps, all: true}, {resource: secrets, resourceSelector: [{name: key, namespace: default}]}]",
			"[{resource: configmaps, all: true, state: Accepted}, {resource: secrets, resourceSelector: [{name: key, namespace: default}], state: Accepted}]",
		}, {
			kcpapi.V1alpha2,
			"[{resource: configmaps, verbs: [get, list]}, {resource: secrets, verbs: [get], defaultSelector: {matchLabels: {share: api}}}]",
			"[{resource: configmaps, verbs: [get, list], selector: {matchAll: true}, state: Accepted}, " +
				"{resource: secrets, verbs: [get], selector: {matchLabels: {share: api}}, state: Accepted}]",
		}}
		if tenant.Version == kcpapi.V1alpha1 {
			cases = cases[:1]
		}
		provider.metadata("team", "Team")
		provider.allowBinding()
		for _, tc := range cases {
			export := newGroup()
			provider.apply("apiVersion: apis.kcp.io/%s\nkind: APIExport\nmetadata: {name: %s}\nspec: {permissionClaims: %s}", tc.version, export, tc.claims)
			name := provider.offer(export, "team")
			served := tenant.sees(name)
			Expect(must(tenant.stored(name)()).Spec.APIExport.Spec).To(Equal(served.Spec.APIExport.Spec))

			tenant.bind(export, served)
			tenant.sees(name, inPhase(marketplace.PhaseInstalled), HaveField("Status.UnacceptedClaims", BeEmpty()))
			binding := objects("apiVersion: apis.kcp.io/%s\nkind: APIBinding\nmetadata: {name: %s}", tc.version, export)[0]
			Expect(tenant.Get(ctx, client.ObjectKeyFromObject(binding), binding)).To(Succeed())
			claims := binding.Object["spec"].(map[string]any)["permissionClaims"].([]any)
			for _, claim := range claims {
				maps.DeleteFunc(claim.(map[string]any), func(_ string, value any) bool { return value == "" })
			}
			Expect(json.Marshal(claims)).To(MatchJSON(must(yaml.YAMLToJSON([]byte(tc.binding)))))
		}
	})
})
