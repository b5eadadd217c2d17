// Package migrate moves manifests, and a running platform, from Platform Mesh's one export to Souk's.
package migrate

import (
	"fmt"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/manifest"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

var (
	oldMetadata  = unsplit.GroupVersion.WithKind("ProviderMetadata")
	newMetadata  = marketplace.GroupVersion.WithKind("ProviderMetadata")
	offeringKind = marketplace.GroupVersion.WithKind("Offering")
	exportKind   = apisv1alpha1.Kind("APIExport")
)

// Files moves each ProviderMetadata to the marketplace's group, and puts an Offering after each
// labelled export that has none in any of the files. It tells progress of each change.
func Files(files manifest.Files, progress func(message string)) (manifest.Files, error) {
	offered, taken := sets.New[string](), sets.New[string]()
	_, err := files.Rewrite(func(obj *unstructured.Unstructured) error {
		if obj.GroupVersionKind() == offeringKind {
			offered.Insert(exportOffered(obj))
			taken.Insert(obj.GetName())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return files.Expand(func(obj *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
		switch _, labelled, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "labels", marketplace.ContentForLabel); {
		case obj.GroupVersionKind() == oldMetadata:
			progress(fmt.Sprintf("ProviderMetadata %s goes to the group %s", obj.GetName(), marketplace.GroupName))
			obj.SetGroupVersionKind(newMetadata)
		case obj.GroupVersionKind().GroupKind() == exportKind && labelled && !offered.Has(obj.GetName()):
			if taken.Has(obj.GetName()) {
				return nil, fmt.Errorf("APIExport %s: the Offering of that name is for another export; write one for this export under another name", obj.GetName())
			}
			offering, err := offeringFor(obj)
			if err == nil {
				progress(fmt.Sprintf("APIExport %s gets an Offering", obj.GetName()))
			}
			return []*unstructured.Unstructured{offering}, err
		}
		return nil, nil
	})
}

func exportOffered(offering *unstructured.Unstructured) string {
	name, _, _ := unstructured.NestedString(offering.Object, "spec", "apiExportName")
	return name
}

// offeringFor says what an export's label says.
func offeringFor(export *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	provider, _, _ := unstructured.NestedString(export.Object, "metadata", "labels", marketplace.ContentForLabel)
	switch {
	case len(validation.IsDNS1123Subdomain(export.GetName())) > 0:
		return nil, fmt.Errorf("APIExport %q: metadata.name must be the export's name, in lower-case letters, digits, '-' and '.'", export.GetName())
	case len(validation.IsDNS1123Subdomain(provider)) > 0:
		return nil, fmt.Errorf("APIExport %s: the label %s must be a string that names a ProviderMetadata; correct it, or remove it", export.GetName(), marketplace.ContentForLabel)
	}
	offering := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"apiExportName": export.GetName(), "providerMetadataName": provider}}}
	offering.SetGroupVersionKind(offeringKind)
	offering.SetName(export.GetName())
	return offering, nil
}
