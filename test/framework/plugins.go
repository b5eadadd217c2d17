package framework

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
	"github.com/souk-project/souk/test/charts"
)

const (
	PluginSamples = Repository + "/config/samples/plugins/"
	// Hush is in every secret value, and must be nowhere else.
	Hush      = "hush-hush"
	WidgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com,
  names: {plural: widgets, kind: Widget}, scope: Namespaced, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
)

// PluginWorld is a platform with the plugins module, its runtime cluster, two clusters of tenants' own, and a registry.
type PluginWorld struct {
	*Platform
	Home              *Workspace
	Central, Qa, Prod *RuntimeCluster
	Kubeconfigs       map[*RuntimeCluster][]byte
	Registry          *Origin
}

// ToolChart records its values in a ConfigMap. A test can pass more manifests in the value extra.
func ToolChart(name, version, extra string) *chart.Chart {
	return &chart.Chart{
		Metadata: &chart.Metadata{APIVersion: "v2", Name: name, Version: version},
		Raw:      []*common.File{{Name: "values.yaml", Data: []byte("image: approved:" + version)}},
		Templates: []*common.File{
			{Name: "templates/values.yaml", Data: []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {values: {{ toJson .Values | quote }} }}`)},
			{Name: "templates/extra.yaml", Data: []byte(cmp.Or(extra, `{{ tpl (.Values.extra | default "") . }}`))},
		},
	}
}

func (pw *PluginWorld) Start() {
	pw.Central, pw.Qa, pw.Prod = StartRuntimeCluster(), StartRuntimeCluster(), StartRuntimeCluster()
	pw.Kubeconfigs = map[*RuntimeCluster][]byte{}
	for _, c := range []*RuntimeCluster{pw.Central, pw.Qa, pw.Prod} {
		pw.Kubeconfigs[c] = []byte(ReadFile(c.Kubeconfig("owner", "system:masters")))
	}
	pw.Registry = NewOrigin(http.NotFound)
	prying := ToolChart("prying", "1.0.0", "")
	prying.Schema = fmt.Appendf(nil, `{"$ref": "%s/schema.json", "properties": {"replicas": {"maximum": 3}}}`, pw.Registry.URL)
	// Real charts bring such files, which an organization's installer may not apply.
	alerts := ToolChart("alerts", "0.15.5", "")
	alerts.Files = []*common.File{{Name: "crds/widgets.yaml", Data: []byte(WidgetCRD)}}
	serving := Must(charts.Handler(GinkgoT().TempDir(), append(caseCharts(), prying, alerts,
		ToolChart("plutono", "1.0.0", ""), ToolChart("kube-monitoring", "1.0.0", ""),
		ToolChart("tool", "1.0.0", ""), ToolChart("tool", "2.0.0", ""),
		ToolChart("tool", "3.0.0", `{apiVersion: v1, kind: Service, metadata: {name: broken, labels: {a: "{{ .Values.token }} "}}, spec: {ports: [{port: 1}]}}`),
	)...))
	pw.Registry.Serve(serving.ServeHTTP)

	opts := StackOptions()
	opts.APIOnly, opts.Enable, opts.RuntimeKubeconfig = true, []string{"plugins"}, WriteTemp(pw.Kubeconfigs[pw.Central])
	pw.Platform = Adopt(localstack.Start(Ctx, opts))
	pw.Home = pw.Enter(localstack.Platform, localstack.Admin)

	By("giving the controller no more than the rights in its chart")
	Expect(client.IgnoreAlreadyExists(pw.Central.Create(Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: SystemNamespace}}))).To(Succeed())
	pw.Central.HelmInstall("plugins-rights", "souk-plugins", "{}")
	pw.RestartController("--runtime-kubeconfig=" + pw.Central.Kubeconfig("system:serviceaccount:"+SystemNamespace+":"+localstack.PluginController))
	pw.setter("allowNetworks=127.0.0.1")()
}

func (pw *PluginWorld) Controller() *localstack.Process {
	return pw.Process(localstack.PluginController)
}

func (pw *PluginWorld) RestartController(args ...string) {
	GinkgoHelper()
	pw.Controller().Stop()
	pw.Controller().Args = append(pw.Controller().Args, args...)
	Expect(pw.Controller().Start(Ctx)).To(Succeed())
}

// setter returns a function that changes a setting, and waits until the controller has it.
func (pw *PluginWorld) setter(arg string) func() {
	cmd := pw.Home.Command("souk", "modules", "set", "plugins", arg)
	changes := func() int { return strings.Count(ReadFile(pw.Controller().LogFile), "Settings have changed") }
	return func() {
		before := changes()
		Expect(cmd.CombinedOutput()).To(ContainSubstring("accepted"))
		Eventually(changes).Should(BeNumerically(">", before))
	}
}

// SetFor changes a setting for the rest of the spec.
func (pw *PluginWorld) SetFor(key, value string) {
	pw.setter(key + "=" + value)()
	DeferCleanup(pw.setter("--unset=" + key))
}

// Fetches counts the registry's requests for paths that have a text.
func (pw *PluginWorld) Fetches(text string) int {
	return strings.Count(strings.Join(pw.Registry.Each(func(r *http.Request) string { return r.URL.Path }), "\n"), text)
}

// ToolAt is the helmChart of the chart tool in the registry.
func (pw *PluginWorld) ToolAt(version string) string {
	return fmt.Sprintf(`{repository: "oci://%s/charts", plainHTTP: true, name: tool, version: %s}`, pw.Registry.Listener.Addr(), version)
}

func (pw *PluginWorld) Sample(file string) string {
	return strings.ReplaceAll(ReadFile(PluginSamples+file), `"oci://registry.example.com/charts"`, fmt.Sprintf(`"oci://%s/charts", plainHTTP: true`, pw.Registry.Listener.Addr()))
}

// Approve returns the name of a new AdminPluginDefinition of the chart tool.
func (pw *PluginWorld) Approve(spec string) string {
	GinkgoHelper()
	name := Unique("tool")
	Expect(pw.Home.ApplyFile(PluginObject("AdminPluginDefinition", name, "{helmChart: %s, %s}", pw.ToolAt("1.0.0"), spec))).To(HaveCode(0))
	return name
}

// Member is a workspace that has installed plugins. Its client is for the namespace default.
type Member struct {
	*Workspace
	Own client.Client
}

func (pw *PluginWorld) NewOrganization() Member { return pw.NewMember(paths.OrgsRoot) }

func (pw *PluginWorld) NewMember(parent logicalcluster.Path) Member {
	GinkgoHelper()
	w := pw.NewWorkspace(parent.Join(Unique("team")), localstack.TenantType, localstack.AcmeAdmin)
	w.Install(plugins.ExportName)
	return Member{w, client.NewNamespacedClient(w, "default")}
}

// NewOwner is an organization with the Cluster qa, and the PluginDefinition tool.
func (pw *PluginWorld) NewOwner() Member {
	GinkgoHelper()
	m := pw.NewOrganization()
	m.Register("qa", pw.Kubeconfigs[pw.Qa])
	m.Put("PluginDefinition", "tool", "{helmChart: %s}", pw.ToolAt("1.0.0"))
	return m
}

func PluginObject(kind, name, spec string, args ...any) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", plugins.GroupVersion, kind, name, fmt.Sprintf(spec, args...))
}

func Stub(kind, name string) *unstructured.Unstructured {
	obj := Objects(PluginObject(kind, name, "{}"))[0]
	if !strings.HasPrefix(kind, "Admin") {
		obj.SetNamespace("default")
	}
	return obj
}

// Try applies an object, and returns kcp's answer.
func (m Member) Try(kind, name, spec string, args ...any) error {
	obj := Stub(kind, name)
	obj.Object["spec"] = Objects(PluginObject(kind, name, spec, args...))[0].Object["spec"]
	return m.Apply(Ctx, client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("test"), client.ForceOwnership)
}

func (m Member) Put(kind, name, spec string, args ...any) {
	GinkgoHelper()
	Expect(m.Try(kind, name, spec, args...)).To(Succeed())
}

func (m Member) Drop(kind, name string) {
	GinkgoHelper()
	Expect(m.Delete(Ctx, Stub(kind, name))).To(Succeed())
}

// Loses waits until an object is gone.
func (m Member) Loses(kind, name string) {
	GinkgoHelper()
	obj := Stub(kind, name)
	Eventually(func() error { return m.Get(Ctx, client.ObjectKeyFromObject(obj), obj) }).Should(MatchError(apierrors.IsNotFound, "is not found"))
}

func (m Member) Annotate(kind, name, key string) {
	GinkgoHelper()
	m.PatchYAML(Stub(kind, name), name, fmt.Sprintf("metadata: {annotations: {%q: 'true'}}", key))
}

func (m Member) PutSecret(name, key string, value []byte) {
	GinkgoHelper()
	m.ApplyYAML("{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: %s, labels: {%q: 'true'}}, data: %s}", name, plugins.CredentialsLabel, Must(json.Marshal(map[string][]byte{key: value})))
}

func (m Member) Register(name string, kubeconfig []byte) {
	GinkgoHelper()
	m.PutSecret(name, "config", kubeconfig)
	m.Put("Cluster", name, "{kubeconfig: {secretRef: {name: %s}}}", name)
}

func (m Member) AdminPlugin(name string) func() (*plugins.AdminPlugin, error) {
	return Fetch[plugins.AdminPlugin](m, name)
}

func (m Member) Plugin(name string) func() (*plugins.Plugin, error) {
	return Fetch[plugins.Plugin](m.Own, name)
}

func (m Member) Preset(name string) func() (*plugins.PluginPreset, error) {
	return Fetch[plugins.PluginPreset](m.Own, name)
}

func (m Member) OwnCluster(name string) func() (*plugins.Cluster, error) {
	return Fetch[plugins.Cluster](m.Own, name)
}

// Runs waits until an AdminPlugin is installed, and returns its release.
func (m Member) Runs(name string) plugins.Release {
	GinkgoHelper()
	Eventually(m.AdminPlugin(name)).Should(BeInstalled())
	return Must(m.AdminPlugin(name)()).Status.Release
}

func (m Member) Plugins(args ...string) Result {
	GinkgoHelper()
	return Run(m.Command("souk", append([]string{"plugins"}, args...)...))
}

func BeInstalled() OmegaMatcher { return BeReady(plugins.ReasonInstalled) }

// Values returns a function for Eventually that gives what a release of toolChart was rendered with, or nil if it is not there.
func (c *RuntimeCluster) Values(r plugins.Release) func() (map[string]any, error) {
	return func() (values map[string]any, err error) {
		record, err := Fetch[corev1.ConfigMap](client.NewNamespacedClient(c, r.Namespace), r.Name)()
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		err = json.Unmarshal([]byte(record.Data["values"]), &values)
		return values, err
	}
}

// Revisions gives the status of each of a release's, as Helm stores them.
func (c *RuntimeCluster) Revisions(r plugins.Release) func() ([]string, error) {
	return func() (statuses []string, err error) {
		var list corev1.SecretList
		err = c.List(Ctx, &list, client.InNamespace(r.Namespace), client.MatchingLabels{"owner": "helm", "name": r.Name})
		for _, revision := range list.Items {
			statuses = append(statuses, revision.Labels["status"])
		}
		return statuses, err
	}
}

func InDefault(name string) plugins.Release { return plugins.Release{Namespace: "default", Name: name} }

// WithoutWebhooks runs a step while kcp asks none of the module's.
func (pw *PluginWorld) WithoutWebhooks(step func()) {
	GinkgoHelper()
	// It would put them back.
	pw.Process(ModuleController).Stop()
	module := pw.Enter(localstack.Platform.Join("plugins"), localstack.Admin)
	hooks := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}}
	module.Remove(hooks, plugins.ExportName)
	refusing := func() bool {
		invalid := &plugins.AdminPlugin{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: plugins.AdminPluginSpec{Definition: "none"}}
		return pw.Home.Create(Ctx, invalid, client.DryRunAll) != nil
	}
	Eventually(refusing).Should(BeFalse())
	defer func() {
		Expect(pw.Process(ModuleController).Start(context.WithoutCancel(Ctx))).To(Succeed())
		Eventually(refusing).Should(BeTrue())
	}()
	step()
}

// SecretsOf returns a function for Eventually that names the Secrets that were made for an instance.
func (m Member) SecretsOf(name string) func() ([]string, error) {
	return func() (names []string, err error) {
		var list corev1.SecretList
		err = m.Own.List(Ctx, &list)
		for _, secret := range list.Items {
			if strings.HasPrefix(secret.Name, name+"-") {
				names = append(names, secret.Name)
			}
		}
		return names, err
	}
}
