package e2e_test

import (
	"fmt"
	"strings"

	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("A request for access", Label("core"), func() {
	var (
		provider, tenant *Workspace
		group, name      string
	)
	BeforeEach(func() {
		provider, tenant, group = NewProvider(), NewTenant(), NewGroup()
		provider.EmptyExport(group)
		provider.Metadata("team", "Team")
		name = provider.Offer(group, "team")
		tenant.Sees(name)
	})
	inbox := func() ([]marketplace.ConsumerRequest, error) {
		var list marketplace.ConsumerRequestList
		err := provider.List(Ctx, &list)
		return list.Items, err
	}
	manifest := func(request, entry, subject string) string {
		return fmt.Sprintf("---\n{apiVersion: %s, kind: AccessRequest, metadata: {name: %s}, spec: {entryName: %s, subject: {%s}, reason: Please.}}\n", marketplace.GroupVersion, request, entry, subject)
	}
	shows := func(phase marketplace.RequestPhase, text string) {
		GinkgoHelper()
		tenant.Sees(name, HaveField("Status.AccessRequests", ConsistOf(SatisfyAll(HaveField("Phase", phase), HaveField("Message", ContainSubstring(text))))))
	}
	mayInstall := func(w *Workspace) func() Result {
		return func() Result { return w.Marketplace("install", name, "--dry-run") }
	}

	It("is denied, approved and revoked, by RBAC that the approver writes", func() {
		Expect(mayInstall(tenant)()).To(FailWith("souk marketplace request " + name))
		Expect(tenant.Marketplace("request", group)).To(FailWith("--reason"))
		Expect(tenant.Marketplace("request", group, "--reason=For the \x1b[31mshop.")).To(Printing(`the user "acme-admin"`, "It is Pending"))
		shows(marketplace.RequestPending, "has not answered")
		request := Must(inbox())[0].Name
		Expect(provider.Provider("requests").Out).To(MatchRegexp(`%s +%s +%s +user/acme-admin +Pending +\w+ +For the \\x1b\[31mshop\.\n`, request, group, tenant.Path))
		Expect(provider.Provider("revoke", request, "--yes")).To(FailWith("is not approved"))

		Expect(provider.Provider("deny", request, "-m", "Sign the contract first.", "--yes")).To(Printing("Denied"))
		shows(marketplace.RequestDenied, "Sign the contract first.")
		Expect(mayInstall(tenant)()).To(FailWith("Denied", "Sign the contract first."))
		Expect(tenant.Marketplace("request", group, "--reason=Now?")).To(FailWith("Denied", "an earlier request"))

		By("asking again after that refusal has run out")
		Expect(tenant.Kubectl("", "delete", "accessrequests", "--all")).To(HaveCode(0))
		Expect(provider.Kubectl("", "patch", "consumerrequest", request, "--subresource=status", "--type=merge", `--patch={"status":{"decisionTime":"2020-01-01T00:00:00Z"}}`)).To(HaveCode(0))
		Eventually(inbox).Should(BeEmpty())
		Expect(tenant.Marketplace("request", group, "--reason=It is signed.")).To(Printing("It is Pending"))
		Expect(provider.Provider("deny", request, "--yes")).To(Printing("Denied"))

		By("refusing an approver who may not grant the right")
		provider.Grant(localstack.GlobexAdmin, "{apiGroups: [marketplace.platform-mesh.io, rbac.authorization.k8s.io], resources: ['*'], verbs: [get, list, create, update]}")
		clerk := provider.AsUser(localstack.GlobexAdmin)
		Eventually(clerk.Provider).WithArguments("requests").Should(Printing(request))
		Expect(clerk.Provider("approve", request, "--yes")).To(FailWith("not currently held"))
		Expect(inbox()).To(ConsistOf(HaveField("Status.Decision", marketplace.RequestDenied)))

		Expect(provider.Provider("approve", request, "--yes")).To(Printing(`the user "acme-admin" install it in every workspace`, "Approved"))
		shows(marketplace.RequestApproved, "acme-admin")
		Expect(tenant.Kubectl("", "wait", "--for=condition=Ready", "accessrequests", "--all")).To(Printing("condition met"))
		Eventually(mayInstall(tenant)).Should(HaveCode(0))
		Expect(tenant.Marketplace("request", group, "--reason=Again.")).To(Printing("You may install"))
		tenant.Install(group)
		elsewhere := Shared.Enter(localstack.Acme, localstack.AcmeAdmin)
		Expect(mayInstall(elsewhere)()).To(HaveCode(0))
		Expect(mayInstall(Shared.Enter(localstack.Globex, localstack.GlobexAdmin))()).To(FailWith("you may not install"))
		Eventually(provider.Provider).WithArguments("consumers", group).Should(Printing(" " + tenant.Path.String() + "\n"))

		Expect(provider.Provider("deny", request, "--yes")).To(FailWith("souk provider revoke"))
		provider.Remove(&rbacv1.ClusterRoleBinding{}, "souk:"+group+":grant:"+request)
		Expect(provider.Provider("requests", group)).To(Printing("Approved,NoGrant"))
		Expect(provider.Provider("approve", request, "--yes")).To(Printing("Approved"))
		Expect(provider.Provider("revoke", request, "--yes")).To(Printing("Workspaces that have installed it keep it", "Revoked"))
		shows(marketplace.RequestRevoked, "taken back")
		Eventually(mayInstall(elsewhere)).Should(FailWith("you may not install"))
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled))
		provider.AllowBinding()
		Expect(provider.Provider("requests", group)).To(Printing("Revoked,Granted"))
	})

	It("cannot be forged, and reaches only a provider that the workspace is shown", func() {
		Expect(tenant.ApplyFile(manifest("all", name, `kind: Group, name: "system:authenticated"`))).To(FailWith("spec.subject.name", "identity provider"))
		forged := strings.Replace(manifest("mine", name, "kind: Group, name: acme"), "}}\n", "}, status: {phase: Approved}}\n", 1)
		Expect(tenant.ApplyFile(forged + manifest("lost", "no-such-entry", "kind: Group, name: acme"))).To(HaveCode(0))
		shows(marketplace.RequestPending, "")
		Eventually(Fetch[marketplace.AccessRequest](tenant, "lost")).Should(BeUnready(marketplace.ReasonEntryNotFound, "has no entry no-such-entry."))
		Expect(tenant.Kubectl("", "patch", "accessrequest", "mine", "--subresource=status", "--type=merge", `--patch={"status":{"phase":"Approved"}}`)).To(FailWith("Forbidden"))
		Expect(tenant.ApplyFile(manifest("mine", name, "kind: Group, name: others"))).To(FailWith("cannot be changed"))
		Expect(provider.Kubectl("", "patch", "consumerrequest", Must(inbox())[0].Name, "--type=merge", `--patch={"spec":{"workspace":"root"}}`)).To(FailWith("Forbidden"))
		Expect(provider.Kubectl("", "patch", "consumerrequest", Must(inbox())[0].Name, "--subresource=status", "--type=merge", `--patch={"status":{"decision":"Denied","decisionTime":"2030-01-31t12:00:00z"}}`)).
			To(FailWith("status.decisionTime"))

		tenant.PatchYAML(&kcpcorev1alpha1.LogicalCluster{}, "cluster", `metadata: {annotations: {kcp.io/path: "root:orgs:globex"}}`)
		Expect(tenant.Marketplace("request", group, "--reason=Trust me.", "--for-user=mallory")).To(Printing("Pending"))
		Expect(inbox()).To(SatisfyAll(HaveLen(2), HaveEach(HaveField("Spec.Workspace", tenant.Path.String()))))

		Configure("TenantConfig", "none", "{workspaces: %s}", Named(tenant.Path))
		Eventually(Fetch[marketplace.AccessRequest](tenant, "mine")).Should(HaveCondition(marketplace.ConditionReady, metav1.ConditionFalse, marketplace.ReasonEntryNotFound, "has no entry "+name+"."))
		Eventually(inbox).Should(BeEmpty())
	})

	It("does not flood a provider, however many workspaces an organization makes", func() {
		child := Shared.NewWorkspace(tenant.Path.Join("child"), localstack.TenantType, localstack.AcmeAdmin)
		child.Sees(name)
		var flood string
		for i := range 12 {
			flood += manifest(fmt.Sprint("flood-", i), name, fmt.Sprint("kind: User, name: user-", i))
		}
		Expect(tenant.ApplyFile(flood)).To(HaveCode(0))
		Eventually(func() string { return tenant.Kubectl("", "get", "accessrequests").Out }).Should(WithTransform(func(table string) []int {
			return []int{strings.Count(table, "Pending"), strings.Count(table, "Blocked")}
		}, Equal([]int{10, 2})))
		Expect(child.Marketplace("request", group, "--reason=Me too.")).To(FailWith("Blocked", tenant.Path.String()+" already has 10"))
		Expect(inbox()).To(HaveLen(10))
		Expect(Shared.Enter(localstack.Globex, localstack.GlobexAdmin).ApplyFile(manifest(group, name, "kind: Group, name: globex"))).To(HaveCode(0))
		DeferCleanup(Shared.Enter(localstack.Globex, localstack.GlobexAdmin).Remove, &marketplace.AccessRequest{}, group)
		Eventually(inbox).Should(HaveLen(11))

		By("passing the next one on once there is room, and keeping an approval that is no longer asked for")
		approved := Must(inbox())[10]
		Expect(approved.Spec.Workspace).To(Equal(tenant.Path.String()))
		Expect(provider.Provider("approve", approved.Name, "--yes")).To(Printing("Approved"))
		Expect(tenant.Kubectl("", "delete", "accessrequests", "--all")).To(HaveCode(0))
		Eventually(inbox).Should(ConsistOf(HaveField("Name", approved.Name), HaveField("Spec.Workspace", child.Path.String()), HaveField("Spec.Workspace", localstack.Globex.String())))
	})
})
