package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// CheckUninstall refuses a binding that a module needs, and has kcp check by a dry run that the user may delete it.
func (c *Client) CheckUninstall(ctx context.Context, in Installation) error {
	if err := in.checkNotNeeded("uninstall it"); err != nil {
		return err
	}
	return c.deleteBinding(ctx, in.Binding, client.DryRunAll)
}

// ErrNeeded is in the error for a binding that an enabled module needs.
var ErrNeeded = errors.New("is needed by the enabled module")

func (in Installation) checkNotNeeded(action string) error {
	if len(in.NeededBy) == 0 {
		return nil
	}
	return fmt.Errorf("APIBinding %s %w %s, for every tenant. To %s, first run `souk modules disable %s`",
		in.Name, ErrNeeded, strings.Join(in.NeededBy, " and the module "), action, strings.Join(in.NeededBy, "` and `souk modules disable "))
}

// Delete deletes a binding, and leaves the rest to kcp.
func (c *Client) Delete(ctx context.Context, in Installation) error {
	return c.deleteBinding(ctx, in.Binding)
}

// Uninstall is Delete, and returns once kcp has deleted the binding's objects and it.
func (c *Client) Uninstall(ctx context.Context, in Installation) error {
	if err := c.Delete(ctx, in); err != nil {
		return err
	}
	err := c.awaitGone(ctx, in.Binding)
	if err == nil && in.Listed != nil {
		c.awaitEntry(ctx, in.Listed.Name, func(entry *marketplace.MarketplaceEntry) bool { return entry.Spec.APIBindingName != in.Name })
	}
	return err
}

func (c *Client) awaitGone(ctx context.Context, deleted *kcpapi.Binding) error {
	return await.Until(ctx, "APIBinding "+deleted.Name+" to go", func(ctx context.Context) error {
		binding, err := c.binding(ctx, deleted.Name)
		if err == nil && binding != nil && binding.UID == deleted.UID {
			return errors.New("kcp goes on deleting its objects: " + cmp.Or(binding.Remaining, "it gives no reason yet"))
		}
		return err
	})
}

func (c *Client) deleteBinding(ctx context.Context, binding *kcpapi.Binding, opts ...client.DeleteOption) error {
	obj := c.version.NewBinding()
	obj.SetName(binding.Name)
	// The user agreed to lose this binding's objects, not those of a later one of its name.
	opts = append(opts, client.Preconditions(metav1.Preconditions{UID: &binding.UID}))
	if err := client.IgnoreNotFound(c.kcp.Delete(ctx, obj, opts...)); err != nil {
		return fmt.Errorf("delete APIBinding %s: %w", binding.Name, err)
	}
	return nil
}
