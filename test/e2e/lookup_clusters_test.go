package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("The lookup service, with two kcp servers", Label("lookup"), Ordered, ContinueOnFailure, func() {
	const (
		remoteName = "remote-cluster-1"
		remoteSpec = "{credentials: {kubeconfig: {secretRef: {name: kubeconfig-cluster-1}}}, labels: [{name: customer, value: customer-1}, {name: environment, value: production}]}"
	)
	var (
		far   *Platform
		admin Outsider
		// Both clusters have both providers, each with an export of its name.
		providers = []string{"provider-1", "provider-2"}
	)
	cluster := func(name string) func() (*lookup.ClusterConfig, error) {
		return ConfigNamed[lookup.ClusterConfig](name)
	}
	BeforeAll(func() {
		opts := StackOptions()
		opts.APIOnly = true
		far = Adopt(localstack.Start(Ctx, opts))
		NeedLookup()
		for _, p := range []*Platform{Shared, far} {
			for i, name := range providers {
				w := p.NewWorkspace(paths.ProvidersRoot.Join(name), localstack.ProviderType, localstack.ProviderAdmin)
				w.Publish(name+".example.com", "{resource: configmaps, all: true}", "{resource: secrets, all: true}")
				w.LabelProvider("{environment: " + []string{"production", "staging"}[i] + "}")
			}
		}
		Configure("ClientConfig", "admin", `{client: {password: super-secret}, roles: [admin], tenants: ["*"]}`)
		admin = LogIn("admin", "super-secret")
	})
	BeforeEach(func() {
		ConfigSecret("kubeconfig-cluster-1", "config", far.ReaderKubeconfig())
		Configure("ClusterConfig", remoteName, remoteSpec)
		Configure("TenantConfig", "all", "{providers: %s}", Named("root:providers:provider-?"))
		Eventually(admin.Entries("all", "")).Should(Equal([]string{
			"local/provider-1.example.com", "local/provider-2.example.com", remoteName + "/provider-1.example.com", remoteName + "/provider-2.example.com",
		}))
	})

	It("registers the local cluster, with and without labels, and a remote one", func() {
		Eventually(cluster(remoteName)).Should(SatisfyAll(BeReady(lookup.ReasonReachable), HaveField("Status.EntryCount", BeEquivalentTo(4))))
		Operator().ApplyFor("{apiVersion: lookup.platform-mesh.io/v1alpha1, kind: ClusterConfig, metadata: {name: local-cluster, namespace: souk-config}}")
		Eventually(cluster("local-cluster")).Should(BeReady(lookup.ReasonReachable))
		Expect(admin.Entries("all", "cluster=local-cluster")()).To(HaveLen(2))

		Configure("TenantConfig", "production", "{clusters: {labelSelector: {matchLabels: {environment: production}}}}")
		Eventually(admin.Entries("production", "search=provider-1")).Should(ConsistOf(remoteName + "/provider-1.example.com"))
		Configure("ClusterConfig", "local-cluster", "{labels: [{name: environment, value: production}]}")
		Eventually(admin.Entries("production", "search=PROVIDER-1.example+widget")).Should(ConsistOf("local-cluster/provider-1.example.com", remoteName+"/provider-1.example.com"))
		Configure("ClusterConfig", "second", "{}")
		Eventually(cluster("second")).Should(BeUnready(lookup.ReasonDuplicate, "local-cluster"))

		listed := admin.Get("/api/v1/clusters")().Body + admin.Get("/api/v1/tenants")().Body + admin.Get("/api/v1/clients")().Body
		Expect(listed).To(SatisfyAll(ContainSubstring(`"customer":"customer-1"`), ContainSubstring(`"clusters":["local-cluster","remote-cluster-1"]`), ContainSubstring(`"roles":["admin"]`)))
		Expect(listed).NotTo(SatisfyAny(ContainSubstring("super-secret"), ContainSubstring("eyJ")))
	})

	DescribeTable("shows a tenant", func(spec string, entries ...string) {
		Configure("ClusterConfig", "local-cluster", "{}")
		Configure("TenantConfig", "tenant-1", spec)
		Configure("ClientConfig", "custom-portal", "{client: {password: my-secret}, roles: [tenant], tenants: [tenant-1]}")
		o := LogIn("custom-portal", "my-secret")
		Eventually(o.Get("/api/v1/tenants/tenant-1/entries")).Should(HaveCode(http.StatusOK))
		Eventually(o.Entries("tenant-1", "search=provider-")).Should(WithTransform(func(all []string) []string {
			return strings.Fields(strings.ReplaceAll(strings.Join(all, " "), ".example.com", ""))
		}, ConsistOf(entries)))
	},
		Entry("a provider in a cluster, by their names", "{clusters: "+Named("local-cluster")+", providers: "+Named("root:providers:provider-1")+"}", "local-cluster/provider-1"),
		Entry("those with the labels of both", "{clusters: {labelSelector: {matchLabels: {customer: customer-1}}}, providers: {labelSelector: {matchLabels: {environment: production}}}}",
			remoteName+"/provider-1"),
		Entry("all of a cluster, by a wildcard", "{clusters: "+Named("remote-cluster-*")+"}", remoteName+"/provider-1", remoteName+"/provider-2"),
		Entry("a provider in all clusters, by expressions", "{providers: {labelSelector: {matchExpressions: [{key: environment, operator: Exists}, {key: environment, operator: NotIn, values: [production]}]}}}",
			"local-cluster/provider-2", remoteName+"/provider-2"),
		Entry("nothing, without selectors", "{}"),
	)

	It("pages across clusters and replicas, and follows a remote catalog", func() {
		other := Outsider{URL: StartReplica(localstack.LookupService).URL, Token: admin.Token}
		Eventually(other.Entries("all", "")).Should(HaveLen(4))
		first := admin.Page("all", "limit=3")
		Expect(first).To(SatisfyAll(HaveField("Items", HaveLen(3)), HaveField("Total", 4)))
		Expect(other.Entries("all", "limit=3&continue="+first.Continue)()).To(ConsistOf(remoteName + "/provider-2.example.com"))
		Expect(other.Page("all", "limit=4").Continue).To(BeEmpty())

		provider := far.Enter(paths.ProvidersRoot.Join("provider-2"), localstack.ProviderAdmin)
		for _, step := range []struct {
			lifecycle marketplace.Lifecycle
			count     int
		}{{marketplace.LifecycleWithdrawn, 3}, {marketplace.LifecycleAvailable, 4}} {
			provider.PatchYAML(&marketplace.Offering{}, "provider-2.example.com", "spec: {lifecycle: "+string(step.lifecycle)+"}")
			Eventually(admin.Entries("all", "")).Should(HaveLen(step.count))
			Eventually(cluster(remoteName)).Should(HaveField("Status.EntryCount", BeEquivalentTo(step.count)))
		}
	})

	It("installs as the end user, with the listed claims, once", func() {
		acme, globex := far.Enter(localstack.AcmeWeb, localstack.AcmeAdmin), far.Enter(localstack.Globex, localstack.GlobexAdmin)
		Configure("TenantConfig", "acme", "{providers: %s, workspaces: %s}", Named("root:providers:provider-1"), Named("root:orgs:acme:*", "*:web"))
		Configure("ClientConfig", "shop", "{client: {password: my-secret}, roles: [tenant], tenants: [acme], user: shop@example.com}")
		o := LogIn("shop", "my-secret")
		Eventually(o.Entries("acme", "cluster="+remoteName)).Should(HaveLen(1))
		shown, hidden := o.Page("acme", "cluster="+remoteName).Items[0], admin.Page("all", "cluster="+remoteName).Items[1]
		before := len(Must(acme.Version.ListBindings(Ctx, acme)))
		claims := shown.Spec.APIExport.Spec.PermissionClaims
		install := func(as *Workspace, changes ...any) Response {
			body := map[string]any{"cluster": remoteName, "entry": shown.Name, "workspace": acme.Path.String(), "acceptedClaims": claims[:1]}
			for i := 0; i < len(changes); i += 2 {
				body[changes[i].(string)] = changes[i+1]
			}
			return o.Call(http.MethodPost, "/api/v1/tenants/acme/installations", string(Must(json.Marshal(body))), "X-Kcp-Token: "+as.Config.BearerToken)
		}

		Expect(install(acme, "entry", hidden.Name)).To(Refusal(http.StatusNotFound, "NoSuchEntry", hidden.Name))
		Expect(install(globex, "workspace", globex.Path.String())).To(Refusal(http.StatusForbidden, "WrongWorkspace", "globex"))
		Expect(install(acme, "workspace", "root:orgs:acme:none")).To(Refusal(http.StatusNotFound, "NoSuchWorkspace", "none"))
		Expect(install(acme, "workspace", far.Enter(localstack.Acme, localstack.Admin).Cluster.String()+":web")).To(Refusal(http.StatusNotFound, "NoSuchWorkspace", "confirmed"))
		Expect(install(acme, "acceptedClaims", nil)).To(Refusal(http.StatusBadRequest, "BadRequest", "acceptedClaims"))
		Expect(install(acme, "acceptedClaims", []any{map[string]any{"resource": "secrets", "verbs": []string{"get"}}})).To(Refusal(http.StatusConflict, "ClaimsDiffer", "other verbs"))
		Expect(install(Operator())).To(Refusal(http.StatusUnauthorized, "BadKcpToken", "X-Kcp-Token"))
		Expect(install(globex)).To(Refusal(http.StatusForbidden, "RefusedByKcp", "does not let the user in"))
		acme.Grant(localstack.GlobexAdmin, "{apiGroups: [apis.kcp.io], resources: [apibindings], verbs: [list]}")
		Eventually(install).WithArguments(globex).Should(Refusal(http.StatusForbidden, "RefusedByKcp", `cannot create resource "apibindings"`))
		Expect(acme.Version.ListBindings(Ctx, acme)).To(HaveLen(before))

		var (
			racing  sync.WaitGroup
			answers [4]Response
		)
		for i := range answers {
			racing.Go(func() {
				defer GinkgoRecover()
				answers[i] = install(acme)
			})
		}
		racing.Wait()
		Expect(answers[:]).To(ConsistOf(HaveCode(http.StatusCreated), HaveCode(http.StatusOK), HaveCode(http.StatusOK), HaveCode(http.StatusOK)))
		acme.Sees(shown.Name, InPhase(marketplace.PhaseInstalled), HaveField("Status.UnacceptedClaims", ConsistOf(claims[1].ClaimReference)))
		Expect(acme.Version.ListBindings(Ctx, acme)).To(HaveLen(before + 1))
		Expect(acme.Raw("APIBinding", "provider-1.example.com").GetAnnotations()).To(SatisfyAll(
			HaveKeyWithValue(lookup.UserAnnotation, "shop@example.com"), HaveKeyWithValue(lookup.ClientAnnotation, "shop")))

		Expect(install(acme).Body).To(ContainSubstring(`"unacceptedClaims":[{"group":"","resource":%q}]`, claims[1].Resource))
		Expect(install(acme, "acceptedClaims", claims[1:])).To(SatisfyAll(HaveCode(http.StatusOK), HaveField("Body", ContainSubstring(`"unacceptedClaims":[]`))))
		acme.Sees(shown.Name, HaveField("Status.UnacceptedClaims", BeEmpty()))
	})

	It("reads one entry, lists what a workspace has installed, and uninstalls only with consent to the loss", func() {
		const export = "provider-2.example.com"
		globex, provider := far.Enter(localstack.Globex, localstack.GlobexAdmin), far.Enter(paths.ProvidersRoot.Join("provider-2"), localstack.ProviderAdmin)
		Configure("TenantConfig", "globex", "{providers: %s, workspaces: %s}", Named(provider.Path), Named(globex.Path))
		Eventually(admin.Get("/api/v1/tenants/globex/entries")).Should(HaveCode(http.StatusOK))
		name, hidden := admin.Page("globex", "cluster="+remoteName).Items[0].Name, admin.Page("all", "cluster="+remoteName).Items[0].Name
		call := func(method, route, query string) Response {
			return admin.Call(method, "/api/v1/tenants/globex/"+route+"?cluster="+remoteName+query, "", "X-Kcp-Token: "+globex.Config.BearerToken)
		}
		having := func(text string) OmegaMatcher {
			return SatisfyAll(HaveCode(http.StatusOK), HaveField("Body", ContainSubstring(text)))
		}
		here := "&workspace=" + globex.Path.String()

		provider.PatchYAML(&marketplace.Offering{}, export, `spec: {dependencies: [{path: "root:providers:provider-1", name: provider-1.example.com}],
  examples: [{object: {apiVersion: `+export+`/v1, kind: Widget, metadata: {name: small}}}]}`)
		Eventually(call).WithArguments(http.MethodGet, "entry", "&entry="+name).Should(SatisfyAll(having(`"name":"small"`), having(`"dependencies":[{}]`)))
		Expect(admin.Get("/api/v1/tenants/all/entry?cluster=" + remoteName + "&entry=" + name)()).To(having(`"dependencies":[{"entryName":"` + hidden))
		Expect(call(http.MethodGet, "schema", "&resource=widgets."+export+"&entry="+name)).To(having(`"kind":"Widget"`))
		Expect(call(http.MethodGet, "schema", "&resource=other&entry="+name)).To(Refusal(http.StatusNotFound, "NoSuchSchema", "other"))
		Expect(call(http.MethodGet, "entry", "&entry="+hidden)).To(Refusal(http.StatusNotFound, "NoSuchEntry", hidden))
		Expect(call(http.MethodGet, "installations", here)).To(having(`"items":[]`))

		globex.Install(export)
		globex.CreateWidgets(export, "one", "two")
		Expect(call(http.MethodGet, "installations", here)).To(SatisfyAll(having(`"entry":"`+name+`"`), having(`"phase":"Installed"`)))

		By("having the other installation's operator suspend the provider")
		operator := far.Enter(localstack.Platform, localstack.Admin)
		Expect(Run(operator.Command("souk", "platform", "suspend", provider.Path.String(), "--reason=Unpaid.", "--yes"))).To(Printing("Suspended"))
		DeferCleanup(func(ctx context.Context) error {
			return operator.DeleteAllOf(ctx, &lookup.Suspension{}, client.InNamespace(lookup.Namespace))
		})
		Eventually(admin.Entries("globex", "cluster="+remoteName)).Should(BeEmpty())
		Expect(call(http.MethodGet, "installation", here+"&entry="+name)).To(having("Unpaid."))

		for _, consent := range []string{"", "&deleteObjects=1"} {
			Expect(call(http.MethodDelete, "installation", here+"&entry="+name+consent)).To(SatisfyAll(Refusal(http.StatusConflict, "WouldDeleteObjects", "deleteObjects=2"), HaveField("Body", ContainSubstring(`"count":2`))))
		}
		Expect(call(http.MethodDelete, "installation", here+"&entry="+name+"&deleteobjects=2")).To(Refusal(http.StatusBadRequest, "BadRequest", "deleteobjects"))
		Expect(globex.Widgets(export)()).To(HaveLen(2))
		Expect(call(http.MethodDelete, "installation", here+"&entry="+name+"&deleteObjects=2")).To(having(`"reason":"Uninstalling"`))
		Eventually(call).WithArguments(http.MethodGet, "installations", here).Should(having(`"items":[]`))
	})

	It("picks up a rotated Secret, a key and a context, and refuses a kubeconfig that reaches into its machine", func() {
		sound := far.ReaderKubeconfig()
		token := Must(clientcmd.RESTConfigFromKubeConfig([]byte(sound))).BearerToken
		for _, c := range []struct{ user, reason, problem string }{
			{"token: revoked", lookup.ReasonUnreachable, "takes these credentials"},
			{"exec: {apiVersion: client.authentication.k8s.io/v1, command: id}", lookup.ReasonCredentialsUnusable, "runs a command"},
			{"tokenFile: " + WriteTemp([]byte(token)), lookup.ReasonCredentialsUnusable, "names a file"},
		} {
			ConfigSecret("kubeconfig-cluster-1", "config", strings.Replace(sound, "token: "+token, c.user, 1))
			Eventually(cluster(remoteName)).Should(BeUnready(c.reason, c.problem))
			Expect(admin.Entries("all", "cluster="+remoteName)()).To(HaveEach(HaveSuffix(" stale")))
		}
		ConfigSecret("kubeconfig-cluster-1", "config", sound)
		Eventually(cluster(remoteName)).Should(BeReady(lookup.ReasonReachable))

		// The stack's own file has an admin's context for root, and a tenant's.
		ConfigSecret("contexts", "other", ReadFile(far.Path("kubeconfig")))
		for _, c := range []struct {
			source string
			state  OmegaMatcher
		}{
			{"secretRef: {name: contexts}", BeUnready(lookup.ReasonCredentialsUnusable, "has no key config")},
			{"secretRef: {name: contexts, key: other}, context: none", BeUnready(lookup.ReasonCredentialsUnusable, `no context "none"`)},
			{"secretRef: {name: contexts, key: other}, context: globex", BeUnready(lookup.ReasonUnreachable, "root:orgs:globex:core")},
			{"secretRef: {name: contexts, key: other}, context: admin", BeReady(lookup.ReasonReachable)},
		} {
			Configure("ClusterConfig", remoteName, "{credentials: {kubeconfig: {%s}}}", c.source)
			Eventually(cluster(remoteName)).Should(c.state)
			if !strings.HasSuffix(c.source, "admin") {
				Expect(admin.Entries("all", "cluster="+remoteName)()).To(BeEmpty(), "it may be another installation")
			}
		}
	})

	It("goes on while a cluster hangs or is down, says which is stale, and catches up", func() {
		kcp, local := far.Process(localstack.KCP), Shared.Enter(paths.ProvidersRoot.Join("provider-1"), localstack.ProviderAdmin)
		Expect(kcp.OS().Signal(syscall.SIGSTOP)).To(Succeed())
		DeferCleanup(func() { _ = kcp.OS().Signal(syscall.SIGCONT) })
		Eventually(cluster(remoteName)).Should(SatisfyAll(BeUnready(lookup.ReasonUnreachable, ""), HaveField("Status.EntryCount", BeEquivalentTo(4))))
		local.Publish("later.example.com")
		Eventually(admin.Entries("all", "")).Should(Equal([]string{
			"local/later.example.com", "local/provider-1.example.com", "local/provider-2.example.com", remoteName + "/provider-1.example.com stale", remoteName + "/provider-2.example.com stale",
		}))
		body := fmt.Sprintf(`{"cluster": %q, "entry": "any", "workspace": "root:orgs:acme", "acceptedClaims": []}`, remoteName)
		Expect(admin.Call(http.MethodPost, "/api/v1/tenants/all/installations", body, "X-Kcp-Token: any")).To(Refusal(http.StatusServiceUnavailable, "ClusterStale", remoteName))

		By("starting a replica meanwhile, which has none of its entries")
		late := Outsider{URL: StartReplica(localstack.LookupService).URL, Token: admin.Token}
		Eventually(late.Page).WithArguments("all", "").Should(SatisfyAll(HaveField("Total", 3), HaveField("Clusters", HaveExactElements(HaveField("Stale", false), HaveField("Stale", true)))))

		far.Crash(localstack.KCP)
		Expect(kcp.AwaitReady(Ctx)).To(Succeed())
		far.Enter(paths.ProvidersRoot.Join("provider-1"), localstack.ProviderAdmin).EmptyExport("back")
		far.Enter(paths.ProvidersRoot.Join("provider-1"), localstack.ProviderAdmin).Offering("back", "back", "team")
		for _, o := range []Outsider{admin, late} {
			Eventually(o.Entries("all", "cluster="+remoteName)).Should(Equal([]string{remoteName + "/back", remoteName + "/provider-1.example.com", remoteName + "/provider-2.example.com"}))
		}
	})
})
