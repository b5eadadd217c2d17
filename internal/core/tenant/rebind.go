package tenant

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// A binding's reference cannot change, so one that has lost its export must be replaced. kcp deletes the objects of the
// resources in a binding's status, and stores objects by the export's identity. So the objects outlive a binding whose status
// is cleared first, and the next binding to that identity has them. Only system:masters may write that status.

// checkRelease has kcp check by a dry run that the user may release a stranded binding.
func (c *Client) checkRelease(ctx context.Context, stranded *kcpapi.Binding, entry *marketplace.MarketplaceEntry) error {
	_, err := c.clearBoundResources(ctx, stranded, client.DryRunAll)
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w: APIBinding %s refers to a workspace that is gone, and still holds your objects. "+
			"The platform's operator can bind it anew and keep them as they are, by running `souk marketplace install %[3]s` in %[4]s as a member of system:masters. "+
			"Or run `souk marketplace uninstall %[3]s --save FILE`, install it again, and run `kubectl apply -f FILE`", ErrObstacle, stranded.Name, entry.Name, c.Workspace)
	}
	return err
}

// release deletes a stranded binding, and leaves its objects in storage.
func (c *Client) release(ctx context.Context, stranded *kcpapi.Binding) error {
	obj := c.version.NewBinding()
	obj.SetName(stranded.Name)
	// Once its status is cleared, only this tells a second try what it holds.
	mark := fmt.Appendf(nil, `{"metadata": {"uid": %q, "annotations": {%q: %q}}}`, stranded.UID, kcpapi.IdentityAnnotation, stranded.Identity)
	if err := c.kcp.Patch(ctx, obj, client.RawPatch(types.MergePatchType, mark)); err != nil {
		return err
	}
	version, err := c.clearBoundResources(ctx, stranded)
	if err != nil {
		return err
	}
	// It goes only as it was just left, and takes nothing with it that it owns.
	if err := c.kcp.Delete(ctx, obj, client.Preconditions{ResourceVersion: &version}, client.PropagationPolicy("Orphan")); err != nil {
		return err
	}
	return c.awaitGone(ctx, stranded)
}

// clearBoundResources returns the binding's new resourceVersion.
func (c *Client) clearBoundResources(ctx context.Context, stranded *kcpapi.Binding, opts ...client.SubResourcePatchOption) (string, error) {
	obj := c.version.NewBinding()
	obj.SetName(stranded.Name)
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q}, "status": {"boundResources": null}}`, stranded.UID)
	err := c.kcp.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, patch), opts...)
	return obj.GetResourceVersion(), err
}
