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
	"k8s.io/apimachinery/pkg/labels"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
)

// probedSecrets are in the tenant's namespace default, with these labels.
var probedSecrets = map[string]labels.Set{"one": {}, "shared": {"share": "api"}, "golden": {"share": "api", "tier": "gold"}}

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
	for name, set := range probedSecrets {
		for _, verb := range []string{"list", "get", "patch", "delete"} {
			if (slices.Contains(verbs, verb) || slices.Contains(verbs, "*")) && (selector == nil || must(metav1.LabelSelectorAsSelector(selector)).Matches(set)) {
				deeds = append(deeds, verb+" "+name)
			}
		}
	}
	if slices.Contains(verbs, "create") || slices.Contains(verbs, "*") {
		deeds = append(deeds, "create")
	}
	return enforced(deeds)
}

// enforced leaves out what kcp v0.26 lets any dry run do.
func enforced(deeds []string) []string {
	return slices.DeleteFunc(deeds, func(deed string) bool {
		return stack.root.Version == kcpapi.V1alpha1 && (deed == "create" || strings.HasPrefix(deed, "delete"))
	})
}

// realDeeds tries each of those through the export's virtual workspace.
func (w *workspace) realDeeds(export string, tenant *workspace) (deeds []string) {
	base, c := fmt.Sprintf("%s/services/apiexport/%s/%s/clusters/", w.platform.KCPURL(), w.cluster, export), w.http()
	secrets := base + tenant.cluster.String() + "/api/v1/namespaces/default/secrets"
	try := func(deed, method, url, contentType, body string) {
		req := must(http.NewRequestWithContext(ctx, method, url, strings.NewReader(body)))
		req.Header.Set("Content-Type", contentType)
		if must(send(c, req)).Code < http.StatusMultipleChoices {
			deeds = append(deeds, deed)
		}
	}
	if listed := must(get(c, base+"*/api/v1/secrets")()); listed.Code == http.StatusOK {
		for _, secret := range decode[corev1.SecretList](listed.Body).Items {
			if probedSecrets[secret.Name] != nil && len(secret.Data) > 0 {
				deeds = append(deeds, "list "+secret.Name)
			}
		}
	}
	for name := range probedSecrets {
		try("get "+name, http.MethodGet, secrets+"/"+name, "", "")
		try("patch "+name, http.MethodPatch, secrets+"/"+name+"?dryRun=All", "application/merge-patch+json", `{"stringData": {"key": "theirs"}}`)
		try("delete "+name, http.MethodDelete, secrets+"/"+name+"?dryRun=All", "", "")
	}
	try("create", http.MethodPost, secrets+"?dryRun=All", "application/json", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "new", "labels": {"share": "api", "tier": "gold"}}}`)
	return enforced(deeds)
}

var _ = Describe("A provider's access", Label("core"), func() {
	var (
		provider, tenant *workspace
		group            string
	)
	BeforeEach(func() { provider, tenant, group = newProvider(), newTenant(), newGroup() })
	claimsAre := func(status metav1.ConditionStatus, reason, text string) {
		GinkgoHelper()
		Eventually(provider.offeringNamed(group)).Should(haveCondition(marketplace.ConditionClaimsValid, status, reason, text))
	}

	It("is shown just as kcp enforces it, however the provider changes its claims", func() {
		for name, set := range probedSecrets {
			Expect(tenant.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: set}, StringData: map[string]string{"key": "mine"}})).To(Succeed())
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
			if versionOf(row[0]) == kcpapi.V1alpha2 && tenant.Version == kcpapi.V1alpha1 {
				continue
			}
			export := newGroup()
			name := provider.publishClaiming(export, row[0])
			agree := func(open bool) *marketplace.MarketplaceEntry {
				GinkgoHelper()
				current := must(provider.Export(ctx, export)).Spec.PermissionClaims
				tenant.sees(name, HaveField("Spec.APIExport.Spec.PermissionClaims", BeComparableTo(current)), HaveField("Status.UnacceptedClaims", WithTransform(func(refs []marketplace.ClaimReference) bool { return len(refs) > 0 }, Equal(open))))
				Eventually(func(g Gomega) {
					g.Expect(provider.realDeeds(export, tenant)).To(ConsistOf(shownDeeds(must(tenant.served(name)()))))
				}).Should(Succeed())
				return must(tenant.served(name)())
			}
			for i, step := range row {
				By(step)
				claims, isOpen := strings.CutPrefix(step, "+")
				provider.claim(export, claims)
				if i > 0 {
					agree(isOpen)
				}
				if i > 0 && !isOpen {
					continue
				}
				asked := tenant.sees(name).Status.Claims[0]
				Expect(tenant.marketplace("install", name, "--yes")).To(printing("Installed"))
				if entry := agree(false); asked.Resource == "secrets" {
					Expect(shownDeeds(entry)).To(SatisfyAll(Not(BeEmpty()), ConsistOf(deedsOf(asked.Requested.Verbs, asked.Requested.Selector))), "it is what the tenant was asked for")
				}
			}
		}
	})

	It("is never shown with a limit that kcp does not enforce, and the provider is told", func() {
		name := provider.publish(group, "{resource: secrets, resourceSelector: [{name: only-this, namespace: default}]}")
		claimsAre(metav1.ConditionFalse, marketplace.ReasonSelectorIgnored, "secrets")
		tenant.sees(name)
		for _, args := range [][]string{{"show", name}, {"install", name, "--dry-run"}} {
			Expect(tenant.marketplace(args...)).To(SatisfyAll(printing("secrets: read, create, change and delete (all of them)"), HaveField("Out", Not(ContainSubstring("only-this")))))
		}
		provider.claim(group, "{resource: events, all: true}")
		claimsAre(metav1.ConditionTrue, marketplace.ReasonValid, "")
		if tenant.Version == kcpapi.V1alpha2 {
			provider.claim(group, "{resource: configmaps, verbs: [create]}")
			claimsAre(metav1.ConditionFalse, marketplace.ReasonReadImplied, "configmaps")
			Eventually(func() result { return tenant.marketplace("show", name) }).Should(printing("configmaps: create, list, watch (all of them)"))
		}
	})

	It("is not shown as none where a stored entry has no room for it", func() {
		var claims []string
		for i := range 40 {
			claims = append(claims, fmt.Sprintf("{group: lost.example.com, resource: things%d, all: true, identityHash: %s}", i, strings.Repeat("ab", 32)))
		}
		name := provider.publish(group, claims...)
		tenant.bind("mine", tenant.sees(name))
		Eventually(tenant.stored(name)).Should(SatisfyAll(inPhase(marketplace.PhaseInstalled), HaveField("Status.Claims", BeEmpty())))
		cmd := tenant.command("souk", "marketplace", "show", name)
		cmd.Env = append(cmd.Env, "MARKETPLACE_URL=")
		Expect(run(cmd).Out).To(MatchRegexp(`Granted: +things0.lost.example.com: read`))
	})

	It("is shown apart from a wider request, which the command line accepts without touching any object", func() {
		before, after := widening()
		name := provider.publishClaiming(group, before)
		tenant.install(group)
		tenant.createWidgets(group, "kept")
		widgets := must(tenant.widgets(group)())
		provider.claim(group, after)
		tenant.sees(name, askingFor("secrets"))
		Expect(tenant.marketplace("list", "--installed").Out).To(MatchRegexp(`NOT ACCEPTED\n.* Installed +secrets\n$`))
		Expect(tenant.marketplace("show", name).Out).To(MatchRegexp(`(?s)Granted: +configmaps.*Not accepted: +secrets: [^\n]*delete`))

		Expect(tenant.marketplace("install", name, "--yes").Out).To(MatchRegexp(`(?s)grants this access now:\n  configmaps.*claims this access[^\n]*\n  secrets: [^\n]*delete`))
		tenant.sees(name, askingFor(), HaveField("Status.Claims", HaveEach(HaveField("Applied", true))))
		Expect(tenant.marketplace("list", "--installed").Out).NotTo(ContainSubstring("NOT ACCEPTED"))
		Expect(tenant.widgets(group)()).To(Equal(widgets))
	})

	It("is reported to both sides where a claim yields nothing", func() {
		name := provider.publish(group, "{group: lost.example.com, resource: things, all: true, identityHash: "+strings.Repeat("ab", 32)+"}")
		claimsAre(metav1.ConditionUnknown, marketplace.ReasonUnknownIdentity, "things.lost.example.com")
		tenant.sees(name)
		Expect(tenant.marketplace("install", name, "--yes").Err).To(ContainSubstring("kcp cannot apply the claim on things.lost.example.com"))
		tenant.sees(name, HaveField("Status.Reason", marketplace.ReasonClaimNotApplied), HaveField("Status.Claims", ConsistOf(SatisfyAll(
			HaveField("Applied", false), HaveField("EffectiveVerbs", BeEmpty()), HaveField("Message", ContainSubstring("yields nothing"))))))
		claimsAre(metav1.ConditionFalse, marketplace.ReasonClaimNotApplied, "things.lost.example.com")
	})

	It("is shown and accepted through the lookup service", func() {
		needLookup()
		before, after := widening()
		name := provider.publishClaiming(group, before)
		tenant.install(group)
		provider.claim(group, after)
		configure("TenantConfig", "acme", "{providers: %s, workspaces: %s}", named(provider.Path), named(tenant.Path))
		configure("ClientConfig", "shop", "{client: {password: my-secret}, roles: [tenant], tenants: [acme]}")
		o, asUser := logIn("shop", "my-secret"), "X-Kcp-Token: "+tenant.Config.BearerToken
		state := func(r response) *marketplace.MarketplaceEntry {
			return &marketplace.MarketplaceEntry{Status: decode[marketplace.MarketplaceEntryStatus](r.Body)}
		}
		Eventually(func() response {
			return o.call(http.MethodGet, "/api/v1/tenants/acme/installation?cluster=local&entry="+name+"&workspace="+tenant.Path.String(), "", asUser)
		}).Should(SatisfyAll(haveCode(http.StatusOK), WithTransform(state, SatisfyAll(
			askingFor("secrets"), HaveField("Status.Claims", BeComparableTo(tenant.sees(name, askingFor("secrets")).Status.Claims))))))

		accept := func(claims any) response {
			body := map[string]any{"cluster": "local", "entry": name, "workspace": tenant.Path.String(), "acceptedClaims": claims}
			return o.call(http.MethodPost, "/api/v1/tenants/acme/installations", string(must(json.Marshal(body))), asUser)
		}
		if tenant.Version == kcpapi.V1alpha2 {
			Expect(state(accept([]any{map[string]any{"resource": "secrets"}}))).To(askingFor("secrets"), "repeating a bare name widens nothing")
		}
		Expect(accept(tenant.sees(name).Spec.APIExport.Spec.PermissionClaims)).To(SatisfyAll(haveCode(http.StatusOK), WithTransform(state, askingFor())))
		tenant.sees(name, askingFor())
	})

	It("is compared by the same rule where it is Souk's own", func() {
		tenant.narrowClaim(marketplace.TenantExportName, "workspaces")
		Eventually(stack.doctor).Should(printing("the workspace " + tenant.cluster.String() + " does not accept the claims of marketplace.platform-mesh.io on workspaces"))
		Expect(tenant.as(localstack.Admin).Bind(ctx, localstack.Platform.Join("core"), must(stack.enter(localstack.Platform.Join("core"), localstack.Admin).Export(ctx, marketplace.TenantExportName)))).To(Succeed())
		Eventually(stack.doctor).Should(HaveField("Out", Not(ContainSubstring(tenant.cluster.String()))))
	})
})
