package kcpapi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	"github.com/kcp-dev/sdk/apis/core"
	conditionsv1alpha1 "github.com/kcp-dev/sdk/apis/third_party/conditions/apis/conditions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// Binding is what Souk needs to know of an APIBinding of either version.
type Binding struct {
	Cluster  logicalcluster.Name
	Name     string
	UID      types.UID
	Created  time.Time
	Deleting bool
	// Entry is the entry that the command line installed it from, if any.
	Entry string

	ExportName string
	// ExportPath is as the user wrote it; empty means the binding's own workspace.
	ExportPath string
	// ExportCluster is where kcp found the export. It is empty until then, and
	// no tenant can write it.
	ExportCluster logicalcluster.Name

	Bound bool
	// Reason and Message are set while kcp reports an error.
	Reason, Message string

	Claims    []ClaimDecision
	Resources []schema.GroupResource
}

// ClaimDecision is a workspace's answer to one permission claim.
type ClaimDecision struct {
	marketplace.ClaimReference
	// Accepted is false for a rejected claim.
	Accepted bool
	// Narrowed says that it was accepted only for some objects.
	Narrowed bool
	// Applied says that kcp has made the existing objects visible through it.
	Applied bool
}

// Dangling reports whether the binding's export does not exist.
func (b *Binding) Dangling() bool {
	return b.Reason == apisv1alpha1.APIExportNotFoundReason
}

// Decision returns the answer to the claim on a resource, if there is one.
func (b *Binding) Decision(resource schema.GroupResource) (ClaimDecision, bool) {
	for _, claim := range b.Claims {
		if claim.Group == resource.Group && claim.Resource == resource.Resource {
			return claim, true
		}
	}
	return ClaimDecision{}, false
}

// Shows reports whether all objects of a resource can be seen through the binding's claim.
func (b *Binding) Shows(resource schema.GroupResource) bool {
	claim, _ := b.Decision(resource)
	return claim.Accepted && claim.Applied && !claim.Narrowed
}

// Unaccepted returns those of an export's claims that the binding does not accept.
func (b *Binding) Unaccepted(claims []marketplace.PermissionClaim) []marketplace.ClaimReference {
	var open []marketplace.ClaimReference
	for _, claim := range claims {
		if !slices.ContainsFunc(b.Claims, func(d ClaimDecision) bool { return d.Accepted && d.ClaimReference == claim.ClaimReference }) {
			open = append(open, claim.ClaimReference)
		}
	}
	return open
}

// BindingFor returns the one of a workspace's bindings that stands for an
// export: a Bound one if there is one, then the oldest. It is nil if none refers to it.
func BindingFor(export *marketplace.APIExport, bindings []*Binding) *Binding {
	var best *Binding
	for _, b := range bindings {
		switch {
		case !b.RefersTo(export):
		case best == nil, b.Bound && !best.Bound:
			best = b
		case b.Bound == best.Bound && cmp.Or(b.Created.Compare(best.Created), cmp.Compare(b.Name, best.Name)) < 0:
			best = b
		}
	}
	return best
}

// RefersTo reports whether the binding is for an export. Until kcp has found
// the binding's export, this goes by the path in the export's annotation.
func (b *Binding) RefersTo(export *marketplace.APIExport) bool {
	if b.ExportName != export.Name {
		return false
	}
	cluster := logicalcluster.From(export)
	if !b.ExportCluster.Empty() {
		return b.ExportCluster == cluster
	}
	path := cmp.Or(b.ExportPath, b.Cluster.String())
	return path == cluster.String() || path == export.Annotations[core.LogicalClusterPathAnnotationKey]
}

// ListBindings returns the APIBindings of the client's workspace.
func (v Version) ListBindings(ctx context.Context, c client.Reader) ([]*Binding, error) {
	list := v.NewBindingList()
	if err := c.List(ctx, list); err != nil {
		return nil, fmt.Errorf("list APIBindings: %w", err)
	}
	var bindings []*Binding
	err := meta.EachListItem(list, func(obj runtime.Object) error {
		bindings = append(bindings, BindingOf(obj.(client.Object)))
		return nil
	})
	return bindings, err
}

