package e2e_test

import (
	"bytes"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

func editKubeconfig(text []byte, edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) []byte {
	file := must(clientcmd.Load(text))
	current := file.Contexts[file.CurrentContext]
	edit(file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo])
	return must(clientcmd.Write(*file))
}

// frontFor returns a kubeconfig that reaches a cluster through a proxy, which leaves each request that hang names without an answer.
func frontFor(c *runtimeCluster, hang func(*http.Request) bool) ([]byte, *httptest.Server) {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(c.env.Config.Host)))
	proxy.Transport = must(rest.TransportFor(c.env.Config))
	ended := make(chan struct{})
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Authorization")
		if !hang(r) {
			proxy.ServeHTTP(w, r)
			return
		}
		select {
		case <-r.Context().Done():
		case <-ended:
		}
	}))
	DeferCleanup(func() {
		close(ended)
		front.Close()
	})
	return must(clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"c": {Server: front.URL, InsecureSkipTLSVerify: true}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"c": {Token: hush}},
		Contexts:       map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c"}},
		CurrentContext: "c",
	})), front
}

func remoteSpecs(pw *pluginWorld) {
	It("has a preset follow clusters as they come and go", func() {
		m, name := pw.newOwner(), unique("all")
		label := func(cluster, stage string) {
			m.patch(stub("Cluster", cluster), cluster, "metadata: {labels: {stage: "+stage+"}}")
		}
		m.put("PluginPreset", name, "{definition: tool, clusterSelector: {matchLabels: {stage: live}}}")
		Eventually(m.preset(name)).Should(beUnready(plugins.ReasonNoClusters, "matches no Cluster"))
		label("qa", "live")
		m.register("prod", pw.kubeconfigs[pw.prod])
		label("prod", "live")
		onQA, onProd := pw.qa.values(inDefault(name+"-qa")), pw.prod.values(inDefault(name+"-prod"))
		Eventually(m.preset(name)).Should(HaveField("Status.ReadyPlugins", BeEquivalentTo(2)))

		By("changing its values, and undoing an edit of one of its Plugins")
		m.put("PluginPreset", name, "{definition: tool, clusterSelector: {matchLabels: {stage: live}}, optionValues: [{name: a.b, value: 1000000}]}")
		Eventually(onProd).Should(HaveKeyWithValue("a", HaveKeyWithValue("b", 1e6)))
		m.patch(stub("Plugin", name+"-qa"), name+"-qa", "spec: {optionValues: null}")
		Eventually(m.plugin(name + "-qa")).Should(HaveField("Spec.OptionValues", HaveLen(1)))
		Expect(m.kubectl("", "delete", "plugindefinition", "tool")).To(failWith("in use", "the PluginPreset "+name))

		By("losing one cluster to its labels, and one to its deletion")
		label("qa", "test")
		Eventually(onQA).Should(BeNil())
		m.drop("Cluster", "prod")
		m.loses("Cluster", "prod")
		Expect(onProd()).To(BeNil())

		By("finding its Plugin's name taken")
		m.loses("Plugin", name+"-qa")
		m.put("Plugin", name+"-qa", "{definition: tool, cluster: nowhere}")
		label("qa", "live")
		Eventually(m.preset(name)).Should(beUnready(plugins.ReasonPluginsBlocked, "not this preset's"))
		m.drop("Plugin", name+"-qa")
		Eventually(onQA).ShouldNot(BeNil())
		m.drop("PluginPreset", name)
		m.loses("PluginPreset", name)
		Expect(onQA()).To(BeNil())
		Expect(m.kubectl("", "delete", "plugindefinition", "tool")).To(printing("deleted"))
	})

	It("refuses a kubeconfig that reaches into the controller's machine, or leads to the runtime cluster", func() {
		m, marker := pw.newOwner(), filepath.Join(GinkgoT().TempDir(), "ran")
		good := pw.kubeconfigs[pw.qa]
		proxied, _ := frontFor(pw.central, func(*http.Request) bool { return false })
		for name, c := range map[string]struct {
			kubeconfig   []byte
			reason, text string
		}{
			"command": {editKubeconfig(good, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
				user.Exec = &clientcmdapi.ExecConfig{Command: "touch", Args: []string{marker}, APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: "Never"}
			}), plugins.ReasonSecretUnusable, "runs a command"},
			"file": {editKubeconfig(good, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
				user.TokenFile = writeTemp([]byte(hush))
			}), plugins.ReasonSecretUnusable, "names a file"},
			"garbage": {[]byte("token: [" + hush), plugins.ReasonSecretUnusable, "not a kubeconfig"},
			"stranger": {editKubeconfig(good, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
				*user = clientcmdapi.AuthInfo{Token: hush}
			}), plugins.ReasonUnreachable, "does not accept"},
			"central": {pw.kubeconfigs[pw.central], plugins.ReasonCentralCluster, "runtime cluster"},
			"proxied": {proxied, plugins.ReasonCentralCluster, "runtime cluster"},
			"confined": {editKubeconfig([]byte(readFile(pw.central.kubeconfig("nobody"))), func(cluster *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
				cluster.Server = strings.Replace(cluster.Server, "127.0.0.1", "localhost", 1)
			}), plugins.ReasonCentralCluster, "runtime cluster"},
		} {
			m.register(name, c.kubeconfig)
			m.put("Plugin", "on-"+name, "{definition: tool, cluster: %s}", name)
			Eventually(m.ownCluster(name)).Should(SatisfyAll(beUnready(c.reason, c.text), Not(beUnready(c.reason, hush))))
			Eventually(m.plugin("on-" + name)).Should(beUnready(plugins.ReasonClusterUnusable, c.text))
			Expect(pw.central.revisions(inDefault("on-" + name))()).To(BeEmpty())
		}
		Expect(os.Stat(marker)).Error().To(MatchError(os.ErrNotExist))

		By("picking up a corrected Secret, as Windows saves it")
		m.putSecret("garbage", "config", append([]byte("\ufeff"), bytes.ReplaceAll(good, []byte("\n"), []byte("\r\n"))...))
		Eventually(m.plugin("on-garbage")).Should(beInstalled())

		By("reading no Secret that lacks the label")
		m.patch(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default"}}, "qa", "metadata: {labels: {"+plugins.CredentialsLabel+": null}}")
		Eventually(m.ownCluster("qa")).Should(beUnready(plugins.ReasonSecretUnusable, plugins.CredentialsLabel+"=true"))
	})

	It("reaches neither a cluster nor a chart in a network that the operator has not allowed", func() {
		m := pw.newOwner()
		// The server is this spec's own. This address is not among those allowed.
		listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.2:0"))
		var reached atomic.Bool
		private := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: time.Minute, ConnState: func(net.Conn, http.ConnState) { reached.Store(true) }}}
		private.Start()
		DeferCleanup(private.Close)
		redirect := newOrigin(http.RedirectHandler(private.URL, http.StatusFound).ServeHTTP)

		m.register("private", editKubeconfig(pw.kubeconfigs[pw.qa], func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
			c.Server = "https://" + listener.Addr().String()
		}))
		m.register("proxy", editKubeconfig(pw.kubeconfigs[pw.qa], func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.ProxyURL = private.URL }))
		for _, name := range []string{"private", "proxy"} {
			Eventually(m.ownCluster(name)).Should(beUnready(plugins.ReasonUnreachable, "--allow-networks"))
		}
		for name, repository := range map[string]string{"oci": "oci://" + listener.Addr().String(), "http": private.URL, "redirect": redirect.URL} {
			m.put("PluginDefinition", name, "{helmChart: {repository: %q, plainHTTP: true, name: tool, version: 1.0.0}}", repository)
			m.put("Plugin", name, "{definition: %s, cluster: qa}", name)
			Eventually(m.plugin(name)).Should(SatisfyAll(beUnready(plugins.ReasonFailed, "--allow-networks"), Not(beUnready(plugins.ReasonFailed, "dial tcp"))))
		}
		Expect(reached.Load()).To(BeFalse())

		By("following no reference in a chart's schema")
		m.put("PluginDefinition", "prying", "{helmChart: {repository: %q, name: prying, version: 1.0.0}}", pw.registry.URL)
		m.put("Plugin", "prying", "{definition: prying, cluster: qa}")
		Eventually(m.plugin("prying")).Should(beInstalled())
		Expect([]int{pw.fetches("prying-1.0.0.tgz"), pw.fetches("schema.json")}).To(Equal([]int{1, 0}))
	})

	It("stops a chart that takes too much, and goes on", func() {
		m := pw.newOwner()
		pw.setFor("limits.cpuTime", "3s")
		huge := newOrigin(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/index.yaml" {
				_, _ = w.Write([]byte("entries: {huge: [{version: 1.0.0, urls: [huge.tgz]}]}"))
			} else {
				_, _ = w.Write(make([]byte, 5<<20))
			}
		})
		m.put("PluginDefinition", "huge", "{helmChart: {repository: %q, name: huge, version: 1.0.0}}", huge.URL)
		m.put("Plugin", "huge", "{definition: huge, cluster: qa}")
		const spec = "{definition: tool, cluster: qa, optionValues: [{name: extra, value: %q}]}"
		m.put("Plugin", "slow", spec, "")
		Eventually(m.plugin("slow")).Should(beInstalled())
		Expect(pw.qa.Delete(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "slow"}})).To(Succeed())
		m.put("Plugin", "slow", spec, "{{ $all := until 100000 }}{{ range $all }}{{ range $all }}{{ range $all }}{{ end }}{{ end }}{{ end }}")
		m.put("Plugin", "greedy", spec, `{{ repeat 4000000000 "x" | len }}`)
		Eventually(m.plugin("huge")).Should(beUnready(plugins.ReasonFailed, "limit of 4 MiB"))
		Eventually(m.plugin("slow")).Should(beUnready(plugins.ReasonFailed, "limit of 3s of processor time"))
		Expect(pw.qa.values(inDefault("slow"))()).To(HaveKeyWithValue("extra", ""), "the last good revision is still kept up")
		Eventually(m.plugin("greedy")).Should(beUnready(plugins.ReasonFailed, "limit of 512 MiB of memory"))
		m.put("Plugin", "slow", spec, "")
		Eventually(m.plugin("slow")).Should(beInstalled())
	})

	It("lets no cluster that hangs hold up another, and has a way out when one is gone", func() {
		m := pw.newOwner()
		var hanging atomic.Bool
		var stuck atomic.Int32
		kubeconfig, front := frontFor(pw.prod, func(r *http.Request) bool {
			// It passes probes, so that its jobs start.
			if hang := hanging.Load() && strings.Contains(r.URL.Path, "/secrets"); !hang {
				return false
			}
			stuck.Add(1)
			return true
		})
		m.register("flaky", kubeconfig)
		names := []string{unique("a"), unique("b")}
		for _, name := range names {
			m.put("Plugin", name, "{definition: tool, cluster: flaky}")
			Eventually(m.plugin(name)).Should(beInstalled())
		}

		hanging.Store(true)
		// They outnumber the slots of the whole platform.
		for i := range 17 {
			m.put("Plugin", "stuck-"+strconv.Itoa(i), "{definition: tool, cluster: flaky}")
		}
		Eventually(stuck.Load).Should(BeEquivalentTo(2))
		m.put("Plugin", "bystander", "{definition: tool, cluster: qa}")
		Eventually(m.plugin("bystander")).Should(beInstalled())
		Expect(m.plugin("stuck-16")()).To(haveCondition(plugins.ConditionReady, metav1.ConditionUnknown, plugins.ReasonInstalling, ""))

		By("losing the cluster")
		Expect(front.Listener.Close()).To(Succeed())
		front.CloseClientConnections()
		m.drop("Plugin", names[0])
		m.drop("Plugin", names[1])
		Eventually(m.plugin(names[0])).Should(beUnready(plugins.ReasonClusterUnusable, plugins.OrphanAnnotation+"=true"))
		m.annotate("Plugin", names[0], plugins.OrphanAnnotation)
		m.loses("Plugin", names[0])
		m.drop("Cluster", "flaky")
		Eventually(m.ownCluster("flaky")).Should(beUnready(plugins.ReasonInUse, "the Plugin "+names[1]))
		m.annotate("Cluster", "flaky", plugins.OrphanAnnotation)
		m.loses("Cluster", "flaky")
		m.loses("Plugin", names[1])

		By("taking over the release that was left")
		m.register("prod", pw.kubeconfigs[pw.prod])
		m.put("Plugin", names[0], "{definition: tool, cluster: prod}")
		Eventually(m.plugin(names[0])).Should(beInstalled())
		Expect(pw.prod.revisions(inDefault(names[0]))()).To(ConsistOf("deployed"))
	})

	It("touches no release of another's, and no Secret of another namespace or kind", func() {
		first, second, name := pw.newOwner(), pw.newOwner(), unique("shared")
		first.put("Plugin", name, "{definition: tool, cluster: qa}")
		Eventually(first.plugin(name)).Should(beInstalled())
		second.put("Plugin", name, "{definition: tool, cluster: qa}")
		Eventually(second.plugin(name)).Should(beUnready(plugins.ReasonFailed, "someone else's"))
		second.drop("Plugin", name)
		second.loses("Plugin", name)
		Expect(pw.qa.revisions(inDefault(name))()).To(ConsistOf("deployed"))

		Expect(first.try("Plugin", name, "{definition: tool, cluster: qa, optionValues: [{name: a, valueFrom: {secret: {namespace: other, name: a, key: a}}}]}")).
			To(MatchError(ContainSubstring("can only be this object's own")))
		first.putSecret("central", "t", []byte(hush))
		first.put("AdminPlugin", "alerts", "{definition: alerts, optionValues: [{name: endpoint, value: 'https://a'}, {name: auth.token, valueFrom: {secret: {name: central, key: t}}}]}")
		first.runs("alerts")
		for secret, user := range map[string]string{"{name: qa, key: config}": "the Cluster qa", "{name: central, key: t}": "the AdminPlugin alerts"} {
			first.put("Plugin", name, "{definition: tool, cluster: qa, optionValues: [{name: a, valueFrom: {secret: %s}}]}", secret)
			Eventually(first.plugin(name)).Should(beUnready(plugins.ReasonSecretUnusable, user))
		}
		Expect(pw.qa.values(inDefault(name))()).NotTo(HaveKey("a"))
		Expect(first.try("Plugin", name, "{definition: tool, cluster: prod}")).To(MatchError(ContainSubstring("cannot change")))
	})
}
