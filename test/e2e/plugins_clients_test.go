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
	. "github.com/souk-project/souk/test/framework"
)

func pluginCommandSpecs(pw *PluginWorld) {
	It("lists, shows, installs, changes and uninstalls both kinds", func() {
		m := pw.NewOwner()
		m.Put("PluginDefinition", "tool", `{helmChart: %s, displayName: "Tool\e[2J", options: [{name: version, type: string}]}`, pw.ToolAt("1.0.0"))
		Eventually(func() Result { return m.Plugins("list") }).Should(Printing("Alerts", "the platform, once for each organization", `Tool\x1b[2J`, "your clusters"))
		Expect(m.Plugins("show", "alerts")).To(Printing("endpoint (string, required, matching ^https://): Where alerts are sent.", "replicas (int, default 1"))

		By("installing one of the platform's")
		Expect(m.Plugins("install", "alerts", "--yes")).To(FailWith("[endpoint]: this option is required", "--set NAME=VALUE"))
		Expect(m.Plugins("install", "alerts", "--cluster=qa")).To(FailWith("runs on the platform"))
		Expect(m.Plugins("install", "alert")).To(FailWith(`did you mean "alerts"?`))
		Expect(m.Plugins("install", "alerts", "--set=replicas=two")).To(FailWith("replicas: it must be an int"))
		args := []string{"install", "alerts", "--set=endpoint=https://a,replicas=3", "--set-file=auth.token=" + WriteTemp([]byte("\ufeff"+Hush+"\r\n"))}
		Expect(m.Plugins(append(args, "--dry-run")...)).To(Printing("This creates adminplugin/alerts", "dry run"))
		Expect(m.Plugins(append(args, "--yes")...)).To(SatisfyAll(Printing("Installed adminplugin/alerts"), Not(Printing(Hush))))
		values := pw.Central.Values(m.Runs("alerts"))
		Expect(values()).To(SatisfyAll(HaveKeyWithValue("replicas", 1.0), HaveKeyWithValue("auth", HaveKeyWithValue("token", Hush))))
		Expect(m.Plugins("install", "alerts", "--set=replicas=2", "--yes")).To(Printing("This changes adminplugin/alerts"))
		Expect(values()).To(SatisfyAll(HaveKeyWithValue("replicas", 2.0), HaveKeyWithValue("endpoint", "https://a,replicas=3"), HaveKey("auth")))
		Expect(m.Plugins("show", "adminplugin/alerts", "-o=yaml")).To(SatisfyAll(Printing("kind: AdminPlugin"), Not(Printing(Hush))))

		By("installing one's own")
		name := Unique("own")
		Expect(m.Plugins("install", "tool")).To(FailWith("--cluster", "which has qa"))
		Expect(m.Plugins("install", "tool", "--cluster=qa", "--name="+name, "--set=version=1", "--set=count=1", "--set=hosts=[a, b]", "--yes")).To(Printing("Installed plugin/" + name))
		Expect(pw.Qa.Values(InDefault(name))()).To(Equal(map[string]any{"image": "approved:1.0.0", "version": "1", "count": 1.0, "hosts": []any{"a", "b"}}))
		Expect(m.Plugins("install", "tool", "--set=extra={{ fail `no luck` }}", "--unset=count", "--yes")).To(FailWith("no luck", "last good state"))
		Expect(m.Plugins("install", "tool", "--selector=", "--name="+name+"s", "--yes")).To(Printing("Installed pluginpreset/"))
		Expect(m.Plugins("install", "tool", "--selector=stage=qa", "--name="+name+"s", "--yes")).To(FailWith("is for all clusters", "another --name"))
		Expect(m.Plugins("install", "tool", "--selector=stage=later", "--name=later", "--yes")).To(Printing("Stored pluginpreset/later, but nothing is installed yet"))
		Expect(m.Plugins("list")).To(Printing("plugin/"+name+"s-qa", "cluster qa", "all clusters", "Failed"))

		By("uninstalling")
		Expect(m.Plugins("uninstall", "tool")).To(FailWith("installed more than once"))
		Expect(m.Plugins("uninstall", name+"s-qa")).To(FailWith("would make", "again"))
		Expect(m.Plugins("uninstall", name+"s", "--yes")).To(Printing("Uninstalled"))
		Expect(pw.Qa.Values(InDefault(name + "s-qa"))()).To(BeNil())
		Expect(m.Plugins("uninstall", "later", "--yes")).To(Printing("Uninstalled pluginpreset/later"))
		Expect(m.Plugins("uninstall", "tool", "--orphan", "--yes")).To(Printing("leaves its release"))
		Expect(pw.Qa.Values(InDefault(name))()).NotTo(BeNil())
		Expect(m.Plugins("uninstall", "alerts", "--yes")).To(Printing("Uninstalled adminplugin/alerts"))
		Expect(values()).To(BeNil())
		Eventually(func() ([]corev1.Secret, error) {
			var list corev1.SecretList
			err := m.Own.List(Ctx, &list, client.HasLabels{plugins.CredentialsLabel})
			return list.Items, err
		}).Should(ConsistOf(HaveField("Name", "qa")))

		Expect(Member{Workspace: pw.Enter(localstack.Globex, localstack.GlobexAdmin)}.Plugins("list")).To(FailWith("souk marketplace install " + plugins.ExportName))
	})

	It("deletes a replaced Secret only if it can see that no other plugin uses it", func() {
		m, name := pw.NewOwner(), Unique("own")
		m.Put("PluginDefinition", "tool", "{helmChart: %s, options: [{name: token, type: secret}]}", pw.ToolAt("1.0.0"))
		setToken := func(user *Workspace, token string) Result {
			return Member{Workspace: user}.Plugins("install", "tool", "--cluster=qa", "--name="+name, "--set=token="+token, "--yes")
		}
		inUse := func() string { return Must(m.Plugin(name)()).Spec.OptionValues[0].ValueFrom.Secret.Name }
		share := func() string {
			m.Put("PluginPreset", "later", "{definition: tool, clusterSelector: {matchLabels: {stage: later}}, optionValues: [{name: token, valueFrom: {secret: {name: %s, key: token}}}]}", inUse())
			return inUse()
		}
		Expect(setToken(m.Workspace, "first")).To(Printing("Installed"))
		Expect(setToken(m.Workspace, "second")).To(Printing("Installed"))
		Expect(m.SecretsOf(name)()).To(ConsistOf(inUse()))

		second := share()
		Expect(setToken(m.Workspace, "third")).To(Printing("Installed"))
		Expect(m.SecretsOf(name)()).To(ConsistOf(second, inUse()))

		third := share()
		m.Grant(localstack.GlobexAdmin, "{apiGroups: ['', plugins.platform-mesh.io], resources: [secrets, adminplugins, plugins, plugindefinitions, clusters], verbs: ['*']}")
		guest := m.AsUser(localstack.GlobexAdmin)
		Eventually(guest.List).WithArguments(Ctx, &plugins.PluginList{}).Should(Succeed())
		Expect(setToken(guest, "fourth")).To(FailWith("is stored", "whether another plugin uses the Secret default/"+third))
		Expect(m.SecretsOf(name)()).To(ConsistOf(second, third, inUse()))
	})
}

