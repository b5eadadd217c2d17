package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
)

// proxiedCaller is a user whom the front-proxy vouches for. Without their token,
// access can be reviewed only in tenants' workspaces.
type proxiedCaller struct {
	gate *gate
	user user.Info
	// as are the request's impersonation headers.
	as http.Header
	id string
}

func newProxiedCaller(g *gate, info user.Info, as http.Header) (caller, error) {
	if info.GetName() == user.Anonymous {
		return nil, errUnauthorized
	}
	if len(as) > 0 && as.Get(transport.ImpersonateUserHeader) == "" {
		return nil, errNobodyImpersonated
	}
	sum := sha256.Sum256(mustJSON([]any{subjectOf(info), as}))
	return &proxiedCaller{gate: g, user: info, as: as, id: "proxied:" + string(sum[:])}, nil
}

func subjectOf(info user.Info) authorizationv1.SubjectAccessReviewSpec {
	subject := authorizationv1.SubjectAccessReviewSpec{
		User: info.GetName(), UID: info.GetUID(), Groups: info.GetGroups(), Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range info.GetExtra() {
		subject.Extra[key] = values
	}
	return *subject.DeepCopy()
}

func (c *proxiedCaller) key() string { return c.id }

func (c *proxiedCaller) credentials() *rest.Config { return nil }

func (c *proxiedCaller) review(ctx context.Context, workspace logicalcluster.Path, want permission) error {
	cluster, _ := workspace.Name()
	member, err := c.gate.config.Reviewer(ctx, cluster)
	if _, withheld := errors.AsType[WithheldError](err); withheld {
		return err
	}
	// After an error, it allows nothing.
	allows := func(who user.Info, what *authorizationv1.ResourceAttributes) bool {
		review := &authorizationv1.SubjectAccessReview{Spec: subjectOf(who)}
		review.Spec.ResourceAttributes = what
		if err == nil {
			accessReviews.Inc()
			err = member.Create(ctx, review)
		}
		return review.Status.Allowed
	}
	anyOf, denial := c.proofs(want)
	who := impersonated(ctx, c.user, c.as, cluster, allows)
	allowed := who != nil && slices.ContainsFunc(anyOf, func(what *authorizationv1.ResourceAttributes) bool { return allows(who, what) })
	switch {
	case errors.Is(err, multicluster.ErrClusterNotFound), apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		return errUndisclosed
	case err != nil:
		log.FromContext(ctx).Error(err, "Cannot review access", "cluster", cluster)
		return kcpUnavailable()
	case who == nil:
		return forbidden("you may not impersonate that user in this workspace")
	case !allowed:
		return denial
	default:
		return nil
	}
}

// proofs returns the rights of which one is enough, and the answer to a caller who has none.
func (c *proxiedCaller) proofs(want permission) (anyOf []*authorizationv1.ResourceAttributes, denial error) {
	served := c.gate.resource
	if want != (permission{}) {
		return append(anyOf, served.attributes(want)), served.denial(want)
	}
	// Under RBAC, everyone who may enter a workspace has the first right there, and nobody else.
	anyOf = []*authorizationv1.ResourceAttributes{
		{Verb: "create", Group: authorizationv1.GroupName, Resource: "selfsubjectaccessreviews"},
		{Verb: "list", Group: readable.Group, Version: readable.Version, Resource: readable.Resource},
	}
	if c.gate.config.Route().Identity != "" {
		anyOf = append(anyOf, served.attributes(permission{verb: "list"}))
	}
	return anyOf, errNoEntry
}
