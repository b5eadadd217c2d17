package catalog

import (
	"cmp"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Listing is the part of an entry that all tenants share. It never changes; the
// catalog replaces it, so its address identifies its content.
type Listing struct {
	Name string
	// Spec has no apiBindingName.
	Spec marketplace.MarketplaceEntrySpec

	// Encoded is for a server to keep its encoding in, for as long as the listing lives.
	Encoded atomic.Value

	key exportKey
	// path is the provider's confirmed one, or empty.
	path logicalcluster.Path
	// requests are the export's claims, where it is not installed.
	requests []marketplace.ClaimStatus

	slim                 func() slimSpec
	availableFingerprint func() string
}

func newListing(key exportKey, path logicalcluster.Path, export *marketplace.APIExport, provider *metadata, offering *marketplace.Offering, kinds []marketplace.ExportedKind) *Listing {
	var offer marketplace.OfferingSpec
	if offering != nil {
		offer = offering.Spec
	}
	if len(offer.Tags) == 0 {
		offer.Tags = provider.Spec.Tags
	}
	l := &Listing{
		Name: EntryName(key.cluster, key.name, provider.Name),
		Spec: marketplace.MarketplaceEntrySpec{
			DisplayName: cmp.Or(offer.DisplayName, provider.Spec.DisplayName),
			Description: cmp.Or(offer.Description, provider.Spec.Description),
			Tags:        offer.Tags,
			Lifecycle:   cmp.Or(offer.Lifecycle, marketplace.LifecycleAvailable),
			Kinds:       kinds,
			APIExport:   *export,
			ProviderMetadata: marketplace.EmbeddedProviderMetadata{
				TypeMeta:   metav1.TypeMeta{APIVersion: marketplace.GroupVersion.String(), Kind: "ProviderMetadata"},
				ObjectMeta: kcpapi.PublicMeta(provider.ObjectMeta),
				Spec:       provider.Spec,
				Status:     provider.Status,
			},
		},
		key: key, path: path, requests: access.Requests(export.Spec.PermissionClaims),
	}
	path = cmp.Or(path, key.cluster.Path())
	// kcp relabels an export whenever its workspace accepts a claim on exports, which is no news to a tenant.
	l.Spec.APIExport.ResourceVersion = ""
	locate(&l.Spec.APIExport.ObjectMeta, key.cluster, path)
	locate(&l.Spec.ProviderMetadata.ObjectMeta, key.cluster, path)
	if provider.size > marketplace.MaxProviderMetadataSize {
		dropInline(&l.Spec.ProviderMetadata.Spec)
	}
	l.slim = sync.OnceValue(func() slimSpec { return slim(l.Spec) })
	l.availableFingerprint = sync.OnceValue(func() string { return Fingerprint(l.Available().Stored()) })
	return l
}

// locate replaces what an object says of its own place with what is confirmed.
func locate(meta *metav1.ObjectMeta, cluster logicalcluster.Name, path logicalcluster.Path) {
	annotations := map[string]string{}
	maps.Copy(annotations, meta.Annotations)
	annotations[logicalcluster.AnnotationKey] = cluster.String()
	annotations[core.LogicalClusterPathAnnotationKey] = path.String()
	meta.Annotations = annotations
}

// dropInline removes data and inline icons, and keeps linked icons.
func dropInline(spec *marketplace.ProviderMetadataSpec) {
	spec.Data = nil
	if spec.Icon == nil {
		return
	}
	icon := marketplace.Icon{Light: linked(spec.Icon.Light), Dark: linked(spec.Icon.Dark)}
	spec.Icon = nil
	if icon != (marketplace.Icon{}) {
		spec.Icon = &icon
	}
}

func linked(image marketplace.Image) marketplace.Image {
	if scheme, _, _ := strings.Cut(image.URL, ":"); strings.EqualFold(scheme, "data") {
		return marketplace.Image{}
	}
	return marketplace.Image{URL: image.URL}
}
