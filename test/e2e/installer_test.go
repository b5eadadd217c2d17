package e2e_test

import (
	"net/http"
	"os"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("souk install, on a kcp of its own", Label("core"), Ordered, func() {
	var (
		fresh                  *platform
		core, provider, tenant *workspace
		group, name            string
	)
	home, teams := logicalcluster.NewPath("root:ops:system"), logicalcluster.NewPath("root:teams")
	installAs := func(user string, args ...string) result {
		args = append([]string{"install", "--platform-workspace=" + home.String(), "--kubeconfig-dir=" + fresh.KubeconfigDir()}, args...)
		return run(fresh.enter(localstack.Root, user).command("souk", args...))
	}
	BeforeAll(func() { fresh = adopt(localstack.StartKCP(ctx, stackOptions())) })

	It("refuses bad flags and weak credentials", func() {
		Expect(installAs(localstack.Admin, "--root=teams", "--kcp-url=kcp:6443")).To(failWith(`--root: "teams"`, "--kcp-url"))
		Expect(installAs(localstack.Admin, "ui")).To(failWith("run `souk install` first"))
		Expect(installAs(localstack.AcmeAdmin)).To(failWith("credentials of kcp's admin"))
	})

	It("installs at the operator's paths, and keeps the kubeconfigs private", func() {
		Expect(installAs(localstack.Admin, "--root="+teams.String(), "--provider-group=globex")).To(printing("The core is installed"))
		Expect(installAs(localstack.Admin, "teleport")).To(failWith(`no module "teleport", only lookup, plugins, portal, terminal, ui`, "souk marketplace install"))
		Expect(installAs(localstack.Admin, "ui", "--webhook-url=https://127.0.0.1:1")).To(failWith("--webhook-url", "no webhook server"))
		core = fresh.enter(home.Join("core"), localstack.Admin)
		for _, binary := range []string{controller, virtualWorkspace} {
			Expect(must(os.Stat(install.KubeconfigPath(fresh.KubeconfigDir(), binary))).Mode().Perm()).To(BeEquivalentTo(0o600))
		}
	})

	It("lets the binaries start with no consumer, and serve the first one without a restart", func() {
		for _, path := range []logicalcluster.Path{home, teams} {
			root := fresh.enter(path, localstack.Admin)
			root.remove(root.Version.NewBinding(), marketplace.TenantExportName)
			Eventually(func() error {
				return root.Get(ctx, client.ObjectKey{Name: marketplace.TenantExportName}, root.Version.NewBinding())
			}).Should(MatchError(ContainSubstring("not found")))
		}
		Expect(fresh.StartCore(ctx)).To(Succeed())
		// Only the platform's own binding, for its TenantConfigs, is left.
		for _, series := range []string{"souk_export_workspaces", `souk_export_workspaces{export="` + lookup.ExportName} {
			Expect(metric(fresh.Process(virtualWorkspace).MetricsURL, series)).To(BeEquivalentTo(1), series)
		}

		Expect(installAs(localstack.Admin)).To(printing("The core is installed"))
		tenantType, providerType := localstack.TenantType, localstack.ProviderType
		tenantType.Path, providerType.Path = home.String(), home.String()
		must(localstack.EnsureOwned(ctx, fresh.root, teams.Join("red"), tenantType, localstack.AcmeAdmin))
		tenant = fresh.enter(teams.Join("red"), localstack.AcmeAdmin)
		Eventually(tenant.get(entriesPath)).Should(SatisfyAll(haveCode(http.StatusOK), HaveField("Body", ContainSubstring(`"items":[]`))))

		By("letting the operator's group make a provider")
		must(localstack.EnsureOwned(ctx, fresh.root, teams.Join("blue"), tenantType, localstack.GlobexAdmin))
		blue := fresh.enter(teams.Join("blue"), localstack.GlobexAdmin)
		Eventually(entryNames(blue)).Should(BeEmpty())
		provider, group = fresh.enter(must(blue.Ensure(ctx, blue.Path.Join("shop"), providerType)).Path, localstack.GlobexAdmin), newGroup()
		name = provider.publish(group)
		tenant.sees(name, atPath(provider.Path))
		for _, binary := range []string{controller, virtualWorkspace} {
			Expect(strings.Count(readFile(fresh.Process(binary).LogFile), "msg=Starting version")).To(Equal(1))
		}
	})

	It("shows no kind but the core's", func() {
		Expect(tenant.platformMeshResources()).To(ConsistOf("marketplace/marketplaceentries"))
		Expect(provider.platformMeshResources()).To(ConsistOf("marketplace/marketplaceentries", "marketplace/offerings", "marketplace/providermetadatas"))
	})

	It("changes nothing when it is run again", func() {
		state := func() []string {
			versions := []string{"get", "apiexports,apiresourceschemas,clusterroles,clusterrolebindings,serviceaccounts,secrets,configmaps", "-A", "-o", "custom-columns=:.metadata.name,:.metadata.resourceVersion"}
			listed := core.kubectl("", versions...)
			Expect(listed).To(printing("souk-roots"))
			return []string{listed.Out, readFile(install.KubeconfigPath(fresh.KubeconfigDir(), controller))}
		}
		before := state()
		Expect(installAs(localstack.Admin)).To(printing("The core is installed"))
		Expect(state()).To(Equal(before))
	})

	It("takes Secrets from the Viewers of an earlier release, at any depth", func() {
		reads := func(resource string) func() string {
			return func() string {
				return provider.as(localstack.AcmeAdmin).kubectl("", "auth", "can-i", "list", resource).Out
			}
		}
		provider.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "souk:viewer"}
rules: [{nonResourceURLs: [/], verbs: [access]}, {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]`)
		Expect(provider.kubectl("", "create", "clusterrolebinding", "member", "--clusterrole=souk:viewer", "--user="+localstack.AcmeAdmin)).To(printing("created"))
		Eventually(reads("secrets")).Should(HavePrefix("yes"))
		Expect(installAs(localstack.Admin)).To(printing("The core is installed"))
		Eventually(reads("secrets")).Should(HavePrefix("no"))
		Expect([]string{reads("offerings")(), reads("configmaps")()}).To(HaveEach(HavePrefix("yes")))
	})

	It("upgrades an older schema, and keeps the objects", func() {
		current := must(config.Schema("core", "offerings"))
		older := current.DeepCopy()
		older.Name = "older.offerings." + marketplace.GroupName
		props := must(older.Spec.Versions[0].GetSchema())
		delete(props.Properties["spec"].Properties, "tags")
		Expect(older.Spec.Versions[0].SetSchema(props)).To(Succeed())
		Expect(core.Create(ctx, older)).To(Succeed())

		export := core.raw("APIExport", marketplace.ProviderExportName)
		Expect(export.UnmarshalJSON([]byte(strings.ReplaceAll(string(must(export.MarshalJSON())), current.Name, older.Name)))).To(Succeed())
		Expect(core.Update(ctx, export)).To(Succeed())
		setTags := func(opts ...client.PatchOption) ([]string, error) {
			offering := &marketplace.Offering{}
			offering.Name = group
			err := provider.Patch(ctx, offering, mergePatch("spec: {tags: [new]}"), opts...)
			return offering.Spec.Tags, err
		}
		// kcp serves another schema a moment after the export names it.
		Eventually(setTags).WithArguments(client.DryRunAll).Should(BeEmpty())
		Expect(setTags()).To(BeEmpty())

		Expect(installAs(localstack.Admin)).To(printing("The core is installed"))
		Eventually(setTags).WithArguments(client.DryRunAll).Should(ConsistOf("new"))
		Expect(setTags()).To(ConsistOf("new"))
		tenant.sees(name, HaveField("Spec.Tags", ConsistOf("new")))
	})

	It("applies definitions that use a field which the installed schema lacks", func() {
		core, platform := fresh.enter(home.Join(paths.CoreWorkspace), localstack.Admin), fresh.enter(home, localstack.Admin)
		current := must(config.Schema("core", "moduledefinitions"))
		older := current.DeepCopy()
		older.Name = "older.moduledefinitions.modules.platform-mesh.io"
		props := must(older.Spec.Versions[0].GetSchema())
		delete(props.Properties["spec"].Properties["cleanup"].Properties, "holdResources")
		Expect(older.Spec.Versions[0].SetSchema(props)).To(Succeed())
		Expect(core.Create(ctx, older)).To(Succeed())
		export := core.raw("APIExport", modules.ExportName)
		Expect(export.UnmarshalJSON([]byte(strings.ReplaceAll(string(must(export.MarshalJSON())), current.Name, older.Name)))).To(Succeed())
		Expect(core.Update(ctx, export)).To(Succeed())
		definition := fetch[modules.ModuleDefinition](platform, "plugins")
		Eventually(definition).Should(HaveField("Spec.Cleanup.HoldResources", BeEmpty()))

		Expect(installAs(localstack.Admin)).To(printing("The core is installed"))
		Expect(definition()).NotTo(HaveField("Spec.Cleanup.HoldResources", BeEmpty()))
	})

	It("restores a deleted endpoint slice, while the binaries go on serving", func() {
		core.remove(&apisv1alpha1.APIExportEndpointSlice{}, marketplace.ProviderExportName)
		Expect(installAs(localstack.Admin)).To(printing("The core is installed"))
		tenant.sees(provider.publish(newGroup()))
		tenant.sees(name)
		Eventually(func() float64 { return metric(fresh.Process(virtualWorkspace).MetricsURL, "souk_export_slice_present") }).Should(BeEquivalentTo(3), "of the tenant, provider and lookup exports")
	})

	It("adds the UI module to the running core and stops it again, and no other entry changes", func() {
		tenant.bind("mine", tenant.sees(name))
		tenant.sees(name, inPhase(marketplace.PhaseInstalled), HaveField("Spec.ProviderMetadata.Name", "team"))
		Eventually(tenant.served(name)).Should(HaveField("Spec.ProviderMetadata.Status.EntryCount", BeEquivalentTo(2)))
		others := func() []any {
			var stored, served marketplace.MarketplaceEntryList
			Expect(tenant.List(ctx, &stored, client.MatchingLabels{marketplace.ProviderLabel: "team"})).To(Succeed())
			Expect(tenant.virtual().List(ctx, &served, client.MatchingLabels{marketplace.ProviderLabel: "team"})).To(Succeed())
			Expect(stored.Items).To(HaveLen(2))
			return []any{stored.Items, served.Items, must(tenant.Version.ListBindings(ctx, tenant))}
		}
		before := others()

		for range 2 {
			Expect(installAs(localstack.Admin, "ui")).To(printing("The module ui is installed"))
		}
		for _, args := range [][]string{{"terminal", "--webhook-url=https://127.0.0.1:1"}, {"terminal"}} {
			Expect(installAs(localstack.Admin, args...)).To(printing("The module terminal is installed"))
		}
		Expect(fresh.enter(home.Join(localstack.UIWorkspace), localstack.Admin).kubectl("", "get", "validatingwebhookconfigurations", "-o=yaml")).To(printing("https://127.0.0.1:1/validate"))
		Expect(core.modules("list", "--platform-workspace="+home.String())).To(printing("unchecked", "has not reported"))
		Expect(fresh.StartUI(ctx)).To(Succeed())
		provider.install(ui.ExportName)
		provider.content("page", forExport(group, ui.EntityAccount), page("Page"))
		Eventually(tenant.navigation()).Should(HaveKey("page"))
		Expect(tenant.platformMeshResources()).To(ConsistOf("marketplace/marketplaceentries"))
		Expect(others()).To(BeComparableTo(before))

		By("taking it off the marketplace, and stopping its binaries")
		module := fresh.enter(home.Join(localstack.UIWorkspace), localstack.Admin)
		entry := must(module.offeringNamed(ui.ExportName)()).Status.EntryName
		tenant.sees(entry)
		module.remove(&marketplace.Offering{}, ui.ExportName)
		for _, process := range []string{contentController, contentWorkspace, localstack.Validator} {
			fresh.Process(process).Stop()
		}
		tenant.loses(entry)
		Expect(others()).To(BeComparableTo(before))
		provider.metadata("later", "Later")
		provider.emptyExport("later")
		tenant.sees(provider.offer("later", "later"))
	})
})

// platformMeshResources returns what discovery lists in Souk's groups, as <first part of the group>/<resource>.
func (w *workspace) platformMeshResources() []string {
	var resources []string
	for _, list := range must(discovery.NewDiscoveryClientForConfigOrDie(w.Config).ServerPreferredResources()) {
		if group, _, ours := strings.Cut(list.GroupVersion, ".platform-mesh.io/"); ours {
			for _, resource := range list.APIResources {
				resources = append(resources, group+"/"+resource.Name)
			}
		}
	}
	return resources
}
