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
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("An entry's state in a workspace", Label("core"), func() {
	var provider, tenant *Workspace
	BeforeEach(func() { provider, tenant = NewProvider(), NewTenant() })

	It("follows the binding, in that workspace alone", func() {
		group, neighbour := NewGroup(), Shared.Enter(localstack.Globex, localstack.GlobexAdmin)
		name := provider.Publish(group)
		tenant.BindEntry("mine", tenant.Sees(name))
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled), HaveField("Spec.APIBindingName", "mine"), HaveField("Labels", HaveKeyWithValue(marketplace.InstalledLabel, "true")))
		neighbour.Sees(name, InPhase(marketplace.PhaseAvailable), HaveField("Spec.APIBindingName", ""))

		By("showing a withdrawn offering only where it is installed")
		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {lifecycle: Withdrawn}")
		tenant.Sees(name, HaveField("Spec.Lifecycle", marketplace.LifecycleWithdrawn))
		neighbour.Loses(name)
		tenant.Remove(tenant.Version.NewBinding(), "mine")
		tenant.Loses(name)
	})

	It("names a claim that the provider adds later, until it is accepted", func() {
		group := NewGroup()
		name := provider.Publish(group)
		tenant.BindEntry("mine", tenant.Sees(name))
		provider.MakeExport(group, group, "{resource: secrets, all: true}")
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled), HaveField("Status.UnacceptedClaims", ConsistOf(HaveField("Resource", "secrets"))))

		Expect(tenant.Marketplace("install", group, "--yes")).To(Printing("It is bound by APIBinding mine. Changing the answers to its claims leaves your objects as they are.", "secrets"))
		tenant.Sees(name, HaveField("Status.UnacceptedClaims", BeEmpty()), HaveField("Spec.APIBindingName", "mine"))
	})

	It("is Blocked, with kcp's reason, while another binding has its kinds", func() {
		group := NewGroup()
		first, second := provider.Publish(group), NewProvider().Publish(group)
		tenant.BindEntry("first", tenant.Sees(first))
		tenant.Sees(first, InPhase(marketplace.PhaseInstalled))
		tenant.BindEntry("second", tenant.Sees(second, InPhase(marketplace.PhaseAvailable)))
		tenant.Sees(second, InPhase(marketplace.PhaseBlocked), HaveField("Status.Reason", apisv1alpha1.NamingConflictsReason), HaveField("Status.Message", ContainSubstring("first")))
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
		} else {
			// A resourceSelector limits nothing there, and so the binding does not pretend to have one.
			cases[0].binding = "[{resource: configmaps, all: true, state: Accepted}, {resource: secrets, all: true, state: Accepted}]"
		}
		provider.Metadata("team", "Team")
		provider.AllowBinding()
		for _, tc := range cases {
			export := NewGroup()
			provider.ApplyYAML("apiVersion: apis.kcp.io/%s\nkind: APIExport\nmetadata: {name: %s}\nspec: {permissionClaims: %s}", tc.version, export, tc.claims)
			name := provider.Offer(export, "team")
			served := tenant.Sees(name)
			Expect(Must(tenant.Stored(name)()).Spec.APIExport.Spec).To(Equal(served.Spec.APIExport.Spec))

			tenant.BindEntry(export, served)
			tenant.Sees(name, InPhase(marketplace.PhaseInstalled), HaveField("Status.UnacceptedClaims", BeEmpty()))
			binding := Objects("apiVersion: apis.kcp.io/%s\nkind: APIBinding\nmetadata: {name: %s}", tc.version, export)[0]
			Expect(tenant.Get(Ctx, client.ObjectKeyFromObject(binding), binding)).To(Succeed())
			claims := binding.Object["spec"].(map[string]any)["permissionClaims"].([]any)
			for _, claim := range claims {
				maps.DeleteFunc(claim.(map[string]any), func(_ string, value any) bool { return value == "" })
			}
			Expect(json.Marshal(claims)).To(MatchJSON(Must(yaml.YAMLToJSON([]byte(tc.binding)))))
		}
	})
})
