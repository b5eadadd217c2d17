package provider

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
)

// Publish takes a plan's steps, and returns the Offering once it is listed. After a failure, a new plan goes on where this one stopped.
func (c *Client) Publish(ctx context.Context, plan *Plan) (*marketplace.Offering, error) {
	for _, step := range plan.Changes() {
		if err := c.take(ctx, step); err != nil {
			return nil, fmt.Errorf("cannot %s: %w; run the command again to go on", step, err)
		}
	}
	offering := &marketplace.Offering{}
	return offering, await.Until(ctx, "the Offering "+plan.offering+" to be listed", func(ctx context.Context) error {
		if err := c.Get(ctx, client.ObjectKey{Name: plan.offering}, offering); err != nil {
			return err
		}
		if err := listed(offering); err != nil {
			return err
		}
		if release := offering.Status.Release; release == nil || !sets.New(plan.schemas...).Equal(sets.New(namesOf(release.Schemas)...)) {
			return errors.New("the marketplace has not seen the new schemas")
		}
		return nil
	})
}

func (c *Client) take(ctx context.Context, step Step) error {
	switch {
	case step.Action == Update && (step.Object.GetKind() == exportKind || step.Object.GroupVersionKind() == roleKind):
		return c.replace(ctx, step)
	case step.Object.GroupVersionKind() == sliceKind:
		// A newer kcp makes the slice itself, and an older one refuses it until the export has reached its cache.
		return await.Until(ctx, "kcp to take it", func(ctx context.Context) error {
			_, err := step.write(ctx, c)
			if apierrors.IsForbidden(err) {
				return err
			}
			return await.GiveUp(client.IgnoreAlreadyExists(err))
		})
	}
	_, err := step.write(ctx, c)
	return err
}

// replace writes only over the spec or the rules that the plan has seen. kcp's own writes to the status and annotations do not count.
func (c *Client) replace(ctx context.Context, step Step) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		now := step.live.DeepCopy()
		if err := c.Get(ctx, client.ObjectKeyFromObject(now), now); err != nil {
			return err
		}
		if now.GetUID() != step.live.GetUID() || now.GetGeneration() != step.live.GetGeneration() || !reflect.DeepEqual(now.Object["rules"], step.live.Object["rules"]) {
			return errors.New("someone else has changed it since it was checked")
		}
		before, after := step.live.DeepCopy(), step.Object.DeepCopy()
		before.SetResourceVersion(now.GetResourceVersion())
		after.SetResourceVersion(now.GetResourceVersion())
		return c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), fieldOwner)
	})
}

// listed says why tenants cannot install an offering yet.
func listed(offering *marketplace.Offering) error {
	for _, kind := range []string{marketplace.ConditionReady, marketplace.ConditionSchemasFound} {
		switch c := meta.FindStatusCondition(offering.Status.Conditions, kind); {
		case c == nil || c.ObservedGeneration != offering.Generation:
			return errors.New("the marketplace has not reported on it; ask the operator to run `souk doctor`")
		case c.Status == metav1.ConditionTrue:
		case c.Reason == marketplace.ReasonSuspended, c.Reason == marketplace.ReasonOverBudget, c.Reason == marketplace.ReasonDuplicate, c.Reason == marketplace.ReasonClaimNotAccepted:
			return await.GiveUp(errors.New(c.Message))
		default:
			return errors.New(c.Message)
		}
	}
	return nil
}
