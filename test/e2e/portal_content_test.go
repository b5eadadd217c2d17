package e2e_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
)

// newMicroFrontend serves a page with the real Luigi Client, which shows every message that it gets.
func newMicroFrontend() *origin {
	client := readFile(filepath.Join(repository, "web/node_modules/@luigi-project/client/luigi-client.js"))
	return newOrigin(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/client.js" {
			fmt.Fprint(w, client)
			return
		}
		fmt.Fprint(w, `<!doctype html><body><script>addEventListener("message", e => document.body.append(JSON.stringify(e.data)))</script>
<script src="/client.js"></script><script>LuigiClient.addInitListener(() => document.body.append("started at " + location.href), true)</script>`)
	})
}

var _ = Describe("The portal's navigation", Label("portal"), Ordered, ContinueOnFailure, func() {
	var tenant *workspace
	BeforeAll(needBrowser)
	BeforeEach(func() {
		tenant = newTenant()
		tenant.install(ui.ExportName)
	})

	It("follows content live, with its order, categories, texts, entities and placeholders, and loses only what is broken", func() {
		page, t := newMicroFrontend(), tenant.browse()
		tenant.content("good", nil, fmt.Sprintf(`{"name":"good","luigiConfigFragment":{"data":{"texts":[{"locale":"","textDictionary":{"first":"Reports"}}],"nodes":[`+
			`{"entityType":"main","pathSegment":"later","label":"Later","order":30,"url":"%[1]s/later","category":"Tools"},`+
			`{"entityType":"main","pathSegment":"reports","label":"{{first}}","order":5,"url":"%[1]s/{context.organization}","defineEntity":{"id":"report"}},`+
			`{"entityType":"main","pathSegment":"script","label":"Script","url":"javascript:alert(1)"}]}}}`, page.URL))
		tenant.content("addition", nil, withNodes(`{"entityType":"main.report","pathSegment":"monthly","label":"Monthly","url":"`+page.URL+`/monthly"}`))
		tenant.content("grabbing", nil, withNodes(`{"entityType":"main","pathSegment":":all","url":"`+page.URL+`"},`+
			`{"entityType":"main","pathSegment":"members","label":"Imitation","url":"`+page.URL+`/imitation"}`))
		Eventually(t.text("nav a, nav .category")).Should(Equal("Reports\nMarketplace\nTools\nLater\nImitation\nSettings\nMembers"))
		t.press("2 pages left out")
		t.shows("dialog", `"Script" is left out`, `":all" is left out`)
		t.escape()

		_, organization := tenant.Path.Split()
		t.press("Reports")
		t.frame("started at " + page.URL + "/" + organization)
		t.press("Monthly")
		t.frame("started at " + page.URL + "/monthly")
		Expect(t.Reload()).To(Succeed())
		t.frame("started at " + page.URL + "/monthly")
		t.press("Members")
		t.shows("main", "Who has which role")
		t.press("Souk")
		t.shows("h1", "Marketplace")

		t.press("Imitation")
		t.frame("/imitation")
		tenant.remove(&ui.ContentConfiguration{}, "grabbing")
		t.shows("h1", "Page not found")
		Eventually(t.eval(`() => frames.length`)).Should(BeEquivalentTo(0))
		t.isAccessible()
	})

	It("shows a page's modals, alerts and questions, and guards its unsaved work", func() {
		page, t := newMicroFrontend(), tenant.browse()
		tenant.content("pages", nil, withNodes(`{"entityType":"main","pathSegment":"form","label":"Form","url":"`+page.URL+`/form"},`+
			`{"entityType":"main","pathSegment":"help","url":"`+page.URL+`/help"}`))
		t.press("Form")
		inner := t.frame("started at")
		must(inner.eval(`() => { LuigiClient.uxManager().showConfirmationModal({body: "<img src=x>Sure?"}).then(() => document.body.append("agreed")) }`)())
		t.shows("dialog", "<img src=x>Sure?")
		t.confirm("Yes")
		t.frame("agreed")
		must(inner.eval(`() => { LuigiClient.uxManager().showAlert({text: "<b>Saved</b>", type: "success"}) }`)())
		t.shows(".notices", "<b>Saved</b>")

		store := `size => LuigiClient.storageManager().setItem("k", "x".repeat(size)).then(() => "kept", String)`
		Expect([]any{must(inner.eval(store, 10)()), must(inner.eval(store, 2<<20)())}).To(HaveExactElements("kept", ContainSubstring("full")))

		must(inner.eval(`() => { LuigiClient.linkManager().openAsModal("/help", {title: "Some help"}) }`)())
		t.shows("[role=dialog]", "Some help")
		t.frame("started at " + page.URL + "/help")
		t.press("close")
		t.lacks("main", "Some help")

		must(inner.eval(`() => { LuigiClient.uxManager().setDirtyStatus(true); return LuigiClient.linkManager().pathExists("/help") }`)())
		t.press("Dark theme")
		t.press("Members")
		t.confirm("Stay")
		t.frame("agreed")
		t.press("Members")
		t.confirm("Leave")
		t.shows("h1", "Members")
	})

	It("gives the token only to the pages of an origin that the operator allows", func() {
		trusted, other, token := newMicroFrontend(), newMicroFrontend(), tenant.Config.BearerToken
		tenant.content("pages", nil, withNodes(`{"entityType":"main","pathSegment":"trusted","label":"Trusted","url":"`+trusted.URL+`/","children":[`+
			`{"pathSegment":"other","label":"Other","url":"`+other.URL+`/?t={context.token}{token}"}]}`))
		t := tenant.browse()
		t.press("Trusted")
		Expect(t.frame("started at").text("body")()).To(SatisfyAll(ContainSubstring(tenant.Path.String()), Not(ContainSubstring(token))))

		setFor(localstack.Portal, "tokenOrigins="+trusted.URL)
		Eventually(t.eval(`() => fetch("/api/session", {headers: {"X-Souk-Key": localStorage["souk.key"]}}).then(r => r.text())`)).Should(ContainSubstring(trusted.URL))
		Expect(t.Reload()).To(Succeed())
		Expect(t.frame(token).eval(`() => LuigiClient.getContext().token`)()).To(Equal(token))

		By("having the other page open the trusted one beside itself, and then try to stay under its route")
		t.press("Other")
		inner := t.frame("started at " + other.URL)
		Expect(inner.text("body")()).NotTo(ContainSubstring(token))
		must(inner.eval(`() => { LuigiClient.linkManager().openAsModal("/trusted") }`)())
		Expect(t.frame("started at " + trusted.URL).text("body")()).NotTo(ContainSubstring(token))
		must(inner.eval(`() => { LuigiClient.linkManager().withoutSync().navigate("/trusted") }`)())
		Eventually(t.eval(`() => [...document.querySelectorAll("iframe")].map(frame => frame.src)`)).Should(ConsistOf(trusted.URL + "/"))

		By("replaying the cookie, which browsers also send to the host's other ports")
		cookie := must(t.Cookies([]string{stack.PortalURL()}))[0]
		Expect(get(http.DefaultClient, stack.PortalURL()+"/api/session", "Cookie: "+cookie.Name+"="+cookie.Value)()).To(haveCode(http.StatusUnauthorized))
	})

	It("keeps a hostile provider's text, links and icons inert", func() {
		provider, group, spy := newAuthor(), newGroup(), newOrigin(http.NotFound)
		markup := `<img src=x onerror="window.owned=1"><script>window.owned=1</script>`
		icon := "data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(fmt.Appendf(nil,
			`<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="fetch('%s');top.owned=1"><script>fetch('%[1]s')</script></svg>`, spy.URL))
		provider.export(group, group)
		provider.apply(`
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
		entry := provider.offer(group, "team")
		provider.content("page", forExport(group, ui.EntityOrganization), withNodes(fmt.Sprintf(
			`{"entityType":"main","pathSegment":"a","label":%[1]q,"icon":%[2]q,"category":{"label":%[1]q},"context":{"resourceDefinition":{"group":%[3]q,"kind":"Widget"}}},`+
				`{"entityType":"main","label":"Out","externalLink":{"url":"javascript:window.owned=1"}},`+
				`{"entityType":"main","pathSegment":"b","label":"Component","url":"%[4]s/c.js","webcomponent":true},`+
				`{"entityType":"main","pathSegment":"c","label":"Mirror","url":"%[5]s/"}`, markup, icon, group, spy.URL, stack.PortalURL())))

		t := tenant.browse()
		t.shows(".card", markup)
		t.press("Install " + markup)
		t.shows("dialog h2", markup)
		t.confirm("Install")
		t.shows("nav", markup, "3 pages left out")
		t.visit(stack.PortalURL() + "/workspaces/" + tenant.Path.String() + "#/marketplace/" + entry)
		t.shows("main", "by "+markup, "Docs", "Tabbed")
		Eventually(t.eval(`() => document.querySelector("img.emblem").naturalWidth`)).Should(BeEquivalentTo(9))
		Expect(t.eval(`() => [...document.links].map(a => a.href).filter(url => !url.startsWith(location.origin))`)()).To(ConsistOf("mailto:a@example.com%3Fbody%3Dx"))
		t.press("Dark theme")
		t.press(markup)
		t.shows("h1", markup)

		By("planting markup, which the policy keeps from running")
		Expect(t.eval(`markup => new Promise(blocked => {
			addEventListener("securitypolicyviolation", e => blocked(e.effectiveDirective));
			document.body.insertAdjacentHTML("beforeend", markup);
		})`, markup)()).To(Equal("script-src-attr"))
		Expect(t.eval(`() => window.owned ?? 0`)()).To(BeEquivalentTo(0))
		Expect(spy.header("Accept")()).To(BeEmpty())
	})

	It("shows only the chosen key of a Secret, and only when asked", func() {
		tenant.apply("{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: login}, stringData: {user: shown-user, password: hidden-password}}")
		tenant.content("list", nil, withNodes(`{"entityType":"main","pathSegment":"logins","label":"Logins","url":"/assets/portal-ui-wc.js#generic-list-view","webcomponent":{"selfRegistered":true},`+
			`"context":{"resourceDefinition":{"group":"","version":"v1","plural":"secrets","kind":"Secret","scope":"Namespaced",`+
			`"ui":{"listView":{"fields":[{"label":"User","property":"data","propertyField":{"key":"user","transform":["decode"]}}]}}}}}`))
		t := tenant.browse()
		anyOf := func(values ...string) OmegaMatcher {
			for _, value := range values {
				values = append(values, base64.StdEncoding.EncodeToString([]byte(value)))
			}
			return MatchRegexp(strings.Join(values, "|"))
		}
		for _, link := range []string{"Logins", "login"} {
			t.press(link)
			t.shows("h1", link)
			t.focus("Show")
			Expect(t.HTML()).NotTo(anyOf("shown-user", "hidden-password"))
			t.press("Show")
			t.shows("main", "shown-user")
			Expect(t.HTML()).NotTo(anyOf("hidden-password"))
		}
	})

	DescribeTable("lists, shows, creates and deletes resources", func(definition, child string) {
		tenant.install("databases.example.com")
		tenant.content("list", nil, withNodes(`{"entityType":"main","pathSegment":"stores","label":"Stores","url":"/assets/portal-ui-wc.js#generic-list-view",`+
			`"webcomponent":{"selfRegistered":true},"children":[`+child+`],"context":{"resourceDefinition":{`+definition+`,"scope":"Namespaced",`+
			`"readyCondition":{"jsonPathExpression":"spec.version"},"ui":{"listView":{"fields":[{"label":"Size","property":"spec.sizeGiB"}]}}}}}`))
		database := func(name, spec string) string {
			return "apiVersion: databases.example.com/v1\nkind: Database\nmetadata: {name: " + name + "}\nspec: {" + spec + "}\n"
		}
		t := tenant.browse()
		t.press("Stores")
		t.press("Create")
		for text, problem := range map[string]string{
			"kind: [":                             "line 1",
			"# A\n\napiVersion: v1\nkind: Secret": "line 3 must have apiVersion databases.example.com/v1",
			database("a", "") + "---\n" + database("b", "sizeGiB: 0"):             "spec.sizeGiB",
			database("a", "") + "---\n" + database("a", ""):                       "same metadata.name",
			database("a", "") + "---\n" + database("b, resourceVersion: '7'", ""): "metadata.resourceVersion",
			database("a", "size: 1"):                                              `unknown field "spec.size"`,
		} {
			t.fill("YAML", text)
			t.press("Create")
			t.shows("dialog [role=alert]", problem)
		}
		t.fill("YAML", strings.ReplaceAll("\ufeff---\n"+database("a", "sizeGiB: 7, version: '17'")+"---\n"+database("b", "sizeGiB: 9007199254740993")+"---\n", "\n", "\r\n"))
		t.confirm("Create")
		Eventually(t.text("tbody tr")).Should(MatchRegexp(`^a\s+default\s+Ready\s+7\s[^\n]*\s+b\s+default\s+Not ready`))
		Expect(tenant.kubectl("", "get", "database", "b", "-o=jsonpath={.spec.sizeGiB}")).To(printing("9007199254740993"))

		t.press("Delete b")
		t.confirm("Delete")
		t.lacks("tbody", "Not ready")
		t.press("a")
		t.shows("pre", "sizeGiB: 7")
		Expect(tenant.kubectl("", "patch", "database", "a", "--type=merge", `-p={"spec":{"sizeGiB":8}}`)).To(printing("patched"))
		t.shows("pre", "sizeGiB: 8")
		t.isAccessible()
		t.press("Delete")
		t.confirm("Delete")
		t.shows("main", "No Database objects yet")
	},
		Entry("by group and plural", `"group":"databases.example.com","plural":"databases","kind":"Database"`, ""),
		Entry("by the gateway's names", `"apiGroup":"databases_example_com","version":"v1","entity":"Database","entityCollection":"Databases"`,
			`{"pathSegment":":id","hideFromNav":true,"defineEntity":{"id":"store"}}`),
	)
})
