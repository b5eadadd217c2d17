package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("The portal's marketplace", Label("portal"), Ordered, ContinueOnFailure, func() {
	BeforeAll(needBrowser)

	It("takes a newcomer from the marketplace to a provider's page, a resource and a terminal, without a reload", func() {
		tenant := newTenant()
		t := tenant.browse()
		must(t.eval(`() => { window.sameDocument = true }`)())
		t.shows(".card", "PostgreSQL databases", "Certificates")
		Expect(t.text("nav a")()).To(Equal("Marketplace\nMembers"))
		t.isAccessible()

		By("reading about an offering, and installing it")
		t.press("PostgreSQL databases")
		t.shows("main", "by Data Team", "root:providers:databases", "Handbook", "data@example.com", "databases.databases.example.com")
		t.isAccessible()
		t.press("Install")
		t.shows("dialog", "Read, create, change and delete all Secrets in this workspace.", "adds the kind Database")
		t.focus("Install")
		t.isAccessible()
		t.confirm("Install")
		t.shows(".page-head", "Installed")
		Expect(tenant.marketplace("list", "--installed")).To(printing("databases.example.com"))

		By("using its micro-frontend, which leads on to its resources")
		t.press("Size planner")
		page := t.frame(tenant.Path.String())
		t.isAccessible()
		manifest := must(page.text("pre")())
		must(page.eval(`() => document.querySelector("button").click()`)())
		t.shows("main", "No Database objects yet")
		t.press("Create")
		t.fill("YAML", manifest.(string))
		t.isAccessible()
		t.confirm("Create")
		t.shows("tbody", "orders")
		t.isAccessible()

		By("opening a terminal, whose button comes with its API")
		Expect(t.text("header")()).NotTo(ContainSubstring("Terminal"))
		t.press("Marketplace")
		t.press("Install Terminals")
		t.confirm("Install")
		t.press("Terminal")
		t.runs("kubectl get databases -o name", "database.databases.example.com/orders")
		t.isAccessible()
		t.press("Close the terminal")
		Eventually(func() ([]terminal.Terminal, error) {
			var list terminal.TerminalList
			err := tenant.List(ctx, &list)
			return list.Items, err
		}).Should(BeEmpty())

		By("uninstalling")
		t.press("PostgreSQL databases")
		t.press("Uninstall")
		t.shows("dialog", "1 object of databases.databases.example.com")
		t.confirm("Uninstall")
		t.lacks("nav", "Size planner")
		t.focus("Install")
		Expect(t.eval(`() => window.sameDocument`)()).To(BeTrue())
		t.note(func() { Expect(t.hosts).To(Equal(map[string]bool{stack.PortalURL(): true, stack.PagesURL(): true})) })
	})

	It("ends a terminal's shell when its user signs out", func() {
		tenant := newTerminalUser()
		t := tenant.browse()
		t.press("Terminal")
		t.runs("echo pid=$$ done-$?", "done-0")
		pid := lastNumber(gbytes.BufferWithBytes([]byte(must(t.text(".xterm-rows")()).(string))), "pid")
		Expect(alive(pid)()).To(BeTrue())
		// The page gets no chance to clear up.
		must(t.eval(`() => fetch("/api/session", {method: "DELETE", headers: {"X-Souk-Key": localStorage["souk.key"]}})`)())
		Eventually(alive(pid)).Should(BeFalse())
		Eventually(tenant.all).WithArguments(terminal.GroupVersion.String(), "Terminal").Should(BeEmpty())
	})

	It("shows a second tenant nothing of the first", func() {
		first := newTenant()
		second := stack.enter(localstack.Globex, localstack.GlobexAdmin)
		first.install("databases.example.com")
		mine, theirs := first.browse(), second.browse()
		mine.shows("nav", "Databases")
		theirs.focus("Install PostgreSQL databases")
		Expect(theirs.text("nav a")()).To(Equal("Marketplace\nMembers"))
		theirs.press("Switch workspace: globex")
		theirs.shows("dialog", "root:orgs:globex")
		Expect(theirs.text("dialog li")()).NotTo(SatisfyAny(ContainSubstring("acme"), ContainSubstring("tenant-")))

		theirs.visit(stack.PortalURL() + "/workspaces/" + first.Path.String() + "#/databases")
		theirs.shows("main", "You may not enter "+first.Path.String())
		theirs.focus("globex root:orgs:globex")
		theirs.isAccessible()
		for _, api := range []string{"kcp%s/apis/databases.example.com/v1/databases", "marketplace%s" + entriesPath, "content%s" + contentPath} {
			status := `path => fetch(path, {headers: {"X-Souk-Key": localStorage["souk.key"]}}).then(r => r.status)`
			path := "/api/" + fmt.Sprintf(api, first.Path.RequestPath())
			Expect([]any{must(mine.eval(status, path)()), must(theirs.eval(status, path)())}).To(HaveExactElements(BeEquivalentTo(200), BeEquivalentTo(403)))
		}
	})

	It("switches to an account, which has pages of its own, also on a narrow screen", func() {
		org := newTenant()
		account := stack.newWorkspace(org.Path.Join("shop"), localstack.TenantType, localstack.AcmeAdmin)
		account.install("certificates.example.com")
		t := org.browse()
		t.resize(360, 700)
		t.shows(".card", "Certificates")
		t.isAccessible()
		_, name := org.Path.Split()
		t.press("Switch workspace: " + name)
		t.focus("shop " + account.Path.String())
		t.isAccessible()
		t.press("shop " + account.Path.String())
		t.shows(".switcher", "shop")
		t.shows(".card", "Installed")
		t.press("Dark theme")
		t.press("Navigation")
		t.isAccessible()
		t.press("Certificate guide")
		Expect(t.frame(account.Path.String()).eval(`() => document.documentElement.style.colorScheme`)()).To(Equal("dark"))
	})

	It("says why a user may not bind, and accepts exactly the claims, also later ones", func() {
		provider, tenant, group := newProvider(), newTenant(), newGroup()
		entry := provider.publish(group, "{resource: configmaps, all: true}")
		provider.apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: bind}, rules: []}")
		tenant.grant(localstack.GlobexAdmin, "{apiGroups: [''], resources: [events], verbs: [list]}")
		address := stack.PortalURL() + "/workspaces/" + tenant.Path.String() + "#/marketplace/" + entry
		t, guest := tenant.browse(), tenant.as(localstack.GlobexAdmin).browse()
		for visitor, reason := range map[*tab]string{t: "its provider has not allowed you to", guest: "Ask one of its admins"} {
			visitor.visit(address)
			visitor.press("Install")
			visitor.shows("dialog", reason)
			Expect(visitor.text("dialog footer button")()).To(Equal("Close"))
			visitor.escape()
		}

		provider.allowBinding()
		Eventually(func() result { return tenant.marketplace("install", entry, "--dry-run") }).Should(printing("dry run"))
		t.press("Install")
		t.confirm("Install")
		tenant.sees(entry, inPhase(marketplace.PhaseInstalled), HaveField("Status.UnacceptedClaims", BeEmpty()))
		provider.export(group, group, "{resource: configmaps, all: true}", "{resource: secrets, all: true}")
		t.press("Review the access")
		t.shows("dialog", "all Secrets")
		Expect(t.text(`dialog [aria-label^="The provider asks to"]`)()).NotTo(ContainSubstring("ConfigMaps"))
		t.confirm("Grant the access")
		t.lacks("main", "Review the access")
		Expect(tenant.raw("APIBinding", group).Object["spec"]).To(HaveKeyWithValue("permissionClaims", ConsistOf(
			HaveKeyWithValue("resource", "configmaps"), HaveKeyWithValue("resource", "secrets"))))
	})

	It("keeps the search and filters in the URL, and draws few of 1,000 entries", func() {
		tenant := newTenant()
		list := must(tenant.get(entriesPath)()).list()
		model := list.Items[0]
		list.Items = nil
		for i := range 1000 {
			entry := model.DeepCopy()
			entry.Name, entry.Spec.DisplayName, entry.Spec.Tags = fmt.Sprint("entry-", i), fmt.Sprint("Café ", i), []string{fmt.Sprint("tag ", i%2)}
			list.Items = append(list.Items, *entry)
		}
		// Publishing as many would store them in every tenant of the shared stack.
		catalog := newOrigin(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("watch") {
				w.(http.Flusher).Flush()
				hanging(w, r)
			} else {
				_ = json.NewEncoder(w).Encode(list)
			}
		})
		t := tenant.signIn(startReplica(localstack.Portal, "--marketplace-url="+catalog.URL).url)
		t.shows("main", "1,000 offerings")
		cards := t.eval(`() => document.querySelectorAll(".card").length`)
		Expect(cards()).To(BeEquivalentTo(48))
		must(t.eval(`() => document.querySelector(".more").scrollIntoView()`)())
		Eventually(cards).Should(BeEquivalentTo(96))

		t.fill("Search", "CAFE 99")
		t.choose("Tag", "tag 1")
		t.shows("main", "14 of 1,000")
		Expect(must(t.Info()).URL).To(HaveSuffix("#/marketplace?q=CAFE+99&tag=tag+1"))
		Expect(t.Reload()).To(Succeed())
		t.press("Café 999")
		t.shows("h1", "Café 999")
		Expect(t.NavigateBack()).To(Succeed())
		t.shows("main", "14 of 1,000")
		t.fill("Search", strings.Repeat("(", 3))
		t.press("Clear the search and filters")
		t.shows("[role=status]", "1,000 offerings")
	})

	It("says when the marketplace is away, and catches up with what it missed", func() {
		provider, t := newProvider(), newTenant().browse()
		t.shows(".card", "PostgreSQL")
		process := pause(virtualWorkspace)
		t.shows("main", "This may be out of date", "PostgreSQL")
		provider.emptyExport("late")
		provider.metadata("team", "Latecomers")
		provider.offer("late", "team")
		Expect(process.Start(ctx)).To(Succeed())
		t.shows(".card", "Latecomers")
		t.lacks("main", "out of date")
	})
})
