package kcpapi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	"github.com/kcp-dev/sdk/apis/core"
	conditionsv1alpha1 "github.com/kcp-dev/sdk/apis/third_party/conditions/apis/conditions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
)

// Annotations that Souk's clients put on an APIBinding.
const (
	// IdentityAnnotation holds the identity of its objects while it is being replaced.
	IdentityAnnotation = marketplace.GroupName + "/identity"
	// ShownClusterAnnotation holds the logical cluster of the export that its user was shown.
	ShownClusterAnnotation = marketplace.GroupName + "/export-cluster"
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
	// NeededBy are the enabled modules that need it, in order.
	NeededBy []string
	// Version is the one that it was read in.
	Version Version

	ExportName string
	// ExportPath is as the user wrote it; empty means the binding's own workspace.
	ExportPath string
	// ExportCluster is where kcp found the export. It is empty until then, and
	// no tenant can write it.
	ExportCluster logicalcluster.Name
	// ShownCluster is where the export was when it was installed, if that is known.
	ShownCluster logicalcluster.Name

	Bound bool
	// Reason and Message are set while kcp reports an error.
	Reason, Message string
	// Remaining is kcp's account of what keeps a binding that is being deleted from going.
	Remaining string

	Claims []ClaimDecision
	// ClaimsError is set while kcp reports that it cannot apply some claim.
	ClaimsError string
	// ClaimsInvalid says that kcp reports an accepted claim that is not the export's.
	ClaimsInvalid bool

	Resources []schema.GroupResource
	// Identity is the identityHash under which the objects of those resources are stored.
	Identity string
}

// ClaimDecision is a workspace's answer to one permission claim.
type ClaimDecision struct {
	marketplace.ClaimReference
	// Accepted is false for a rejected claim.
	Accepted bool
	Verbs    []string
	// Selector is nil for all objects.
	Selector *metav1.LabelSelector
	// ResourceSelector is that of v1alpha1.
	ResourceSelector []marketplace.ResourceSelector
	// Applied says that kcp has made the existing objects visible through it.
	Applied bool
	// OwnSelector says that the workspace has chosen the Selector, in place of the provider's.
	OwnSelector bool
}

// Share makes a new binding use another's memory for what is equal in both, as most of it is for one export.
func (b *Binding) Share(other *Binding) {
	share(&b.Name, other.Name)
	share(&b.Entry, other.Entry)
	share(&b.ExportName, other.ExportName)
	share(&b.ExportPath, other.ExportPath)
	share(&b.ExportCluster, other.ExportCluster)
	share(&b.Identity, other.Identity)
	share(&b.Claims, other.Claims)
	share(&b.Resources, other.Resources)
}

func share[T any](own *T, other T) {
	if reflect.DeepEqual(*own, other) {
		*own = other
	}
}

// Dangling reports whether the binding's export does not exist.
func (b *Binding) Dangling() bool {
	return b.Reason == apisv1alpha1.APIExportNotFoundReason
}

// Diverted reports whether the binding's path has come to lead to another workspace than the one that it was installed from.
func (b *Binding) Diverted() bool {
	return !b.Dangling() && !b.ShownCluster.Empty() && !b.ExportCluster.Empty() && b.ShownCluster != b.ExportCluster
}

// StrandedFrom reports whether the binding has lost its export, and holds objects that another of that name and identity can serve.
func (b *Binding) StrandedFrom(export *marketplace.APIExport) bool {
	return b.Dangling() && !b.Deleting && b.ExportName == export.Name && b.Identity != "" && b.Identity == export.Status.IdentityHash && !b.RefersTo(export)
}

// Narrowed reports whether the answer names only some objects.
func (d ClaimDecision) Narrowed() bool { return d.Selector != nil || len(d.ResourceSelector) > 0 }

// Answer returns the answer to a claim, if there is one.
func (b *Binding) Answer(claim marketplace.ClaimReference) (ClaimDecision, bool) {
	if i := slices.IndexFunc(b.Claims, func(d ClaimDecision) bool { return d.ClaimReference == claim }); i >= 0 {
		return b.Claims[i], true
	}
	return ClaimDecision{}, false
}

// Choice returns the answer by which the workspace has rejected or narrowed a claim, if it has. One to an earlier
// claim on the resource counts too, or a provider could get round it by changing the identityHash.
func (b *Binding) Choice(claim marketplace.ClaimReference) (ClaimDecision, bool) {
	isChoice := func(d ClaimDecision) bool {
		return d.GroupResource() == claim.GroupResource() && (!d.Accepted || d.OwnSelector)
	}
	if answer, answered := b.Answer(claim); answered {
		return answer, isChoice(answer)
	}
	if i := slices.IndexFunc(b.Claims, isChoice); i >= 0 {
		return b.Claims[i], true
	}
	return ClaimDecision{}, false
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
	return claim.Accepted && claim.Applied && !claim.Narrowed()
}

// BindingFor returns the one of a workspace's bindings that stands for an
// export: a Bound one if there is one, then the oldest. It is nil if none refers to it.
func BindingFor(export *marketplace.APIExport, bindings []*Binding) *Binding {
	var best *Binding
	for _, b := range bindings {
		if b.RefersTo(export) && (best == nil || BestFirst(b, best) < 0) {
			best = b
		}
	}
	return best
}

