package e2e_test

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("A tenant's objects", Label("core"), func() {
	var (
		provider, tenant *Workspace
		group, name      string
	)
	BeforeEach(func() {
		provider, tenant, group = NewProvider(), NewTenant(), NewGroup()
		name = provider.Publish(group)
		tenant.Install(group)
		tenant.CreateWidgets(group, "one", "two")
	})

	It("come back with a provider's workspace that is restored, even if the binding is by logical cluster", func() {
		stranded, alone := NewTenant(), NewTenant()
		for _, w := range []*Workspace{stranded, alone} {
			Expect(w.Create(Ctx, w.Version.BindingTo("mine", provider.Cluster.String(), &w.Sees(name).Spec.APIExport))).To(Succeed())
			w.CreateWidgets(group, "theirs")
		}
		before := []map[string]string{Must(tenant.Widgets(group)()), Must(stranded.Widgets(group)())}
		identity := Must(Fetch[corev1.Secret](client.NewNamespacedClient(provider, "kcp-system"), group)())

		providers := Shared.Enter(paths.ProvidersRoot, localstack.Admin)
		providers.Remove(&tenancyv1alpha1.Workspace{}, provider.Path.Base())
		AwaitDeletions()
		tenant.Loses(name)
		provider = Shared.NewWorkspace(provider.Path, localstack.ProviderType, localstack.ProviderAdmin)
		provider.ApplyYAML("{apiVersion: v1, kind: Namespace, metadata: {name: kcp-system}}")
		Expect(provider.Create(Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: identity.Namespace, Name: identity.Name}, Data: identity.Data})).To(Succeed())
		provider.MakeExport(group, group, "{resource: secrets, all: true}")
		Eventually(func() string { return tenant.Marketplace("list").Err }).Should(ContainSubstring("now leads to another workspace"), "until an entry vouches for it")
		provider.Metadata("team", "Team")
		restored := provider.Offer(group, "team")
		tenant.Sees(restored, InPhase(marketplace.PhaseInstalled))

		stranded.Sees(restored, InPhase(marketplace.PhaseBlocked), HaveField("Status.Reason", marketplace.ReasonExportMoved))
		Expect(stranded.Marketplace("install", restored, "--yes")).To(FailWith("still holds your objects", "system:masters", "--save FILE"))
		rebind := stranded.Command("souk", "marketplace", "install", restored, "--yes")
		rebind.Args = append(rebind.Args, "--token="+Must(Shared.MasterConfig()).BearerToken)
		Expect(Run(rebind)).To(Printing("its objects stay as they are", "Installed"))
		stranded.Sees(restored, InPhase(marketplace.PhaseInstalled), HaveField("Spec.APIBindingName", "mine"), AskingFor("secrets"))
		for i, w := range []*Workspace{tenant, stranded} {
			Eventually(w.Widgets(group)).Should(SatisfyAll(Not(BeEmpty()), Equal(before[i])))
		}

		By("doing without the operator")
		file := filepath.Join(GinkgoT().TempDir(), "widgets.yaml")
		alone.Sees(restored, InPhase(marketplace.PhaseBlocked))
		saving := alone.Marketplace("uninstall", restored, "--yes", "--save="+file)
		if alone.Version == kcpapi.V1alpha1 {
			Expect(saving).To(FailWith("--save", "nothing was uninstalled"), "this kcp serves no object whose export is gone")
			return
		}
		Expect(saving).To(Printing("Saved 1 object", "Uninstalled"))
		alone.Install(group)
		Expect(alone.ApplyFile(ReadFile(file))).To(Printing("theirs created"))
	})

	It("can be saved before an uninstall, and applied after the next install", func() {
		owner := Must(tenant.Widgets(group)())["one"]
		tenant.ApplyYAML("{apiVersion: %s/v1, kind: Widget, metadata: {name: two, labels: {a: b}, ownerReferences: [{apiVersion: %[1]s/v1, kind: Widget, name: one, uid: %s}]}}", group, owner)
		provider.ApplyYAML(`{apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: v2.widgets.%s}, spec: {group: %[1]s, scope: Cluster,
  names: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList},
  versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}]}}`, group)
		provider.PatchYAML(&apisv1alpha1.APIExport{}, group, "spec: {latestResourceSchemas: [v2.widgets."+group+"]}")
		Eventually(func() error {
			return tenant.Status().Patch(Ctx, Objects("{apiVersion: %s/v1, kind: Widget, metadata: {name: two}}", group)[0], MergePatch("status: {serial: w-17}"))
		}).Should(Succeed())
		taken, file := WriteTemp([]byte("mine")), filepath.Join(GinkgoT().TempDir(), "widgets.yaml")
		Expect(tenant.Marketplace("uninstall", group, "--yes", "--save="+taken)).To(FailWith("--save", "exists"))
		Expect(tenant.Marketplace("uninstall", group, "--yes", "--save="+filepath.Join(file, "below"))).To(FailWith("--save", "nothing was uninstalled"))
		Expect([]any{ReadFile(taken), len(Must(tenant.Widgets(group)()))}).To(HaveExactElements("mine", 2))

		Expect(tenant.Marketplace("uninstall", group, "--yes", "--save="+file)).To(Printing("Saved 2 objects", "Uninstalled"))
		Expect(Must(os.Stat(file)).Mode().Perm()).To(BeEquivalentTo(0o600))
		Expect(ReadFile(file)).NotTo(ContainSubstring(owner), "kcp would delete an object whose owner is gone")
		tenant.Install(group)
		Expect(tenant.ApplyFile(ReadFile(file))).To(Printing("one created", "two created"))
		Expect(tenant.Kubectl("", "get", "widgets."+group, "--selector=a=b", "-o=name")).To(Printing("/two"))
		Expect(tenant.ApplyFile(ReadFile(file), "--server-side", "--subresource=status")).To(HaveCode(0))
		Expect(tenant.Kubectl("", "get", "widgets."+group, "two", "-o=jsonpath={.status.serial}")).To(Printing("w-17"))
	})

	It("are not deleted on an answer that was given for fewer", func() {
		cmd := tenant.Command("souk", "marketplace", "uninstall", group)
		keys := Must(cmd.StdinPipe())
		session := Start(cmd)
		Eventually(session.Err).Should(gbytes.Say(`\[y/N\]`))
		tenant.CreateWidgets(group, "three")
		Must(io.WriteString(keys, "y\nn\n"))
		Eventually(session).Should(gexec.Exit(1))
		Expect(session.Out).To(gbytes.Say(`(?s)will delete 2 objects.*has changed.*will delete 3 objects`))
		Expect(slices.Collect(maps.Keys(Must(tenant.Widgets(group)())))).To(ConsistOf("one", "two", "three"))
	})

	It("are named where they hold up an uninstall", func() {
		held := Objects("{apiVersion: %s/v1, kind: Widget, metadata: {name: one}}", group)[0]
		tenant.PatchYAML(held, "one", "metadata: {finalizers: [example.com/backup]}")
		DeferCleanup(tenant.PatchYAML, held, "one", "metadata: {finalizers: null}")
		tenant.Remove(tenant.Version.NewBinding(), group)
		tenant.Sees(name, HaveField("Status.Reason", marketplace.ReasonUninstalling), HaveField("Status.Message", ContainSubstring("example.com/backup")))
		Expect(tenant.Marketplace("uninstall", group, "--yes", "--timeout=5s")).To(FailWith("kcp goes on deleting its objects", "example.com/backup"))
	})
})
