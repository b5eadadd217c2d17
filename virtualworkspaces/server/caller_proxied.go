package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"

	"github.com/kcp-dev/logicalcluster/v3"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
)

// proxiedCaller is a user whom the front-proxy vouches for. Without their token,
// access can be reviewed only in tenants' workspaces.
type proxiedCaller struct {
	gate    *gate
	subject authorizationv1.SubjectAccessReviewSpec
	id      string
}

func newProxiedCaller(g *gate, info user.Info, header http.Header) (caller, error) {
	if info.GetName() == user.Anonymous {
		return nil, errUnauthorized
	}
	if len(impersonation(header)) > 0 {
		return nil, apierrors.NewBadRequest("impersonation is not supported through the front-proxy")
	}
	subject := authorizationv1.SubjectAccessReviewSpec{
		User: info.GetName(), UID: info.GetUID(), Groups: info.GetGroups(), Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range info.GetExtra() {
		subject.Extra[key] = values
	}
	sum := sha256.Sum256(mustJSON(subject))
	return &proxiedCaller{gate: g, subject: subject, id: "proxied:" + string(sum[:])}, nil
}

func (c *proxiedCaller) key() string { return c.id }

func (c *proxiedCaller) credentials() *rest.Config { return nil }

func (c *proxiedCaller) review(ctx context.Context, workspace logicalcluster.Path, want permission) error {
	cluster, _ := workspace.Name()
	member, err := c.gate.config.Reviewer(ctx, cluster)
	if _, withheld := errors.AsType[WithheldError](err); withheld {
		return err
	}

	anyOf, denial := []*authorizationv1.ResourceAttributes{c.gate.resource.attributes(want)}, c.gate.resource.denial(want)
	if want == (permission{}) {
		// Under RBAC, everyone who may enter a workspace has the first right there, and nobody else.
		anyOf, denial = []*authorizationv1.ResourceAttributes{
			{Verb: "create", Group: authorizationv1.GroupName, Resource: "selfsubjectaccessreviews"},
			{Verb: "list", Group: readable.Group, Version: readable.Version, Resource: readable.Resource},
		}, errNoEntry
	}
	allowed := false
	for i := 0; i < len(anyOf) && err == nil && !allowed; i++ {
		review := &authorizationv1.SubjectAccessReview{Spec: *c.subject.DeepCopy()}
		review.Spec.ResourceAttributes = anyOf[i]
		accessReviews.Inc()
		err = member.Create(ctx, review)
		allowed = review.Status.Allowed
	}
	switch {
	case errors.Is(err, multicluster.ErrClusterNotFound), apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		return errUndisclosed
	case err != nil:
		log.FromContext(ctx).Error(err, "Cannot review access", "cluster", cluster)
		return kcpUnavailable()
	case !allowed:
		return denial
	default:
		return nil
	}
}
