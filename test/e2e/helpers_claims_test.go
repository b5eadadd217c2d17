package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// versionOf returns the version that claims are written in.
func versionOf(claims string) kcpapi.Version {
	if strings.Contains(claims, "verbs") {
		return kcpapi.V1alpha2
	}
	return kcpapi.V1alpha1
}

// claim replaces an export's claims.
func (w *workspace) claim(export, claims string) {
	GinkgoHelper()
	w.patch(versionOf(claims).NewExport(), export, "spec: {permissionClaims: ["+claims+"]}")
}

// widening returns claims, and others that ask for more of Secrets. They differ by a verb where kcp has verbs.
func widening() (before, after string) {
	if stack.root.Version == kcpapi.V1alpha1 {
		return "{resource: configmaps, all: true}", "{resource: configmaps, all: true}, {resource: secrets, all: true}"
	}
	return "{resource: configmaps, verbs: ['*']}, {resource: secrets, verbs: [get]}", "{resource: configmaps, verbs: ['*']}, {resource: secrets, verbs: [get, delete]}"
}

// publishClaiming is publish for claims of either version.
func (w *workspace) publishClaiming(group, claims string) string {
	GinkgoHelper()
	w.export(group, group)
	w.claim(group, claims)
	w.metadata("team", "Team")
	return w.offer(group, "team")
}

// narrowClaim has the workspace's binding to an export accept a claim for only some objects.
func (w *workspace) narrowClaim(export, resource string) {
	GinkgoHelper()
	Eventually(func() error {
		binding := w.raw("APIBinding", w.bindingTo(export))
		for _, claim := range binding.Object["spec"].(map[string]any)["permissionClaims"].([]any) {
			if claim := claim.(map[string]any); claim["resource"] == resource && w.Version == kcpapi.V1alpha1 {
				claim["all"], claim["resourceSelector"] = nil, []any{map[string]any{"name": "one"}}
			} else if claim["resource"] == resource {
				claim["verbs"] = []any{"deletecollection"}
			}
		}
		return w.Update(ctx, binding)
	}).Should(Succeed())
}

func askingFor(resources ...string) OmegaMatcher {
	return WithTransform(func(entry *marketplace.MarketplaceEntry) (open []string) {
		for _, claim := range entry.Status.UnacceptedClaims {
			open = append(open, claim.Resource)
		}
		return open
	}, ConsistOf(resources))
}

// createWidgets also waits for their API to be served.
func (w *workspace) createWidgets(group string, names ...string) {
	GinkgoHelper()
	for _, name := range names {
		Eventually(func() error {
			return w.Create(ctx, objects("{apiVersion: %s/v1, kind: Widget, metadata: {name: %s}}", group, name)[0])
		}).Should(Succeed())
	}
}

// widgets returns a function for Eventually that gives the UID of each, by name.
func (w *workspace) widgets(group string) func() (map[string]string, error) {
	return func() (map[string]string, error) {
		items, uids := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": group + "/v1", "kind": "Widget"}}, map[string]string{}
		err := w.List(ctx, items)
		for _, item := range items.Items {
			uids[item.GetName()] = string(item.GetUID())
		}
		return uids, err
	}
}
