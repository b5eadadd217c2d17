package install

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/core/viewer"
)

const concurrentWorkspaces = 16

// syncViewers brings the Viewer role up to date in a workspace and all below it. One that fails holds up no other.
func syncViewers(ctx context.Context, top *Workspace, progress func(string)) error {
	var (
		mu     sync.Mutex
		failed []error
	)
	for level := []logicalcluster.Path{top.Path}; len(level) > 0; {
		var next []logicalcluster.Path
		// After ctx has ended, each workspace that is left must still count as failed.
		workqueue.ParallelizeUntil(context.WithoutCancel(ctx), concurrentWorkspaces, len(level), func(i int) {
			path := level[i]
			children, err := syncViewer(ctx, top, path)
			mu.Lock()
			defer mu.Unlock()
			next = append(next, children...)
			switch {
			case apierrors.IsForbidden(err):
				// So does one that has just been deleted, and no second run would get in.
				progress(fmt.Sprintf("Warning: %s does not let you in. If it still exists, its admins must update %s there and below, by opening the portal", path, viewer.Role))
			case client.IgnoreNotFound(err) != nil:
				failed = append(failed, fmt.Errorf("%s: %w", path, err))
			}
		})
		level = next
	}
	if len(failed) > 0 {
		return fmt.Errorf("all else is installed, but the Viewer role could not be checked in %d workspaces; run this again: %w", len(failed), errors.Join(failed[:min(len(failed), 5)]...))
	}
	return nil
}

func syncViewer(ctx context.Context, top *Workspace, path logicalcluster.Path) (children []logicalcluster.Path, _ error) {
	c := top.At(path)
	var list tenancyv1alpha1.WorkspaceList
	listErr := c.List(ctx, &list)
	for _, child := range list.Items {
		// A mounted workspace is another server, and one that is still being made has no members.
		inUse := child.Status.Phase == kcpcorev1alpha1.LogicalClusterPhaseReady || child.Status.Phase == kcpcorev1alpha1.LogicalClusterPhaseUnavailable
		if inUse && child.DeletionTimestamp == nil && child.Spec.Mount == nil {
			children = append(children, path.Join(child.Name))
		}
	}
	if err := viewer.Sync(ctx, c, top.Version); err != nil {
		return children, err
	}
	return children, listErr
}
