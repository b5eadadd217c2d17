package e2e_test

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("A tenant's objects", Label("core"), func() {
	var (
		provider, tenant *workspace
		group, name      string
	)
	BeforeEach(func() {
		provider, tenant, group = newProvider(), newTenant(), newGroup()
		name = provider.publish(group)
		tenant.install(group)
		tenant.createWidgets(group, "one", "two")
	})

	It("come back with a provider's workspace that is restored, even if the binding is by logical cluster", func() {
		stranded, alone := newTenant(), newTenant()
		for _, w := range []*workspace{stranded, alone} {
			Expect(w.Create(ctx, w.Version.BindingTo("mine", provider.cluster.String(), &w.sees(name).Spec.APIExport))).To(Succeed())
			w.createWidgets(group, "theirs")
		}
		before := []map[string]string{must(tenant.widgets(group)()), must(stranded.widgets(group)())}
		identity := must(fetch[corev1.Secret](client.NewNamespacedClient(provider, "kcp-system"), group)())

		providers := stack.enter(paths.ProvidersRoot, localstack.Admin)
		providers.remove(&tenancyv1alpha1.Workspace{}, provider.Path.Base())
		awaitDeletions()
		tenant.loses(name)
		provider = stack.newWorkspace(provider.Path, localstack.ProviderType, localstack.ProviderAdmin)
		provider.apply("{apiVersion: v1, kind: Namespace, metadata: {name: kcp-system}}")
		Expect(provider.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: identity.Namespace, Name: identity.Name}, Data: identity.Data})).To(Succeed())
		provider.export(group, group, "{resource: secrets, all: true}")
		Eventually(func() string { return tenant.marketplace("list").Err }).Should(ContainSubstring("now leads to another workspace"), "until an entry vouches for it")
		provider.metadata("team", "Team")
		restored := provider.offer(group, "team")
		tenant.sees(restored, inPhase(marketplace.PhaseInstalled))

		stranded.sees(restored, inPhase(marketplace.PhaseBlocked), HaveField("Status.Reason", marketplace.ReasonExportMoved))
		Expect(stranded.marketplace("install", restored, "--yes")).To(failWith("still holds your objects", "system:masters", "--save FILE"))
		rebind := stranded.command("souk", "marketplace", "install", restored, "--yes")
		rebind.Args = append(rebind.Args, "--token="+must(clientcmd.LoadFromFile(stack.Path(localstack.KCP, "admin.kubeconfig"))).AuthInfos["shard-admin"].Token)
		Expect(run(rebind)).To(printing("its objects stay as they are", "Installed"))
		stranded.sees(restored, inPhase(marketplace.PhaseInstalled), HaveField("Spec.APIBindingName", "mine"), askingFor("secrets"))
		for i, w := range []*workspace{tenant, stranded} {
			Eventually(w.widgets(group)).Should(SatisfyAll(Not(BeEmpty()), Equal(before[i])))
		}

		By("doing without the operator")
		file := filepath.Join(GinkgoT().TempDir(), "widgets.yaml")
		alone.sees(restored, inPhase(marketplace.PhaseBlocked))
		saving := alone.marketplace("uninstall", restored, "--yes", "--save="+file)
		if alone.Version == kcpapi.V1alpha1 {
			Expect(saving).To(failWith("--save", "nothing was uninstalled"), "this kcp serves no object whose export is gone")
			return
		}
		Expect(saving).To(printing("Saved 1 object", "Uninstalled"))
		alone.install(group)
		Expect(alone.applyFile(readFile(file))).To(printing("theirs created"))
	})

	It("can be saved before an uninstall, and applied after the next install", func() {
		owner := must(tenant.widgets(group)())["one"]
		tenant.apply("{apiVersion: %s/v1, kind: Widget, metadata: {name: two, labels: {a: b}, ownerReferences: [{apiVersion: %[1]s/v1, kind: Widget, name: one, uid: %s}]}}", group, owner)
		taken, file := writeTemp([]byte("mine")), filepath.Join(GinkgoT().TempDir(), "widgets.yaml")
		Expect(tenant.marketplace("uninstall", group, "--yes", "--save="+taken)).To(failWith("--save", "exists"))
		Expect(tenant.marketplace("uninstall", group, "--yes", "--save="+filepath.Join(file, "below"))).To(failWith("--save", "nothing was uninstalled"))
		Expect([]any{readFile(taken), len(must(tenant.widgets(group)()))}).To(HaveExactElements("mine", 2))

		Expect(tenant.marketplace("uninstall", group, "--yes", "--save="+file)).To(printing("Saved 2 objects", "Uninstalled"))
		Expect(must(os.Stat(file)).Mode().Perm()).To(BeEquivalentTo(0o600))
		Expect(readFile(file)).NotTo(ContainSubstring(owner), "kcp would delete an object whose owner is gone")
		tenant.install(group)
		Expect(tenant.applyFile(readFile(file))).To(printing("one created", "two created"))
		Expect(tenant.kubectl("", "get", "widgets."+group, "--selector=a=b", "-o=name")).To(printing("/two"))
	})

	It("are not deleted on an answer that was given for fewer", func() {
		cmd := tenant.command("souk", "marketplace", "uninstall", group)
		keys := must(cmd.StdinPipe())
		session := start(cmd)
		Eventually(session.Err).Should(gbytes.Say(`\[y/N\]`))
		tenant.createWidgets(group, "three")
		must(io.WriteString(keys, "y\nn\n"))
		Eventually(session).Should(gexec.Exit(1))
		Expect(session.Out).To(gbytes.Say(`(?s)will delete 2 objects.*has changed.*will delete 3 objects`))
		Expect(slices.Collect(maps.Keys(must(tenant.widgets(group)())))).To(ConsistOf("one", "two", "three"))
	})

	It("are named where they hold up an uninstall", func() {
		held := objects("{apiVersion: %s/v1, kind: Widget, metadata: {name: one}}", group)[0]
		tenant.patch(held, "one", "metadata: {finalizers: [example.com/backup]}")
		DeferCleanup(tenant.patch, held, "one", "metadata: {finalizers: null}")
		tenant.remove(tenant.Version.NewBinding(), group)
		tenant.sees(name, HaveField("Status.Reason", marketplace.ReasonUninstalling), HaveField("Status.Message", ContainSubstring("example.com/backup")))
		Expect(tenant.marketplace("uninstall", group, "--yes", "--timeout=5s")).To(failWith("kcp goes on deleting its objects", "example.com/backup"))
	})
})
