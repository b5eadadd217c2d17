package e2e_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	. "github.com/souk-project/souk/test/framework"
)

func valueSpecs(pw *PluginWorld) {
	It("removes a default for null, from a manifest and from --set, and keeps a large number whole", func() {
		t := pw.NewTrial()
		t.Put("PluginDefinition", "tool", "{helmChart: {repository: %q, name: defaults, version: 1.0.0}, options: [{name: word, type: string, default: mine}]}", pw.Registry.URL)
		rendered := func() string { return Must(Fetch[corev1.ConfigMap](t.Cluster, t.Release.Name)()).Data["values"] }
		for _, step := range [][2]string{
			{"{name: security.runAsUser, value: null}", `{"probe":{"period":5,"port":80},"security":{"fsGroup":1000},"word":"mine"}`},
			{"{name: probe, value: null}", `{"security":{"fsGroup":1000,"runAsUser":1000},"word":"mine"}`},
		} {
			Expect(t.ApplyFile(PluginObject("Plugin", t.Release.Name, "{definition: tool, cluster: qa, releaseNamespace: %s, optionValues: [%s]}", t.Release.Namespace, step[0]))).To(HaveCode(0))
			t.Becomes(BeInstalled())
			Expect(rendered()).To(Equal(step[1]))
		}
		Expect(t.Plugins("install", "tool", "--set=word=null", "--set=security={runAsUser: null}", "--set=id=1234567890123456789", "--yes")).To(Printing("word: null", "Installed"))
		Expect(rendered()).To(Equal(`{"id":1234567890123456789,"security":{"fsGroup":1000}}`))
		Expect(t.Try("PluginDefinition", "indexed", `{helmChart: %s, options: [{name: "server.flags[0]", type: string}]}`, pw.ToolAt("1.0.0"))).To(MatchError(ContainSubstring("name the whole list")))
	})

	It("lets no bad secret replace a good one, and leaves no Secret behind", func() {
		name, m := pw.Approve(`options: [{name: token, type: secret, regex: "^hush"}]`), pw.NewOrganization()
		Eventually(func() Result { return m.Plugins("install", name, "--set=token="+Hush+"-1", "--yes") }).Should(Printing("Installed"))
		first := Must(m.SecretsOf(name)())
		Expect(m.Plugins("install", name, "--set=token=wrong", "--yes")).To(FailWith("it must match ^hush"))
		Expect(m.SecretsOf(name)()).To(SatisfyAll(HaveLen(1), Equal(first)))
		Expect(m.Plugins("install", name, "--set=token="+Hush+"-2", "--yes")).To(Printing("Installed"))
		Expect(m.SecretsOf(name)()).To(SatisfyAll(HaveLen(1), Not(Equal(first))))
		Expect(pw.Central.Values(m.Runs(name))()).To(HaveKeyWithValue("token", Hush+"-2"))
		Expect(m.Plugins("install", name, "--unset=token", "--yes")).To(Printing("Installed"))
		Expect(m.SecretsOf(name)()).To(BeEmpty())
	})

	It("fetches from a private repository and registry, and from the cache only with the same credentials", func() {
		private := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user == "robot" && password == Hush {
				pw.Registry.Config.Handler.ServeHTTP(w, r)
				return
			}
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
		}))
		DeferCleanup(private.Close)
		m, ca := pw.NewOwner(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw})
		secret := func(name, data string) {
			m.ApplyYAML("{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: %s, labels: {%q: 'true'}}, stringData: {%s}}", name, plugins.CredentialsLabel, data)
		}
		secret("right", fmt.Sprintf("username: robot, password: %q, ca.crt: %q", Hush+"\r\n", ca))
		secret("wrong", fmt.Sprintf("username: robot, password: guessed, ca.crt: %q", ca))
		secret("untrusting", "username: robot, password: "+Hush)
		secret("half", "username: robot")
		for _, repository := range []string{private.URL, "oci://" + private.Listener.Addr().String() + "/charts"} {
			for _, c := range []struct {
				secret string
				state  OmegaMatcher
			}{
				{"right", BeInstalled()},
				{"wrong", BeUnready(plugins.ReasonFailed, "401")},
				{"untrusting", BeUnready(plugins.ReasonFailed, "certificate")},
				{"half", BeUnready(plugins.ReasonSecretUnusable, "needs the keys username and password")},
				{"absent", BeUnready(plugins.ReasonSecretUnusable, "spec.helmChart.secretRef: there is no Secret default/absent")},
			} {
				name := Unique(c.secret)
				m.Put("PluginDefinition", name, "{helmChart: {repository: %q, name: tool, version: 1.0.0, secretRef: {name: %s}}}", repository, c.secret)
				m.Put("Plugin", name, "{definition: %s, cluster: qa}", name)
				Eventually(m.Plugin(name)).Should(c.state)
			}
		}
	})

	It("reads a repository's index of nearly the largest size", func() {
		var index strings.Builder
		index.WriteString("apiVersion: v1\nentries:\n  tool:\n")
		for i := 0; index.Len() < 31<<20; i++ {
			fmt.Fprintf(&index, "  - name: tool\n    keywords:\n    - a\n    - b\n    urls:\n    - tool.tgz\n    version: 0.%d.1\n", i)
		}
		fmt.Fprintf(&index, "  - name: tool\n    urls:\n    - %s/tool-1.0.0.tgz\n    version: 1.0.0\n", pw.Registry.URL)
		t := pw.NewTrial()
		t.Put("PluginDefinition", "tool", "{helmChart: {repository: %q, name: tool, version: 1.0.0}}", NewOrigin(Sending(index.String())).URL)
		t.Set("")
		t.Becomes(BeInstalled())
	})

	It("confines a new namespace as the settings say, and an older one once it is labelled", func() {
		m, name := pw.NewOrganization(), pw.Approve("")
		Eventually(func() error { return m.Try("AdminPlugin", "tool", "{definition: %s}", name) }).Should(Succeed())
		namespace := m.Runs("tool").Namespace
		within := client.NewNamespacedClient(pw.Central, namespace)
		quota, policy := Fetch[corev1.ResourceQuota](within, "souk"), Fetch[networkingv1.NetworkPolicy](within, "souk")
		allowing := func(pods string) OmegaMatcher {
			return HaveField("Spec.Hard", HaveKeyWithValue(corev1.ResourcePods, BeComparableTo(resource.MustParse(pods))))
		}
		Expect(quota()).To(allowing("100"))
		Expect(Fetch[corev1.LimitRange](within, "souk")()).To(HaveField("Spec.Limits", ConsistOf(HaveField("DefaultRequest", HaveKey(corev1.ResourceMemory)))))
		Expect(Must(policy()).Spec.Ingress[0].From).To(ConsistOf(HaveField("PodSelector", Not(BeNil())),
			HaveField("NamespaceSelector.MatchExpressions", ConsistOf(SatisfyAll(HaveField("Key", plugins.OrganizationLabel), HaveField("Operator", BeEquivalentTo("DoesNotExist")))))))

		label := func(value string) {
			Expect(pw.Central.Patch(Ctx, Must(Fetch[corev1.Namespace](pw.Central, namespace)()), MergePatch(fmt.Sprintf("metadata: {labels: {%q: %s}}", plugins.ConfinedLabel, value)))).To(Succeed())
		}
		label("null")
		Expect(pw.Home.Modules("set", "plugins", "namespaces.quota=pods")).To(FailWith("cpu=100m"))
		pw.SetFor("namespaces.quota", "pods=7,requests.cpu=1")
		pw.SetFor("namespaces.allowOtherOrganizations", "true")
		m.Put("AdminPlugin", "second", "{definition: %s}", name)
		m.Runs("second")
		Expect(quota()).To(allowing("100"))
		label("'true'")
		m.Annotate("AdminPlugin", "tool", plugins.RefreshAnnotation)
		Eventually(quota).Should(allowing("7"))
		Eventually(func() error { _, err := policy(); return err }).Should(MatchError(ContainSubstring("not found")))
	})
}
