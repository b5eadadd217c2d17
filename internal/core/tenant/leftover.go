package tenant

import (
	"cmp"

	"github.com/kcp-dev/sdk/apis/core"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Outlasts reports whether a binding is the marketplace's business even without an entry: it was installed from one, or has lost its export.
func Outlasts(binding *kcpapi.Binding) bool { return binding.Entry != "" || binding.Dangling() }

// StandIn returns an entry with what a binding itself tells, for one whose export is gone or no longer offered.
func StandIn(binding *kcpapi.Binding) *marketplace.MarketplaceEntry {
	entry := &marketplace.MarketplaceEntry{}
	entry.SetGroupVersionKind(marketplace.GroupVersion.WithKind("MarketplaceEntry"))
	entry.Name = BindingPrefix + binding.Name
	spec := &entry.Spec
	spec.APIBindingName, spec.DisplayName, spec.APIExport.Name = binding.Name, binding.ExportName, binding.ExportName
	spec.Description = "This is no longer offered. Its API and its provider's access stay in force until it is uninstalled."
	if binding.Dangling() {
		spec.Description = "Its export is gone. Its objects stay until it is uninstalled."
	}
	path := cmp.Or(binding.ExportPath, binding.Cluster.String())
	if binding.Diverted() {
		spec.Description = "Its path, " + path + ", now leads to another workspace than the one that you installed it from, and that one has the access. " +
			"Uninstall it, unless the provider's workspace was restored."
		path = binding.ExportCluster.String()
	}
	spec.APIExport.Annotations = map[string]string{core.LogicalClusterPathAnnotationKey: path}
	spec.ProviderMetadata.Spec.DisplayName = path
	for _, resource := range binding.Resources {
		spec.Kinds = append(spec.Kinds, marketplace.ExportedKind{Group: resource.Group, Resource: resource.Resource})
	}
	entry.Status = catalog.StatusOfBinding(binding)
	entry.Status.Claims = access.Grants(binding)
	return entry
}
