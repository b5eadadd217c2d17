package framework

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Enforced leaves out what kcp v0.26 lets any dry run do.
func Enforced(deeds []string) []string {
	return slices.DeleteFunc(deeds, func(deed string) bool {
		return Shared.Root.Version == kcpapi.V1alpha1 && (deed == "create" || strings.HasPrefix(deed, "delete"))
	})
}

// ProbedSecrets are in the tenant's namespace default, with these labels.
var ProbedSecrets = map[string]labels.Set{"one": {}, "shared": {"share": "api"}, "golden": {"share": "api", "tier": "gold"}}

// VersionOf returns the version that claims are written in.
func VersionOf(claims string) kcpapi.Version {
	if strings.Contains(claims, "verbs") {
		return kcpapi.V1alpha2
	}
	return kcpapi.V1alpha1
}

// Claim replaces an export's claims.
func (w *Workspace) Claim(export, claims string) {
	GinkgoHelper()
	w.PatchYAML(VersionOf(claims).NewExport(), export, "spec: {permissionClaims: ["+claims+"]}")
}

// Widening returns claims, and others that ask for more of Secrets. They differ by a verb where kcp has verbs.
func Widening() (before, after string) {
	if Shared.Root.Version == kcpapi.V1alpha1 {
		return "{resource: configmaps, all: true}", "{resource: configmaps, all: true}, {resource: secrets, all: true}"
	}
	return "{resource: configmaps, verbs: ['*']}, {resource: secrets, verbs: [get]}", "{resource: configmaps, verbs: ['*']}, {resource: secrets, verbs: [get, delete]}"
}

// PublishClaiming is publish for claims of either version.
func (w *Workspace) PublishClaiming(group, claims string) string {
	GinkgoHelper()
	w.MakeExport(group, group)
	w.Claim(group, claims)
	w.Metadata("team", "Team")
	return w.Offer(group, "team")
}

// NarrowClaim has the workspace's binding to an export accept a claim for only some objects.
func (w *Workspace) NarrowClaim(export, resource string) {
	GinkgoHelper()
	Eventually(func() error {
		binding := w.Raw("APIBinding", w.BindingTo(export))
		for _, claim := range binding.Object["spec"].(map[string]any)["permissionClaims"].([]any) {
			if claim := claim.(map[string]any); claim["resource"] == resource && w.Version == kcpapi.V1alpha1 {
				claim["all"], claim["resourceSelector"] = nil, []any{map[string]any{"name": "one"}}
			} else if claim["resource"] == resource {
				claim["verbs"] = []any{"deletecollection"}
			}
		}
		return w.Update(Ctx, binding)
	}).Should(Succeed())
}

func AskingFor(resources ...string) OmegaMatcher {
	return WithTransform(func(entry *marketplace.MarketplaceEntry) (open []string) {
		for _, claim := range entry.Status.UnacceptedClaims {
			open = append(open, claim.Resource)
		}
		return open
	}, ConsistOf(resources))
}

// CreateWidgets also waits for their API to be served.
func (w *Workspace) CreateWidgets(group string, names ...string) {
	GinkgoHelper()
	for _, name := range names {
		Eventually(func() error {
			return w.Create(Ctx, Objects("{apiVersion: %s/v1, kind: Widget, metadata: {name: %s}}", group, name)[0])
		}).Should(Succeed())
	}
}

// Widgets returns a function for Eventually that gives the UID of each, by name.
func (w *Workspace) Widgets(group string) func() (map[string]string, error) {
	return func() (map[string]string, error) {
		items, uids := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": group + "/v1", "kind": "Widget"}}, map[string]string{}
		err := w.List(Ctx, items)
		for _, item := range items.Items {
			uids[item.GetName()] = string(item.GetUID())
		}
		return uids, err
	}
}

// RealDeeds tries each of those through the export's virtual workspace.
func (w *Workspace) RealDeeds(export string, tenant *Workspace) (deeds []string) {
	base, c := fmt.Sprintf("%s/services/apiexport/%s/%s/clusters/", w.Platform.KCPURL(), w.Cluster, export), w.HTTP()
	secrets := base + tenant.Cluster.String() + "/api/v1/namespaces/default/secrets"
	try := func(deed, method, url, contentType, body string) {
		req := Must(http.NewRequestWithContext(Ctx, method, url, strings.NewReader(body)))
		req.Header.Set("Content-Type", contentType)
		if Must(send(c, req)).Code < http.StatusMultipleChoices {
			deeds = append(deeds, deed)
		}
	}
	if listed := Must(Get(c, base+"*/api/v1/secrets")()); listed.Code == http.StatusOK {
		for _, secret := range Decode[corev1.SecretList](listed.Body).Items {
			if ProbedSecrets[secret.Name] != nil && len(secret.Data) > 0 {
				deeds = append(deeds, "list "+secret.Name)
			}
		}
	}
	for name := range ProbedSecrets {
		try("get "+name, http.MethodGet, secrets+"/"+name, "", "")
		try("patch "+name, http.MethodPatch, secrets+"/"+name+"?dryRun=All", "application/merge-patch+json", `{"stringData": {"key": "theirs"}}`)
		try("delete "+name, http.MethodDelete, secrets+"/"+name+"?dryRun=All", "", "")
	}
	try("create", http.MethodPost, secrets+"?dryRun=All", "application/json", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "new", "labels": {"share": "api", "tier": "gold"}}}`)
	return Enforced(deeds)
}
