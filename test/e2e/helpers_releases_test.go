package e2e_test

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

// crdOf defines a kind in the group cases.example.com, whose spec has some fields of text.
func crdOf(kind string, fields ...string) string {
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
		c := toolChart("operator", version, "{apiVersion: cases.example.com/v1, kind: Lever, metadata: {name: one}, spec: {size: large} }")
		c.Files = []*common.File{{Name: "crds/all.yaml", Data: []byte(strings.Join(crds, "\n---\n"))}}
		optional := toolChart("optional", "1.0.0", "")
		optional.Files = []*common.File{{Name: "crds/all.yaml", Data: []byte(crdOf("Extra"))}}
		c.AddDependency(optional)
		c.Metadata.Dependencies = []*chart.Dependency{{Name: "optional", Version: "1.0.0", Condition: "optional.enabled"}}
		c.Raw[0].Data = []byte("optional: {enabled: false}")
		return c
	}
	library, incomplete, defaults := toolChart("library", "1.0.0", ""), toolChart("incomplete", "1.0.0", ""), toolChart("defaults", "1.0.0", "")
	library.Metadata.Type = "library"
	incomplete.Metadata.Dependencies = []*chart.Dependency{{Name: "absent", Version: "1.0.0"}}
	defaults.Raw[0].Data = []byte("security: {runAsUser: 1000, fsGroup: 1000}\nprobe: {port: 80, period: 5}\nword: default")
	return []*chart.Chart{
		library, incomplete, defaults,
		withCRDs("1.0.0", crdOf("Gizmo", "size"), crdOf("Lever", "size")),
		withCRDs("2.0.0", crdOf("Gizmo", "size", "weight"), crdOf("Lever", "size", "weight"), crdOf("Sprocket")),
		withCRDs("3.0.0", crdOf("Lever", "weight")),
	}
}

// deploymentOf has more of its spec, and of its container.
func deploymentOf(spec, container string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web} }, ` +
		`template: {metadata: {labels: {app: web} }, spec: {containers: [{name: web, ` + container + `}]} }, ` + spec + `} }`
}

// trial is a Plugin in a namespace of its own on the cluster qa. Its client is for that namespace.
type trial struct {
	member
	pw      *pluginWorld
	release plugins.Release
	cluster client.Client
}

func (pw *pluginWorld) newTrial() trial {
	GinkgoHelper()
	name := unique("trial")
	return trial{pw.newOwner(), pw, plugins.Release{Namespace: name, Name: name}, client.NewNamespacedClient(pw.qa, name)}
}

func (t trial) use(chart, version string) {
	GinkgoHelper()
	t.put("PluginDefinition", "tool", "{helmChart: {repository: %q, name: %s, version: %s}}", t.pw.registry.URL, chart, version)
}

// set gives it more of a spec.
func (t trial) set(spec string, args ...any) {
	GinkgoHelper()
	t.put("Plugin", t.release.Name, "{definition: tool, cluster: qa, releaseNamespace: %s, %s}", t.release.Namespace, fmt.Sprintf(spec, args...))
}

// render has its chart render manifests.
func (t trial) render(manifests ...string) {
	GinkgoHelper()
	t.set("optionValues: [{name: extra, value: %q}]", strings.Join(manifests, "\n---\n"))
}

// becomes waits for a status that describes the present spec.
func (t trial) becomes(matchers ...OmegaMatcher) {
	GinkgoHelper()
	current := Satisfy(func(p *plugins.Plugin) bool { return p.Status.ObservedGeneration == p.Generation })
	Eventually(t.plugin(t.release.Name)).Should(SatisfyAll(append(matchers, current)...))
}

// refresh returns once the release has been checked.
func (t trial) refresh() {
	GinkgoHelper()
	before := must(t.plugin(t.release.Name)()).Status.InputDigest
	t.patch(stub("Plugin", t.release.Name), t.release.Name, fmt.Sprintf("metadata: {annotations: {%q: %s}}", plugins.RefreshAnnotation, unique("now")))
	t.becomes(HaveField("Status.InputDigest", Not(Equal(before))), Not(haveCondition(plugins.ConditionApplied, metav1.ConditionUnknown, plugins.ReasonInstalling, "")))
}

// live returns a function for Eventually that gives the object of a manifest, or nil if it is gone or going.
func (t trial) live(manifest string) func() (*unstructured.Unstructured, error) {
	return func() (*unstructured.Unstructured, error) {
		obj := objects(manifest)[0]
		if err := t.cluster.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil || obj.GetDeletionTimestamp() != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return obj, nil
	}
}

func (t trial) web() *appsv1.Deployment { return must(fetch[appsv1.Deployment](t.cluster, "web")()) }

// rollOut stands in for the cluster's controllers.
func (t trial) rollOut() {
	GinkgoHelper()
	web := t.web()
	Expect(t.cluster.Status().Patch(ctx, web, mergePatch(fmt.Sprintf(`status: {observedGeneration: %d, replicas: %d, updatedReplicas: %[2]d, readyReplicas: %[2]d, availableReplicas: %[2]d,
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`, web.Generation, *web.Spec.Replicas)))).To(Succeed())
}

// upgradeByHand is `helm upgrade --force-conflicts`.
func (t trial) upgradeByHand(c *chart.Chart, values map[string]any) {
	GinkgoHelper()
	kube.ManagedFieldsManager = "helm"
	defer func() { kube.ManagedFieldsManager = "" }()
	config, flags := action.NewConfiguration(), genericclioptions.NewConfigFlags(false)
	flags.KubeConfig, flags.Namespace, flags.CacheDir = new(writeTemp(t.pw.kubeconfigs[t.pw.qa])), &t.release.Namespace, new(GinkgoT().TempDir())
	Expect(config.Init(flags, t.release.Namespace, "secret")).To(Succeed())
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace, upgrade.ForceConflicts, upgrade.WaitStrategy = t.release.Namespace, true, kube.HookOnlyStrategy
	must(upgrade.Run(t.release.Name, c, values))
}

func beApplied() OmegaMatcher {
	return haveCondition(plugins.ConditionApplied, metav1.ConditionTrue, plugins.ReasonInstalled, "")
}

func mention(text string) OmegaMatcher {
	return WithTransform(func(obj *unstructured.Unstructured) string { return fmt.Sprint(obj.Object["spec"], obj.Object["data"]) }, ContainSubstring(text))
}
