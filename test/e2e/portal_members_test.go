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
)

var _ = Describe("The portal's members page", Label("portal"), Ordered, ContinueOnFailure, func() {
	var tenant *workspace
	BeforeAll(needBrowser)
	BeforeEach(func() {
		tenant = newTenant()
		tenant.install(ui.ExportName)
	})

	It("adds, changes and removes members, and warns before the last admin goes", func() {
		guest, t := tenant.as(localstack.GlobexAdmin), tenant.browse()
		may := func(verb string) func() string {
			return func() string { return guest.kubectl("", "auth", "can-i", verb, "configmaps").Out }
		}
		t.press("Members")
		t.press("Remove acme-admin")
		t.shows("dialog", "This is the last admin")
		t.isAccessible()
		t.escape()

		t.press("Add a member")
		t.fill("Name", " globex-admin ")
		t.isAccessible()
		t.confirm("Add")
		Eventually(t.text("tbody tr")).Should(MatchRegexp(`globex-admin\s+User\s+Guest`))
		t.isAccessible()
		Eventually(may("list")).Should(HavePrefix("no"))
		visitor := guest.browse()
		visitor.shows(".card", "PostgreSQL")
		visitor.press("Members")
		visitor.shows("main", "You may not see the members")

		change := func(role string) {
			GinkgoHelper()
			t.press("Change the role of globex-admin")
			t.tick(role)
			t.confirm("Change")
			Eventually(t.text("tbody tr")).Should(MatchRegexp(`kept by kcp\s+globex-admin\s+User\s+` + role + `\s*$`))
		}
		change("Viewer")
		Eventually(may("list")).Should(HavePrefix("yes"))
		Expect(may("delete")()).To(HavePrefix("no"))
		change("Admin")
		Eventually(may("delete")).Should(HavePrefix("yes"))
		t.press("Remove acme-admin")
		t.shows("dialog", "You will no longer be an admin")
		t.escape()
		t.press("Remove globex-admin")
		t.confirm("Remove")
		Eventually(get(guest.http(), guest.Config.Host+"/apis")).Should(haveCode(http.StatusForbidden))
	})

	It("lets a Viewer read what is installed, also later, but no Secret and no customer's object", func() {
		provider, group := newAuthor(), newGroup()
		provider.publish(group, "{resource: secrets, all: true}")
		for _, w := range []*workspace{provider, tenant} {
			t := w.signIn(stack.PortalURL())
			t.press("Members")
			t.press("Add a member")
			t.fill("Name", localstack.GlobexAdmin)
			t.tick("Viewer")
			t.confirm("Add")
			t.visit("about:blank")
		}
		tenant.install(group)
		tenant.createWidgets(group, "private")
		viewer := tenant.as(localstack.GlobexAdmin)
		Eventually(viewer.widgets(group)).Should(HaveKey("private"))
		Expect(viewer.List(ctx, &corev1.SecretList{})).To(beForbidden())

		viewer = provider.as(localstack.GlobexAdmin)
		Eventually(viewer.offeringNamed(group)).Should(beReady(marketplace.ReasonListed))
		Expect(viewer.Export(ctx, group)).NotTo(BeNil())
		for _, path := range []string{"/api/v1/secrets", "/apis/" + group + "/v1/widgets"} {
			content := fmt.Sprintf("%s/services/apiexport/%s/%s/clusters/*%s", stack.KCPURL(), provider.cluster, group, path)
			Eventually(get(provider.http(), content)).Should(haveCode(http.StatusOK))
			Expect(get(viewer.http(), content)()).To(haveCode(http.StatusForbidden))
		}
	})

	It("removes just the member who was shown, whatever happens to their binding while the dialog is open", func() {
		bind := func(role, subjects string) {
			GinkgoHelper()
			Expect(tenant.kubectl(`{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "shared"},
				"roleRef": {"kind": "ClusterRole", "name": "`+role+`"}, "subjects": [`+subjects+`]}`, "apply", "-f-")).To(printing("shared"))
		}
		left := func() string {
			return tenant.kubectl("", "get", "clusterrolebinding", "shared", "--ignore-not-found", "-o=jsonpath={.subjects[*].kind} {.subjects[*].name}").Out
		}
		const group, user, late = `{"kind": "Group", "name": "ops"}`, `{"kind": "User", "name": "ops"}`, `{"kind": "User", "name": "late"}`
		t := tenant.browse()
		t.press("Members")
		remove := func(name string, meanwhile func()) {
			GinkgoHelper()
			t.press("Remove " + name)
			t.shows("dialog", name+" loses the role")
			meanwhile()
			t.press("Remove")
		}

		By("adding a subject")
		bind("cluster-admin", group+","+user)
		remove("ops", func() { bind("cluster-admin", group+","+user+","+late) })
		Eventually(t.text("dialog")).Should(BeEmpty())
		Expect(left()).To(Equal("User User ops late"))

		By("removing the same subject")
		remove("late", func() { bind("cluster-admin", user) })
		t.shows("dialog [role=alert]", "Someone has just changed this member")
		t.escape()

		By("making it anew, for another role")
		t.lacks("tbody", "Group")
		remove("ops", func() {
			Expect(tenant.kubectl("", "delete", "clusterrolebinding", "shared")).To(printing("deleted"))
			bind("auditor", user)
		})
		t.shows("dialog [role=alert]", "Someone has just changed this member")
		t.escape()
		Expect(left()).To(Equal("User ops"))

		By("annotating it, as kcp does")
		t.shows("tbody", "auditor")
		remove("ops", func() {
			Expect(tenant.kubectl("", "annotate", "clusterrolebinding", "shared", "example.com/seen=true")).To(printing("annotated"))
		})
		Eventually(t.text("dialog")).Should(BeEmpty())
		Expect(left()).To(BeEmpty())
	})
})
