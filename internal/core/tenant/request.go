package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/await"
)

// Self returns the user as kcp knows them.
func (c *Client) Self(ctx context.Context) (marketplace.Subject, error) {
	reviews, err := authenticationclient.NewForConfig(c.config)
	if err != nil {
		return marketplace.Subject{}, err
	}
	review, err := reviews.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return marketplace.Subject{}, fmt.Errorf("ask kcp for your name: %w", err)
	}
	return marketplace.Subject{Kind: rbacv1.UserKind, Name: review.Status.UserInfo.Username}, nil
}

// Request makes an AccessRequest, and returns it once it has a phase. It replaces an earlier one for the subject
// that was refused, or that is still open and has another reason.
func (c *Client) Request(ctx context.Context, entry *marketplace.MarketplaceEntry, subject marketplace.Subject, reason string) (marketplace.RequestSummary, error) {
	export := &entry.Spec.APIExport
	request := &marketplace.AccessRequest{
		ObjectMeta: metav1.ObjectMeta{Name: catalog.UniqueName(export.Name, logicalcluster.From(export), entry.Name+"/"+subject.Kind+"/"+subject.Name)},
		Spec:       marketplace.AccessRequestSpec{EntryName: entry.Name, Subject: subject, Reason: reason},
	}
	if err := c.putRequest(ctx, request); err != nil {
		return marketplace.RequestSummary{}, fmt.Errorf("write AccessRequest %s: %w", request.Name, err)
	}
	summary := marketplace.RequestSummary{Name: request.Name, Subject: subject}
	err := await.Until(ctx, "AccessRequest "+request.Name+" to reach the provider", func(ctx context.Context) error {
		if err := c.kcp.Get(ctx, client.ObjectKeyFromObject(request), request); err != nil {
			return await.GiveUp(err)
		}
		ready := meta.FindStatusCondition(request.Status.Conditions, marketplace.ConditionReady)
		if ready == nil {
			return errors.New("it is made, but the marketplace has not passed it on; ask the operator to run `souk doctor`")
		}
		summary.Phase, summary.Message = request.Status.Phase, ready.Message
		return nil
	})
	if err == nil {
		c.awaitEntry(ctx, entry.Name, func(entry *marketplace.MarketplaceEntry) bool {
			return slices.Contains(entry.Status.AccessRequests, summary)
		})
	}
	return summary, err
}

func (c *Client) putRequest(ctx context.Context, request *marketplace.AccessRequest) error {
	old := &marketplace.AccessRequest{}
	err := c.kcp.Get(ctx, client.ObjectKeyFromObject(request), old)
	if err != nil {
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		return c.kcp.Create(ctx, request)
	}
	if phase := old.Status.Phase; phase == marketplace.RequestApproved || (old.Spec == request.Spec && phase != marketplace.RequestDenied && phase != marketplace.RequestRevoked) {
		return nil
	}
	// kcp checks an object before it looks for one of its name, so a request that it would refuse does not cost the old one.
	if err := c.kcp.Create(ctx, request.DeepCopy(), client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	if err := c.kcp.Delete(ctx, old, client.Preconditions{UID: &old.UID}); client.IgnoreNotFound(err) != nil {
		return err
	}
	return c.kcp.Create(ctx, request)
}
