package framework

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
)

func NewProvider() *Workspace {
	GinkgoHelper()
	return Shared.NewWorkspace(paths.ProvidersRoot.Join(Unique("provider")), localstack.ProviderType, localstack.ProviderAdmin)
}

func NewGroup() string { return Unique("api") + ".example.com" }

// MakeSchema defines the kind Widget in a group.
func (w *Workspace) MakeSchema(group string) {
	GinkgoHelper()
	w.ApplyYAML(`
apiVersion: apis.kcp.io/v1alpha1
kind: APIResourceSchema
metadata: {name: v1.widgets.%s}
spec:
  group: %[1]s
  names: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList}
  scope: Cluster
  versions: [{name: v1, served: true, storage: true, schema: {type: object}}]`, group)
}

// MakeExport makes an APIExport of a group's Widgets, which anyone may bind. Claims are v1alpha1 YAML.
func (w *Workspace) MakeExport(name, group string, claims ...string) {
	GinkgoHelper()
	w.MakeSchema(group)
	w.ApplyYAML(`
apiVersion: apis.kcp.io/v1alpha1
kind: APIExport
metadata: {name: %s}
spec: {latestResourceSchemas: [v1.widgets.%s], permissionClaims: [%s]}`, name, group, strings.Join(claims, ", "))
	w.AllowBinding()
}

func (w *Workspace) EmptyExport(name string) {
	GinkgoHelper()
	w.ApplyYAML("apiVersion: apis.kcp.io/v1alpha1\nkind: APIExport\nmetadata: {name: %s}", name)
}

func (w *Workspace) AllowBinding() {
	GinkgoHelper()
	w.ApplyYAML(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: bind}
rules: [{apiGroups: [apis.kcp.io], resources: [apiexports], verbs: [bind]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: bind}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: bind}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]`)
}

func (w *Workspace) Metadata(name, title string) {
	GinkgoHelper()
	w.ApplyYAML("apiVersion: marketplace.platform-mesh.io/v1alpha1\nkind: ProviderMetadata\nmetadata: {name: %s}\nspec: {displayName: %q}", name, title)
}

func (w *Workspace) Offering(name, export, metadata string) {
	GinkgoHelper()
	w.ApplyYAML(`
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: Offering
metadata: {name: %s}
spec: {apiExportName: %s, providerMetadataName: %s}`, name, export, metadata)
}

// Offer makes an Offering that is named after its export, and returns its entry's name.
func (w *Workspace) Offer(export, metadata string) string {
	GinkgoHelper()
	w.Offering(export, export, metadata)
	Eventually(w.OfferingNamed(export)).Should(BeReady(marketplace.ReasonListed))
	return Must(w.OfferingNamed(export)()).Status.EntryName
}

// Publish offers a group's Widgets under that name, by the provider "team".
func (w *Workspace) Publish(group string, claims ...string) string {
	GinkgoHelper()
	w.MakeExport(group, group, claims...)
	w.Metadata("team", "Team")
	return w.Offer(group, "team")
}

func (w *Workspace) OfferingNamed(name string) func() (*marketplace.Offering, error) {
	return Fetch[marketplace.Offering](w, name)
}

func HaveCondition(kind string, status metav1.ConditionStatus, reason, text string) OmegaMatcher {
	return HaveField("Status.Conditions", ContainElement(SatisfyAll(
		HaveField("Type", kind), HaveField("Status", status), HaveField("Reason", reason), HaveField("Message", ContainSubstring(text)),
	)))
}

func BeReady(reason string) OmegaMatcher {
	return HaveCondition(marketplace.ConditionReady, metav1.ConditionTrue, reason, "")
}

func BeUnready(reason, text string) OmegaMatcher {
	return HaveCondition(marketplace.ConditionReady, metav1.ConditionFalse, reason, text)
}

// Provider runs one of the provider's commands as the workspace's user.
func (w *Workspace) Provider(args ...string) Result {
	GinkgoHelper()
	return Run(w.Command("souk", append([]string{"provider"}, args...)...))
}

// Answering runs one of the tenant's commands with answers to its questions.
func (w *Workspace) Answering(answers string, args ...string) Result {
	GinkgoHelper()
	cmd := w.Command("souk", append([]string{"marketplace"}, args...)...)
	cmd.Stdin = strings.NewReader(answers)
	return Run(cmd)
}
