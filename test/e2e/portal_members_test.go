package e2e_test

import (
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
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
		visitor.Go("/members")
		visitor.Shows("main", "You may not see the members")
		Eventually(visitor.Text("nav a")).Should(Equal("Home\nMarketplace\nContentConfigurations"))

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

	It("takes several names at once, and keeps the actions beside a long one", func() {
		long := strings.Repeat("x", 200) + "@example.com"
		t := tenant.Browse()
		t.Press("Members")
		t.Press("Add a member")
		t.Fill("Name", "a@example.com, "+long)
		t.Confirm("Add")
		t.Focus("Remove a@example.com")
		t.Focus("Remove " + long)
		t.Photograph("members")
		t.Resize(320, 700)
		Must(t.Script(`() => document.querySelector(".table").scrollTo(0, 0)`)())
		Expect(t.Script(`() => document.activeElement.getBoundingClientRect().right`)()).To(BeNumerically("<=", 320))
	})

	It("offers only what a role allows, and follows a change of it in an open page", func() {
		tenant.Install("databases.example.com")
		tenant.Install(terminal.ExportName)
		tenant.ApplyYAML("{apiVersion: databases.example.com/v1, kind: Database, metadata: {namespace: default, name: orders}, spec: {} }")
		Shared.NewWorkspace(tenant.Path.Join("closed"), localstack.TenantType, localstack.AcmeAdmin)
		admin := tenant.Browse()
		admin.Press("Members")
		admin.Press("Add a member")
		admin.Fill("Name", localstack.GlobexAdmin)
		admin.Tick("Viewer")
		admin.Confirm("Add")
		viewer := tenant.AsUser(localstack.GlobexAdmin)
		Eventually(func() Result { return viewer.Kubectl("", "get", "databases") }).Should(Printing("orders"))

		t := viewer.Browse()
		actions := t.Script(`() => [...document.querySelectorAll("header button, main button")].map(b => b.ariaLabel ?? b.innerText.trim()).join()`)
		// This entry comes with kcp's answers about rights.
		t.Focus("Databases")
		Expect(actions()).NotTo(MatchRegexp("Install|Terminal"))
		_, name := tenant.Path.Split()
		t.Press("Switch workspace: " + name)
		t.Shows("dialog li", tenant.Path.String())
		Expect(t.Text("dialog li")()).NotTo(ContainSubstring("closed"))
		t.Escape()
		t.Press("Databases")
		t.Shows("tbody", "orders")
		Expect(actions()).NotTo(MatchRegexp("Create|Delete"))

		for _, role := range []struct {
			name   string
			offers OmegaMatcher
		}{{"Admin", MatchRegexp("Terminal.*Create.*Delete orders")}, {"Guest", Not(MatchRegexp("Terminal|Create|Delete"))}} {
			admin.Press("Change the role of globex-admin")
			admin.Tick(role.name)
			admin.Confirm("Change")
			Must(t.Activate())
			Eventually(actions).Should(role.offers)
		}
		t.Lacks("nav", "Databases")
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
