package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("The portal's marketplace", Label("portal"), Ordered, ContinueOnFailure, func() {
	BeforeAll(NeedBrowser)

	It("takes a newcomer from the marketplace to a provider's page, a resource and a terminal, without a reload", func() {
		tenant := NewTenant()
		t := tenant.Browse()
		Must(t.Script(`() => { window.sameDocument = true }`)())
		t.Shows(".card", "PostgreSQL databases", "Certificates")
		Eventually(t.Text("nav a")).Should(Equal("Home\nMarketplace\nMembers"))
		t.Photograph("marketplace")

		By("reading about an offering, and installing it")
		t.Press("PostgreSQL databases")
		t.Shows("main", "by Data Team", "root:providers:databases", "Handbook", "data@example.com", "databases.databases.example.com")
		t.IsAccessible()
		t.Press("Install")
		t.Shows("dialog", "Read, create, change and delete all Secrets in this workspace.", "adds the kind Database")
		t.Focus("Install")
		t.Photograph("install")
		t.Confirm("Install")
		t.Shows(".page-head", "Installed")
		Eventually(t.Script(`() => document.activeElement.closest("main") !== null`)).Should(BeTrue(), "the focus stays in the page")
		Expect(tenant.Marketplace("list", "--installed")).To(Printing("databases.example.com"))

		By("using its micro-frontend, which leads on to its resources")
		t.Press("Size planner")
		page := t.Frame(tenant.Path.String())
		t.IsAccessible()
		manifest := Must(page.Text("pre")())
		Must(page.Script(`() => document.querySelector("button").click()`)())
		t.Shows("main", "No Database objects yet")
		t.Press("Create")
		t.Press("YAML")
		t.Paste(manifest.(string))
		t.Press("Create")
		t.Shows("h1", "orders")
		t.Press("Databases")
		t.Shows("tbody", "orders")
		t.IsAccessible()

		By("opening a terminal, whose button comes with its API")
		Expect(t.Text("header")()).NotTo(ContainSubstring("Terminal"))
		t.Press("Marketplace")
		t.Press("Install Terminals")
		t.Confirm("Install")
		t.Press("Terminal")
		t.Runs("kubectl get databases -o name", "database.databases.example.com/orders")
		t.Photograph("terminal")
		t.Press("Close the terminal")
		t.Confirm("End it")
		Eventually(func() ([]terminal.Terminal, error) {
			var list terminal.TerminalList
			err := tenant.List(Ctx, &list)
			return list.Items, err
		}).Should(BeEmpty())

		By("uninstalling")
		t.Press("PostgreSQL databases")
		t.Press("Uninstall")
		t.Shows("dialog", "1 object of databases.databases.example.com")
		t.Confirm("Uninstall")
		t.Lacks("nav", "Size planner")
		t.Focus("Install")
		Expect(t.Script(`() => window.sameDocument`)()).To(BeTrue())
		t.Note(func() { Expect(t.Hosts).To(Equal(map[string]bool{Shared.PortalURL(): true, Shared.PagesURL(): true})) })
	})

	It("ends a terminal's shell when its user signs out", func() {
		tenant := NewTerminalUser()
		t := tenant.Browse()
		t.Press("Terminal")
		t.Runs("echo pid=$$ done-$?", "done-0")
		pid := LastNumber(gbytes.BufferWithBytes([]byte(Must(t.Text(".xterm-rows")()).(string))), "pid")
		Expect(Alive(pid)()).To(BeTrue())
		// The page gets no chance to clear up.
		Must(t.Script(`() => fetch("/api/session", {method: "DELETE", headers: {"X-Souk-Key": localStorage["souk.key"]}})`)())
		Eventually(Alive(pid)).Should(BeFalse())
		Eventually(tenant.All).WithArguments(terminal.GroupVersion.String(), "Terminal").Should(BeEmpty())
	})

	It("shows a second tenant nothing of the first", func() {
		first := NewTenant()
		second := Shared.Enter(localstack.Globex, localstack.GlobexAdmin)
		first.Install("databases.example.com")
		mine, theirs := first.Browse(), second.Browse()
		mine.Shows("nav", "Databases")
		theirs.Focus("Install PostgreSQL databases")
		Eventually(theirs.Text("nav a")).Should(Equal("Home\nMarketplace\nMembers"))
		theirs.Press("Switch workspace: globex")
		theirs.Shows("dialog", "root:orgs:globex")
		Expect(theirs.Text("dialog li")()).NotTo(SatisfyAny(ContainSubstring("acme"), ContainSubstring("tenant-")))

		theirs.Visit(Shared.PortalURL() + "/workspaces/" + first.Path.String() + "#/databases")
		theirs.Shows("main", "You may not enter "+first.Path.String())
		theirs.Focus("globex root:orgs:globex")
		theirs.IsAccessible()
		for _, api := range []string{"kcp%s/apis/databases.example.com/v1/databases", "marketplace%s" + EntriesPath, "content%s" + ContentPath} {
			status := `path => fetch(path, {headers: {"X-Souk-Key": localStorage["souk.key"]}}).then(r => r.status)`
			path := "/api/" + fmt.Sprintf(api, first.Path.RequestPath())
			Expect([]any{Must(mine.Script(status, path)()), Must(theirs.Script(status, path)())}).To(HaveExactElements(BeEquivalentTo(200), BeEquivalentTo(403)))
		}
	})

	It("switches to an account, which has pages of its own, also on a narrow screen", func() {
		org := NewTenant()
		account := Shared.NewWorkspace(org.Path.Join("shop"), localstack.TenantType, localstack.AcmeAdmin)
		account.Install("certificates.example.com")
		t := org.Browse()
		t.Resize(360, 700)
		t.Shows(".card", "Certificates")
		t.IsAccessible()
		_, name := org.Path.Split()
		t.Press("Switch workspace: " + name)
		t.Focus("shop " + account.Path.String())
		t.IsAccessible()
		t.Press("shop " + account.Path.String())
		t.Shows(".switcher", "shop")
		t.Shows("main", "Installed", "Certificates")
		t.Press("Dark theme")
		t.Press("Navigation")
		t.IsAccessible()
		t.Press("Certificate guide")
		Expect(t.Frame(account.Path.String()).Script(`() => document.documentElement.style.colorScheme`)()).To(Equal("dark"))
	})

	It("says why a user may not bind, and accepts exactly the claims, also later ones", func() {
		provider, tenant, group := NewProvider(), NewTenant(), NewGroup()
		entry := provider.Publish(group, "{resource: configmaps, all: true}")
		provider.ApplyYAML("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: bind}, rules: []}")
		tenant.Grant(localstack.GlobexAdmin, "{apiGroups: [''], resources: [events], verbs: [list]}")
		address := Shared.PortalURL() + "/workspaces/" + tenant.Path.String() + "#/marketplace/" + entry
		t, guest := tenant.Browse(), tenant.AsUser(localstack.GlobexAdmin).Browse()
		guest.Visit(address)
		guest.Shows("main", "ConfigMaps")
		t.Visit(address)
		t.Press("Install")
		t.Shows("dialog", "gives access on request")
		t.Escape()
		Expect(guest.Text("main button")()).To(BeEmpty())

		provider.AllowBinding()
		Eventually(func() Result { return tenant.Marketplace("install", entry, "--dry-run") }).Should(Printing("dry run"))
		t.Press("Install")
		t.Confirm("Install")
		tenant.Sees(entry, InPhase(marketplace.PhaseInstalled), HaveField("Status.UnacceptedClaims", BeEmpty()))
		provider.MakeExport(group, group, "{resource: configmaps, all: true}", "{resource: secrets, all: true}")
		t.Press("Review the access")
		t.Shows("dialog", "all Secrets")
		Expect(t.Text(`dialog [aria-label^="The provider asks to"]`)()).NotTo(ContainSubstring("ConfigMaps"))
		t.Confirm("Grant the access")
		t.Lacks("main", "Review the access")
		Expect(tenant.Raw("APIBinding", group).Object["spec"]).To(HaveKeyWithValue("permissionClaims", ConsistOf(
			HaveKeyWithValue("resource", "configmaps"), HaveKeyWithValue("resource", "secrets"))))
	})

	It("keeps the search and filters in the URL, and draws few of 1,000 entries", func() {
		tenant := NewTenant()
		list := Must(tenant.Fetching(EntriesPath)()).List()
		model := list.Items[slices.IndexFunc(list.Items, func(e marketplace.MarketplaceEntry) bool { return strings.HasPrefix(e.Name, "databases.example.com") })]
		list.Items = nil
		for i := range 1000 {
			entry := model.DeepCopy()
			entry.Name, entry.Spec.DisplayName, entry.Spec.Tags = fmt.Sprint("entry-", i), fmt.Sprint("Café ", i), []string{fmt.Sprint("tag ", i%2)}
			list.Items = append(list.Items, *entry)
		}
		// Publishing as many would store them in every tenant of the shared stack.
		catalog := NewOrigin(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("watch") {
				w.(http.Flusher).Flush()
				Hanging(w, r)
			} else {
				_ = json.NewEncoder(w).Encode(list)
			}
		})
		t := tenant.SignIn(StartReplica(localstack.Portal, "--marketplace-url="+catalog.URL).URL)
		t.Shows("main", "1,000 offerings")
		cards := t.Script(`() => document.querySelectorAll(".card").length`)
		Expect(cards()).To(BeEquivalentTo(48))
		Must(t.Script(`() => document.querySelector(".more").scrollIntoView()`)())
		Eventually(cards).Should(BeEquivalentTo(96))

		t.ReportKeystrokes("Search", "cafe 9", "1,000 offerings")
		t.Fill("Search", "CAFE 99")
		t.Choose("Tag", "tag 1")
		t.Shows("main", "14 of 1,000")
		Expect(Must(t.Info()).URL).To(HaveSuffix("#/marketplace?q=CAFE+99&tag=tag+1"))
		Expect(t.Reload()).To(Succeed())
		t.Press("Café 999")
		t.Shows("h1", "Café 999")
		Expect(t.NavigateBack()).To(Succeed())
		t.Shows("main", "14 of 1,000")
		t.Fill("Search", strings.Repeat("(", 3))
		t.Press("Clear the search and filters")
		t.Shows("[role=status]", "1,000 offerings")
	})

	It("says when the marketplace is away, and catches up with what it missed", func() {
		provider, t := NewProvider(), NewTenant().Browse()
		t.Shows(".card", "PostgreSQL")
		process := Pause(VirtualWorkspace)
		t.Shows("main", "This may be out of date", "PostgreSQL")
		provider.EmptyExport("late")
		provider.Metadata("team", "Latecomers")
		provider.Offer("late", "team")
		Expect(process.Start(Ctx)).To(Succeed())
		t.Shows(".card", "Latecomers")
		t.Lacks("main", "out of date")
	})
})
