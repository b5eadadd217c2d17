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
)

// secretsOf returns a function for Eventually that names the Secrets that were made for an instance.
func (m member) secretsOf(name string) func() ([]string, error) {
	return func() (names []string, err error) {
		var list corev1.SecretList
		err = m.own.List(ctx, &list)
		for _, secret := range list.Items {
			if strings.HasPrefix(secret.Name, name+"-") {
				names = append(names, secret.Name)
			}
		}
		return names, err
	}
}

func valueSpecs(pw *pluginWorld) {
	It("removes a default for null, from a manifest and from --set, and keeps a large number whole", func() {
		t := pw.newTrial()
		t.put("PluginDefinition", "tool", "{helmChart: {repository: %q, name: defaults, version: 1.0.0}, options: [{name: word, type: string, default: mine}]}", pw.registry.URL)
		rendered := func() string { return must(fetch[corev1.ConfigMap](t.cluster, t.release.Name)()).Data["values"] }
		for _, step := range [][2]string{
			{"{name: security.runAsUser, value: null}", `{"probe":{"period":5,"port":80},"security":{"fsGroup":1000},"word":"mine"}`},
			{"{name: probe, value: null}", `{"security":{"fsGroup":1000,"runAsUser":1000},"word":"mine"}`},
		} {
			Expect(t.applyFile(pluginObject("Plugin", t.release.Name, "{definition: tool, cluster: qa, releaseNamespace: %s, optionValues: [%s]}", t.release.Namespace, step[0]))).To(haveCode(0))
			t.becomes(beInstalled())
			Expect(rendered()).To(Equal(step[1]))
		}
		Expect(t.plugins("install", "tool", "--set=word=null", "--set=security={runAsUser: null}", "--set=id=1234567890123456789", "--yes")).To(printing("word: null", "Installed"))
		Expect(rendered()).To(Equal(`{"id":1234567890123456789,"security":{"fsGroup":1000}}`))
		Expect(t.try("PluginDefinition", "indexed", `{helmChart: %s, options: [{name: "server.flags[0]", type: string}]}`, pw.toolAt("1.0.0"))).To(MatchError(ContainSubstring("name the whole list")))
	})

	It("lets no bad secret replace a good one, and leaves no Secret behind", func() {
		name, m := pw.approve(`options: [{name: token, type: secret, regex: "^hush"}]`), pw.newOrganization()
		Eventually(func() result { return m.plugins("install", name, "--set=token="+hush+"-1", "--yes") }).Should(printing("Installed"))
		first := must(m.secretsOf(name)())
		Expect(m.plugins("install", name, "--set=token=wrong", "--yes")).To(failWith("it must match ^hush"))
		Expect(m.secretsOf(name)()).To(SatisfyAll(HaveLen(1), Equal(first)))
		Expect(m.plugins("install", name, "--set=token="+hush+"-2", "--yes")).To(printing("Installed"))
		Expect(m.secretsOf(name)()).To(SatisfyAll(HaveLen(1), Not(Equal(first))))
		Expect(pw.central.values(m.runs(name))()).To(HaveKeyWithValue("token", hush+"-2"))
		Expect(m.plugins("install", name, "--unset=token", "--yes")).To(printing("Installed"))
		Expect(m.secretsOf(name)()).To(BeEmpty())
	})

	It("fetches from a private repository and registry, and from the cache only with the same credentials", func() {
		private := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user == "robot" && password == hush {
				pw.registry.Config.Handler.ServeHTTP(w, r)
				return
			}
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
		}))
		DeferCleanup(private.Close)
		m, ca := pw.newOwner(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw})
		secret := func(name, data string) {
			m.apply("{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: %s, labels: {%q: 'true'}}, stringData: {%s}}", name, plugins.CredentialsLabel, data)
		}
		secret("right", fmt.Sprintf("username: robot, password: %q, ca.crt: %q", hush+"\r\n", ca))
		secret("wrong", fmt.Sprintf("username: robot, password: guessed, ca.crt: %q", ca))
		secret("untrusting", "username: robot, password: "+hush)
		secret("half", "username: robot")
		for _, repository := range []string{private.URL, "oci://" + private.Listener.Addr().String() + "/charts"} {
			for _, c := range []struct {
				secret string
				state  OmegaMatcher
			}{
				{"right", beInstalled()},
				{"wrong", beUnready(plugins.ReasonFailed, "401")},
				{"untrusting", beUnready(plugins.ReasonFailed, "certificate")},
				{"half", beUnready(plugins.ReasonSecretUnusable, "needs the keys username and password")},
				{"absent", beUnready(plugins.ReasonSecretUnusable, "spec.helmChart.secretRef: there is no Secret default/absent")},
			} {
				name := unique(c.secret)
				m.put("PluginDefinition", name, "{helmChart: {repository: %q, name: tool, version: 1.0.0, secretRef: {name: %s}}}", repository, c.secret)
				m.put("Plugin", name, "{definition: %s, cluster: qa}", name)
				Eventually(m.plugin(name)).Should(c.state)
			}
		}
	})

	It("reads a repository's index of nearly the largest size", func() {
		var index strings.Builder
		index.WriteString("apiVersion: v1\nentries:\n  tool:\n")
		for i := 0; index.Len() < 31<<20; i++ {
			fmt.Fprintf(&index, "  - name: tool\n    keywords:\n    - a\n    - b\n    urls:\n    - tool.tgz\n    version: 0.%d.1\n", i)
		}
		fmt.Fprintf(&index, "  - name: tool\n    urls:\n    - %s/tool-1.0.0.tgz\n    version: 1.0.0\n", pw.registry.URL)
		t := pw.newTrial()
		t.put("PluginDefinition", "tool", "{helmChart: {repository: %q, name: tool, version: 1.0.0}}", newOrigin(sending(index.String())).URL)
		t.set("")
		t.becomes(beInstalled())
	})

	It("confines a new namespace as the settings say, and an older one once it is labelled", func() {
		m, name := pw.newOrganization(), pw.approve("")
		Eventually(func() error { return m.try("AdminPlugin", "tool", "{definition: %s}", name) }).Should(Succeed())
		namespace := m.runs("tool").Namespace
		within := client.NewNamespacedClient(pw.central, namespace)
		quota, policy := fetch[corev1.ResourceQuota](within, "souk"), fetch[networkingv1.NetworkPolicy](within, "souk")
		allowing := func(pods string) OmegaMatcher {
			return HaveField("Spec.Hard", HaveKeyWithValue(corev1.ResourcePods, BeComparableTo(resource.MustParse(pods))))
		}
		Expect(quota()).To(allowing("100"))
		Expect(fetch[corev1.LimitRange](within, "souk")()).To(HaveField("Spec.Limits", ConsistOf(HaveField("DefaultRequest", HaveKey(corev1.ResourceMemory)))))
		Expect(must(policy()).Spec.Ingress[0].From).To(ConsistOf(HaveField("PodSelector", Not(BeNil())),
			HaveField("NamespaceSelector.MatchExpressions", ConsistOf(SatisfyAll(HaveField("Key", plugins.OrganizationLabel), HaveField("Operator", BeEquivalentTo("DoesNotExist")))))))

		label := func(value string) {
			Expect(pw.central.Patch(ctx, must(fetch[corev1.Namespace](pw.central, namespace)()), mergePatch(fmt.Sprintf("metadata: {labels: {%q: %s}}", plugins.ConfinedLabel, value)))).To(Succeed())
		}
		label("null")
		Expect(pw.home.modules("set", "plugins", "namespaces.quota=pods")).To(failWith("cpu=100m"))
		pw.setFor("namespaces.quota", "pods=7,requests.cpu=1")
		pw.setFor("namespaces.allowOtherOrganizations", "true")
		m.put("AdminPlugin", "second", "{definition: %s}", name)
		m.runs("second")
		Expect(quota()).To(allowing("100"))
		label("'true'")
		m.annotate("AdminPlugin", "tool", plugins.RefreshAnnotation)
		Eventually(quota).Should(allowing("7"))
		Eventually(func() error { _, err := policy(); return err }).Should(MatchError(ContainSubstring("not found")))
	})
}
