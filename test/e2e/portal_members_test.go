package e2e_test

import (
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("The portal's members page", Label("portal"), Ordered, ContinueOnFailure, func() {
	var tenant *Workspace
	BeforeAll(NeedBrowser)
	BeforeEach(func() {
		tenant = NewTenant()
		tenant.Install(ui.ExportName)
	})

	It("adds, changes and removes members, and warns before the last admin goes", func() {
		guest, t := tenant.AsUser(localstack.GlobexAdmin), tenant.Browse()
		may := func(verb string) func() string {
			return func() string { return guest.Kubectl("", "auth", "can-i", verb, "configmaps").Out }
		}
		t.Press("Members")
		t.Press("Remove acme-admin")
		t.Shows("dialog", "This is the last admin")
		t.IsAccessible()
		t.Escape()

		t.Press("Add a member")
		t.Fill("Name", " globex-admin ")
		t.IsAccessible()
		t.Confirm("Add")
		Eventually(t.Text("tbody tr")).Should(MatchRegexp(`globex-admin\s+User\s+Guest`))
		t.IsAccessible()
		Eventually(may("list")).Should(HavePrefix("no"))
		visitor := guest.Browse()
		visitor.Shows(".card", "PostgreSQL")
		visitor.Press("Members")
		visitor.Shows("main", "You may not see the members")

		change := func(role string) {
			GinkgoHelper()
			t.Press("Change the role of globex-admin")
			t.Tick(role)
			t.Confirm("Change")
			Eventually(t.Text("tbody tr")).Should(MatchRegexp(`kept by kcp\s+globex-admin\s+User\s+` + role + `\s*$`))
		}
		change("Viewer")
		Eventually(may("list")).Should(HavePrefix("yes"))
		Expect(may("delete")()).To(HavePrefix("no"))
		change("Admin")
		Eventually(may("delete")).Should(HavePrefix("yes"))
		t.Press("Remove acme-admin")
		t.Shows("dialog", "You will no longer be an admin")
		t.Escape()
		t.Press("Remove globex-admin")
		t.Confirm("Remove")
		Eventually(Get(guest.HTTP(), guest.Config.Host+"/apis")).Should(HaveCode(http.StatusForbidden))
	})

	It("lets a Viewer read what is installed, also later, but no Secret and no customer's object", func() {
		provider, group := NewAuthor(), NewGroup()
		provider.Publish(group, "{resource: secrets, all: true}")
		for _, w := range []*Workspace{provider, tenant} {
			t := w.SignIn(Shared.PortalURL())
			t.Press("Members")
			t.Press("Add a member")
			t.Fill("Name", localstack.GlobexAdmin)
			t.Tick("Viewer")
			t.Confirm("Add")
			t.Visit("about:blank")
		}
		tenant.Install(group)
		tenant.CreateWidgets(group, "private")
		viewer := tenant.AsUser(localstack.GlobexAdmin)
		Eventually(viewer.Widgets(group)).Should(HaveKey("private"))
		Expect(viewer.List(Ctx, &corev1.SecretList{})).To(beForbidden())

		viewer = provider.AsUser(localstack.GlobexAdmin)
		Eventually(viewer.OfferingNamed(group)).Should(BeReady(marketplace.ReasonListed))
		Expect(viewer.Export(Ctx, group)).NotTo(BeNil())
		for _, path := range []string{"/api/v1/secrets", "/apis/" + group + "/v1/widgets"} {
			content := fmt.Sprintf("%s/services/apiexport/%s/%s/clusters/*%s", Shared.KCPURL(), provider.Cluster, group, path)
			Eventually(Get(provider.HTTP(), content)).Should(HaveCode(http.StatusOK))
			Expect(Get(viewer.HTTP(), content)()).To(HaveCode(http.StatusForbidden))
		}
	})

	It("removes just the member who was shown, whatever happens to their binding while the dialog is open", func() {
		bind := func(role, subjects string) {
			GinkgoHelper()
			Expect(tenant.Kubectl(`{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "shared"},
				"roleRef": {"kind": "ClusterRole", "name": "`+role+`"}, "subjects": [`+subjects+`]}`, "apply", "-f-")).To(Printing("shared"))
		}
		left := func() string {
			return tenant.Kubectl("", "get", "clusterrolebinding", "shared", "--ignore-not-found", "-o=jsonpath={.subjects[*].kind} {.subjects[*].name}").Out
		}
		const group, user, late = `{"kind": "Group", "name": "ops"}`, `{"kind": "User", "name": "ops"}`, `{"kind": "User", "name": "late"}`
		t := tenant.Browse()
		t.Press("Members")
		remove := func(name string, meanwhile func()) {
			GinkgoHelper()
			t.Press("Remove " + name)
			t.Shows("dialog", name+" loses the role")
			meanwhile()
			t.Press("Remove")
		}

		By("adding a subject")
		bind("cluster-admin", group+","+user)
		remove("ops", func() { bind("cluster-admin", group+","+user+","+late) })
		Eventually(t.Text("dialog")).Should(BeEmpty())
		Expect(left()).To(Equal("User User ops late"))

		By("removing the same subject")
		remove("late", func() { bind("cluster-admin", user) })
		t.Shows("dialog [role=alert]", "Someone has just changed this member")
		t.Escape()

		By("making it anew, for another role")
		t.Lacks("tbody", "Group")
		remove("ops", func() {
			Expect(tenant.Kubectl("", "delete", "clusterrolebinding", "shared")).To(Printing("deleted"))
			bind("auditor", user)
		})
		t.Shows("dialog [role=alert]", "Someone has just changed this member")
		t.Escape()
		Expect(left()).To(Equal("User ops"))

		By("annotating it, as kcp does")
		t.Shows("tbody", "auditor")
		remove("ops", func() {
			Expect(tenant.Kubectl("", "annotate", "clusterrolebinding", "shared", "example.com/seen=true")).To(Printing("annotated"))
		})
		Eventually(t.Text("dialog")).Should(BeEmpty())
		Expect(left()).To(BeEmpty())
	})
})
