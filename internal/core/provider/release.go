// Package provider publishes an API from its CRDs, with the provider's own credentials.
package provider

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/compat"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/manifest"
)

// The kinds that may stand beside the CRDs.
const (
	exportKind   = "APIExport"
	offeringKind = "Offering"
	metadataKind = "ProviderMetadata"
)

// Release is what a provider's files hold.
type Release struct {
	// Schemas are sorted by resource, and each is named after its content.
	Schemas []*apisv1alpha1.APIResourceSchema
	// Warnings name what is in the files, and is not published.
	Warnings []string

	// given has the provider's own APIExport, Offering and ProviderMetadata, by kind.
	given map[string]*unstructured.Unstructured
	// export is the given APIExport, or nil.
	export *marketplace.APIExport
	// hasClaims says that it lists its claims, even if there are none.
	hasClaims bool
	// files has the file of each resource, and of each given kind.
	files map[string]string
	// examples replace the Offering's, and exampleFiles has the file of each.
	examples     []marketplace.Example
	exampleFiles []string
	// selectable are the kinds that have selectableFields.
	selectable []string
}

// Read takes the names of files and of folders, or - for stdin.
func Read(stdin io.Reader, names []string) (*Release, error) {
	r := &Release{given: map[string]*unstructured.Unstructured{}, files: map[string]string{}}
	others := sets.New[string]()
	names, err := eachObject(stdin, names, func(file string, obj *unstructured.Unstructured) error {
		taken, err := r.add(file, obj)
		if !taken && obj.GetKind() != "" {
			others.Insert(obj.GetKind())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(r.Schemas) == 0 {
		return nil, fmt.Errorf("there is no CustomResourceDefinition in %s; kubebuilder writes them to config/crd/bases", strings.Join(names, ", "))
	}
	if len(r.selectable) > 0 {
		r.Warnings = append(r.Warnings, "kcp's schemas have no selectableFields, so those of these kinds are left out: "+strings.Join(r.selectable, ", ")+".")
	}
	if others.Len() > 0 {
		r.Warnings = append(r.Warnings, "Objects of these kinds are left out: "+strings.Join(sets.List(others), ", ")+".")
	}
	slices.SortFunc(r.Schemas, func(a, b *apisv1alpha1.APIResourceSchema) int {
		return cmp.Or(cmp.Compare(a.Spec.Group, b.Spec.Group), cmp.Compare(a.Spec.Names.Plural, b.Spec.Names.Plural))
	})
	return r, nil
}

// add reports whether the object is of a kind that a release has.
func (r *Release) add(file string, obj *unstructured.Unstructured) (taken bool, err error) {
	switch gvk := obj.GroupVersionKind(); {
	case gvk.Kind == "CustomResourceDefinition":
		return true, r.addCRD(file, obj)
	case gvk == marketplace.GroupVersion.WithKind(offeringKind):
		err = manifest.Into(obj, &marketplace.Offering{})
	case gvk == marketplace.GroupVersion.WithKind(metadataKind):
		err = manifest.Into(obj, &marketplace.ProviderMetadata{})
	case gvk == apisv1alpha1.SchemeGroupVersion.WithKind(exportKind), gvk == apisv1alpha2.SchemeGroupVersion.WithKind(exportKind):
		typed := kcpapi.Version(gvk.Version).NewExport()
		err = manifest.Into(obj, typed)
		r.export = kcpapi.ExportOf(typed)
		// A key without a value is more likely a slip than the wish to drop every claim.
		claims, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "permissionClaims")
		r.hasClaims = claims != nil
		if r.export.Spec.MaximalPermissionPolicy != nil {
			r.Warnings = append(r.Warnings, "The APIExport has its own maximalPermissionPolicy, so tenants can do only what your roles in this workspace allow.")
		}
	case gvk.Kind == exportKind, gvk.Kind == offeringKind, gvk.Kind == metadataKind:
		return true, fmt.Errorf("%s %s: apiVersion: %q is not one that Souk knows; for Platform Mesh's files, run `souk migrate`", gvk.Kind, obj.GetName(), obj.GetAPIVersion())
	default:
		return false, nil
	}
	r.given[obj.GetKind()] = obj
	if err == nil && obj.GetName() == "" {
		err = fmt.Errorf("%s: metadata.name: is required", obj.GetKind())
	}
	return true, cmp.Or(err, r.record(obj.GetKind(), file))
}

// record refuses a second definition of one thing.
func (r *Release) record(what, file string) error {
	if first, known := r.files[what]; known {
		return fmt.Errorf("there is another %s in %s, and a release has only one; remove one of the two", what, first)
	}
	r.files[what] = file
	return nil
}

func (r *Release) addCRD(file string, obj *unstructured.Unstructured) error {
	if wanted := apiextensionsv1.SchemeGroupVersion.String(); obj.GetAPIVersion() != wanted {
		return fmt.Errorf("CustomResourceDefinition %s: apiVersion: must be %s, not %q; generate it again", obj.GetName(), wanted, obj.GetAPIVersion())
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := manifest.Into(obj, &crd); err != nil {
		return err
	}
	schema, err := convert(&crd)
	if err != nil {
		return fmt.Errorf("CustomResourceDefinition %s: %w", crd.Name, err)
	}
	if slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return len(v.SelectableFields) > 0 }) {
		r.selectable = append(r.selectable, crd.Spec.Names.Kind)
	}
	r.Schemas = append(r.Schemas, schema)
	return r.record(compat.ResourceOf(schema).String(), file)
}

func convert(crd *apiextensionsv1.CustomResourceDefinition) (*apisv1alpha1.APIResourceSchema, error) {
	apiextensionsv1.SetDefaults_CustomResourceDefinition(crd)
	spec := &crd.Spec
	switch name := spec.Names.Plural + "." + spec.Group; {
	case spec.Group == "" || spec.Names.Plural == "":
		return nil, errors.New("spec.group and spec.names.plural: are both required")
	case crd.Name != name:
		return nil, fmt.Errorf("metadata.name: must be %s, which is spec.names.plural and spec.group", name)
	case spec.PreserveUnknownFields:
		return nil, errors.New("spec.preserveUnknownFields: kcp would erase those fields; set x-kubernetes-preserve-unknown-fields in the schema instead")
	case len(spec.Versions) < 2:
		// There is nothing to convert.
		spec.Conversion = nil
	case spec.Conversion.Strategy != apiextensionsv1.WebhookConverter:
	case spec.Conversion.Webhook == nil || spec.Conversion.Webhook.ClientConfig == nil || spec.Conversion.Webhook.ClientConfig.URL == nil:
		return nil, errors.New("spec.conversion.webhook.clientConfig.url: is required, as kcp cannot call a Service; give the URL at which kcp reaches the webhook")
	}
	schema, err := apisv1alpha1.CRDToAPIResourceSchema(crd, "v")
	if err != nil {
		return nil, err
	}
	if approval, found := crd.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation]; found {
		schema.Annotations = map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: approval}
	}
	return schema, nameAfterContent(schema)
}

