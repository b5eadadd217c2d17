package catalog

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// A stored entry's budget. The status also gets what the spec leaves. The rest of marketplace.MaxStoredEntrySize goes to
// names, labels and the managedFields that kcp adds.
const (
	specBudget   = 11 << 10
	statusBudget = 1536
)

type slimSpec struct {
	spec      marketplace.MarketplaceEntrySpec
	truncated []string
	size      int
}

// cuts are made in order until the spec fits. What it takes to bind goes last.
var cuts = []struct {
	part string
	cut  func(*marketplace.MarketplaceEntrySpec)
}{
	{"description", func(s *marketplace.MarketplaceEntrySpec) {
		s.Description = shorten(s.Description, 1024)
		s.ProviderMetadata.Spec.Description = shorten(s.ProviderMetadata.Spec.Description, 1024)
		s.ReleaseNotes = shorten(s.ReleaseNotes, 1024)
	}},
	{"metadata", func(s *marketplace.MarketplaceEntrySpec) {
		s.APIExport.ObjectMeta = bareMeta(s.APIExport.ObjectMeta)
		s.ProviderMetadata.ObjectMeta = bareMeta(s.ProviderMetadata.ObjectMeta)
	}},
	{"resources", func(s *marketplace.MarketplaceEntrySpec) {
		s.APIExport.Spec = marketplace.APIExportSpec{PermissionClaims: s.APIExport.Spec.PermissionClaims}
	}},
	{"providerMetadata", func(s *marketplace.MarketplaceEntrySpec) {
		s.ProviderMetadata.Spec = marketplace.ProviderMetadataSpec{DisplayName: s.ProviderMetadata.Spec.DisplayName}
	}},
	{"text", func(s *marketplace.MarketplaceEntrySpec) {
		s.Description, s.Tags, s.ReleaseNotes, s.Claims = "", nil, "", slices.Clone(s.Claims)
		for i := range s.Claims {
			s.Claims[i].Reason = ""
		}
	}},
	{"kinds", func(s *marketplace.MarketplaceEntrySpec) { s.Kinds = nil }},
	{TruncatedClaims, func(s *marketplace.MarketplaceEntrySpec) { s.APIExport.Spec.PermissionClaims, s.Claims = nil, nil }},
}

// Parts in an entry's truncated annotation.
const (
	// TruncatedClaims means that the entry cannot be bound from.
	TruncatedClaims = "permissionClaims"
	// TruncatedStatus means that it may lack status.claims, and some of the status's other lists.
	TruncatedStatus = "status"
)

// slim leaves out what is large, and what changes without meaning anything to
// a tenant, since each byte and each write is repeated in every workspace.
func slim(spec marketplace.MarketplaceEntrySpec) slimSpec {
	dropInline(&spec.ProviderMetadata.Spec)
	spec.ProviderMetadata.ObjectMeta = stableMeta(spec.ProviderMetadata.ObjectMeta)
	spec.ProviderMetadata.Status = marketplace.ProviderMetadataStatus{}
	spec.APIExport.ObjectMeta = stableMeta(spec.APIExport.ObjectMeta)
	spec.APIExport.Status = marketplace.APIExportStatus{IdentityHash: spec.APIExport.Status.IdentityHash}

	var truncated []string
	size := storedSize(&spec)
	for _, step := range cuts {
		if size <= specBudget {
			break
		}
		step.cut(&spec)
		if smaller := storedSize(&spec); smaller < size {
			size, truncated = smaller, append(truncated, step.part)
		}
	}
	return slimSpec{spec, truncated, size}
}

// storedSize counts the keys of embedded labels and annotations a second time,
// as managedFields repeats them.
func storedSize(spec *marketplace.MarketplaceEntrySpec) int {
	size := jsonSize(spec)
	for _, meta := range []metav1.ObjectMeta{spec.APIExport.ObjectMeta, spec.ProviderMetadata.ObjectMeta} {
		for _, m := range []map[string]string{meta.Labels, meta.Annotations} {
			for key := range m {
				size += len(key) + len(`"f:":{},`)
			}
		}
	}
	return size
}

func stableMeta(meta metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: meta.Name, Labels: meta.Labels, Annotations: meta.Annotations}
}

func bareMeta(meta metav1.ObjectMeta) metav1.ObjectMeta {
	bare := metav1.ObjectMeta{Name: meta.Name}
	cluster, path := logicalcluster.From(&meta), meta.Annotations[core.LogicalClusterPathAnnotationKey]
	if len(path) > 1024 {
		path = cluster.String()
	}
	locate(&bare, cluster, logicalcluster.NewPath(path))
	return bare
}

// shorten cuts text to at most limit bytes and an ellipsis, between characters.
func shorten(text string, limit int) string {
	if len(text) <= limit+len("…") {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Stored returns the slim form of the entry, for writing into a workspace.
// It shares memory with the catalog: copy it before a client decodes into it.
func (e Entry) Stored() *marketplace.MarketplaceEntry {
	slim := e.slim()
	stored := &marketplace.MarketplaceEntry{
		ObjectMeta: metav1.ObjectMeta{Name: e.Name, Labels: e.Meta().Labels},
		Spec:       slim.spec,
		Status:     e.Status,
	}
	stored.Spec.APIBindingName = e.BindingName

	truncated := slim.truncated
	if status, budget := &stored.Status, statusBudget+max(0, specBudget-slim.size); jsonSize(status) > budget {
		truncated = append(slices.Clip(truncated), TruncatedStatus)
		status.Message = shorten(status.Message, 200)
		if jsonSize(status) > budget {
			// Some of the claims would pass for all of them.
			status.Claims = nil
		}
		fits := func() bool { return jsonSize(status) <= budget }
		halveUntil(fits, &status.AccessRequests)
		halveUntil(fits, &status.Dependencies)
		halveUntil(fits, &status.UnacceptedClaims)
	}
	if len(truncated) > 0 {
		stored.Annotations = map[string]string{marketplace.TruncatedAnnotation: strings.Join(truncated, ",")}
	}
	return stored
}

func halveUntil[T any](done func() bool, items *[]T) {
	for len(*items) > 0 && !done() {
		*items = (*items)[:len(*items)/2]
	}
}

// StoredFingerprint is Fingerprint(e.Stored()). It is computed once for all workspaces that have the same entry.
func (e Entry) StoredFingerprint() string {
	if e.IsPlain() {
		return e.availableFingerprint()
	}
	if e.fingerprint != nil {
		return e.fingerprint()
	}
	return Fingerprint(e.Stored())
}

// Fingerprint digests all that Souk writes in a stored entry.
func Fingerprint(entry *marketplace.MarketplaceEntry) string {
	sum := sha256.Sum256(mustJSON([]any{
		entry.Labels[marketplace.ProviderLabel], entry.Labels[marketplace.InstalledLabel],
		entry.Annotations[marketplace.TruncatedAnnotation], entry.Spec, entry.Status,
	}))
	return base64.RawStdEncoding.EncodeToString(sum[:18])
}
