package catalog_test

import (
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

const (
	seller logicalcluster.Name = "seller"
	buyer  logicalcluster.Name = "buyer"
)

func decision(resource schema.GroupResource, accepted bool) kcpapi.ClaimDecision {
	return kcpapi.ClaimDecision{
		ClaimReference: marketplace.ClaimReference{Group: resource.Group, Resource: resource.Resource},
		Accepted:       accepted,
		Applied:        accepted,
	}
}

// member is a binding to one of Souk's exports that accepts all claims.
func member() *kcpapi.Binding {
	return &kcpapi.Binding{Name: "souk", Bound: true, Claims: []kcpapi.ClaimDecision{
		decision(catalog.BindingsClaim, true), decision(catalog.WorkspacesClaim, true), decision(catalog.ExportsClaim, true), decision(catalog.SchemasClaim, true),
	}}
}

func newExport(name, contentFor string) *marketplace.APIExport {
	export := &marketplace.APIExport{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     marketplace.APIExportStatus{IdentityHash: "identity"},
	}
	if contentFor != "" {
		export.Labels = map[string]string{marketplace.ContentForLabel: contentFor}
	}
	return export
}

func newMetadata(name, title string) *marketplace.ProviderMetadata {
	return &marketplace.ProviderMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: marketplace.ProviderMetadataSpec{DisplayName: title}}
}

func newOffering(name, export, metadata string, created int64) *marketplace.Offering {
	return &marketplace.Offering{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(time.Unix(created, 0))},
		Spec:       marketplace.OfferingSpec{APIExportName: export, ProviderMetadataName: metadata},
	}
}

func boundTo(export string) *kcpapi.Binding {
	return &kcpapi.Binding{Cluster: buyer, Name: "mine", ExportName: export, ExportCluster: seller, Bound: true}
}

// shop returns a catalog in which the seller offers one export to the buyer.
func shop(export *marketplace.APIExport, metadata *marketplace.ProviderMetadata) *catalog.Catalog {
	c := catalog.New()
	c.SetTenant(buyer, member())
	c.SetProvider(seller, member())
	c.SetExport(seller, export.Name, export)
	c.SetProviderMetadata(seller, metadata.Name, metadata)
	return c
}
