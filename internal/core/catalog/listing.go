package catalog

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/kit/budget"
)

// Listing is the part of an entry that all tenants share. It never changes; the
// catalog replaces it, so its address identifies its content.
type Listing struct {
	Name string
	// Spec has no apiBindingName.
	Spec marketplace.MarketplaceEntrySpec
	// Size is the length of its JSON, and Sum a digest of that.
	Size int
	Sum  [sha256.Size]byte
	// JSON returns that in pieces, of which the provider's is shared with its other listings. It lacks the opening brace.
	JSON func() [][]byte

	// Encoded is for a server to keep its encoding in, for as long as the listing lives.
	Encoded atomic.Value

	*offer
	share share

	slim                 func() slimSpec
	availableFingerprint func() string
}

// offer is an export that its provider offers, before the budget has had its say.
type offer struct {
	key  exportKey
	name string
	// since is when it was offered.
	since time.Time
	// path is the provider's confirmed one, or empty.
	path logicalcluster.Path
	// spec is apart from the offer, so that its encoding keeps no icon in memory.
	spec *ownSpec
	encoding
	provider *providerForms
	// requests are the export's claims, where it is not installed.
	requests []marketplace.ClaimStatus
	// links are resolved for each workspace, as they may lead to what it is not shown.
	links links
	// cost is the size of its entry, without the provider's part.
	cost int
	// partial says that there was no room for the whole Offering or export.
	partial bool
}

// ownSpec is an entry's spec, whose JSON leaves out the provider.
type ownSpec struct {
	marketplace.MarketplaceEntrySpec
	Provider *struct{} `json:"providerMetadata,omitempty"`
}

// encoding describes some JSON, which is kept only once it is asked for.
type encoding struct {
	size int
	sum  [sha256.Size]byte
	data func() []byte
}

func encodingOf(v any) encoding {
	data := mustJSON(v)
	return encoding{len(data), sha256.Sum256(data), sync.OnceValue(func() []byte { return mustJSON(v) })}
}

// entryOverhead is about the size of an entry's metadata and phase.
const entryOverhead = 512

func newOffer(key exportKey, path logicalcluster.Path, export *marketplace.APIExport, provider *metadata, offering *marketplace.Offering, kinds []marketplace.ExportedKind, suspension string) *offer {
	o := &offer{
		key: key, name: EntryName(key.cluster, key.name, provider.Name), since: export.CreationTimestamp.Time, path: path, partial: budget.IsStub(export),
	}
	var wanted marketplace.OfferingSpec
	if offering != nil {
		wanted, o.since, o.partial = offering.Spec, offering.CreationTimestamp.Time, o.partial || budget.IsStub(offering)
	}
	if len(wanted.Tags) == 0 {
		wanted.Tags = provider.Spec.Tags
	}
	o.spec = &ownSpec{MarketplaceEntrySpec: marketplace.MarketplaceEntrySpec{
		DisplayName:  cmp.Or(wanted.DisplayName, provider.Spec.DisplayName),
		Description:  cmp.Or(wanted.Description, provider.Spec.Description),
		Tags:         wanted.Tags,
		Lifecycle:    cmp.Or(wanted.Lifecycle, marketplace.LifecycleAvailable),
		Suspension:   suspension,
		Version:      wanted.Version,
		ReleaseNotes: wanted.ReleaseNotes,
		Claims:       wanted.Claims,
		Kinds:        kinds,
		APIExport:    *export,
	}}
	if o.spec.Lifecycle != marketplace.LifecycleAvailable {
		o.spec.DeprecationMessage = wanted.DeprecationMessage
	}
	if suspension != "" {
		o.spec.Lifecycle = marketplace.LifecycleWithdrawn
	}
	o.requests, o.links = access.Requests(export.Spec.PermissionClaims, wanted.Claims...), linksOf(export, wanted)
	path = cmp.Or(path, key.cluster.Path())
	// kcp relabels an export whenever its workspace accepts a claim on exports, which is no news to a tenant.
	o.spec.APIExport.ResourceVersion = ""
	locate(&o.spec.APIExport.ObjectMeta, key.cluster, path)
	o.encoding, o.provider = encodingOf(o.spec), provider.formsAt(key.cluster, path)
	o.cost = o.size + jsonSize(o.requests) + o.links.cost() + entryOverhead
	return o
}

// equal reports whether two offers give the same listings. Either may be nil.
func (o *offer) equal(other *offer) bool {
	if o == nil || other == nil {
		return o == other
	}
	return o.sum == other.sum && o.provider.whole.sum == other.provider.whole.sum && o.path == other.path && o.since.Equal(other.since) && o.partial == other.partial &&
		reflect.DeepEqual(o.links, other.links)
}

func newListing(o *offer, s share) *Listing {
	const providerKey = `,"providerMetadata":`
	provider := o.provider.whole
	if s != whole {
		provider = o.provider.lean
	}
	l := &Listing{
		Name: o.name, Spec: o.spec.MarketplaceEntrySpec, offer: o, share: s,
		Size: o.size + len(providerKey) + provider.size - 1, Sum: sha256.Sum256(append(o.sum[:], provider.sum[:]...)),
	}
	l.Spec.ProviderMetadata = provider.EmbeddedProviderMetadata
	ownData := o.data
	l.JSON = sync.OnceValue(func() [][]byte {
		own := ownData()
		return [][]byte{own[1 : len(own)-1], []byte(providerKey), provider.data(), own[len(own)-1:]}
	})
	l.slim = sync.OnceValue(func() slimSpec { return slim(l.Spec) })
	l.availableFingerprint = sync.OnceValue(func() string { return Fingerprint(l.Available().Stored()) })
	return l
}

// OnlyWhereInstalled reports whether the listing is kept from all other workspaces.
func (l *Listing) OnlyWhereInstalled() bool {
	return l.share == unlisted || l.Spec.Lifecycle == marketplace.LifecycleWithdrawn
}

// locate replaces what an object says of its own place with what is confirmed.
func locate(meta *metav1.ObjectMeta, cluster logicalcluster.Name, path logicalcluster.Path) {
	annotations := map[string]string{}
	maps.Copy(annotations, meta.Annotations)
	delete(annotations, budget.StubKey)
	annotations[logicalcluster.AnnotationKey] = cluster.String()
	annotations[core.LogicalClusterPathAnnotationKey] = path.String()
	meta.Annotations = annotations
}
