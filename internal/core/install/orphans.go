package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// ClearOrphans goes through all tenants' objects of a withdrawn module's exports. It
// removes the module's finalizers, and deletes the objects of the resources that it names.
func (p *Platform) ClearOrphans(ctx context.Context, record Record) error {
	var errs []error
	for _, resource := range record.Resources {
		err := p.ifPresent(ctx, resource.Workspace, func(w *Workspace) error {
			var slice apisv1alpha1.APIExportEndpointSlice
			shardErrs := []error{w.Get(ctx, client.ObjectKey{Name: resource.Export}, &slice)}
			for _, endpoint := range slice.Status.APIExportEndpoints {
				shardErrs = append(shardErrs, orphans{p.Config, endpoint.URL, resource, record.Cleanup}.clear(ctx))
			}
			return errors.Join(shardErrs...)
		})
		if err != nil {
			errs = append(errs, fmt.Errorf("clear tenants' %s: %w", resource.Resource, err))
		}
	}
	return errors.Join(errs...)
}

// orphans are one resource's objects on one shard.
type orphans struct {
	admin    *rest.Config
	endpoint string
	resource resourceRef
	cleanup  modules.Cleanup
}

func (o orphans) in(cluster logicalcluster.Path) (metadata.Getter, error) {
	c, err := metadata.NewForConfig(kcpclient.At(o.admin, o.endpoint, cluster))
	if err != nil {
		return nil, err
	}
	return c.Resource(o.resource.gvr()), nil
}

// clear goes on after an object's error, and reports the first.
func (o orphans) clear(ctx context.Context) error {
	var first error
	err := kcpclient.EachMetadata(ctx, kcpclient.At(o.admin, o.endpoint, logicalcluster.Wildcard), o.resource.gvr(), func(obj *metav1.PartialObjectMetadata) {
		first = cmp.Or(first, client.IgnoreNotFound(o.clearOne(ctx, obj)))
	})
	// kcp answers 404 on a shard where nobody binds the export.
	return errors.Join(client.IgnoreNotFound(err), first)
}

func (o orphans) clearOne(ctx context.Context, obj *metav1.PartialObjectMetadata) error {
	kept := slices.DeleteFunc(slices.Clone(obj.Finalizers), o.isOwn)
	release := len(kept) < len(obj.Finalizers)
	if release && slices.Contains(o.cleanup.HoldResources, o.resource.gvr().GroupResource().String()) {
		held, err := o.hold(ctx, obj)
		if held || err != nil {
			return err
		}
	}
	remove := obj.DeletionTimestamp == nil && slices.Contains(o.cleanup.DeleteResources, o.resource.gvr().GroupResource().String())
	if !release && !remove {
		return nil
	}
	c, err := o.in(logicalcluster.From(obj).Path())
	if err != nil {
		return err
	}
	if release {
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"finalizers": kept, "resourceVersion": obj.ResourceVersion}})
		if err != nil {
			return err
		}
		if _, err := c.Namespace(obj.Namespace).Patch(ctx, obj.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	if remove {
		return c.Namespace(obj.Namespace).Delete(ctx, obj.Name, *metav1.NewPreconditionDeleteOptions(string(obj.UID)))
	}
	return nil
}

// hold reports whether an object keeps its finalizers, and says so on one whose deletion waits.
// Nobody could end that wait in a workspace that is being deleted.
func (o orphans) hold(ctx context.Context, obj *metav1.PartialObjectMetadata) (bool, error) {
	if obj.DeletionTimestamp == nil {
		return true, nil
	}
	cluster, home := logicalcluster.From(obj), &kcpcorev1alpha1.LogicalCluster{ObjectMeta: metav1.ObjectMeta{Name: kcpcorev1alpha1.LogicalClusterName}}
	err := kcpclient.Get(ctx, kcpclient.InWorkspace(o.admin, cluster.Path()), home)
	if kcpclient.IsAbsent(err) || home.DeletionTimestamp != nil {
		log.FromContext(ctx).Info("A workspace is deleted while a module is off, so nothing is cleaned up for its object", "cluster", cluster, "resource", o.resource.Resource, "namespace", obj.Namespace, "name", obj.Name)
		return false, nil
	} else if err != nil {
		return true, err
	}
	c, err := o.in(cluster.Path())
	if err != nil {
		return true, err
	}
	patch, err := json.Marshal(map[string]any{"status": map[string]any{"observedGeneration": obj.Generation, "conditions": []metav1.Condition{{
		Type: "Ready", Status: metav1.ConditionFalse, Reason: modules.ReasonModuleOff, ObservedGeneration: obj.Generation, LastTransitionTime: *obj.DeletionTimestamp,
		Message: "Its module is off, so its deletion waits until the platform's operator switches that on. To delete it at once, and leave behind all that it has installed, remove its finalizers.",
	}}}})
	if err == nil {
		_, err = c.Namespace(obj.Namespace).Patch(ctx, obj.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return true, err
}

func (o orphans) isOwn(finalizer string) bool {
	return IsFinalizerOf(o.resource.Group, finalizer) || slices.Contains(o.cleanup.Finalizers, finalizer)
}

// IsFinalizerOf takes example.com/x and x.example.com for finalizers of the group example.com.
func IsFinalizerOf(group, finalizer string) bool {
	domain, _, _ := strings.Cut(finalizer, "/")
	return strings.HasSuffix("."+domain, "."+group)
}
