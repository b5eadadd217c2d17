package e2e_test

import (
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
)

func pluginCommandSpecs(pw *pluginWorld) {
	It("lists, shows, installs, changes and uninstalls both kinds", func() {
		m := pw.newOwner()
		m.put("PluginDefinition", "tool", `{helmChart: %s, displayName: "Tool\e[2J", options: [{name: version, type: string}]}`, pw.toolAt("1.0.0"))
		Eventually(func() result { return m.plugins("list") }).Should(printing("Alerts", "the platform, once for each organization", `Tool\x1b[2J`, "your clusters"))
		Expect(m.plugins("show", "alerts")).To(printing("endpoint (string, required, matching ^https://): Where alerts are sent.", "replicas (int, default 1"))

		By("installing one of the platform's")
		Expect(m.plugins("install", "alerts", "--yes")).To(failWith("[endpoint]: this option is required", "--set NAME=VALUE"))
		Expect(m.plugins("install", "alerts", "--cluster=qa")).To(failWith("runs on the platform"))
		Expect(m.plugins("install", "alert")).To(failWith(`did you mean "alerts"?`))
		Expect(m.plugins("install", "alerts", "--set=replicas=two")).To(failWith("replicas: it must be an int"))
		args := []string{"install", "alerts", "--set=endpoint=https://a,replicas=3", "--set-file=auth.token=" + writeTemp([]byte("\ufeff"+hush+"\r\n"))}
		Expect(m.plugins(append(args, "--dry-run")...)).To(printing("This creates adminplugin/alerts", "dry run"))
		Expect(m.plugins(append(args, "--yes")...)).To(SatisfyAll(printing("Installed adminplugin/alerts"), Not(printing(hush))))
		values := pw.central.values(m.runs("alerts"))
		Expect(values()).To(SatisfyAll(HaveKeyWithValue("replicas", 1.0), HaveKeyWithValue("auth", HaveKeyWithValue("token", hush))))
		Expect(m.plugins("install", "alerts", "--set=replicas=2", "--yes")).To(printing("This changes adminplugin/alerts"))
		Expect(values()).To(SatisfyAll(HaveKeyWithValue("replicas", 2.0), HaveKeyWithValue("endpoint", "https://a,replicas=3"), HaveKey("auth")))
		Expect(m.plugins("show", "adminplugin/alerts", "-o=yaml")).To(SatisfyAll(printing("kind: AdminPlugin"), Not(printing(hush))))

		By("installing one's own")
		name := unique("own")
		Expect(m.plugins("install", "tool")).To(failWith("--cluster", "which has qa"))
		Expect(m.plugins("install", "tool", "--cluster=qa", "--name="+name, "--set=version=1", "--set=count=1", "--set=hosts=[a, b]", "--yes")).To(printing("Installed plugin/" + name))
		Expect(pw.qa.values(inDefault(name))()).To(Equal(map[string]any{"image": "approved:1.0.0", "version": "1", "count": 1.0, "hosts": []any{"a", "b"}}))
		Expect(m.plugins("install", "tool", "--set=extra={{ fail `no luck` }}", "--unset=count", "--yes")).To(failWith("no luck", "last good state"))
		Expect(m.plugins("install", "tool", "--selector=", "--name="+name+"s", "--yes")).To(printing("Installed pluginpreset/"))
		Expect(m.plugins("install", "tool", "--selector=stage=qa", "--name="+name+"s", "--yes")).To(failWith("is for all clusters", "another --name"))
		Expect(m.plugins("install", "tool", "--selector=stage=later", "--name=later", "--yes")).To(printing("Stored pluginpreset/later, but nothing is installed yet"))
		Expect(m.plugins("list")).To(printing("plugin/"+name+"s-qa", "cluster qa", "all clusters", "Failed"))

		By("uninstalling")
		Expect(m.plugins("uninstall", "tool")).To(failWith("installed more than once"))
		Expect(m.plugins("uninstall", name+"s-qa")).To(failWith("would make", "again"))
		Expect(m.plugins("uninstall", name+"s", "--yes")).To(printing("Uninstalled"))
		Expect(pw.qa.values(inDefault(name + "s-qa"))()).To(BeNil())
		Expect(m.plugins("uninstall", "later", "--yes")).To(printing("Uninstalled pluginpreset/later"))
		Expect(m.plugins("uninstall", "tool", "--orphan", "--yes")).To(printing("leaves its release"))
		Expect(pw.qa.values(inDefault(name))()).NotTo(BeNil())
		Expect(m.plugins("uninstall", "alerts", "--yes")).To(printing("Uninstalled adminplugin/alerts"))
		Expect(values()).To(BeNil())
		Eventually(func() ([]corev1.Secret, error) {
			var list corev1.SecretList
			err := m.own.List(ctx, &list, client.HasLabels{plugins.CredentialsLabel})
			return list.Items, err
		}).Should(ConsistOf(HaveField("Name", "qa")))

		Expect(member{workspace: pw.enter(localstack.Globex, localstack.GlobexAdmin)}.plugins("list")).To(failWith("souk marketplace install " + plugins.ExportName))
	})
}

