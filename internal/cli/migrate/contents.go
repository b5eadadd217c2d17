package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

// contents is what a workspace has through the old binding, and would lose with it.
type contents struct {
	// binding is nil if there is none that serves the kind.
	binding *unstructured.Unstructured
	// objects are those of the kind, and metadata the providers'. Neither has any that is being deleted.
	objects, metadata []*unstructured.Unstructured
	// others are the binding's other resources, and occupied those of them that have objects.
	others, occupied []string
	// stuck names a finalizer that would keep the binding from ever going.
	stuck string
	// dependents are other objects that kcp would delete, as the binding or one of its objects owns them.
	dependents []*unstructured.Unstructured
}

// inspect looks at the other resources only where the binding might be deleted, unless it is to be thorough.
func (sw *swap) inspect(ctx context.Context, w *workspace, thorough bool) (c contents, err error) {
	b := w.bound(sw.from)
	if b == nil || !slices.Contains(b.Resources, sw.groupResource()) {
		return c, nil
	}
	c.binding, err = w.get(ctx, bindingKind, b.Name)
	if kcpclient.IsAbsent(err) {
		return contents{}, nil
	} else if err != nil || isDeleting(c.binding) {
		return c, err
	}
	for _, resource := range b.Resources {
		switch resource {
		case sw.groupResource():
			c.objects, err = w.listAll(ctx, sw.kind)
		case metadataResource:
			c.metadata, err = w.listAll(ctx, oldMetadata)
		default:
			c.others = append(c.others, resource.String())
		}
		if err != nil {
			return c, err
		}
	}
	c.stuck = stuckOn(slices.Concat(c.objects, c.metadata, []*unstructured.Unstructured{c.binding}))
	c.objects, c.metadata = slices.DeleteFunc(c.objects, isDeleting), slices.DeleteFunc(c.metadata, isDeleting)
	if thorough || len(c.objects) > 0 || len(sw.saved[w.cluster]) > 0 || w.cluster == logicalcluster.From(sw.from.APIExport) {
		c.occupied, err = w.occupied(ctx, c.others)
		if err == nil && len(c.occupied) == 0 {
			c.dependents, err = w.dependents(ctx, append(slices.Clone(c.objects), c.binding))
		}
	}
	return c, err
}

func stuckOn(objects []*unstructured.Unstructured) string {
	for _, obj := range objects {
		for _, finalizer := range unsplit.OtherFinalizers(obj) {
			// kcp removes these by itself, and the migration its own.
			if !slices.Contains([]string{metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents, migratingFinalizer}, finalizer) && !strings.HasPrefix(finalizer, "apis.kcp.io/") {
				return fmt.Sprintf("%s %s has the finalizer %s", obj.GetKind(), obj.GetName(), finalizer)
			}
		}
	}
	return ""
}

// occupied returns those of the resources that have an object.
func (w *workspace) occupied(ctx context.Context, resources []string) (occupied []string, err error) {
	c, err := metadata.NewForConfig(w.Config)
	if err != nil {
		return nil, err
	}
	for _, name := range resources {
		resource, err := w.RESTMapper().ResourceFor(schema.ParseGroupResource(name).WithVersion(""))
		if err != nil {
			return nil, err
		}
		list, err := c.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", name, err)
		}
		if len(list.Items) > 0 {
			occupied = append(occupied, name)
		}
	}
	return occupied, nil
}

// obstacle says why a workspace must keep its old binding, if it must.
func (sw *swap) obstacle(w *workspace, c contents, unbindUnused bool) string {
	switch {
	case sw.to == nil:
		return fmt.Sprintf("the module %s is not installed; run `souk install %[1]s`", sw.module)
	case c.binding == nil || isDeleting(c.binding):
		return ""
	case len(c.occupied) > 0:
		return fmt.Sprintf("its binding to %s also holds %s", sw.from.Name, strings.Join(c.occupied, ", "))
	case len(c.metadata) > 0:
		return fmt.Sprintf("its binding to %s still holds a ProviderMetadata", sw.from.Name)
	case len(c.others) > 0 && !unbindUnused:
		return fmt.Sprintf("it would lose %s, of which it has no object; pass --unbind-unused if nothing needs that binding there", strings.Join(c.others, ", "))
	case len(c.objects) > 0 && sw.schema == nil:
		return fmt.Sprintf("%s %s would end; delete it, or wait until it has ended", sw.kind.Kind, c.objects[0].GetName())
	case c.stuck != "":
		return c.stuck + "; remove it"
	case len(c.dependents) > 0:
		return fmt.Sprintf("kcp would delete %s %s, as the old binding or one of its objects owns it; remove that entry from its metadata.ownerReferences",
			c.dependents[0].GetKind(), cache.MetaObjectToName(c.dependents[0]))
	}
	for _, obj := range c.objects {
		if err := sw.schema.check(copyOf(obj, sw.kind)); err != nil {
			return fmt.Sprintf("%s %s does not fit the new schema: %v", sw.kind.Kind, obj.GetName(), err)
		}
	}
	return w.cannotBind(sw.to, w.bound(sw.from))
}
