package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"github.com/kcp-dev/sdk/apis/apis/v1alpha1/permissionclaims"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// PlanRevoke returns an installation's answers to the claims on some resources, or without any, to all. It has kcp check by a dry run that the user may reject those.
func (c *Client) PlanRevoke(ctx context.Context, in Installation, resources []string) (claims []kcpapi.ClaimDecision, _ error) {
	var answered []string
	for _, claim := range in.Claims {
		name := claim.GroupResource().String()
		answered = append(answered, name)
		if len(resources) == 0 || slices.Contains(resources, name) {
			claims = append(claims, claim)
		}
	}
	for _, name := range resources {
		if !slices.Contains(answered, name) {
			return nil, fmt.Errorf("APIBinding %s has no claim on %q; it has %s", in.Name, name, cmp.Or(strings.Join(answered, ", "), "none"))
		}
	}
	if err := in.checkNotNeeded("take access back"); err != nil {
		return nil, err
	}
	return claims, c.reject(ctx, client.NewDryRunClient(c.kcp), in, claims)
}

func (c *Client) reject(ctx context.Context, writer client.Client, in Installation, claims []kcpapi.ClaimDecision) error {
	var answers []kcpapi.Answer
	for _, claim := range claims {
		answers = append(answers, claim.Rejection())
	}
	if err := c.version.AnswerIn(ctx, writer, in.Name, answers); err != nil {
		return fmt.Errorf("write APIBinding %s: %w", in.Name, err)
	}
	return nil
}

// Revoke rejects claims, and returns once the provider no longer sees their objects. It is safe to repeat.
func (c *Client) Revoke(ctx context.Context, in Installation, claims []kcpapi.ClaimDecision) error {
	err := c.reject(ctx, c.kcp, in, claims)
	// kcp does not look at the claims of a binding whose export is gone.
	if err == nil && !in.Dangling() {
		err = c.awaitClaims(ctx, in.Name, nil)
	}
	if err != nil {
		return err
	}
	for _, claim := range claims {
		// The provider may have dropped the claim a moment before it was rejected, so this is tried for each.
		kcpUnlabels := claim.Accepted && claim.Applied && !in.Dangling()
		if err := c.unlabel(ctx, in.Binding, claim); err != nil && (!kcpUnlabels || !apierrors.IsForbidden(err)) {
			return fmt.Errorf("the claim on %s is rejected, but the provider may still be able to list some of them; have the workspace's admin run this again: %w", claim.GroupResource(), err)
		}
	}
	if in.Listed != nil {
		if _, status, err := c.Status(ctx, &in.Listed.Spec); err == nil {
			c.awaitStatus(ctx, in.Listed.Name, status)
		}
	}
	return nil
}

// unlabel works around a gap in kcp. It shows objects to a provider by a label, which it does not take off if the claim is rejected while
// the export lacks it. The provider would see them again by adding the claim back. Any write has kcp set an object's labels anew.
func (c *Client) unlabel(ctx context.Context, binding *kcpapi.Binding, claim kcpapi.ClaimDecision) error {
	if claim.Group == authorizationv1.GroupName {
		return nil
	}
	version, err := c.servedVersion(claim.GroupResource())
	if errors.Is(err, errNotServed) {
		return nil
	}
	label, _, labelErr := permissionclaims.ToLabelKeyAndValue(binding.ExportCluster, binding.ExportName, apisv1alpha1.PermissionClaim{})
	objects, clientErr := metadata.NewForConfig(c.config)
	if err := cmp.Or(err, labelErr, clientErr); err != nil {
		return err
	}
	resource := claim.GroupResource().WithVersion(version)
	var errs []error
	err = kcpclient.EachMetadata(ctx, c.config, resource, func(obj *metav1.PartialObjectMetadata) {
		if _, labelled := obj.Labels[label]; labelled {
			_, err := objects.Resource(resource).Namespace(obj.Namespace).Patch(ctx, obj.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
			errs = append(errs, client.IgnoreNotFound(err))
		}
	})
	return cmp.Or(append(errs, err)...)
}
