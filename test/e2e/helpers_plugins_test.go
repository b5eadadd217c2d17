package e2e_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
	_ "github.com/souk-project/souk/internal/plugins/plugin" // It registers the kinds.
	"github.com/souk-project/souk/test/charts"
)

const (
	pluginSamples = repository + "/config/samples/plugins/"
	// hush is in every secret value, and must be nowhere else.
	hush      = "hush-hush"
	widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com,
  names: {plural: widgets, kind: Widget}, scope: Namespaced, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
)

// pluginWorld is a platform with the plugins module, its runtime cluster, two clusters of tenants' own, and a registry.
type pluginWorld struct {
	*platform
	home              *workspace
	central, qa, prod *runtimeCluster
	kubeconfigs       map[*runtimeCluster][]byte
	registry          *origin
}

// toolChart records its values in a ConfigMap. A test can pass more manifests in the value extra.
func toolChart(name, version, extra string) *chart.Chart {
	return &chart.Chart{
		Metadata: &chart.Metadata{APIVersion: "v2", Name: name, Version: version},
		Raw:      []*common.File{{Name: "values.yaml", Data: []byte("image: approved:" + version)}},
		Templates: []*common.File{
			{Name: "templates/values.yaml", Data: []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {values: {{ toJson .Values | quote }} }}`)},
			{Name: "templates/extra.yaml", Data: []byte(cmp.Or(extra, `{{ tpl (.Values.extra | default "") . }}`))},
		},
	}
}

func (pw *pluginWorld) start() {
	pw.central, pw.qa, pw.prod = startRuntimeCluster(), startRuntimeCluster(), startRuntimeCluster()
	pw.kubeconfigs = map[*runtimeCluster][]byte{}
	for _, c := range []*runtimeCluster{pw.central, pw.qa, pw.prod} {
		pw.kubeconfigs[c] = []byte(readFile(c.kubeconfig("owner", "system:masters")))
	}
	pw.registry = newOrigin(http.NotFound)
	prying := toolChart("prying", "1.0.0", "")
	prying.Schema = fmt.Appendf(nil, `{"$ref": "%s/schema.json"}`, pw.registry.URL)
	// Real charts bring such files, which an organization's installer may not apply.
	alerts := toolChart("alerts", "0.15.5", "")
	alerts.Files = []*common.File{{Name: "crds/widgets.yaml", Data: []byte(widgetCRD)}}
	serving := must(charts.Handler(GinkgoT().TempDir(), append(caseCharts(), prying, alerts,
		toolChart("plutono", "1.0.0", ""), toolChart("kube-monitoring", "1.0.0", ""),
		toolChart("tool", "1.0.0", ""), toolChart("tool", "2.0.0", ""),
		toolChart("tool", "3.0.0", `{apiVersion: v1, kind: Service, metadata: {name: broken, labels: {a: "{{ .Values.token }} "}}, spec: {ports: [{port: 1}]}}`),
	)...))
	pw.registry.serve(serving.ServeHTTP)

	opts := stackOptions()
	opts.APIOnly, opts.Enable, opts.RuntimeKubeconfig = true, []string{"plugins"}, writeTemp(pw.kubeconfigs[pw.central])
	pw.platform = adopt(localstack.Start(ctx, opts))
	pw.home = pw.enter(localstack.Platform, localstack.Admin)

	By("giving the controller no more than the rights in its chart")
	Expect(client.IgnoreAlreadyExists(pw.central.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: systemNamespace}}))).To(Succeed())
	pw.central.helmInstall("plugins-rights", "souk-plugins", "{}")
	pw.restartController("--runtime-kubeconfig=" + pw.central.kubeconfig("system:serviceaccount:"+systemNamespace+":"+localstack.PluginController))
	pw.setter("allowNetworks=127.0.0.1")()
}

func (pw *pluginWorld) controller() *localstack.Process {
	return pw.Process(localstack.PluginController)
}

func (pw *pluginWorld) restartController(args ...string) {
	GinkgoHelper()
	pw.controller().Stop()
	pw.controller().Args = append(pw.controller().Args, args...)
	Expect(pw.controller().Start(ctx)).To(Succeed())
}

// setter returns a function that changes a setting, and waits until the controller has it.
func (pw *pluginWorld) setter(arg string) func() {
	cmd := pw.home.command("souk", "modules", "set", "plugins", arg)
	changes := func() int { return strings.Count(readFile(pw.controller().LogFile), "Settings have changed") }
	return func() {
		before := changes()
		Expect(cmd.CombinedOutput()).To(ContainSubstring("accepted"))
		Eventually(changes).Should(BeNumerically(">", before))
	}
}

// setFor changes a setting for the rest of the spec.
func (pw *pluginWorld) setFor(key, value string) {
	pw.setter(key + "=" + value)()
	DeferCleanup(pw.setter("--unset=" + key))
}

// fetches counts the registry's requests for paths that have a text.
func (pw *pluginWorld) fetches(text string) int {
	return strings.Count(strings.Join(pw.registry.each(func(r *http.Request) string { return r.URL.Path }), "\n"), text)
}

// toolAt is the helmChart of the chart tool in the registry.
func (pw *pluginWorld) toolAt(version string) string {
	return fmt.Sprintf(`{repository: "oci://%s/charts", plainHTTP: true, name: tool, version: %s}`, pw.registry.Listener.Addr(), version)
}

func (pw *pluginWorld) sample(file string) string {
	return strings.ReplaceAll(readFile(pluginSamples+file), `"oci://registry.example.com/charts"`, fmt.Sprintf(`"oci://%s/charts", plainHTTP: true`, pw.registry.Listener.Addr()))
}

// approve returns the name of a new AdminPluginDefinition of the chart tool.
func (pw *pluginWorld) approve(spec string) string {
	GinkgoHelper()
	name := unique("tool")
	Expect(pw.home.applyFile(pluginObject("AdminPluginDefinition", name, "{helmChart: %s, %s}", pw.toolAt("1.0.0"), spec))).To(haveCode(0))
	return name
}

// member is a workspace that has installed plugins. Its client is for the namespace default.
type member struct {
	*workspace
	own client.Client
}

func (pw *pluginWorld) newOrganization() member { return pw.newMember(paths.OrgsRoot) }

func (pw *pluginWorld) newMember(parent logicalcluster.Path) member {
	GinkgoHelper()
	w := pw.newWorkspace(parent.Join(unique("team")), localstack.TenantType, localstack.AcmeAdmin)
	w.install(plugins.ExportName)
	return member{w, client.NewNamespacedClient(w, "default")}
}

// newOwner is an organization with the Cluster qa, and the PluginDefinition tool.
func (pw *pluginWorld) newOwner() member {
	GinkgoHelper()
	m := pw.newOrganization()
	m.register("qa", pw.kubeconfigs[pw.qa])
	m.put("PluginDefinition", "tool", "{helmChart: %s}", pw.toolAt("1.0.0"))
	return m
}

func pluginObject(kind, name, spec string, args ...any) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", plugins.GroupVersion, kind, name, fmt.Sprintf(spec, args...))
}

func stub(kind, name string) *unstructured.Unstructured {
	obj := objects(pluginObject(kind, name, "{}"))[0]
	if !strings.HasPrefix(kind, "Admin") {
		obj.SetNamespace("default")
	}
	return obj
}

// try applies an object, and returns kcp's answer.
func (m member) try(kind, name, spec string, args ...any) error {
	obj := stub(kind, name)
	obj.Object["spec"] = objects(pluginObject(kind, name, spec, args...))[0].Object["spec"]
	return m.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("test"), client.ForceOwnership)
}

func (m member) put(kind, name, spec string, args ...any) {
	GinkgoHelper()
	Expect(m.try(kind, name, spec, args...)).To(Succeed())
}

func (m member) drop(kind, name string) {
	GinkgoHelper()
	Expect(m.Delete(ctx, stub(kind, name))).To(Succeed())
}

// loses waits until an object is gone.
func (m member) loses(kind, name string) {
	GinkgoHelper()
	obj := stub(kind, name)
	Eventually(func() error { return m.Get(ctx, client.ObjectKeyFromObject(obj), obj) }).Should(MatchError(apierrors.IsNotFound, "is not found"))
}

func (m member) annotate(kind, name, key string) {
	GinkgoHelper()
	m.patch(stub(kind, name), name, fmt.Sprintf("metadata: {annotations: {%q: 'true'}}", key))
}

func (m member) putSecret(name, key string, value []byte) {
	GinkgoHelper()
	m.apply("{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: %s, labels: {%q: 'true'}}, data: %s}", name, plugins.CredentialsLabel, must(json.Marshal(map[string][]byte{key: value})))
}

func (m member) register(name string, kubeconfig []byte) {
	GinkgoHelper()
	m.putSecret(name, "config", kubeconfig)
	m.put("Cluster", name, "{kubeconfig: {secretRef: {name: %s}}}", name)
}

func (m member) adminPlugin(name string) func() (*plugins.AdminPlugin, error) {
	return fetch[plugins.AdminPlugin](m, name)
}

func (m member) plugin(name string) func() (*plugins.Plugin, error) {
	return fetch[plugins.Plugin](m.own, name)
}

func (m member) preset(name string) func() (*plugins.PluginPreset, error) {
	return fetch[plugins.PluginPreset](m.own, name)
}

func (m member) ownCluster(name string) func() (*plugins.Cluster, error) {
	return fetch[plugins.Cluster](m.own, name)
}

// runs waits until an AdminPlugin is installed, and returns its release.
func (m member) runs(name string) plugins.Release {
	GinkgoHelper()
	Eventually(m.adminPlugin(name)).Should(beInstalled())
	return must(m.adminPlugin(name)()).Status.Release
}

func (m member) plugins(args ...string) result {
	GinkgoHelper()
	return run(m.command("souk", append([]string{"plugins"}, args...)...))
}

func beInstalled() OmegaMatcher { return beReady(plugins.ReasonInstalled) }

// values returns a function for Eventually that gives what a release of toolChart was rendered with, or nil if it is not there.
func (c *runtimeCluster) values(r plugins.Release) func() (map[string]any, error) {
	return func() (values map[string]any, err error) {
		record, err := fetch[corev1.ConfigMap](client.NewNamespacedClient(c, r.Namespace), r.Name)()
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		err = json.Unmarshal([]byte(record.Data["values"]), &values)
		return values, err
	}
}

// revisions gives the status of each of a release's, as Helm stores them.
func (c *runtimeCluster) revisions(r plugins.Release) func() ([]string, error) {
	return func() (statuses []string, err error) {
		var list corev1.SecretList
		err = c.List(ctx, &list, client.InNamespace(r.Namespace), client.MatchingLabels{"owner": "helm", "name": r.Name})
		for _, revision := range list.Items {
			statuses = append(statuses, revision.Labels["status"])
		}
		return statuses, err
	}
}

func inDefault(name string) plugins.Release { return plugins.Release{Namespace: "default", Name: name} }

// withoutWebhooks runs a step while kcp asks none of the module's.
func (pw *pluginWorld) withoutWebhooks(step func()) {
	GinkgoHelper()
	// It would put them back.
	pw.Process(moduleController).Stop()
	module := pw.enter(localstack.Platform.Join("plugins"), localstack.Admin)
	hooks := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}}
	module.remove(hooks, plugins.ExportName)
	refusing := func() bool {
		invalid := &plugins.AdminPlugin{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: plugins.AdminPluginSpec{Definition: "none"}}
		return pw.home.Create(ctx, invalid, client.DryRunAll) != nil
	}
	Eventually(refusing).Should(BeFalse())
	defer func() {
		Expect(pw.Process(moduleController).Start(context.WithoutCancel(ctx))).To(Succeed())
		Eventually(refusing).Should(BeTrue())
	}()
	step()
}