func pluginPageSpecs(pw *pluginWorld) {
	It("puts an installed plugin into its own workspace's navigation alone, once the UI module comes", func() {
		org, other := pw.newOrganization(), pw.newOrganization()
		team := pw.newMember(org.Path)
		const spec = "{definition: alerts, optionValues: [{name: endpoint, value: 'https://a'}]}"
		team.put("AdminPlugin", "pager", spec)
		other.put("AdminPlugin", "alerts", spec)
		team.runs("pager")
		other.runs("alerts")
		Expect(readFile(pw.controller().LogFile)).NotTo(ContainSubstring("navigation"))

		Expect(pw.home.modules("enable", "ui")).To(printing("The module is on"))
		page := func(texts ...string) OmegaMatcher {
			return ContainElement(Satisfy(func(content string) bool {
				return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(content, text) })
			}))
		}
		Eventually(team.navigation()).Should(page(`"Alerts (pager)"`, "https://ui.example.com/alerts/", `"main.core_platform-mesh_io_account"`, "supernova"))
		Eventually(other.navigation()).Should(SatisfyAll(page(`"Alerts"`, `"main"`), Not(page("pager"))))
		Expect(org.navigation()()).NotTo(page("ui.example.com"))

		team.drop("AdminPlugin", "pager")
		Eventually(team.navigation()).ShouldNot(page("ui.example.com"))
	})

	Context("and the portal", func() {
		BeforeAll(func() {
			needBrowser()
			Expect(pw.home.modules("enable", localstack.Portal)).To(printing("The module is on"))
		})

		It("rounds no number, and lets a secret be replaced, pasted unseen and removed, but not replaced by a bad one", func() {
			const options = "{name: id, type: int}, {name: size, type: int, default: 1}, {name: labels, type: map}"
			name, m := pw.approve(`displayName: Vault, options: [`+options+`, {name: token, type: secret, regex: "^hush", allowRawText: true}]`), pw.newOrganization()
			Eventually(func() result {
				return m.plugins("install", name, "--set=id=1234567890123456789", "--set=labels={a: null}", "--set=token="+hush, "--yes")
			}).Should(printing("Installed"))
			release := m.runs(name)
			rendered := func() string {
				return must(fetch[corev1.ConfigMap](client.NewNamespacedClient(pw.central, release.Namespace), release.Name)()).Data["values"]
			}
			t := m.signIn(pw.PortalURL())
			t.press("Vault")
			t.press("Change values of " + name)
			t.fill("size", "9007199254740993")
			t.fill("token", "wrong")
			t.press("Save")
			t.shows("dialog", "Option token: it must match ^hush")
			must(t.eval(`text => {
				const clipboardData = new DataTransfer();
				clipboardData.setData("text", text);
				document.querySelector("dialog [type=password]").dispatchEvent(new ClipboardEvent("paste", {clipboardData, cancelable: true}));
			}`, hush+"\nsecond line")())
			t.focus("Clear token")
			Expect(t.eval(`() => [...document.querySelectorAll("dialog input, dialog textarea")].map(e => e.value).join()`)()).NotTo(ContainSubstring(hush))
			t.isAccessible()
			statuses := gbytes.BufferReader(stream(m.http(), m.Config.Host+"/apis/"+plugins.GroupVersion.String()+"/adminplugins?watch=true"))
			t.confirm("Save")
			Eventually(rendered).Should(SatisfyAll(ContainSubstring(`"id":1234567890123456789,`), ContainSubstring(`"size":9007199254740993,`), ContainSubstring(`hush\nsecond line`)))
			Expect(m.kubectl("", "get", "adminplugin", name, "-o=jsonpath={.spec.optionValues}")).To(printing(`{"a":null}`))
			Expect(m.secretsOf(name)()).To(HaveLen(1))
			Expect(string(statuses.Contents())).To(SatisfyAll(ContainSubstring(plugins.ReasonInstalling), Not(ContainSubstring(plugins.ReasonSecretUnusable))))

			By("renaming the secret option")
			pw.home.patch(&plugins.AdminPluginDefinition{}, name, "spec: {options: ["+options+", {name: password, type: secret}]}")
			t.shows(".instance", "Blocked")
			t.shows("tbody", "password")
			t.press("Change values of " + name)
			t.tick("Remove token")
			t.fill("size", "null")
			t.confirm("Save")
			t.shows(".instance", "Installed")
			Expect(rendered()).NotTo(MatchRegexp(`token|"size":\d`))
			Expect(m.secretsOf(name)()).To(BeEmpty())

			By("failing to list the instances")
			m.grant(localstack.GlobexAdmin, "{apiGroups: [plugins.platform-mesh.io], resources: [adminplugindefinitions], verbs: [list, watch]}")
			guest := m.as(localstack.GlobexAdmin).signIn(pw.PortalURL())
			guest.shows("[role=alert]", "Could not load the plugins", "adminplugins")
			Expect(guest.text(".card")()).NotTo(ContainSubstring("Vault"))
		})

		It("offers both kinds among the APIs, each with a form of its options", func() {
			site := newOrigin(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<title>Page</title>")) })
			name := pw.approve(`displayName: "<b>Wiki</b>", uiApplication: {name: wiki, url: "` + site.URL + `"}, options: [
  {name: title, type: string, required: true, regex: "^[A-Z]"}, {name: token, type: secret}, {name: open, type: bool, default: false},
  {name: size, type: int}, {name: hosts, type: list}, {name: labels, type: map}]`)
			w := pw.newWorkspace(paths.OrgsRoot.Join(unique("team")), localstack.TenantType, localstack.AcmeAdmin)
			m := member{w, client.NewNamespacedClient(w, "default")}
			t := m.signIn(pw.PortalURL())
			t.press("Install Plugins")
			t.confirm("Install")
			t.shows(".card", "<b>Wiki</b>", "runs on the platform")

			t.press("<b>Wiki</b>")
			t.isAccessible()
			t.press("Install")
			for field, text := range map[string]string{"title": "lower", "token": hush, "size": "3", "hosts": "- a", "labels": "a: b"} {
				t.fill(field, text)
			}
			t.choose("open", "true")
			t.press("Install")
			t.shows("dialog", "Option title: it must match ^[A-Z]")
			t.isAccessible()
			t.fill("title", "Upper")
			t.confirm("Install")
			t.shows(".instance", "on the platform", "is deployed")
			t.shows("nav", "<b>Wiki</b>")
			values := pw.central.values(m.runs(name))
			Expect(values()).To(Equal(map[string]any{
				"image": "approved:1.0.0", "title": "Upper", "token": hush, "open": true, "size": 3.0, "hosts": []any{"a"}, "labels": map[string]any{"a": "b"},
			}))
			t.isAccessible()

			By("changing one value, which keeps the secret")
			t.press("Change values of " + name)
			t.fill("size", "4")
			t.confirm("Save")
			Eventually(values).Should(SatisfyAll(HaveKeyWithValue("size", 4.0), HaveKeyWithValue("token", hush), HaveKeyWithValue("open", true)))
			t.press("Uninstall " + name)
			t.confirm("Uninstall")
			t.lacks("nav", "Wiki")
			Eventually(values).Should(BeNil())

			By("installing a definition of the workspace's own")
			m.register("qa", pw.kubeconfigs[pw.qa])
			m.put("PluginDefinition", name, "{displayName: Mine, helmChart: %s}", pw.toolAt("1.0.0"))
			t.press("Marketplace")
			t.fill("Search", "runs on your clusters")
			t.lacks(".card", "Wiki")
			t.lacks(".card", "Installed")
			t.press("Install Mine")
			t.fill("Other values, in YAML", "image: mine")
			t.isAccessible()
			t.confirm("Install")
			t.shows(".card", "Installed")
			Expect(pw.qa.values(inDefault(name + "-qa"))()).To(HaveKeyWithValue("image", "mine"))
		})
	})
}
