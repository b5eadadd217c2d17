package e2e_test

import (
	"net/http"
	"os"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("souk install, on a kcp of its own", Label("core"), OwnPlatform, Ordered, func() {
	var (
		fresh                  *Platform
		core, provider, tenant *Workspace
		group, name            string
	)
	home, teams := logicalcluster.NewPath("root:ops:system"), logicalcluster.NewPath("root:teams")
	installAs := func(user string, args ...string) Result {
		args = append([]string{"install", "--platform-workspace=" + home.String(), "--kubeconfig-dir=" + fresh.KubeconfigDir()}, args...)
		return Run(fresh.Enter(localstack.Root, user).Command("souk", args...))
	}
	BeforeAll(func() { fresh = Adopt(localstack.StartKCP(Ctx, StackOptions())) })

	It("refuses bad flags and weak credentials", func() {
		Expect(installAs(localstack.Admin, "--root=teams", "--kcp-url=kcp:6443")).To(FailWith(`--root: "teams"`, "--kcp-url"))
		Expect(installAs(localstack.Admin, "ui")).To(FailWith("run `souk install` first"))
		Expect(installAs(localstack.AcmeAdmin)).To(FailWith("credentials of kcp's admin"))
	})

	It("installs at the operator's paths, and keeps the kubeconfigs private", func() {
		Expect(installAs(localstack.Admin, "--root="+teams.String(), "--provider-group=globex")).To(Printing("The core is installed"))
		Expect(installAs(localstack.Admin, "teleport")).To(FailWith(`no module "teleport", only lookup, plugins, portal, terminal, ui`, "souk marketplace install"))
		Expect(installAs(localstack.Admin, "ui", "--webhook-url=https://127.0.0.1:1")).To(FailWith("--webhook-url", "no webhook server"))
		core = fresh.Enter(home.Join("core"), localstack.Admin)
		for _, binary := range []string{Controller, VirtualWorkspace} {
			Expect(Must(os.Stat(install.KubeconfigPath(fresh.KubeconfigDir(), binary))).Mode().Perm()).To(BeEquivalentTo(0o600))
		}
	})

	It("lets the binaries start with no consumer, and serve the first one without a restart", func() {
		for _, path := range []logicalcluster.Path{home, teams} {
			root := fresh.Enter(path, localstack.Admin)
			root.Remove(root.Version.NewBinding(), marketplace.TenantExportName)
			Eventually(func() error {
				return root.Get(Ctx, client.ObjectKey{Name: marketplace.TenantExportName}, root.Version.NewBinding())
			}).Should(MatchError(ContainSubstring("not found")))
		}
		Expect(fresh.StartCore(Ctx)).To(Succeed())
		// Only the platform's own binding, for its TenantConfigs, is left.
		for _, series := range []string{"souk_export_workspaces", `souk_export_workspaces{export="` + lookup.ExportName} {
			Expect(Metric(fresh.Process(VirtualWorkspace).MetricsURL, series)).To(BeEquivalentTo(1), series)
		}

		Expect(installAs(localstack.Admin)).To(Printing("The core is installed"))
		tenantType, providerType := localstack.TenantType, localstack.ProviderType
		tenantType.Path, providerType.Path = home.String(), home.String()
		Must(localstack.EnsureOwned(Ctx, fresh.Root, teams.Join("red"), tenantType, localstack.AcmeAdmin))
		tenant = fresh.Enter(teams.Join("red"), localstack.AcmeAdmin)
		Eventually(tenant.Fetching(EntriesPath)).Should(SatisfyAll(HaveCode(http.StatusOK), HaveField("Body", ContainSubstring(`"items":[]`))))

		By("letting the operator's group make a provider")
		Must(localstack.EnsureOwned(Ctx, fresh.Root, teams.Join("blue"), tenantType, localstack.GlobexAdmin))
		blue := fresh.Enter(teams.Join("blue"), localstack.GlobexAdmin)
		Eventually(EntryNames(blue)).Should(BeEmpty())
		provider, group = fresh.Enter(Must(blue.Ensure(Ctx, blue.Path.Join("shop"), providerType)).Path, localstack.GlobexAdmin), NewGroup()
		name = provider.Publish(group)
		tenant.Sees(name, AtPath(provider.Path))
		for _, binary := range []string{Controller, VirtualWorkspace} {
			Expect(strings.Count(ReadFile(fresh.Process(binary).LogFile), "msg=Starting version")).To(Equal(1))
		}
	})

	It("shows no kind but the core's", func() {
		Expect(tenant.PlatformMeshResources()).To(ConsistOf("marketplace/accessrequests", "marketplace/marketplaceentries"))
		Expect(provider.PlatformMeshResources()).To(ConsistOf("marketplace/accessrequests", "marketplace/consumerrequests", "marketplace/marketplaceentries", "marketplace/offerings", "marketplace/providermetadatas"))
	})

	It("changes nothing when it is run again", func() {
		state := func() []string {
			versions := []string{"get", "apiexports,apiresourceschemas,clusterroles,clusterrolebindings,serviceaccounts,secrets,configmaps", "-A", "-o", "custom-columns=:.metadata.name,:.metadata.resourceVersion"}
			listed := core.Kubectl("", versions...)
			Expect(listed).To(Printing("souk-roots"))
			return []string{listed.Out, ReadFile(install.KubeconfigPath(fresh.KubeconfigDir(), Controller))}
		}
		before := state()
		Expect(installAs(localstack.Admin)).To(Printing("The core is installed"))
		Expect(state()).To(Equal(before))
	})

	It("takes Secrets from the Viewers of an earlier release, at any depth", func() {
		reads := func(resource string) func() string {
			return func() string {
				return provider.AsUser(localstack.AcmeAdmin).Kubectl("", "auth", "can-i", "list", resource).Out
			}
		}
		provider.ApplyYAML(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "souk:viewer"}
rules: [{nonResourceURLs: [/], verbs: [access]}, {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]`)
		Expect(provider.Kubectl("", "create", "clusterrolebinding", "member", "--clusterrole=souk:viewer", "--user="+localstack.AcmeAdmin)).To(Printing("created"))
		Eventually(reads("secrets")).Should(HavePrefix("yes"))
		Expect(installAs(localstack.Admin)).To(Printing("The core is installed"))
		Eventually(reads("secrets")).Should(HavePrefix("no"))
		Expect([]string{reads("offerings")(), reads("configmaps")()}).To(HaveEach(HavePrefix("yes")))
	})

	It("upgrades an older schema, and keeps the objects", func() {
		current := Must(config.Schema("core", "offerings"))
		older := current.DeepCopy()
		older.Name = "older.offerings." + marketplace.GroupName
		props := Must(older.Spec.Versions[0].GetSchema())
		delete(props.Properties["spec"].Properties, "tags")
		Expect(older.Spec.Versions[0].SetSchema(props)).To(Succeed())
		Expect(core.Create(Ctx, older)).To(Succeed())

		export := core.Raw("APIExport", marketplace.ProviderExportName)
		Expect(export.UnmarshalJSON([]byte(strings.ReplaceAll(string(Must(export.MarshalJSON())), current.Name, older.Name)))).To(Succeed())
		Expect(core.Update(Ctx, export)).To(Succeed())
		setTags := func(opts ...client.PatchOption) ([]string, error) {
			offering := &marketplace.Offering{}
			offering.Name = group
			err := provider.Patch(Ctx, offering, MergePatch("spec: {tags: [new]}"), opts...)
			return offering.Spec.Tags, err
		}
		// kcp serves another schema a moment after the export names it.
		Eventually(setTags).WithArguments(client.DryRunAll).Should(BeEmpty())
		Expect(setTags()).To(BeEmpty())

		Expect(installAs(localstack.Admin)).To(Printing("The core is installed"))
		Eventually(setTags).WithArguments(client.DryRunAll).Should(ConsistOf("new"))
		Expect(setTags()).To(ConsistOf("new"))
		tenant.Sees(name, HaveField("Spec.Tags", ConsistOf("new")))
	})

	It("applies definitions that use a field which the installed schema lacks", func() {
		core, platform := fresh.Enter(home.Join(paths.CoreWorkspace), localstack.Admin), fresh.Enter(home, localstack.Admin)
		current := Must(config.Schema("core", "moduledefinitions"))
		older := current.DeepCopy()
		older.Name = "older.moduledefinitions.modules.platform-mesh.io"
		props := Must(older.Spec.Versions[0].GetSchema())
		delete(props.Properties["spec"].Properties["cleanup"].Properties, "holdResources")
		Expect(older.Spec.Versions[0].SetSchema(props)).To(Succeed())
		Expect(core.Create(Ctx, older)).To(Succeed())
		export := core.Raw("APIExport", modules.ExportName)
		Expect(export.UnmarshalJSON([]byte(strings.ReplaceAll(string(Must(export.MarshalJSON())), current.Name, older.Name)))).To(Succeed())
		Expect(core.Update(Ctx, export)).To(Succeed())
		definition := Fetch[modules.ModuleDefinition](platform, "plugins")
		Eventually(definition).Should(HaveField("Spec.Cleanup.HoldResources", BeEmpty()))

		Expect(installAs(localstack.Admin)).To(Printing("The core is installed"))
		Expect(definition()).NotTo(HaveField("Spec.Cleanup.HoldResources", BeEmpty()))
	})

	It("restores a deleted endpoint slice, while the binaries go on serving", func() {
		core.Remove(&apisv1alpha1.APIExportEndpointSlice{}, marketplace.ProviderExportName)
		Expect(installAs(localstack.Admin)).To(Printing("The core is installed"))
		tenant.Sees(provider.Publish(NewGroup()))
		tenant.Sees(name)
		Eventually(func() float64 { return Metric(fresh.Process(VirtualWorkspace).MetricsURL, "souk_export_slice_present") }).Should(BeEquivalentTo(3), "of the tenant, provider and lookup exports")
	})

	It("adds the UI module to the running core and stops it again, and no other entry changes", func() {
		tenant.BindEntry("mine", tenant.Sees(name))
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled), HaveField("Spec.ProviderMetadata.Name", "team"))
		Eventually(tenant.Served(name)).Should(HaveField("Spec.ProviderMetadata.Status.EntryCount", BeEquivalentTo(2)))
		others := func() []any {
			var stored, served marketplace.MarketplaceEntryList
			Expect(tenant.List(Ctx, &stored, client.MatchingLabels{marketplace.ProviderLabel: "team"})).To(Succeed())
			Expect(tenant.Virtual().List(Ctx, &served, client.MatchingLabels{marketplace.ProviderLabel: "team"})).To(Succeed())
			Expect(stored.Items).To(HaveLen(2))
			return []any{stored.Items, served.Items, Must(tenant.Version.ListBindings(Ctx, tenant))}
		}
		before := others()

		for range 2 {
			Expect(installAs(localstack.Admin, "ui")).To(Printing("The module ui is installed"))
		}
		for _, args := range [][]string{{"terminal", "--webhook-url=https://127.0.0.1:1"}, {"terminal"}} {
			Expect(installAs(localstack.Admin, args...)).To(Printing("The module terminal is installed"))
		}
		Expect(fresh.Enter(home.Join(localstack.UIWorkspace), localstack.Admin).Kubectl("", "get", "validatingwebhookconfigurations", "-o=yaml")).To(Printing("https://127.0.0.1:1/validate"))
		Expect(core.Modules("list", "--platform-workspace="+home.String())).To(Printing("unchecked", "has not reported"))
		Expect(fresh.StartUI(Ctx)).To(Succeed())
		provider.Install(ui.ExportName)
		provider.Content("page", ForExport(group, ui.EntityAccount), Page("Page"))
		Eventually(tenant.Navigation()).Should(HaveKey("page"))
		Expect(tenant.PlatformMeshResources()).To(ConsistOf("marketplace/accessrequests", "marketplace/marketplaceentries"))
		Expect(others()).To(BeComparableTo(before))

		By("taking it off the marketplace, and stopping its binaries")
		module := fresh.Enter(home.Join(localstack.UIWorkspace), localstack.Admin)
		entry := Must(module.OfferingNamed(ui.ExportName)()).Status.EntryName
		tenant.Sees(entry)
		module.Remove(&marketplace.Offering{}, ui.ExportName)
		for _, process := range []string{ContentController, ContentWorkspace, localstack.Validator} {
			fresh.Process(process).Stop()
		}
		tenant.Loses(entry)
		Expect(others()).To(BeComparableTo(before))
		provider.Metadata("later", "Later")
		provider.EmptyExport("later")
		tenant.Sees(provider.Offer("later", "later"))
	})
})
