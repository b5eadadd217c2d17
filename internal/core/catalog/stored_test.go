package catalog_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
)

func TestStoredEntriesLeaveOutWhatIsLargeOrRestless(t *testing.T) {
	metadata, export := newMetadata("team", "Team"), newExport("db", "team")
	metadata.Spec.Data = &apiextensionsv1.JSON{Raw: []byte(`{"a":1}`)}
	metadata.Spec.Icon = &marketplace.Icon{
		Light: marketplace.Image{URL: "https://example.com/light.svg", Data: "data:,light"},
		Dark:  marketplace.Image{URL: "DATA:,dark"},
	}
	c := shop(export, metadata)
	before := only(t, c)

	want := marketplace.ProviderMetadataSpec{DisplayName: "Team", Icon: &marketplace.Icon{Light: marketplace.Image{URL: "https://example.com/light.svg"}}}
	if diff := cmp.Diff(want, before.Stored().Spec.ProviderMetadata.Spec); diff != "" {
		t.Errorf("stored metadata (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(metadata.Spec, before.Spec.ProviderMetadata.Spec); diff != "" {
		t.Errorf("the served entry must stay whole (-want +got):\n%s", diff)
	}

	metadata, export = metadata.DeepCopy(), export.DeepCopy()
	metadata.ResourceVersion, metadata.Generation, export.ResourceVersion = "9", 9, "9"
	metadata.Status.Conditions = []metav1.Condition{{Type: "Ready"}}
	export.Status.Conditions = []marketplace.ExportCondition{{Type: "IdentityValid"}}
	c.SetProviderMetadata(seller, "team", metadata)
	c.SetExport(seller, "db", export)
	if after := only(t, c); after.Listing == before.Listing || after.StoredFingerprint() != before.StoredFingerprint() {
		t.Error("versions and conditions must change the served entry, and not the stored one")
	}
}

func TestStoredEntriesFitTheirLimit(t *testing.T) {
	// kcp adds metadata and managedFields of less than this.
	const headroom = 2 << 10
	truncated := map[string]bool{}
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		size := func(limit int) int { return []int{0, 1, rng.IntN(limit/16 + 1), limit}[rng.IntN(4)] }
		// JSON takes six bytes for "<", and three for "€".
		text := func(limit int) string { return strings.Repeat([]string{"x", "<", "€"}[rng.IntN(3)], size(limit)) }

		name := strings.Repeat("n", 1+size(252))
		metadata, export := newMetadata(name, text(256)), newExport(name, name)
		metadata.Spec.Description = text(65536)
		metadata.Annotations = map[string]string{"note": text(20000)}
		for range size(64) {
			metadata.Spec.Tags = append(metadata.Spec.Tags, text(256))
			metadata.Spec.Links = append(metadata.Spec.Links, marketplace.Link{URL: text(2048)})
		}
		for i := range size(400) {
			export.Labels[fmt.Sprint("label-", i)] = "x"
		}
		for i := range size(400) {
			export.Spec.Resources = append(export.Spec.Resources, marketplace.ExportedResource{Group: "example.com", Name: fmt.Sprint("kind", i)})
		}
		for i := range size(400) {
			claim := marketplace.PermissionClaim{ClaimReference: marketplace.ClaimReference{Resource: fmt.Sprint("claim", i)}, Verbs: []string{"*"}}
			export.Spec.PermissionClaims = append(export.Spec.PermissionClaims, claim)
		}
		c, binding := shop(export, metadata), boundTo(name)
		binding.Name, binding.Reason, binding.Message = name, "Failed", text(30000)
		c.SetBinding(buyer, name, binding)

		stored := only(t, c).Stored()
		data, err := json.Marshal(stored)
		if err != nil || len(data) > marketplace.MaxStoredEntrySize-headroom {
			t.Fatalf("seed %d: %d bytes, error %v", seed, len(data), err)
		}
		if !utf8.ValidString(stored.Spec.Description + stored.Status.Message) {
			t.Fatalf("seed %d: a character was cut in two", seed)
		}
		parts := stored.Annotations[marketplace.TruncatedAnnotation]
		if whole := len(stored.Spec.APIExport.Spec.PermissionClaims) == len(export.Spec.PermissionClaims); whole == strings.Contains(parts, catalog.TruncatedClaims) {
			t.Fatalf("seed %d: claims are whole = %v, yet the annotation says %q", seed, whole, parts)
		}
		for part := range strings.SplitSeq(parts, ",") {
			truncated[part] = true
		}
	}
	if len(truncated) != 9 {
		t.Errorf("the inputs must reach each of the eight cuts, and none; they reached %v", truncated)
	}
}