// BestFirst is that order of a workspace's bindings to one export.
func BestFirst(a, b *Binding) int {
	switch {
	case a.Bound == b.Bound:
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	case a.Bound:
		return -1
	default:
		return 1
	}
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

// Lister is the half of a client.Reader that also works across workspaces.
type Lister interface {
	List(context.Context, client.ObjectList, ...client.ListOption) error
}

// ListBindings returns the APIBindings of the client's workspace.
func (v Version) ListBindings(ctx context.Context, c Lister, opts ...client.ListOption) ([]*Binding, error) {
	list := v.NewBindingList()
	if err := c.List(ctx, list, opts...); err != nil {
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
		Identity: obj.GetAnnotations()[IdentityAnnotation],

		ShownCluster: logicalcluster.Name(obj.GetAnnotations()[ShownClusterAnnotation]),
	}
	for _, key := range slices.Sorted(maps.Keys(obj.GetAnnotations())) {
		if module, found := strings.CutPrefix(key, modules.NeededByPrefix); found {
			b.NeededBy = append(b.NeededBy, module)
		}
	}
	switch in := obj.(type) {
	case *apisv1alpha1.APIBinding:
		b.Version = V1alpha1
		b.readV1alpha1(in)
	case *apisv1alpha2.APIBinding:
		b.Version = V1alpha2
		b.readV1alpha2(in)
	default:
		panic(fmt.Sprintf("%T is not an APIBinding", obj))
	}
	narrowed := narrowedIn(obj)
	for i, claim := range b.Claims {
		b.Claims[i].OwnSelector = claim.Selector != nil && slices.Contains(narrowed, claim.GroupResource().String())
	}
	return b
}

func narrowedIn(binding client.Object) []string {
	return strings.FieldsFunc(binding.GetAnnotations()[marketplace.NarrowedAnnotation], func(r rune) bool { return r == ',' || r == ' ' })
}

func (b *Binding) readV1alpha1(in *apisv1alpha1.APIBinding) {
	if ref := in.Spec.Reference.Export; ref != nil {
		b.ExportName, b.ExportPath = ref.Name, ref.Path
	}
	b.ExportCluster = logicalcluster.Name(in.Status.APIExportClusterName)
	b.Bound = in.Status.Phase == apisv1alpha1.APIBindingPhaseBound
	b.readConditions(in.Status.Conditions)
	for _, claim := range in.Spec.PermissionClaims {
		b.Claims = append(b.Claims, ClaimDecision{
			ClaimReference:   referenceV1alpha1(claim.PermissionClaim),
			Accepted:         claim.State == apisv1alpha1.ClaimAccepted,
			Verbs:            []string{"*"},
			ResourceSelector: byName(claim.ResourceSelector),
			Applied:          slices.ContainsFunc(in.Status.AppliedPermissionClaims, claim.EqualGRI),
		})
	}
	for _, r := range in.Status.BoundResources {
		b.Resources = append(b.Resources, schema.GroupResource{Group: r.Group, Resource: r.Resource})
		b.Identity = r.Schema.IdentityHash
	}
}

func (b *Binding) readV1alpha2(in *apisv1alpha2.APIBinding) {
	if ref := in.Spec.Reference.Export; ref != nil {
		b.ExportName, b.ExportPath = ref.Name, ref.Path
	}
	b.ExportCluster = logicalcluster.Name(in.Status.APIExportClusterName)
	b.Bound = in.Status.Phase == apisv1alpha2.APIBindingPhaseBound
	b.readConditions(in.Status.Conditions)
	for _, claim := range in.Spec.PermissionClaims {
		b.Claims = append(b.Claims, ClaimDecision{
			ClaimReference: referenceV1alpha2(claim.PermissionClaim),
			Accepted:       claim.State == apisv1alpha2.ClaimAccepted,
			Verbs:          claim.Verbs,
			Selector:       byLabel(claim.Selector),
			Applied: slices.ContainsFunc(in.Status.AppliedPermissionClaims, func(applied apisv1alpha2.ScopedPermissionClaim) bool {
				return applied.EqualGRI(claim.PermissionClaim) && equality.Semantic.DeepEqual(byLabel(applied.Selector), byLabel(claim.Selector))
			}),
		})
	}
	for _, r := range in.Status.BoundResources {
		b.Resources = append(b.Resources, schema.GroupResource{Group: r.Group, Resource: r.Resource})
		b.Identity = r.Schema.IdentityHash
	}
}

func byLabel(selector apisv1alpha2.PermissionClaimSelector) *metav1.LabelSelector {
	if selectsAll(selector) {
		return nil
	}
	return &selector.LabelSelector
}

func byName(selectors []apisv1alpha1.ResourceSelector) (converted []marketplace.ResourceSelector) {
	for _, selector := range selectors {
		converted = append(converted, marketplace.ResourceSelector(selector))
	}
	return converted
}

func (b *Binding) readConditions(conditions conditionsv1alpha1.Conditions) {
	failed := map[conditionsv1alpha1.ConditionType]conditionsv1alpha1.Condition{}
	for _, c := range conditions {
		if c.Status == corev1.ConditionFalse {
			failed[c.Type] = c
		}
	}
	b.Remaining, b.ClaimsError = failed[apisv1alpha1.BindingResourceDeleteSuccess].Message, failed[apisv1alpha1.PermissionClaimsApplied].Message
	_, b.ClaimsInvalid = failed[apisv1alpha1.PermissionClaimsValid]
	// The most basic error counts.
	for _, kind := range []conditionsv1alpha1.ConditionType{apisv1alpha1.APIExportValid, apisv1alpha1.InitialBindingCompleted, apisv1alpha1.BindingUpToDate} {
		if c := failed[kind]; c.Severity == conditionsv1alpha1.ConditionSeverityError {
			b.Reason, b.Message = c.Reason, c.Message
			return
		}
	}
}
