package e2e_test

import (
	"slices"
	"strings"
	"sync"
	"time"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	rbacv1 "k8s.io/api/rbac/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

func diagnose(texts ...string) OmegaMatcher { return EndWith(1, "Out", texts) }

var _ = Describe("souk doctor", Label("core"), func() {
	It("finds a sound platform sound, and names a tenant that withholds a claim", func() {
		tenant := NewTenant()
		tenant.AnswerClaim(marketplace.TenantExportName, "apibindings", "Rejected")
		Eventually(Shared.Doctor).Should(Printing("0 failures",
			"are as installed", "on 1 shard", "paths are confirmed below root:orgs", "kcp reaches the modules' webhooks", "ValidatingWebhookConfiguration terminal.platform-mesh.io answers",
			Controller+" is ready", ContentController+" is ready", TerminalController+" is ready", VirtualWorkspace+" answers", ContentWorkspace+" answers",
			"the workspace "+tenant.Cluster.String()+" does not accept the claims of marketplace.platform-mesh.io on apibindings"))
		Expect(Run(tenant.Command("souk", "doctor"))).To(diagnose("credentials of kcp's admin"))
		Expect(Shared.Doctor("--marketplace-url=here")).To(FailWith("--marketplace-url"))
	})

	It("finds what was deleted, changed or widened, and its fix mends it", func() {
		core := Shared.Enter(localstack.Platform.Join(paths.CoreWorkspace), localstack.Admin)
		// Installing would point the modules away from this stack, so their definitions are put back before the controller sees that.
		admin, reinstall := Operator(), core.Command("souk", "install")
		var before []*modules.ModuleDefinition
		for _, name := range install.BuiltIn() {
			before = append(before, Must(admin.Definition(name)()))
		}
		Pause(ModuleController)
		mend := sync.OnceFunc(func() {
			Expect(reinstall.CombinedOutput()).To(ContainSubstring("is installed"))
			for _, old := range before {
				current := Must(admin.Definition(old.Name)())
				current.Spec = old.Spec
				Expect(admin.Update(Ctx, current)).To(Succeed())
			}
		})
		DeferCleanup(mend)
		core.Remove(&rbacv1.ClusterRoleBinding{}, "souk:tenant")
		core.PatchYAML(&rbacv1.ClusterRole{}, "souk:provider", "rules: []")
		widen := func(kind, name, list, item string) {
			Expect(core.Kubectl("", "patch", kind, name, "--type=json", `--patch=[{"op": "add", "path": "`+list+`/-", "value": `+item+"}]")).To(Printing("patched"))
		}
		widen("clusterrole", "souk:config-reader", "/rules/0/verbs", `"delete"`)
		widen("clusterrolebinding", "souk:provider", "/subjects", `{"kind": "Group", "name": "strangers"}`)
		findings := []string{"ClusterRoleBinding souk:tenant is missing in " + CorePath, "Fix: run `souk install`"}
		for _, changed := range []string{"ClusterRole souk:provider", "ClusterRole souk:config-reader", "ClusterRoleBinding souk:provider"} {
			findings = append(findings, changed+" in "+CorePath+" was changed")
		}
		// A newer kcp makes a slice anew by itself.
		if core.Version == kcpapi.V1alpha1 {
			core.Remove(&apisv1alpha1.APIExportEndpointSlice{}, modules.ExportName)
			findings = append(findings, "the endpoint slice of modules.platform-mesh.io")
		}
		found := Shared.Doctor()
		mend()
		Expect(found).To(diagnose(findings...))
		Expect(Fetch[rbacv1.ClusterRoleBinding](core, "souk:provider")()).To(HaveField("Subjects", ConsistOf(HaveField("Name", install.DefaultProviderGroup))))
		Expect(Shared.Doctor().Out).NotTo(MatchRegexp("missing|changed|endpoint slice"))
	})

	It("finds each service that is down", func() {
		for _, name := range []string{ContentWorkspace, TerminalController, ModuleController} {
			Pause(name)
		}
		Expect(Shared.Doctor()).To(diagnose(
			ContentWorkspace+" does not serve", TerminalController+" is not ready", ModuleController+" is not ready", "where nothing listens", "kcp admits wrong module settings"))
	})

	It("judges a controller by its lease, where it has no probe", func() {
		leader := Replace(ContentController, "--leader-elect")
		byLease := func() Result {
			cmd := Command("souk", "doctor")
			cmd.Env = append(cmd.Env, slices.DeleteFunc(Shared.Env(), func(variable string) bool { return strings.HasPrefix(variable, "PROBE_URLS=") })...)
			return Run(cmd)
		}
		Eventually(byLease).Should(diagnose(ContentController+" is led by", TerminalController+" has never been the leader"))
		Eventually(leader.Terminate()).Should(gexec.Exit(0))
		Expect(byLease()).To(diagnose(ContentController + " has no leader"))

		By("going by no other machine's clock")
		home := Shared.Enter(localstack.Platform.Join("ui"), localstack.Admin)
		crash := home.HoldLease(ContentController, -time.Hour)
		Expect(byLease()).To(diagnose(ContentController + " is led by elsewhere"))
		crash()
		home.HoldLease(ContentController, time.Hour)()
		Expect(byLease()).To(diagnose(ContentController + " has no leader, as elsewhere has not renewed its lease"))
	})
})
