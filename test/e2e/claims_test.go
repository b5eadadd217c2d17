package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

// shownDeeds returns what an entry says that its provider can do to them, as "VERB NAME".
func shownDeeds(entry *marketplace.MarketplaceEntry) (deeds []string) {
	for _, claim := range entry.Status.Claims {
		if claim.Resource == "secrets" && claim.Granted != nil {
			deeds = deedsOf(claim.EffectiveVerbs, claim.Granted.Selector)
		}
	}
	return deeds
}

func deedsOf(verbs []string, selector *metav1.LabelSelector) (deeds []string) {
	for name, set := range ProbedSecrets {
		for _, verb := range []string{"list", "get", "patch", "delete"} {
			if (slices.Contains(verbs, verb) || slices.Contains(verbs, "*")) && (selector == nil || Must(metav1.LabelSelectorAsSelector(selector)).Matches(set)) {
				deeds = append(deeds, verb+" "+name)
			}
		}
	}
	if slices.Contains(verbs, "create") || slices.Contains(verbs, "*") {
		deeds = append(deeds, "create")
	}
	return Enforced(deeds)
}

var _ = Describe("A provider's access", Label("core"), func() {
	var (
		provider, tenant *Workspace
		group            string
	)
	BeforeEach(func() { provider, tenant, group = NewProvider(), NewTenant(), NewGroup() })
	claimsAre := func(status metav1.ConditionStatus, reason, text string) {
		GinkgoHelper()
		Eventually(provider.OfferingNamed(group)).Should(HaveCondition(marketplace.ConditionClaimsValid, status, reason, text))
	}

	It("is shown just as kcp enforces it, however the provider changes its claims", func() {
		for name, set := range ProbedSecrets {
			Expect(tenant.Create(Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: set}, StringData: map[string]string{"key": "mine"}})).To(Succeed())
		}
		secrets := func(rest string) string { return "{resource: secrets, " + rest + "}" }
		labelled := func(set string) string {
			return secrets("verbs: [get, patch], defaultSelector: {matchLabels: {" + set + "}}")
		}
		const other = "{resource: configmaps, all: true}"
		// Each row is what the provider asks for in turn. The tenant accepts the first, and any with a "+", which must be open until then.
		for _, row := range [][]string{
			{other, "+" + secrets("all: true"), other, secrets("all: true")},
			{secrets("resourceSelector: [{name: one, namespace: default}]")},
			{secrets("verbs: [create]"), "+" + secrets("verbs: [create, get]")},
			{secrets("verbs: [get]"), "+" + secrets("verbs: [get, delete]"), secrets("verbs: [get]"), secrets("verbs: [delete]")},
			{secrets("verbs: [get]"), "+" + secrets("verbs: ['*']"), "+" + secrets("verbs: [patch]")},
			{labelled("share: api, tier: gold"), "+" + labelled("share: api"), "+" + secrets("verbs: [get, patch]"), labelled("tier: gold")},
		} {
			if VersionOf(row[0]) == kcpapi.V1alpha2 && tenant.Version == kcpapi.V1alpha1 {
				continue
			}
			export := NewGroup()
			name := provider.PublishClaiming(export, row[0])
			agree := func(open bool) *marketplace.MarketplaceEntry {
				GinkgoHelper()
				current := Must(provider.Export(Ctx, export)).Spec.PermissionClaims
				tenant.Sees(name, HaveField("Spec.APIExport.Spec.PermissionClaims", BeComparableTo(current)), HaveField("Status.UnacceptedClaims", WithTransform(func(refs []marketplace.ClaimReference) bool { return len(refs) > 0 }, Equal(open))))
				Eventually(func(g Gomega) {
					g.Expect(provider.RealDeeds(export, tenant)).To(ConsistOf(shownDeeds(Must(tenant.Served(name)()))))
				}).Should(Succeed())
				return Must(tenant.Served(name)())
			}
			for i, step := range row {
				By(step)
				claims, isOpen := strings.CutPrefix(step, "+")
				provider.Claim(export, claims)
				if i > 0 {
					agree(isOpen)
				}
				if i > 0 && !isOpen {
					continue
				}
				asked := tenant.Sees(name).Status.Claims[0]
				Expect(tenant.Marketplace("install", name, "--yes")).To(Printing("Installed"))
				if entry := agree(false); asked.Resource == "secrets" {
					Expect(shownDeeds(entry)).To(SatisfyAll(Not(BeEmpty()), ConsistOf(deedsOf(asked.Requested.Verbs, asked.Requested.Selector))), "it is what the tenant was asked for")
				}
			}
		}
	})

	It("is never shown with a limit that kcp does not enforce, and the provider is told", func() {
		name := provider.Publish(group, "{resource: secrets, resourceSelector: [{name: only-this, namespace: default}]}")
		claimsAre(metav1.ConditionFalse, marketplace.ReasonSelectorIgnored, "secrets")
		tenant.Sees(name)
		for _, args := range [][]string{{"show", name}, {"install", name, "--dry-run"}} {
			Expect(tenant.Marketplace(args...)).To(SatisfyAll(Printing("secrets: read, create, change and delete (all of them)"), HaveField("Out", Not(ContainSubstring("only-this")))))
		}
		provider.Claim(group, "{resource: events, all: true}")
		claimsAre(metav1.ConditionTrue, marketplace.ReasonValid, "")
		if tenant.Version == kcpapi.V1alpha2 {
			provider.Claim(group, "{resource: configmaps, verbs: [create]}")
			claimsAre(metav1.ConditionFalse, marketplace.ReasonReadImplied, "configmaps")
			Eventually(func() Result { return tenant.Marketplace("show", name) }).Should(Printing("configmaps: create, list, watch (all of them)"))
		}
	})

	It("is not shown as none where a stored entry has no room for it", func() {
		var claims []string
		for i := range 40 {
			claims = append(claims, fmt.Sprintf("{group: lost.example.com, resource: things%d, all: true, identityHash: %s}", i, strings.Repeat("ab", 32)))
		}
		name := provider.Publish(group, claims...)
		tenant.BindEntry("mine", tenant.Sees(name))
		Eventually(tenant.Stored(name)).Should(SatisfyAll(InPhase(marketplace.PhaseInstalled), HaveField("Status.Claims", BeEmpty())))
		cmd := tenant.Command("souk", "marketplace", "show", name)
		cmd.Env = append(cmd.Env, "MARKETPLACE_URL=")
		Expect(Run(cmd).Out).To(MatchRegexp(`Granted: +things0.lost.example.com: read`))
	})

	It("is shown apart from a wider request, which the command line accepts without touching any object", func() {
		before, after := Widening()
		name := provider.PublishClaiming(group, before)
		tenant.Install(group)
		tenant.CreateWidgets(group, "kept")
		widgets := Must(tenant.Widgets(group)())
		provider.Claim(group, after)
		tenant.Sees(name, AskingFor("secrets"))
		Expect(tenant.Marketplace("list", "--installed").Out).To(MatchRegexp(`NOT ACCEPTED\n.* Installed +secrets\n$`))
		Expect(tenant.Marketplace("show", name).Out).To(MatchRegexp(`(?s)Granted: +configmaps.*Not accepted: +secrets: [^\n]*delete`))

		Expect(tenant.Marketplace("install", name, "--yes").Out).To(MatchRegexp(`(?s)grants this access now:\n  configmaps.*claims this access[^\n]*\n  secrets: [^\n]*delete`))
		tenant.Sees(name, AskingFor(), HaveField("Status.Claims", HaveEach(HaveField("Applied", true))))
		Expect(tenant.Marketplace("list", "--installed").Out).NotTo(ContainSubstring("NOT ACCEPTED"))
		Expect(tenant.Widgets(group)()).To(Equal(widgets))
	})

	It("is reported to both sides where a claim yields nothing", func() {
		name := provider.Publish(group, "{group: lost.example.com, resource: things, all: true, identityHash: "+strings.Repeat("ab", 32)+"}")
		claimsAre(metav1.ConditionUnknown, marketplace.ReasonUnknownIdentity, "things.lost.example.com")
		tenant.Sees(name)
		Expect(tenant.Marketplace("install", name, "--yes").Err).To(ContainSubstring("kcp cannot apply the claim on things.lost.example.com"))
		tenant.Sees(name, HaveField("Status.Reason", marketplace.ReasonClaimNotApplied), HaveField("Status.Claims", ConsistOf(SatisfyAll(
			HaveField("Applied", false), HaveField("EffectiveVerbs", BeEmpty()), HaveField("Message", ContainSubstring("yields nothing"))))))
		claimsAre(metav1.ConditionFalse, marketplace.ReasonClaimNotApplied, "things.lost.example.com")
	})

	It("is shown and accepted through the lookup service", func() {
		NeedLookup()
		before, after := Widening()
		name := provider.PublishClaiming(group, before)
		tenant.Install(group)
		provider.Claim(group, after)
		Configure("TenantConfig", "acme", "{providers: %s, workspaces: %s}", Named(provider.Path), Named(tenant.Path))
		Configure("ClientConfig", "shop", "{client: {password: my-secret}, roles: [tenant], tenants: [acme]}")
		o, asUser := LogIn("shop", "my-secret"), "X-Kcp-Token: "+tenant.Config.BearerToken
		state := func(r Response) *marketplace.MarketplaceEntry {
			return &marketplace.MarketplaceEntry{Status: Decode[marketplace.MarketplaceEntryStatus](r.Body)}
		}
		Eventually(func() Response {
			return o.Call(http.MethodGet, "/api/v1/tenants/acme/installation?cluster=local&entry="+name+"&workspace="+tenant.Path.String(), "", asUser)
		}).Should(SatisfyAll(HaveCode(http.StatusOK), WithTransform(state, SatisfyAll(
			AskingFor("secrets"), HaveField("Status.Claims", BeComparableTo(tenant.Sees(name, AskingFor("secrets")).Status.Claims))))))

		accept := func(claims any) Response {
			body := map[string]any{"cluster": "local", "entry": name, "workspace": tenant.Path.String(), "acceptedClaims": claims}
			return o.Call(http.MethodPost, "/api/v1/tenants/acme/installations", string(Must(json.Marshal(body))), asUser)
		}
		if tenant.Version == kcpapi.V1alpha2 {
			Expect(state(accept([]any{map[string]any{"resource": "secrets"}}))).To(AskingFor("secrets"), "repeating a bare name widens nothing")
		}
		Expect(accept(tenant.Sees(name).Spec.APIExport.Spec.PermissionClaims)).To(SatisfyAll(HaveCode(http.StatusOK), WithTransform(state, AskingFor())))
		tenant.Sees(name, AskingFor())
	})

	It("is compared by the same rule where it is Souk's own", func() {
		tenant.NarrowClaim(marketplace.TenantExportName, "workspaces")
		Eventually(Shared.Doctor).Should(Printing("the workspace " + tenant.Cluster.String() + " does not accept the claims of marketplace.platform-mesh.io on workspaces"))
		Expect(tenant.AsUser(localstack.Admin).Bind(Ctx, localstack.Platform.Join("core"), Must(Shared.Enter(localstack.Platform.Join("core"), localstack.Admin).Export(Ctx, marketplace.TenantExportName)))).To(Succeed())
		Eventually(Shared.Doctor).Should(HaveField("Out", Not(ContainSubstring(tenant.Cluster.String()))))
	})
})
