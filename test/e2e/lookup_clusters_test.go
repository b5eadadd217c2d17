package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("The lookup service, with two kcp servers", Label("lookup"), Ordered, ContinueOnFailure, func() {
	const (
		remoteName = "remote-cluster-1"
		remoteSpec = "{credentials: {kubeconfig: {secretRef: {name: kubeconfig-cluster-1}}}, labels: [{name: customer, value: customer-1}, {name: environment, value: production}]}"
	)
	var (
		far   *platform
		admin outsider
		// Both clusters have both providers, each with an export of its name.
		providers = []string{"provider-1", "provider-2"}
	)
	cluster := func(name string) func() (*lookup.ClusterConfig, error) {
		return configNamed[lookup.ClusterConfig](name)
	}
	BeforeAll(func() {
		opts := stackOptions()
		opts.APIOnly = true
		far = adopt(localstack.Start(ctx, opts))
		needLookup()
		for _, p := range []*platform{stack, far} {
			for i, name := range providers {
				w := p.newWorkspace(paths.ProvidersRoot.Join(name), localstack.ProviderType, localstack.ProviderAdmin)
				w.publish(name+".example.com", "{resource: configmaps, all: true}", "{resource: secrets, all: true}")
				w.labelProvider("{environment: " + []string{"production", "staging"}[i] + "}")
			}
		}
		configure("ClientConfig", "admin", `{client: {password: super-secret}, roles: [admin], tenants: ["*"]}`)
		admin = logIn("admin", "super-secret")
	})
	BeforeEach(func() {
		configSecret("kubeconfig-cluster-1", "config", far.readerKubeconfig())
		configure("ClusterConfig", remoteName, remoteSpec)
		configure("TenantConfig", "all", "{providers: %s}", named("root:providers:provider-?"))
		Eventually(admin.entries("all", "")).Should(Equal([]string{
			"local/provider-1.example.com", "local/provider-2.example.com", remoteName + "/provider-1.example.com", remoteName + "/provider-2.example.com",
		}))
	})

	It("registers the local cluster, with and without labels, and a remote one", func() {
		Eventually(cluster(remoteName)).Should(SatisfyAll(beReady(lookup.ReasonReachable), HaveField("Status.EntryCount", BeEquivalentTo(4))))
		operator().applyFor("{apiVersion: lookup.platform-mesh.io/v1alpha1, kind: ClusterConfig, metadata: {name: local-cluster, namespace: souk-config}}")
		Eventually(cluster("local-cluster")).Should(beReady(lookup.ReasonReachable))
		Expect(admin.entries("all", "cluster=local-cluster")()).To(HaveLen(2))

		configure("TenantConfig", "production", "{clusters: {labelSelector: {matchLabels: {environment: production}}}}")
		Eventually(admin.entries("production", "search=provider-1")).Should(ConsistOf(remoteName + "/provider-1.example.com"))
		configure("ClusterConfig", "local-cluster", "{labels: [{name: environment, value: production}]}")
		Eventually(admin.entries("production", "search=PROVIDER-1.example+widget")).Should(ConsistOf("local-cluster/provider-1.example.com", remoteName+"/provider-1.example.com"))
		configure("ClusterConfig", "second", "{}")
		Eventually(cluster("second")).Should(beUnready(lookup.ReasonDuplicate, "local-cluster"))

		listed := admin.get("/api/v1/clusters")().Body + admin.get("/api/v1/tenants")().Body + admin.get("/api/v1/clients")().Body
		Expect(listed).To(SatisfyAll(ContainSubstring(`"customer":"customer-1"`), ContainSubstring(`"clusters":["local-cluster","remote-cluster-1"]`), ContainSubstring(`"roles":["admin"]`)))
		Expect(listed).NotTo(SatisfyAny(ContainSubstring("super-secret"), ContainSubstring("eyJ")))
	})

	DescribeTable("shows a tenant", func(spec string, entries ...string) {
		configure("ClusterConfig", "local-cluster", "{}")
		configure("TenantConfig", "tenant-1", spec)
		configure("ClientConfig", "custom-portal", "{client: {password: my-secret}, roles: [tenant], tenants: [tenant-1]}")
		o := logIn("custom-portal", "my-secret")
		Eventually(o.get("/api/v1/tenants/tenant-1/entries")).Should(haveCode(http.StatusOK))
		Eventually(o.entries("tenant-1", "search=provider-")).Should(WithTransform(func(all []string) []string {
			return strings.Fields(strings.ReplaceAll(strings.Join(all, " "), ".example.com", ""))
		}, ConsistOf(entries)))
	},
		Entry("a provider in a cluster, by their names", "{clusters: "+named("local-cluster")+", providers: "+named("root:providers:provider-1")+"}", "local-cluster/provider-1"),
		Entry("those with the labels of both", "{clusters: {labelSelector: {matchLabels: {customer: customer-1}}}, providers: {labelSelector: {matchLabels: {environment: production}}}}",
			remoteName+"/provider-1"),
		Entry("all of a cluster, by a wildcard", "{clusters: "+named("remote-cluster-*")+"}", remoteName+"/provider-1", remoteName+"/provider-2"),
		Entry("a provider in all clusters, by expressions", "{providers: {labelSelector: {matchExpressions: [{key: environment, operator: Exists}, {key: environment, operator: NotIn, values: [production]}]}}}",
			"local-cluster/provider-2", remoteName+"/provider-2"),
		Entry("nothing, without selectors", "{}"),
	)

	It("pages across clusters and replicas, and follows a remote catalog", func() {
		other := outsider{startReplica(localstack.LookupService).url, admin.token}
		first := admin.page("all", "limit=3")
		Expect(first).To(SatisfyAll(HaveField("Items", HaveLen(3)), HaveField("Total", 4)))
		Expect(other.entries("all", "limit=3&continue="+first.Continue)()).To(ConsistOf(remoteName + "/provider-2.example.com"))
		Expect(other.page("all", "limit=4").Continue).To(BeEmpty())

		provider := far.enter(paths.ProvidersRoot.Join("provider-2"), localstack.ProviderAdmin)
		for _, step := range []struct {
			lifecycle marketplace.Lifecycle
			count     int
		}{{marketplace.LifecycleWithdrawn, 3}, {marketplace.LifecycleAvailable, 4}} {
			provider.patch(&marketplace.Offering{}, "provider-2.example.com", "spec: {lifecycle: "+string(step.lifecycle)+"}")
			Eventually(admin.entries("all", "")).Should(HaveLen(step.count))
			Eventually(cluster(remoteName)).Should(HaveField("Status.EntryCount", BeEquivalentTo(step.count)))
		}
	})

	It("installs as the end user, with the listed claims, once", func() {
		acme, globex := far.enter(localstack.AcmeWeb, localstack.AcmeAdmin), far.enter(localstack.Globex, localstack.GlobexAdmin)
		configure("TenantConfig", "acme", "{providers: %s, workspaces: %s}", named("root:providers:provider-1"), named("root:orgs:acme:*", "*:web"))
		configure("ClientConfig", "shop", "{client: {password: my-secret}, roles: [tenant], tenants: [acme], user: shop@example.com}")
		o := logIn("shop", "my-secret")
		Eventually(o.entries("acme", "cluster="+remoteName)).Should(HaveLen(1))
		shown, hidden := o.page("acme", "cluster="+remoteName).Items[0], admin.page("all", "cluster="+remoteName).Items[1]
		before := len(must(acme.Version.ListBindings(ctx, acme)))
		claims := shown.Spec.APIExport.Spec.PermissionClaims
		install := func(as *workspace, changes ...any) response {
			body := map[string]any{"cluster": remoteName, "entry": shown.Name, "workspace": acme.Path.String(), "acceptedClaims": claims[:1]}
			for i := 0; i < len(changes); i += 2 {
				body[changes[i].(string)] = changes[i+1]
			}
			return o.call(http.MethodPost, "/api/v1/tenants/acme/installations", string(must(json.Marshal(body))), "X-Kcp-Token: "+as.Config.BearerToken)
		}

		Expect(install(acme, "entry", hidden.Name)).To(refusal(http.StatusNotFound, "NoSuchEntry", hidden.Name))
		Expect(install(globex, "workspace", globex.Path.String())).To(refusal(http.StatusForbidden, "WrongWorkspace", "globex"))
		Expect(install(acme, "workspace", "root:orgs:acme:none")).To(refusal(http.StatusNotFound, "NoSuchWorkspace", "none"))
		Expect(install(acme, "workspace", far.enter(localstack.Acme, localstack.Admin).cluster.String()+":web")).To(refusal(http.StatusNotFound, "NoSuchWorkspace", "confirmed"))
		Expect(install(acme, "acceptedClaims", nil)).To(refusal(http.StatusBadRequest, "BadRequest", "acceptedClaims"))
		Expect(install(acme, "acceptedClaims", []any{map[string]any{"resource": "secrets", "verbs": []string{"get"}}})).To(refusal(http.StatusConflict, "ClaimsDiffer", "other verbs"))
		Expect(install(operator())).To(refusal(http.StatusUnauthorized, "BadKcpToken", "X-Kcp-Token"))
		Expect(install(globex)).To(refusal(http.StatusForbidden, "RefusedByKcp", "does not let the user in"))
		acme.grant(localstack.GlobexAdmin, "{apiGroups: [apis.kcp.io], resources: [apibindings], verbs: [list]}")
		Eventually(install).WithArguments(globex).Should(refusal(http.StatusForbidden, "RefusedByKcp", `cannot create resource "apibindings"`))
		Expect(acme.Version.ListBindings(ctx, acme)).To(HaveLen(before))

		var (
			racing  sync.WaitGroup
			answers [4]response
		)
		for i := range answers {
			racing.Go(func() {
				defer GinkgoRecover()
				answers[i] = install(acme)
			})
		}
		racing.Wait()
		Expect(answers[:]).To(ConsistOf(haveCode(http.StatusCreated), haveCode(http.StatusOK), haveCode(http.StatusOK), haveCode(http.StatusOK)))
		acme.sees(shown.Name, inPhase(marketplace.PhaseInstalled), HaveField("Status.UnacceptedClaims", ConsistOf(claims[1].ClaimReference)))
		Expect(acme.Version.ListBindings(ctx, acme)).To(HaveLen(before + 1))
		Expect(acme.raw("APIBinding", "provider-1.example.com").GetAnnotations()).To(SatisfyAll(
			HaveKeyWithValue(lookup.UserAnnotation, "shop@example.com"), HaveKeyWithValue(lookup.ClientAnnotation, "shop")))

		Expect(install(acme).Body).To(ContainSubstring(`"unacceptedClaims":[{"group":"","resource":%q}]`, claims[1].Resource))
		Expect(install(acme, "acceptedClaims", claims[1:])).To(SatisfyAll(haveCode(http.StatusOK), HaveField("Body", ContainSubstring(`"unacceptedClaims":[]`))))
		acme.sees(shown.Name, HaveField("Status.UnacceptedClaims", BeEmpty()))
	})

	It("picks up a rotated Secret, a key and a context, and refuses a kubeconfig that reaches into its machine", func() {
		sound := far.readerKubeconfig()
		token := must(clientcmd.RESTConfigFromKubeConfig([]byte(sound))).BearerToken
		for _, c := range []struct{ user, reason, problem string }{
			{"token: revoked", lookup.ReasonUnreachable, "takes these credentials"},
			{"exec: {apiVersion: client.authentication.k8s.io/v1, command: id}", lookup.ReasonCredentialsUnusable, "runs a command"},
			{"tokenFile: " + writeTemp([]byte(token)), lookup.ReasonCredentialsUnusable, "names a file"},
		} {
			configSecret("kubeconfig-cluster-1", "config", strings.Replace(sound, "token: "+token, c.user, 1))
			Eventually(cluster(remoteName)).Should(beUnready(c.reason, c.problem))
			Expect(admin.entries("all", "cluster="+remoteName)()).To(HaveEach(HaveSuffix(" stale")))
		}
		configSecret("kubeconfig-cluster-1", "config", sound)
		Eventually(cluster(remoteName)).Should(beReady(lookup.ReasonReachable))

		// The stack's own file has an admin's context for root, and a tenant's.
		configSecret("contexts", "other", readFile(far.Path("kubeconfig")))
		for _, c := range []struct {
			source string
			state  OmegaMatcher
		}{
			{"secretRef: {name: contexts}", beUnready(lookup.ReasonCredentialsUnusable, "has no key config")},
			{"secretRef: {name: contexts, key: other}, context: none", beUnready(lookup.ReasonCredentialsUnusable, `no context "none"`)},
			{"secretRef: {name: contexts, key: other}, context: globex", beUnready(lookup.ReasonUnreachable, "root:orgs:globex:core")},
			{"secretRef: {name: contexts, key: other}, context: admin", beReady(lookup.ReasonReachable)},
		} {
			configure("ClusterConfig", remoteName, "{credentials: {kubeconfig: {%s}}}", c.source)
			Eventually(cluster(remoteName)).Should(c.state)
			if !strings.HasSuffix(c.source, "admin") {
				Expect(admin.entries("all", "cluster="+remoteName)()).To(BeEmpty(), "it may be another installation")
			}
		}
	})

	It("goes on while a cluster hangs or is down, says which is stale, and catches up", func() {
		kcp, local := far.Process(localstack.KCP), stack.enter(paths.ProvidersRoot.Join("provider-1"), localstack.ProviderAdmin)
		Expect(kcp.OS().Signal(syscall.SIGSTOP)).To(Succeed())
		DeferCleanup(func() { _ = kcp.OS().Signal(syscall.SIGCONT) })
		Eventually(cluster(remoteName)).Should(SatisfyAll(beUnready(lookup.ReasonUnreachable, ""), HaveField("Status.EntryCount", BeEquivalentTo(4))))
		local.publish("later.example.com")
		Eventually(admin.entries("all", "")).Should(Equal([]string{
			"local/later.example.com", "local/provider-1.example.com", "local/provider-2.example.com", remoteName + "/provider-1.example.com stale", remoteName + "/provider-2.example.com stale",
		}))
		body := fmt.Sprintf(`{"cluster": %q, "entry": "any", "workspace": "root:orgs:acme", "acceptedClaims": []}`, remoteName)
		Expect(admin.call(http.MethodPost, "/api/v1/tenants/all/installations", body, "X-Kcp-Token: any")).To(refusal(http.StatusServiceUnavailable, "ClusterStale", remoteName))

		By("starting a replica meanwhile, which has none of its entries")
		late := outsider{startReplica(localstack.LookupService).url, admin.token}
		Expect(late.page("all", "")).To(SatisfyAll(HaveField("Total", 3), HaveField("Clusters", HaveExactElements(HaveField("Stale", false), HaveField("Stale", true)))))

		far.crash(localstack.KCP)
		Expect(kcp.AwaitReady(ctx)).To(Succeed())
		far.enter(paths.ProvidersRoot.Join("provider-1"), localstack.ProviderAdmin).emptyExport("back")
		far.enter(paths.ProvidersRoot.Join("provider-1"), localstack.ProviderAdmin).offering("back", "back", "team")
		for _, o := range []outsider{admin, late} {
			Eventually(o.entries("all", "cluster="+remoteName)).Should(Equal([]string{remoteName + "/back", remoteName + "/provider-1.example.com", remoteName + "/provider-2.example.com"}))
		}
	})
})
