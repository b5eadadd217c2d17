package e2e_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

// newMicroFrontend serves a page with the real Luigi Client, which shows every message that it gets.
func newMicroFrontend() *Origin { return NewOrigin(microFrontend()) }

func microFrontend() http.HandlerFunc {
	client := ReadFile(filepath.Join(Repository, "web/node_modules/@luigi-project/client/luigi-client.js"))
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/client.js" {
			fmt.Fprint(w, client)
			return
		}
		fmt.Fprint(w, `<!doctype html><body><script>addEventListener("message", e => document.body.append(JSON.stringify(e.data)))</script>
<script src="/client.js"></script><script>LuigiClient.addInitListener(() => document.body.append("started at " + location.href), true)</script>`)
	}
}

var _ = Describe("The portal's navigation", Label("portal"), Ordered, ContinueOnFailure, func() {
	var tenant *Workspace
	BeforeAll(NeedBrowser)
	BeforeEach(func() {
		tenant = NewTenant()
		tenant.Install(ui.ExportName)
	})

	It("follows content live, with its order, categories, texts, entities and placeholders, and loses only what is broken", func() {
		page, t := newMicroFrontend(), tenant.Browse()
		tenant.Content("good", nil, fmt.Sprintf(`{"name":"good","luigiConfigFragment":{"data":{"texts":[{"locale":"","textDictionary":{"first":"Reports"}}],"nodes":[`+
			`{"entityType":"main","pathSegment":"later","label":"Later","order":30,"url":"%[1]s/later","category":"Tools"},`+
			`{"entityType":"main","pathSegment":"reports","label":"{{first}}","order":5,"url":"%[1]s/{context.organization}","defineEntity":{"id":"report"}},`+
			`{"entityType":"main","pathSegment":"script","label":"Script","url":"javascript:alert(1)"}]}}}`, page.URL))
		tenant.Content("addition", nil, WithNodes(`{"entityType":"main.report","pathSegment":"monthly","label":"Monthly","url":"`+page.URL+`/monthly"}`))
		tenant.Content("grabbing", nil, WithNodes(`{"entityType":"main","pathSegment":":all","url":"`+page.URL+`"},`+
			`{"entityType":"main","pathSegment":"members","label":"Imitation","url":"`+page.URL+`/imitation"}`))
		Eventually(t.Text("nav a, nav .category")).Should(Equal("Home\nReports\nMarketplace\nTools\nLater\nImitation\nPortal content\nContentConfigurations\nSettings\nMembers"))
		t.Press("2 pages left out")
		t.Shows("dialog", `"Script" is left out`, `":all" is left out`)
		t.Escape()

		_, organization := tenant.Path.Split()
		t.Press("Reports")
		t.Frame("started at " + page.URL + "/" + organization)
		t.Press("Monthly")
		t.Frame("started at " + page.URL + "/monthly")
		Expect(t.Reload()).To(Succeed())
		t.Frame("started at " + page.URL + "/monthly")
		t.Press("Members")
		t.Shows("main", "Who has which role")
		t.Press("Souk")
		t.Shows("h1", organization)

		t.Press("Imitation")
		t.Frame("/imitation")
		tenant.Remove(&ui.ContentConfiguration{}, "grabbing")
		t.Shows("h1", "Page not found")
		Eventually(t.Script(`() => frames.length`)).Should(BeEquivalentTo(0))
		t.IsAccessible()
	})

	It("shows a page's modals, alerts and questions, and guards its unsaved work", func() {
		page, t := newMicroFrontend(), tenant.Browse()
		tenant.Content("pages", nil, WithNodes(`{"entityType":"main","pathSegment":"form","label":"Form","url":"`+page.URL+`/form"},`+
			`{"entityType":"main","pathSegment":"help","url":"`+page.URL+`/help"}`))
		t.Press("Form")
		inner := t.Frame("started at")
		Must(inner.Script(`() => { LuigiClient.uxManager().showConfirmationModal({body: "<img src=x>Sure?"}).then(() => document.body.append("agreed")) }`)())
		t.Shows("dialog", "<img src=x>Sure?")
		t.Confirm("Yes")
		t.Frame("agreed")
		Must(inner.Script(`() => { LuigiClient.uxManager().showAlert({text: "<b>Saved</b>", type: "success"}) }`)())
		t.Shows(".notices", "<b>Saved</b>")

		store := `size => LuigiClient.storageManager().setItem("k", "x".repeat(size)).then(() => "kept", String)`
		Expect([]any{Must(inner.Script(store, 10)()), Must(inner.Script(store, 2<<20)())}).To(HaveExactElements("kept", ContainSubstring("full")))

		Must(inner.Script(`() => { LuigiClient.linkManager().openAsModal("/help", {title: "Some help"}) }`)())
		t.Shows("[role=dialog]", "Some help")
		t.Frame("started at " + page.URL + "/help")
		t.Press("close")
		t.Lacks("main", "Some help")

		Must(inner.Script(`() => { LuigiClient.uxManager().setDirtyStatus(true); return LuigiClient.linkManager().pathExists("/help") }`)())
		t.Press("Dark theme")
		t.Press("Members")
		t.Confirm("Stay")
		t.Frame("agreed")
		t.Press("Members")
		t.Confirm("Leave")
		t.Shows("h1", "Members")
	})

	It("gives the token only to the pages of an origin that the operator allows", func() {
		trusted, other, token := newMicroFrontend(), newMicroFrontend(), tenant.Config.BearerToken
		tenant.Content("pages", nil, WithNodes(`{"entityType":"main","pathSegment":"trusted","label":"Trusted","url":"`+trusted.URL+`/","children":[`+
			`{"pathSegment":"other","label":"Other","url":"`+other.URL+`/?t={context.token}{token}"}]}`))
		t := tenant.Browse()
		t.Press("Trusted")
		Expect(t.Frame("started at").Text("body")()).To(SatisfyAll(ContainSubstring(tenant.Path.String()), Not(ContainSubstring(token))))

		SetFor(localstack.Portal, "tokenOrigins="+trusted.URL)
		Eventually(t.Script(`() => fetch("/api/session", {headers: {"X-Souk-Key": localStorage["souk.key"]}}).then(r => r.text())`)).Should(ContainSubstring(trusted.URL))
		Expect(t.Reload()).To(Succeed())
		Expect(t.Frame(token).Script(`() => LuigiClient.getContext().token`)()).To(Equal(token))

		By("having the other page open the trusted one beside itself, and then try to stay under its route")
		t.Press("Other")
		inner := t.Frame("started at " + other.URL)
		Expect(inner.Text("body")()).NotTo(ContainSubstring(token))
		Must(inner.Script(`() => { LuigiClient.linkManager().openAsModal("/trusted") }`)())
		Expect(t.Frame("started at " + trusted.URL).Text("body")()).NotTo(ContainSubstring(token))
		Must(inner.Script(`() => { LuigiClient.linkManager().withoutSync().navigate("/trusted") }`)())
		Eventually(t.Script(`() => [...document.querySelectorAll("iframe")].map(frame => frame.src)`)).Should(ConsistOf(trusted.URL + "/"))

		By("replaying the cookie, which browsers also send to the host's other ports")
		cookie := Must(t.Cookies([]string{Shared.PortalURL()}))[0]
		Expect(Get(http.DefaultClient, Shared.PortalURL()+"/api/session", "Cookie: "+cookie.Name+"="+cookie.Value)()).To(HaveCode(http.StatusUnauthorized))
	})

	It("shares a frame within a viewGroup, keeps a parent selected, and waits for a page that hides its own indicator", func() {
		page, t := newMicroFrontend(), tenant.Browse()
		node := func(name, more string) string {
			return fmt.Sprintf(`{"entityType":"main","pathSegment":%q,"label":%[1]q,"url":"%s/%[1]s",%[3]s}`, name, page.URL, more)
		}
		tenant.Content("first", nil, WithNodes(node("one", `"viewGroup":"shared","keepSelectedForChildren":true,"children":[{"pathSegment":"below","label":"Below","url":"`+page.URL+`/below"}]`)))
		tenant.Content("second", nil, WithNodes(node("two", `"viewGroup":"shared"`)+","+node("busy", `"viewGroup":"own","loadingIndicator":{"hideAutomatically":false}`)))
		t.Press("one")
		t.Frame("started at " + page.URL + "/one")
		t.Press("two")
		Expect(t.Frame("luigi.navigate").Text("body")()).To(ContainSubstring("started at " + page.URL + "/one"))
		t.Go("/one/below")
		Eventually(t.Text("nav [aria-current]")).Should(Equal("one"))
		Expect(t.Text("nav")()).NotTo(ContainSubstring("Below"))

		t.Visit("about:blank")
		t.Visit(Shared.PortalURL() + "/workspaces/" + tenant.Path.String() + "#/busy")
		inner := t.Frame("started at " + page.URL + "/busy")
		t.Shows("main", "Loading the page")
		Must(inner.Script(`() => { LuigiClient.uxManager().hideLoadingIndicator() }`)())
		t.Lacks("main", "Loading the page")
	})

	It("offers a child workspace's kubeconfig on its page", func() {
		Shared.NewWorkspace(tenant.Path.Join("web"), localstack.TenantType, localstack.AcmeAdmin)
		tenant.Content("list", nil, WithNodes(`{"entityType":"main","pathSegment":"children","context":{"resourceDefinition":`+
			`{"group":"tenancy.kcp.io","plural":"workspaces","kind":"Workspace","ui":{"detailView":{"showDownloadKubeconfig":true}}}}}`))
		t := tenant.Browse()
		file := filepath.Join(t.Downloads(), "web.kubeconfig")
		t.Go("/children/web")
		t.Press("Download kubeconfig")
		Eventually(os.ReadFile).WithArguments(file).Should(ContainSubstring(tenant.Path.Join("web").String()))
	})

	It("runs a page on an https origin, and gives it the gateway's URL", func() {
		page := httptest.NewTLSServer(microFrontend())
		DeferCleanup(page.Close)
		SetFor(localstack.Portal, "gatewayURL=https://gateway.example")
		tenant.Content("pages", nil, WithNodes(`{"entityType":"main","pathSegment":"secure","label":"Secure","url":"`+page.URL+`/a"}`))
		t := tenant.SignIn(StartReplica(localstack.Portal).URL)
		t.Press("Secure")
		Expect(t.Frame("started at https://").Script(`() => LuigiClient.getContext()`)()).To(SatisfyAll(Not(HaveKey("token")),
			HaveKeyWithValue("portalContext", HaveKeyWithValue("crdGatewayApiUrl", SatisfyAll(HavePrefix("https://gateway.example/"), ContainSubstring(tenant.Path.String()))))))
	})

	It("says when a page hangs or fails, tries again, and follows its link to one object", func() {
		tenant.Install("databases.example.com")
		tenant.ApplyYAML("{apiVersion: databases.example.com/v1, kind: Database, metadata: {namespace: default, name: orders}, spec: {} }")
		page, t := NewOrigin(Hanging), tenant.Browse()
		tenant.Content("pages", nil, WithNodes(`{"entityType":"main","pathSegment":"slow","label":"Slow","url":"`+page.URL+`/"}`))
		t.Press("Slow")
		t.Shows("main", "takes too long to load")
		page.Serve(http.NotFound)
		t.Press("Try again")
		t.Shows("main", "has not answered the portal")
		page.Serve(microFrontend())
		t.Press("Try again")
		inner := t.Frame("started at")
		Expect(t.Text("main button")()).To(BeEmpty())
		Must(inner.Script(`() => { LuigiClient.linkManager().navigate("/databases/orders") }`)())
		t.Shows("main", "Database in the namespace default")
	})

	It("keeps a hostile provider's text, links and icons inert", func() {
		provider, group, spy := NewAuthor(), NewGroup(), NewOrigin(http.NotFound)
		markup := `<img src=x onerror="window.owned=1"><script>window.owned=1</script>`
		icon := "data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(fmt.Appendf(nil,
			`<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="fetch('%s');top.owned=1"><script>fetch('%[1]s')</script></svg>`, spy.URL))
		provider.MakeExport(group, group)
		provider.ApplyYAML(`
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: ProviderMetadata
metadata: {name: team}
spec:
  displayName: %[1]q
  description: %[1]q
  category: %[1]q
  tags: [%[1]q]
  icon: {light: {data: %[2]q}, dark: {url: "javascript:window.owned=1"}}
  contacts: [{displayName: %[1]q, email: "a@example.com?body=x"}]
  documentation: [{displayName: Docs, url: "javascript:window.owned=1"}, {displayName: Tabbed, url: " jav\tascript:window.owned=1"}, {displayName: Data, url: "data:text/html,x"}]
`, markup, icon)
		entry := provider.Offer(group, "team")
		provider.Content("page", ForExport(group, ui.EntityOrganization), WithNodes(fmt.Sprintf(
			`{"entityType":"main","pathSegment":"a","label":%[1]q,"icon":%[2]q,"category":{"label":%[1]q},"context":{"resourceDefinition":{"group":%[3]q,"kind":"Widget"}}},`+
				`{"entityType":"main","label":"Out","externalLink":{"url":"javascript:window.owned=1"}},`+
				`{"entityType":"main","pathSegment":"b","label":"Component","url":"%[4]s/c.js","webcomponent":true},`+
				`{"entityType":"main","pathSegment":"c","label":"Mirror","url":"%[5]s/"}`, markup, icon, group, spy.URL, Shared.PortalURL())))

		t := tenant.Browse()
		t.Shows(".card", markup)
		t.Press("Install " + markup)
		t.Shows("dialog h2", markup)
		t.Confirm("Install")
		t.Shows("nav", markup, "3 pages left out")
		t.Visit(Shared.PortalURL() + "/workspaces/" + tenant.Path.String() + "#/marketplace/" + entry)
		t.Shows("main", "by "+markup, "Docs", "Tabbed")
		Eventually(t.Script(`() => document.querySelector("img.emblem").naturalWidth`)).Should(BeEquivalentTo(9))
		Expect(t.Script(`() => [...document.links].map(a => a.href).filter(url => !url.startsWith(location.origin))`)()).To(ConsistOf("mailto:a@example.com%3Fbody%3Dx"))
		t.Press("Dark theme")
		t.Press(markup)
		t.Shows("h1", markup)

		By("planting markup, which the policy keeps from running")
		Expect(t.Script(`markup => new Promise(blocked => {
			addEventListener("securitypolicyviolation", e => blocked(e.effectiveDirective));
			document.body.insertAdjacentHTML("beforeend", markup);
		})`, markup)()).To(Equal("script-src-attr"))
		Expect(t.Script(`() => window.owned ?? 0`)()).To(BeEquivalentTo(0))
		Expect(spy.Header("Accept")()).To(BeEmpty())
	})

	It("shows only the chosen key of a Secret, and only when asked", func() {
		tenant.ApplyYAML("{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: login}, stringData: {user: shown-user, password: hidden-password}}")
		tenant.Content("list", nil, WithNodes(`{"entityType":"main","pathSegment":"logins","label":"Logins","url":"/assets/portal-ui-wc.js#generic-list-view","webcomponent":{"selfRegistered":true},`+
			`"context":{"resourceDefinition":{"group":"","version":"v1","plural":"secrets","kind":"Secret","scope":"Namespaced",`+
			`"ui":{"listView":{"fields":[{"label":"User","property":"data","propertyField":{"key":"user","transform":["decode"]}}]}}}}}`))
		t := tenant.Browse()
		anyOf := func(values ...string) OmegaMatcher {
			for _, value := range values {
				values = append(values, base64.StdEncoding.EncodeToString([]byte(value)))
			}
			return MatchRegexp(strings.Join(values, "|"))
		}
		for _, link := range []string{"Logins", "login"} {
			t.Press(link)
			t.Shows("h1", link)
			t.Focus("Show")
			Expect(t.HTML()).NotTo(anyOf("shown-user", "hidden-password"))
			t.Press("Show")
			t.Shows("main", "shown-user")
			Expect(t.HTML()).NotTo(anyOf("hidden-password"))
		}
	})

	DescribeTable("lists, shows, creates and deletes resources", func(definition, child string) {
		tenant.Install("databases.example.com")
		tenant.Content("list", nil, WithNodes(`{"entityType":"main","pathSegment":"stores","label":"Stores","url":"/assets/portal-ui-wc.js#generic-list-view",`+
			`"webcomponent":{"selfRegistered":true},"children":[`+child+`],"context":{"resourceDefinition":{`+definition+`,"scope":"Namespaced",`+
			`"readyCondition":{"jsonPathExpression":"spec.version"},"ui":{"listView":{"fields":[{"label":"Size","property":"spec.sizeGiB"}]}}}}}`))
		database := func(name, spec string) string {
			return "apiVersion: databases.example.com/v1\nkind: Database\nmetadata: {name: " + name + "}\nspec: {" + spec + "}\n"
		}
		t := tenant.Browse()
		t.Press("Stores")
		t.Press("Create")
		t.Press("YAML")
		for text, problem := range map[string]string{
			"kind: [":                             "line 1",
			"# A\n\napiVersion: v1\nkind: Secret": "line 3 must have apiVersion databases.example.com/v1",
			database("a", "") + "---\n" + database("b", "sizeGiB: 0"):             "Database b, line 9: spec.sizeGiB must be greater than or equal to 1",
			database("a", "") + "---\n" + database("a", ""):                       "same metadata.name",
			database("a", "") + "---\n" + database("b, resourceVersion: '7'", ""): "metadata.resourceVersion",
			database("a", "size: 1"):                                              "Database a, line 4: spec.size is no field",
		} {
			t.Paste(text)
			t.Press("Create")
			t.Shows("[role=alert]", problem)
		}
		t.Paste(strings.ReplaceAll("\ufeff---\n"+database("a", "sizeGiB: 7, version: '17'")+"---\n"+database("b", "sizeGiB: 9007199254740993")+"---\n", "\n", "\r\n"))
		t.Press("Create")
		Eventually(t.Text("tbody tr")).Should(MatchRegexp(`^a\s+default\s+Ready\s+7\s[^\n]*\s+b\s+default\s+Not ready`))
		Expect(tenant.Kubectl("", "get", "database", "b", "-o=jsonpath={.spec.sizeGiB}")).To(Printing("9007199254740993"))

		t.Press("Delete b")
		t.Confirm("Delete")
		t.Lacks("tbody", "Not ready")
		t.Press("a")
		t.Press("YAML")
		t.Shows("pre", "sizeGiB: 7")
		Expect(tenant.Kubectl("", "patch", "database", "a", "--type=merge", `-p={"spec":{"sizeGiB":8}}`)).To(Printing("patched"))
		t.Shows("pre", "sizeGiB: 8")
		t.IsAccessible()
		t.Press("Delete")
		t.Confirm("Delete")
		t.Shows("main", "No Database objects yet")
	},
		Entry("by group and plural", `"group":"databases.example.com","plural":"databases","kind":"Database"`, ""),
		Entry("by the gateway's names", `"apiGroup":"databases_example_com","version":"v1","entity":"Database","entityCollection":"Databases"`,
			`{"pathSegment":":id","hideFromNav":true,"defineEntity":{"id":"store"}}`),
	)
})