// nameAfterContent gives each release of a kind its own name, as kcp lets no schema change.
func nameAfterContent(schema *apisv1alpha1.APIResourceSchema) error {
	content, err := contentOf(schema)
	schema.Name = fmt.Sprintf("v%.5x.%s", sha256.Sum256(content), compat.ResourceOf(schema))
	return err
}

// contentOf returns the same bytes for the same spec, whether or not kcp has stored it.
func contentOf(schema *apisv1alpha1.APIResourceSchema) ([]byte, error) {
	spec := schema.Spec.DeepCopy()
	spec.NameValidation = cmp.Or(spec.NameValidation, "DNS1123Subdomain")
	for i := range spec.Versions {
		parsed, err := spec.Versions[i].GetSchema()
		if err := cmp.Or(err, spec.Versions[i].SetSchema(parsed)); err != nil {
			return nil, err
		}
	}
	return json.Marshal(spec)
}

// group returns the API group that all others of the release are below.
func (r *Release) group() (string, error) {
	groups := sets.New[string]()
	for _, schema := range r.Schemas {
		groups.Insert(schema.Spec.Group)
	}
	all := sets.List(groups)
	for _, parent := range all {
		if !slices.ContainsFunc(all, func(group string) bool { return !strings.HasSuffix("."+group, "."+parent) }) {
			return parent, nil
		}
	}
	return "", fmt.Errorf("the CRDs are in the groups %s, so the export needs a name; pass --name", strings.Join(all, ", "))
}
