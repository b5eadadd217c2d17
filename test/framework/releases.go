package framework

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/kube"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

// CRDOf defines a kind in the group cases.example.com, whose spec has some fields of text.
func CRDOf(kind string, fields ...string) string {
	for i, field := range fields {
		fields[i] = field + ": {type: string}"
	}
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.cases.example.com},
  spec: {group: cases.example.com, names: {plural: %[1]ss, kind: %s}, scope: Namespaced, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s} } } } } }]} }`, strings.ToLower(kind), kind, strings.Join(fields, ", "))
}

// caseCharts are those that toolChart's value extra cannot stand in for.
func caseCharts() []*chart.Chart {
	withCRDs := func(version string, crds ...string) *chart.Chart {
		c := ToolChart("operator", version, "{apiVersion: cases.example.com/v1, kind: Lever, metadata: {name: one}, spec: {size: large} }")
		c.Files = []*common.File{{Name: "crds/all.yaml", Data: []byte(strings.Join(crds, "\n---\n"))}}
		optional := ToolChart("optional", "1.0.0", "")
		optional.Files = []*common.File{{Name: "crds/all.yaml", Data: []byte(CRDOf("Extra"))}}
		c.AddDependency(optional)
		c.Metadata.Dependencies = []*chart.Dependency{{Name: "optional", Version: "1.0.0", Condition: "optional.enabled"}}
		c.Raw[0].Data = []byte("optional: {enabled: false}")
		return c
	}
	library, incomplete, defaults := ToolChart("library", "1.0.0", ""), ToolChart("incomplete", "1.0.0", ""), ToolChart("defaults", "1.0.0", "")
	library.Metadata.Type = "library"
	incomplete.Metadata.Dependencies = []*chart.Dependency{{Name: "absent", Version: "1.0.0"}}
	defaults.Raw[0].Data = []byte("security: {runAsUser: 1000, fsGroup: 1000}\nprobe: {port: 80, period: 5}\nword: default")
	return []*chart.Chart{
		library, incomplete, defaults,
		withCRDs("1.0.0", CRDOf("Gizmo", "size"), CRDOf("Lever", "size")),
		withCRDs("2.0.0", CRDOf("Gizmo", "size", "weight"), CRDOf("Lever", "size", "weight"), CRDOf("Sprocket")),
		withCRDs("3.0.0", CRDOf("Lever", "weight")),
	}
}

// DeploymentOf has more of its spec, and of its container.
func DeploymentOf(spec, container string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web} }, ` +
		`template: {metadata: {labels: {app: web} }, spec: {containers: [{name: web, ` + container + `}]} }, ` + spec + `} }`
}

// Trial is a Plugin in a namespace of its own on the cluster qa. Its client is for that namespace.
type Trial struct {
	Member
	pw      *PluginWorld
	Release plugins.Release
	Cluster client.Client
}

func (pw *PluginWorld) NewTrial() Trial {
	GinkgoHelper()
	name := Unique("trial")
	return Trial{pw.NewOwner(), pw, plugins.Release{Namespace: name, Name: name}, client.NewNamespacedClient(pw.Qa, name)}
}

func (t Trial) Use(chart, version string) {
	GinkgoHelper()
	t.Put("PluginDefinition", "tool", "{helmChart: {repository: %q, name: %s, version: %s}}", t.pw.Registry.URL, chart, version)
}

// Set gives it more of a spec.
func (t Trial) Set(spec string, args ...any) {
	GinkgoHelper()
	t.Put("Plugin", t.Release.Name, "{definition: tool, cluster: qa, releaseNamespace: %s, %s}", t.Release.Namespace, fmt.Sprintf(spec, args...))
}

// Render has its chart render manifests.
func (t Trial) Render(manifests ...string) {
	GinkgoHelper()
	t.Set("optionValues: [{name: extra, value: %q}]", strings.Join(manifests, "\n---\n"))
}

// Becomes waits for a status that describes the present spec.
func (t Trial) Becomes(matchers ...OmegaMatcher) {
	GinkgoHelper()
	current := Satisfy(func(p *plugins.Plugin) bool { return p.Status.ObservedGeneration == p.Generation })
	Eventually(t.Plugin(t.Release.Name)).Should(SatisfyAll(append(matchers, current)...))
}

// Refresh returns once the release has been checked.
func (t Trial) Refresh() {
	GinkgoHelper()
	before := Must(t.Plugin(t.Release.Name)()).Status.InputDigest
	t.PatchYAML(Stub("Plugin", t.Release.Name), t.Release.Name, fmt.Sprintf("metadata: {annotations: {%q: %s}}", plugins.RefreshAnnotation, Unique("now")))
	t.Becomes(HaveField("Status.InputDigest", Not(Equal(before))), Not(HaveCondition(plugins.ConditionApplied, metav1.ConditionUnknown, plugins.ReasonInstalling, "")))
}

// Live returns a function for Eventually that gives the object of a manifest, or nil if it is gone or going.
func (t Trial) Live(manifest string) func() (*unstructured.Unstructured, error) {
	return func() (*unstructured.Unstructured, error) {
		obj := Objects(manifest)[0]
		if err := t.Cluster.Get(Ctx, client.ObjectKeyFromObject(obj), obj); err != nil || obj.GetDeletionTimestamp() != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return obj, nil
	}
}

func (t Trial) Web() *appsv1.Deployment { return Must(Fetch[appsv1.Deployment](t.Cluster, "web")()) }

// RollOut stands in for the cluster's controllers.
func (t Trial) RollOut() {
	GinkgoHelper()
	web := t.Web()
	Expect(t.Cluster.Status().Patch(Ctx, web, rolledOut(web))).To(Succeed())
}

// UpgradeByHand is `helm upgrade --force-conflicts`.
func (t Trial) UpgradeByHand(c *chart.Chart, values map[string]any) {
	GinkgoHelper()
	kube.ManagedFieldsManager = "helm"
	defer func() { kube.ManagedFieldsManager = "" }()
	config, flags := action.NewConfiguration(), genericclioptions.NewConfigFlags(false)
	flags.KubeConfig, flags.Namespace, flags.CacheDir = new(WriteTemp(t.pw.Kubeconfigs[t.pw.Qa])), &t.Release.Namespace, new(GinkgoT().TempDir())
	Expect(config.Init(flags, t.Release.Namespace, "secret")).To(Succeed())
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace, upgrade.ForceConflicts, upgrade.WaitStrategy = t.Release.Namespace, true, kube.HookOnlyStrategy
	Must(upgrade.Run(t.Release.Name, c, values))
}

func BeApplied() OmegaMatcher {
	return HaveCondition(plugins.ConditionApplied, metav1.ConditionTrue, plugins.ReasonInstalled, "")
}

func Mention(text string) OmegaMatcher {
	return WithTransform(func(obj *unstructured.Unstructured) string { return fmt.Sprint(obj.Object["spec"], obj.Object["data"]) }, ContainSubstring(text))
}