// BindingOf summarizes an APIBinding of either version.
func BindingOf(obj client.Object) *Binding {
	b := &Binding{
		Cluster:  logicalcluster.From(obj),
		Name:     obj.GetName(),
		UID:      obj.GetUID(),
		Created:  obj.GetCreationTimestamp().Time,
		Deleting: obj.GetDeletionTimestamp() != nil,
		Entry:    obj.GetAnnotations()[marketplace.EntryAnnotation],
	}
	switch in := obj.(type) {
	case *apisv1alpha1.APIBinding:
		b.readV1alpha1(in)
	case *apisv1alpha2.APIBinding:
		b.readV1alpha2(in)
	default:
		panic(fmt.Sprintf("%T is not an APIBinding", obj))
	}
	return b
}

func (b *Binding) readV1alpha1(in *apisv1alpha1.APIBinding) {
	if ref := in.Spec.Reference.Export; ref != nil {
		b.ExportName, b.ExportPath = ref.Name, ref.Path
	}
	b.ExportCluster = logicalcluster.Name(in.Status.APIExportClusterName)
	b.Bound = in.Status.Phase == apisv1alpha1.APIBindingPhaseBound
	b.readFailure(in.Status.Conditions)
	for _, claim := range in.Spec.PermissionClaims {
		b.Claims = append(b.Claims, ClaimDecision{
			ClaimReference: referenceV1alpha1(claim.PermissionClaim),
			Accepted:       claim.State == apisv1alpha1.ClaimAccepted,
			Narrowed:       !claim.All,
			Applied:        slices.ContainsFunc(in.Status.AppliedPermissionClaims, claim.EqualGRI),
		})
	}
	for _, r := range in.Status.BoundResources {
		b.Resources = append(b.Resources, schema.GroupResource{Group: r.Group, Resource: r.Resource})
	}
}

func (b *Binding) readV1alpha2(in *apisv1alpha2.APIBinding) {
	if ref := in.Spec.Reference.Export; ref != nil {
		b.ExportName, b.ExportPath = ref.Name, ref.Path
	}
	b.ExportCluster = logicalcluster.Name(in.Status.APIExportClusterName)
	b.Bound = in.Status.Phase == apisv1alpha2.APIBindingPhaseBound
	b.readFailure(in.Status.Conditions)
	for _, claim := range in.Spec.PermissionClaims {
		b.Claims = append(b.Claims, ClaimDecision{
			ClaimReference: referenceV1alpha2(claim.PermissionClaim),
			Accepted:       claim.State == apisv1alpha2.ClaimAccepted,
			Narrowed:       !selectsAll(claim.Selector),
			Applied: slices.ContainsFunc(in.Status.AppliedPermissionClaims, func(applied apisv1alpha2.ScopedPermissionClaim) bool {
				return applied.EqualGRI(claim.PermissionClaim)
			}),
		})
	}
	for _, r := range in.Status.BoundResources {
		b.Resources = append(b.Resources, schema.GroupResource{Group: r.Group, Resource: r.Resource})
	}
}

// readFailure takes the most basic of the errors that kcp reports.
func (b *Binding) readFailure(conditions conditionsv1alpha1.Conditions) {
	for _, kind := range []conditionsv1alpha1.ConditionType{
		apisv1alpha1.APIExportValid, apisv1alpha1.InitialBindingCompleted, apisv1alpha1.BindingUpToDate,
	} {
		for _, c := range conditions {
			if c.Type == kind && c.Status == corev1.ConditionFalse && c.Severity == conditionsv1alpha1.ConditionSeverityError {
				b.Reason, b.Message = c.Reason, c.Message
				return
			}
		}
	}
}
