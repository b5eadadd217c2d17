package provider

import (
	"cmp"
	"context"
	"reflect"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/compat"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

var (
	schemaKind = apisv1alpha1.SchemeGroupVersion.WithKind("APIResourceSchema")
	sliceKind  = apisv1alpha1.SchemeGroupVersion.WithKind("APIExportEndpointSlice")
)

func (p *planner) schema(ctx context.Context, s *apisv1alpha1.APIResourceSchema) {
	step := p.stepFor(ctx, schemaKind, client.ObjectKey{Name: s.Name}, func(obj *object) {
		if obj.isNew() {
			obj.SetAnnotations(s.Annotations)
			obj.set(s.Spec, "spec")
		}
	})
	p.add(ctx, p.release.files[compat.ResourceOf(s).String()], step)
}

// export also adds the steps for the export's endpoint slice and its maximal permission policy.
func (p *planner) export(ctx context.Context, compared comparison) {
	name, given := compared.Export, p.release.export
	ownPolicy := given != nil && given.Spec.MaximalPermissionPolicy != nil
	// An export that may have tenants gets no policy unasked.
	newPolicy := compared.live == nil && !ownPolicy
	p.consumerRoles(ctx, compared, newPolicy)

	kind := schema.GroupVersionKind{Group: schemaKind.Group, Version: string(p.Version), Kind: exportKind}
	p.ensure(ctx, kind, name, func(obj *object) {
		obj.mergeMetadata(p.release.given[exportKind])
		if newPolicy || ownPolicy {
			obj.set(map[string]any{}, "spec", "maximalPermissionPolicy", "local")
		}
		// With another identity, tenants' objects would be out of reach.
		if given != nil && given.Spec.Identity != nil && obj.isNew() {
			obj.set(given.Spec.Identity, "spec", "identity")
		}
		live := cmp.Or(compared.live, &marketplace.APIExport{})
		if !reflect.DeepEqual(live.Spec.PermissionClaims, compared.claims) {
			obj.set(claimsFor(p.Version, compared.claims), "spec", "permissionClaims")
		}
		setSchemas(obj, p.Version, live, compared.schemas)
	})

	// kcp refuses a slice until it knows the export, so this step cannot be tried.
	p.steps = append(p.steps, p.stepFor(ctx, sliceKind, client.ObjectKey{Name: name}, func(obj *object) {
		if obj.isNew() {
			obj.set(apisv1alpha1.ExportBindingReference{Path: p.Path.String(), Name: name}, "spec", "export")
		}
	}))
}

// setSchemas leaves an export alone that has the same schemas in another order.
func setSchemas(export *object, version kcpapi.Version, live *marketplace.APIExport, schemas []*apisv1alpha1.APIResourceSchema) {
	var (
		names     []string
		resources []marketplace.ExportedResource
	)
	for _, s := range schemas {
		names = append(names, s.Name)
		resource := cmp.Or(exportedAs(live, s), &marketplace.ExportedResource{
			Group: s.Spec.Group, Name: s.Spec.Names.Plural, Storage: marketplace.ResourceStorage{CRD: &marketplace.Marker{}},
		})
		resource.Schema = s.Name
		resources = append(resources, *resource)
	}
	switch {
	case sets.New(names...).Equal(sets.New(live.Spec.LatestResourceSchemas...)):
	case version == kcpapi.V1alpha2:
		export.set(resources, "spec", "resources")
	default:
		export.set(names, "spec", "latestResourceSchemas")
	}
}

// asStored returns claims as a kcp of that version enforces them. Without v1alpha2, it knows neither verbs nor labels.
func asStored(version kcpapi.Version, claims []marketplace.PermissionClaim) []marketplace.PermissionClaim {
	export := &object{&unstructured.Unstructured{Object: map[string]any{}}}
	export.set(claimsFor(version, claims), "spec", "permissionClaims")
	typed := version.NewExport()
	utilruntime.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(export.Object, typed))
	return kcpapi.ExportOf(typed).Spec.PermissionClaims
}

// claimsFor returns claims as an APIExport of that version spells them.
func claimsFor(version kcpapi.Version, claims []marketplace.PermissionClaim) []any {
	all := []any{}
	for _, claim := range claims {
		if version == kcpapi.V1alpha1 {
			old := apisv1alpha1.PermissionClaim{
				GroupResource: apisv1alpha1.GroupResource{Group: claim.Group, Resource: claim.Resource}, IdentityHash: claim.IdentityHash, All: len(claim.ResourceSelector) == 0,
			}
			for _, selector := range claim.ResourceSelector {
				old.ResourceSelector = append(old.ResourceSelector, apisv1alpha1.ResourceSelector(selector))
			}
			all = append(all, old)
			continue
		}
		next := apisv1alpha2.PermissionClaim{GroupResource: apisv1alpha2.GroupResource{Group: claim.Group, Resource: claim.Resource}, IdentityHash: claim.IdentityHash, Verbs: claim.Verbs}
		if labels := claim.Labels(); labels != nil {
			next.DefaultSelector = &apisv1alpha2.PermissionClaimSelector{LabelSelector: *labels}
		}
		all = append(all, next)
	}
	return all
}