func pluginPageSpecs(pw *PluginWorld) {
	It("puts an installed plugin into its own workspace's navigation alone, once the UI module comes", func() {
		org, other := pw.NewOrganization(), pw.NewOrganization()
		team := pw.NewMember(org.Path)
		const spec = "{definition: alerts, optionValues: [{name: endpoint, value: 'https://a'}]}"
		team.Put("AdminPlugin", "pager", spec)
		other.Put("AdminPlugin", "alerts", spec)
		team.Runs("pager")
		other.Runs("alerts")
		Expect(ReadFile(pw.Controller().LogFile)).NotTo(ContainSubstring("navigation"))

		Expect(pw.Home.Modules("enable", "ui")).To(Printing("The module is on"))
		page := func(texts ...string) OmegaMatcher {
			return ContainElement(Satisfy(func(content string) bool {
				return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(content, text) })
			}))
		}
		Eventually(team.Navigation()).Should(page(`"Alerts (pager)"`, "https://ui.example.com/alerts/", `"main.core_platform-mesh_io_account"`, "supernova"))
		Eventually(other.Navigation()).Should(SatisfyAll(page(`"Alerts"`, `"main"`), Not(page("pager"))))
		Expect(org.Navigation()()).NotTo(page("ui.example.com"))

		team.Drop("AdminPlugin", "pager")
		Eventually(team.Navigation()).ShouldNot(page("ui.example.com"))
	})

	Context("and the portal", func() {
		BeforeAll(func() {
			StartBrowser()
			Expect(pw.Home.Modules("enable", localstack.Portal)).To(Printing("The module is on"))
		})

		It("rounds no number, and lets a secret be replaced, pasted unseen and removed, but not replaced by a bad one", func() {
			const options = "{name: id, type: int}, {name: size, type: int, default: 1}, {name: labels, type: map}"
			name, m := pw.Approve(`displayName: Vault, options: [`+options+`, {name: token, type: secret, regex: "^hush", allowRawText: true}]`), pw.NewOrganization()
			Eventually(func() Result {
				return m.Plugins("install", name, "--set=id=1234567890123456789", "--set=labels={a: null}", "--set=token="+Hush, "--yes")
			}).Should(Printing("Installed"))
			release := m.Runs(name)
			rendered := func() string {
				return Must(Fetch[corev1.ConfigMap](client.NewNamespacedClient(pw.Central, release.Namespace), release.Name)()).Data["values"]
			}
			t := m.SignIn(pw.PortalURL())
			t.Press("Vault")
			t.Press("Change values of " + name)
			t.Fill("size", "9007199254740993")
			t.Fill("token", "wrong")
			t.Press("Save")
			t.Shows("dialog", "Option token: it must match ^hush")
			Must(t.Script(`text => {
				const clipboardData = new DataTransfer();
				clipboardData.setData("text", text);
				document.querySelector("dialog [type=password]").dispatchEvent(new ClipboardEvent("paste", {clipboardData, cancelable: true}));
			}`, Hush+"\nsecond line")())
			t.Focus("Clear token")
			Expect(t.Script(`() => [...document.querySelectorAll("dialog input, dialog textarea")].map(e => e.value).join()`)()).NotTo(ContainSubstring(Hush))
			t.IsAccessible()
			statuses := gbytes.BufferReader(stream(m.HTTP(), m.Config.Host+"/apis/"+plugins.GroupVersion.String()+"/adminplugins?watch=true"))
			t.Confirm("Save")
			Eventually(rendered).Should(SatisfyAll(ContainSubstring(`"id":1234567890123456789,`), ContainSubstring(`"size":9007199254740993,`), ContainSubstring(`hush\nsecond line`)))
			Expect(m.Kubectl("", "get", "adminplugin", name, "-o=jsonpath={.spec.optionValues}")).To(Printing(`{"a":null}`))
			Expect(m.SecretsOf(name)()).To(HaveLen(1))
			Expect(string(statuses.Contents())).To(SatisfyAll(ContainSubstring(plugins.ReasonInstalling), Not(ContainSubstring(plugins.ReasonSecretUnusable))))

			By("renaming the secret option")
			pw.Home.PatchYAML(&plugins.AdminPluginDefinition{}, name, "spec: {options: ["+options+", {name: password, type: secret}]}")
			t.Shows(".instance", "Blocked")
			t.Shows("tbody", "password")
			t.Press("Change values of " + name)
			t.Tick("Remove token")
			t.Fill("size", "null")
			t.Confirm("Save")
			t.Shows(".instance", "Installed")
			Expect(rendered()).NotTo(MatchRegexp(`token|"size":\d`))
			Expect(m.SecretsOf(name)()).To(BeEmpty())

			By("keeping a replaced secret while kcp does not say whether another plugin uses it")
			Expect(m.Plugins("install", name, "--set=password=first", "--yes")).To(Printing("Installed"))
			Expect(t.SetBlockedURLs([]string{"*/namespaces/default/pluginpresets*"})).To(Succeed())
			Expect(t.Reload()).To(Succeed())
			t.Press("Change values of " + name)
			t.Fill("password", "second")
			t.Confirm("Save")
			Eventually(rendered).Should(ContainSubstring(`"password":"second"`))
			Expect(m.SecretsOf(name)()).To(HaveLen(2))

			By("failing to list the instances")
			m.Grant(localstack.GlobexAdmin, "{apiGroups: [plugins.platform-mesh.io], resources: [adminplugindefinitions], verbs: [list, watch]}")
			Eventually(m.AsUser(localstack.GlobexAdmin).List).WithArguments(Ctx, &plugins.AdminPluginDefinitionList{}).Should(Succeed())
			guest := m.AsUser(localstack.GlobexAdmin).SignIn(pw.PortalURL())
			guest.Shows("[role=alert]", "Could not load the plugins", "adminplugins")
			Expect(guest.Text(".card")()).NotTo(ContainSubstring("Vault"))
		})

		It("offers both kinds among the APIs, each with a form of its options", func() {
			site := NewOrigin(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<title>Page</title>")) })
			name := pw.Approve(`displayName: "<b>Wiki</b>", uiApplication: {name: wiki, url: "` + site.URL + `"}, options: [
  {name: title, type: string, required: true, regex: "^[A-Z]"}, {name: token, type: secret}, {name: open, type: bool, default: false},
  {name: size, type: int}, {name: hosts, type: list}, {name: labels, type: map}]`)
			w := pw.NewWorkspace(paths.OrgsRoot.Join(Unique("team")), localstack.TenantType, localstack.AcmeAdmin)
			m := Member{Workspace: w, Own: client.NewNamespacedClient(w, "default")}
			t := m.SignIn(pw.PortalURL())
			t.Press("Install Plugins")
			t.Confirm("Install")
			t.Shows(".card", "<b>Wiki</b>", "runs on the platform")

			t.Press("<b>Wiki</b>")
			t.IsAccessible()
			t.Press("Install")
			for field, text := range map[string]string{"title": "lower", "token": Hush, "size": "3", "hosts": "- a", "labels": "a: b"} {
				t.Fill(field, text)
			}
			t.Choose("open", "true")
			t.Press("Install")
			t.Shows("dialog", "Option title: it must match ^[A-Z]")
			t.IsAccessible()
			t.Fill("title", "Upper")
			t.Confirm("Install")
			t.Shows(".instance", "on the platform", "is deployed")
			t.Shows("nav", "<b>Wiki</b>")
			values := pw.Central.Values(m.Runs(name))
			Expect(values()).To(Equal(map[string]any{
				"image": "approved:1.0.0", "title": "Upper", "token": Hush, "open": true, "size": 3.0, "hosts": []any{"a"}, "labels": map[string]any{"a": "b"},
			}))
			t.IsAccessible()

			By("changing one value, which keeps the secret")
			t.Press("Change values of " + name)
			t.Fill("size", "4")
			t.Confirm("Save")
			Eventually(values).Should(SatisfyAll(HaveKeyWithValue("size", 4.0), HaveKeyWithValue("token", Hush), HaveKeyWithValue("open", true)))
			t.Press("Uninstall " + name)
			t.Confirm("Uninstall")
			t.Lacks("nav", "Wiki")
			Eventually(values).Should(BeNil())

			By("installing a definition of the workspace's own")
			m.Put("Cluster", "absent", "{kubeconfig: {secretRef: {name: absent} } }")
			t.Press("Marketplace")
			t.Press("Add a cluster")
			t.Fill("Name", "qa")
			Expect(Must(t.Element("[type=file]")).SetFiles([]string{WriteTemp(pw.Kubeconfigs[pw.Qa])})).To(Succeed())
			t.Photograph("cluster")
			t.Confirm("Add")
			t.Shows(".page-head .good", "Ready")
			t.Press("Marketplace")
			t.Press("Add a chart")
			t.Fill("Name", name)
			t.Fill("displayName", "Mine")
			for field, text := range map[string]string{"repository": "oci://" + pw.Registry.Listener.Addr().String() + "/charts", "name": "tool", "version": "1.0.0"} {
				t.Fill(field, text)
			}
			t.Choose("plainHTTP", "true")
			t.Press("Create")
			t.Shows("h1", name)
			t.Press("Marketplace")
			t.Fill("Search", "runs on your clusters")
			t.Lacks(".card", "Wiki")
			t.Lacks(".card", "Installed")
			t.Press("Install Mine")
			t.Holds("Cluster", "qa")
			t.Fill("Other values", "image: mine")
			t.Fill("Name", "My Alerts")
			t.Press("Install")
			Eventually(t.Text("dialog [role=alert]")).Should(SatisfyAll(ContainSubstring("The name may have only lower-case letters"), Not(ContainSubstring("a-z0-9"))))
			t.Fill("Name", name+"-qa")
			t.IsAccessible()
			t.Confirm("Install")
			t.Shows(".card", "Installed")
			Expect(pw.Qa.Values(InDefault(name + "-qa"))()).To(HaveKeyWithValue("image", "mine"))
		})
	})
}
