package tenant

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kcpapi"
)

// CheckUninstall has kcp check by a dry run that the user may delete a binding.
func (c *Client) CheckUninstall(ctx context.Context, in Installation) error {
	return c.deleteBinding(ctx, in, client.DryRunAll)
}

// Uninstall deletes a binding, and returns once kcp has deleted its objects and it.
func (c *Client) Uninstall(ctx context.Context, in Installation) error {
	if err := c.deleteBinding(ctx, in); err != nil {
		return err
	}
	err := kcpapi.Await(ctx, "APIBinding "+in.Name+" to go", func(ctx context.Context) error {
		binding, err := c.binding(ctx, in.Name)
		if err == nil && binding != nil && binding.UID == in.UID {
			return errors.New("kcp goes on deleting its objects; if this lasts, look for finalizers on them")
		}
		return err
	})
	if err == nil && in.Listed != nil {
		c.awaitEntry(ctx, in.Listed.Name, func(entry *marketplace.MarketplaceEntry) bool { return entry.Spec.APIBindingName != in.Name })
	}
	return err
}

func (c *Client) deleteBinding(ctx context.Context, in Installation, opts ...client.DeleteOption) error {
	obj := c.version.NewBinding()
	obj.SetName(in.Name)
	// The user agreed to lose this binding's objects, not those of a later one of its name.
	opts = append(opts, client.Preconditions(metav1.Preconditions{UID: &in.UID}))
	if err := client.IgnoreNotFound(c.kcp.Delete(ctx, obj, opts...)); err != nil {
		return fmt.Errorf("delete APIBinding %s: %w", in.Name, err)
	}
	return nil
}
