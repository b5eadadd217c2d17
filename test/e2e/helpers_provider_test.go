package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
)

func newProvider() *workspace {
	GinkgoHelper()
	return stack.newWorkspace(paths.ProvidersRoot.Join(unique("provider")), localstack.ProviderType, localstack.ProviderAdmin)
}

func newGroup() string { return unique("api") + ".example.com" }

// schema defines the kind Widget in a group.
func (w *workspace) schema(group string) {
	GinkgoHelper()
	w.apply(`
apiVersion: apis.kcp.io/v1alpha1
kind: APIResourceSchema
metadata: {name: v1.widgets.%s}
spec:
  group: %[1]s
  names: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList}
  scope: Cluster
  versions: [{name: v1, served: true, storage: true, schema: {type: object}}]`, group)
}

// export makes an APIExport of a group's Widgets, which anyone may bind. Claims are v1alpha1 YAML.
func (w *workspace) export(name, group string, claims ...string) {
	GinkgoHelper()
	w.schema(group)
	w.apply(`
apiVersion: apis.kcp.io/v1alpha1
kind: APIExport
metadata: {name: %s}
spec: {latestResourceSchemas: [v1.widgets.%s], permissionClaims: [%s]}`, name, group, strings.Join(claims, ", "))
	w.allowBinding()
}

func (w *workspace) emptyExport(name string) {
	GinkgoHelper()
	w.apply("apiVersion: apis.kcp.io/v1alpha1\nkind: APIExport\nmetadata: {name: %s}", name)
}

func (w *workspace) allowBinding() {
	GinkgoHelper()
	w.apply(`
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

func (w *workspace) metadata(name, title string) {
	GinkgoHelper()
	w.apply("apiVersion: marketplace.platform-mesh.io/v1alpha1\nkind: ProviderMetadata\nmetadata: {name: %s}\nspec: {displayName: %q}", name, title)
}

func (w *workspace) offering(name, export, metadata string) {
	GinkgoHelper()
	w.apply(`
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: Offering
metadata: {name: %s}
spec: {apiExportName: %s, providerMetadataName: %s}`, name, export, metadata)
}

// offer makes an Offering that is named after its export, and returns its entry's name.
func (w *workspace) offer(export, metadata string) string {
	GinkgoHelper()
	w.offering(export, export, metadata)
	Eventually(w.offeringNamed(export)).Should(beReady(marketplace.ReasonListed))
	return must(w.offeringNamed(export)()).Status.EntryName
}

// publish offers a group's Widgets under that name, by the provider "team".
func (w *workspace) publish(group string, claims ...string) string {
	GinkgoHelper()
	w.export(group, group, claims...)
	w.metadata("team", "Team")
	return w.offer(group, "team")
}

func (w *workspace) offeringNamed(name string) func() (*marketplace.Offering, error) {
	return fetch[marketplace.Offering](w, name)
}

func haveCondition(kind string, status metav1.ConditionStatus, reason, text string) OmegaMatcher {
	return HaveField("Status.Conditions", ContainElement(SatisfyAll(
		HaveField("Type", kind), HaveField("Status", status), HaveField("Reason", reason), HaveField("Message", ContainSubstring(text)),
	)))
}

func beReady(reason string) OmegaMatcher {
	return haveCondition(marketplace.ConditionReady, metav1.ConditionTrue, reason, "")
}

func beUnready(reason, text string) OmegaMatcher {
	return haveCondition(marketplace.ConditionReady, metav1.ConditionFalse, reason, text)
}
