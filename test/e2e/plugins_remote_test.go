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
	. "github.com/souk-project/souk/test/framework"
)

func editKubeconfig(text []byte, edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) []byte {
	file := Must(clientcmd.Load(text))
	current := file.Contexts[file.CurrentContext]
	edit(file.Clusters[current.Cluster], file.AuthInfos[current.AuthInfo])
	return Must(clientcmd.Write(*file))
}

// frontFor returns a kubeconfig that reaches a cluster through a proxy, which leaves each request that hang names without an answer.
func frontFor(c *RuntimeCluster, hang func(*http.Request) bool) ([]byte, *httptest.Server) {
	proxy := httputil.NewSingleHostReverseProxy(Must(url.Parse(c.Env.Config.Host)))
	proxy.Transport = Must(rest.TransportFor(c.Env.Config))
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
	return Must(clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"c": {Server: front.URL, InsecureSkipTLSVerify: true}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"c": {Token: Hush}},
		Contexts:       map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c"}},
		CurrentContext: "c",
	})), front
}

func remoteSpecs(pw *PluginWorld) {
	It("has a preset follow clusters as they come and go", func() {
		m, name := pw.NewOwner(), Unique("all")
		label := func(cluster, stage string) {
			m.PatchYAML(Stub("Cluster", cluster), cluster, "metadata: {labels: {stage: "+stage+"}}")
		}
		m.Put("PluginPreset", name, "{definition: tool, clusterSelector: {matchLabels: {stage: live}}}")
		Eventually(m.Preset(name)).Should(BeUnready(plugins.ReasonNoClusters, "matches no Cluster"))
		label("qa", "live")
		m.Register("prod", pw.Kubeconfigs[pw.Prod])
		label("prod", "live")
		onQA, onProd := pw.Qa.Values(InDefault(name+"-qa")), pw.Prod.Values(InDefault(name+"-prod"))
		Eventually(m.Preset(name)).Should(HaveField("Status.ReadyPlugins", BeEquivalentTo(2)))

		By("changing its values, and undoing an edit of one of its Plugins")
		m.Put("PluginPreset", name, "{definition: tool, clusterSelector: {matchLabels: {stage: live}}, optionValues: [{name: a.b, value: 1000000}]}")
		Eventually(onProd).Should(HaveKeyWithValue("a", HaveKeyWithValue("b", 1e6)))
		m.PatchYAML(Stub("Plugin", name+"-qa"), name+"-qa", "spec: {optionValues: null}")
		Eventually(m.Plugin(name + "-qa")).Should(HaveField("Spec.OptionValues", HaveLen(1)))
		Expect(m.Kubectl("", "delete", "plugindefinition", "tool")).To(FailWith("in use", "the PluginPreset "+name))

		By("losing one cluster to its labels, and one to its deletion")
		label("qa", "test")
		Eventually(onQA).Should(BeNil())
		m.Drop("Cluster", "prod")
		m.Loses("Cluster", "prod")
		Expect(onProd()).To(BeNil())

		By("finding its Plugin's name taken")
		m.Loses("Plugin", name+"-qa")
		m.Put("Plugin", name+"-qa", "{definition: tool, cluster: nowhere}")
		label("qa", "live")
		Eventually(m.Preset(name)).Should(BeUnready(plugins.ReasonPluginsBlocked, "not this preset's"))
		m.Drop("Plugin", name+"-qa")
		Eventually(onQA).ShouldNot(BeNil())
		m.Drop("PluginPreset", name)
		m.Loses("PluginPreset", name)
		Expect(onQA()).To(BeNil())
		Expect(m.Kubectl("", "delete", "plugindefinition", "tool")).To(Printing("deleted"))
	})

	It("refuses a kubeconfig that reaches into the controller's machine, or leads to the runtime cluster", func() {
		m, marker := pw.NewOwner(), filepath.Join(GinkgoT().TempDir(), "ran")
		good := pw.Kubeconfigs[pw.Qa]
		proxied, _ := frontFor(pw.Central, func(*http.Request) bool { return false })
		for name, c := range map[string]struct {
			kubeconfig   []byte
			reason, text string
		}{
			"command": {editKubeconfig(good, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
				user.Exec = &clientcmdapi.ExecConfig{Command: "touch", Args: []string{marker}, APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: "Never"}
			}), plugins.ReasonSecretUnusable, "runs a command"},
			"file": {editKubeconfig(good, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
				user.TokenFile = WriteTemp([]byte(Hush))
			}), plugins.ReasonSecretUnusable, "names a file"},
			"garbage": {[]byte("token: [" + Hush), plugins.ReasonSecretUnusable, "not a kubeconfig"},
			"stranger": {editKubeconfig(good, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
				*user = clientcmdapi.AuthInfo{Token: Hush}
			}), plugins.ReasonUnreachable, "does not accept"},
			"central": {pw.Kubeconfigs[pw.Central], plugins.ReasonCentralCluster, "runtime cluster"},
			"proxied": {proxied, plugins.ReasonCentralCluster, "runtime cluster"},
			"confined": {editKubeconfig([]byte(ReadFile(pw.Central.Kubeconfig("nobody"))), func(cluster *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
				cluster.Server = strings.Replace(cluster.Server, "127.0.0.1", "localhost", 1)
			}), plugins.ReasonCentralCluster, "runtime cluster"},
		} {
			m.Register(name, c.kubeconfig)
			m.Put("Plugin", "on-"+name, "{definition: tool, cluster: %s}", name)
			Eventually(m.OwnCluster(name)).Should(SatisfyAll(BeUnready(c.reason, c.text), Not(BeUnready(c.reason, Hush))))
			Eventually(m.Plugin("on-" + name)).Should(BeUnready(plugins.ReasonClusterUnusable, c.text))
			Expect(pw.Central.Revisions(InDefault("on-" + name))()).To(BeEmpty())
		}
		Expect(os.Stat(marker)).Error().To(MatchError(os.ErrNotExist))

		By("picking up a corrected Secret, as Windows saves it")
		m.PutSecret("garbage", "config", append([]byte("\ufeff"), bytes.ReplaceAll(good, []byte("\n"), []byte("\r\n"))...))
		Eventually(m.Plugin("on-garbage")).Should(BeInstalled())

		By("reading no Secret that lacks the label")
		m.PatchYAML(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default"}}, "qa", "metadata: {labels: {"+plugins.CredentialsLabel+": null}}")
		Eventually(m.OwnCluster("qa")).Should(BeUnready(plugins.ReasonSecretUnusable, plugins.CredentialsLabel+"=true"))
	})

	It("reaches neither a cluster nor a chart in a network that the operator has not allowed", func() {
		m := pw.NewOwner()
		// The server is this spec's own. This address is not among those allowed.
		listener := Must(new(net.ListenConfig).Listen(Ctx, "tcp", "127.0.0.2:0"))
		var reached atomic.Bool
		private := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: time.Minute, ConnState: func(net.Conn, http.ConnState) { reached.Store(true) }}}
		private.Start()
		DeferCleanup(private.Close)
		redirect := NewOrigin(http.RedirectHandler(private.URL, http.StatusFound).ServeHTTP)

		m.Register("private", editKubeconfig(pw.Kubeconfigs[pw.Qa], func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
			c.Server = "https://" + listener.Addr().String()
		}))
		m.Register("proxy", editKubeconfig(pw.Kubeconfigs[pw.Qa], func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.ProxyURL = private.URL }))
		for _, name := range []string{"private", "proxy"} {
			Eventually(m.OwnCluster(name)).Should(BeUnready(plugins.ReasonUnreachable, "--allow-networks"))
		}
		for name, repository := range map[string]string{"oci": "oci://" + listener.Addr().String(), "http": private.URL, "redirect": redirect.URL} {
			m.Put("PluginDefinition", name, "{helmChart: {repository: %q, plainHTTP: true, name: tool, version: 1.0.0}}", repository)
			m.Put("Plugin", name, "{definition: %s, cluster: qa}", name)
			Eventually(m.Plugin(name)).Should(SatisfyAll(BeUnready(plugins.ReasonFailed, "--allow-networks"), Not(BeUnready(plugins.ReasonFailed, "dial tcp"))))
		}
		Expect(reached.Load()).To(BeFalse())

		By("following no reference in a chart's schema")
		m.Put("PluginDefinition", "prying", "{helmChart: {repository: %q, name: prying, version: 1.0.0}}", pw.Registry.URL)
		m.Put("Plugin", "prying", "{definition: prying, cluster: qa}")
		Eventually(m.Plugin("prying")).Should(BeInstalled())
		Expect([]int{pw.Fetches("prying-1.0.0.tgz"), pw.Fetches("schema.json")}).To(Equal([]int{1, 0}))

		By("enforcing the rest of it")
		m.Put("Plugin", "prying", "{definition: prying, cluster: qa, optionValues: [{name: replicas, value: 4}]}")
		Eventually(m.Plugin("prying")).Should(SatisfyAll(BeUnready(plugins.ReasonFailed, "/replicas"), HaveField("Status.Release.Revision", BeEquivalentTo(1))))
	})

	It("stops a chart that takes too much, and goes on", func() {
		m := pw.NewOwner()
		pw.SetFor("limits.cpuTime", "3s")
		huge := NewOrigin(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/index.yaml" {
				_, _ = w.Write([]byte("entries: {huge: [{version: 1.0.0, urls: [huge.tgz]}]}"))
			} else {
				_, _ = w.Write(make([]byte, 5<<20))
			}
		})
		m.Put("PluginDefinition", "huge", "{helmChart: {repository: %q, name: huge, version: 1.0.0}}", huge.URL)
		m.Put("Plugin", "huge", "{definition: huge, cluster: qa}")
		const spec = "{definition: tool, cluster: qa, optionValues: [{name: extra, value: %q}]}"
		m.Put("Plugin", "slow", spec, "")
		Eventually(m.Plugin("slow")).Should(BeInstalled())
		Expect(pw.Qa.Delete(Ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "slow"}})).To(Succeed())
		m.Put("Plugin", "slow", spec, "{{ $all := until 100000 }}{{ range $all }}{{ range $all }}{{ range $all }}{{ end }}{{ end }}{{ end }}")
		m.Put("Plugin", "greedy", spec, `{{ repeat 4000000000 "x" | len }}`)
		Eventually(m.Plugin("huge")).Should(BeUnready(plugins.ReasonFailed, "limit of 4 MiB"))
		Eventually(m.Plugin("slow")).Should(BeUnready(plugins.ReasonFailed, "limit of 3s of processor time"))
		Expect(pw.Qa.Values(InDefault("slow"))()).To(HaveKeyWithValue("extra", ""), "the last good revision is still kept up")
		Eventually(m.Plugin("greedy")).Should(BeUnready(plugins.ReasonFailed, "limit of 512 MiB of memory"))
		m.Put("Plugin", "slow", spec, "")
		Eventually(m.Plugin("slow")).Should(BeInstalled())
	})

	It("lets no cluster that hangs hold up another, and has a way out when one is gone", func() {
		m := pw.NewOwner()
		var hanging atomic.Bool
		var stuck atomic.Int32
		kubeconfig, front := frontFor(pw.Prod, func(r *http.Request) bool {
			// It passes probes, so that its jobs start.
			if hang := hanging.Load() && strings.Contains(r.URL.Path, "/secrets"); !hang {
				return false
			}
			stuck.Add(1)
			return true
		})
		m.Register("flaky", kubeconfig)
		names := []string{Unique("a"), Unique("b")}
		for _, name := range names {
			m.Put("Plugin", name, "{definition: tool, cluster: flaky}")
			Eventually(m.Plugin(name)).Should(BeInstalled())
		}

		hanging.Store(true)
		// They outnumber the slots of the whole platform.
		for i := range 17 {
			m.Put("Plugin", "stuck-"+strconv.Itoa(i), "{definition: tool, cluster: flaky}")
		}
		Eventually(stuck.Load).Should(BeEquivalentTo(2))
		m.Put("Plugin", "bystander", "{definition: tool, cluster: qa}")
		Eventually(m.Plugin("bystander")).Should(BeInstalled())
		Expect(m.Plugin("stuck-16")()).To(HaveCondition(plugins.ConditionReady, metav1.ConditionUnknown, plugins.ReasonInstalling, ""))

		By("losing the cluster")
		Expect(front.Listener.Close()).To(Succeed())
		front.CloseClientConnections()
		m.Drop("Plugin", names[0])
		m.Drop("Plugin", names[1])
		Eventually(m.Plugin(names[0])).Should(BeUnready(plugins.ReasonClusterUnusable, plugins.OrphanAnnotation+"=true"))
		m.Annotate("Plugin", names[0], plugins.OrphanAnnotation)
		m.Loses("Plugin", names[0])
		m.Drop("Cluster", "flaky")
		Eventually(m.OwnCluster("flaky")).Should(BeUnready(plugins.ReasonInUse, "the Plugin "+names[1]))
		m.Annotate("Cluster", "flaky", plugins.OrphanAnnotation)
		m.Loses("Cluster", "flaky")
		m.Loses("Plugin", names[1])

		By("taking over the release that was left")
		m.Register("prod", pw.Kubeconfigs[pw.Prod])
		m.Put("Plugin", names[0], "{definition: tool, cluster: prod}")
		Eventually(m.Plugin(names[0])).Should(BeInstalled())
		Expect(pw.Prod.Revisions(InDefault(names[0]))()).To(ConsistOf("deployed"))
	})

	It("touches no release of another's, and no Secret of another namespace or kind", func() {
		first, second, name := pw.NewOwner(), pw.NewOwner(), Unique("shared")
		first.Put("Plugin", name, "{definition: tool, cluster: qa}")
		Eventually(first.Plugin(name)).Should(BeInstalled())
		second.Put("Plugin", name, "{definition: tool, cluster: qa}")
		Eventually(second.Plugin(name)).Should(BeUnready(plugins.ReasonFailed, "someone else's"))
		second.Drop("Plugin", name)
		second.Loses("Plugin", name)
		Expect(pw.Qa.Revisions(InDefault(name))()).To(ConsistOf("deployed"))

		Expect(first.Try("Plugin", name, "{definition: tool, cluster: qa, optionValues: [{name: a, valueFrom: {secret: {namespace: other, name: a, key: a}}}]}")).
			To(MatchError(ContainSubstring("can only be this object's own")))
		first.PutSecret("central", "t", []byte(Hush))
		first.Put("AdminPlugin", "alerts", "{definition: alerts, optionValues: [{name: endpoint, value: 'https://a'}, {name: auth.token, valueFrom: {secret: {name: central, key: t}}}]}")
		first.Runs("alerts")
		for secret, user := range map[string]string{"{name: qa, key: config}": "the Cluster qa", "{name: central, key: t}": "the AdminPlugin alerts"} {
			first.Put("Plugin", name, "{definition: tool, cluster: qa, optionValues: [{name: a, valueFrom: {secret: %s}}]}", secret)
			Eventually(first.Plugin(name)).Should(BeUnready(plugins.ReasonSecretUnusable, user))
		}
		Expect(pw.Qa.Values(InDefault(name))()).NotTo(HaveKey("a"))
		Expect(first.Try("Plugin", name, "{definition: tool, cluster: prod}")).To(MatchError(ContainSubstring("cannot change")))
	})
}
