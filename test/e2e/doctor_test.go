package e2e_test

import (
	"slices"
	"strings"
	"sync"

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
)

func (p *platform) doctor(args ...string) result {
	GinkgoHelper()
	cmd := command("souk", append([]string{"doctor"}, args...)...)
	cmd.Env = append(cmd.Env, p.Env()...)
	return run(cmd)
}

func diagnose(texts ...string) OmegaMatcher { return endWith(1, "Out", texts) }

var _ = Describe("souk doctor", Label("core"), func() {
	It("finds a sound platform sound, and names a tenant that withholds a claim", func() {
		tenant := newTenant()
		tenant.answerClaim(marketplace.TenantExportName, "apibindings", "Rejected")
		Eventually(stack.doctor).Should(printing("0 failures",
			"are as installed", "on 1 shard", "paths are confirmed below root:orgs", "kcp reaches the modules' webhooks", "ValidatingWebhookConfiguration terminal.platform-mesh.io answers",
			controller+" is ready", contentController+" is ready", terminalController+" is ready", virtualWorkspace+" answers", contentWorkspace+" answers",
			"the workspace "+tenant.cluster.String()+" does not accept the claims of marketplace.platform-mesh.io on apibindings"))
		Expect(run(tenant.command("souk", "doctor"))).To(diagnose("credentials of kcp's admin"))
		Expect(stack.doctor("--marketplace-url=here")).To(failWith("--marketplace-url"))
	})

	It("finds what was deleted or changed, and its fix mends it", func() {
		core := stack.enter(localstack.Platform.Join(paths.CoreWorkspace), localstack.Admin)
		// Installing would point the modules away from this stack, so their definitions are put back before the controller sees that.
		admin, reinstall := operator(), core.command("souk", "install")
		var before []*modules.ModuleDefinition
		for _, name := range install.BuiltIn() {
			before = append(before, must(admin.definition(name)()))
		}
		pause(moduleController)
		mend := sync.OnceFunc(func() {
			Expect(reinstall.CombinedOutput()).To(ContainSubstring("is installed"))
			for _, old := range before {
				current := must(admin.definition(old.Name)())
				current.Spec = old.Spec
				Expect(admin.Update(ctx, current)).To(Succeed())
			}
		})
		DeferCleanup(mend)
		core.remove(&rbacv1.ClusterRoleBinding{}, "souk:tenant")
		core.patch(&rbacv1.ClusterRole{}, "souk:provider", "rules: []")
		// A newer kcp makes a slice anew by itself.
		findings := []string{"ClusterRoleBinding souk:tenant is missing in " + corePath, "ClusterRole souk:provider in " + corePath + " was changed", "Fix: run `souk install`"}
		if core.Version == kcpapi.V1alpha1 {
			core.remove(&apisv1alpha1.APIExportEndpointSlice{}, modules.ExportName)
			findings = append(findings, "the endpoint slice of modules.platform-mesh.io")
		}
		found := stack.doctor()
		mend()
		Expect(found).To(diagnose(findings...))
		Expect(stack.doctor().Out).NotTo(MatchRegexp("missing|changed|endpoint slice"))
	})

	It("finds each service that is down", func() {
		for _, name := range []string{contentWorkspace, terminalController, moduleController} {
			pause(name)
		}
		Expect(stack.doctor()).To(diagnose(
			contentWorkspace+" does not serve", terminalController+" is not ready", moduleController+" is not ready", "where nothing listens", "kcp admits wrong module settings"))
	})

	It("judges a controller by its lease, where it has no probe", func() {
		leader := replace(contentController, "--leader-elect")
		byLease := func() result {
			cmd := command("souk", "doctor")
			cmd.Env = append(cmd.Env, slices.DeleteFunc(stack.Env(), func(variable string) bool { return strings.HasPrefix(variable, "PROBE_URLS=") })...)
			return run(cmd)
		}
		Eventually(byLease).Should(diagnose(contentController+" is led by", terminalController+" has never been the leader"))
		Eventually(leader.Terminate()).Should(gexec.Exit(0))
		Expect(byLease()).To(diagnose(contentController + " has no leader"))
	})
})
