package portal

import (
	"net/http"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

const (
	maxRights         = 200
	concurrentReviews = 8
)

// rights asks kcp about each of a list of actions. A list of the user's rules would miss what webhooks and providers' policies decide.
func rights(req *http.Request, config *rest.Config) (any, error) {
	var actions []authorizationv1.ResourceAttributes
	if err := decode(req, &actions); err != nil {
		return nil, err
	}
	if len(actions) > maxRights {
		return nil, failure(http.StatusBadRequest, "ask about up to %d actions at a time", maxRights)
	}
	c, err := kcpclient.New(config)
	if err != nil {
		return nil, err
	}
	allowed := make([]bool, len(actions))
	reviews, ctx := errgroup.WithContext(req.Context())
	reviews.SetLimit(concurrentReviews)
	for i := range actions {
		reviews.Go(func() error {
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &actions[i]}}
			// Someone who may no longer enter may not ask either.
			if err := c.Create(ctx, review); err != nil && !apierrors.IsForbidden(err) {
				return err
			}
			allowed[i] = review.Status.Allowed
			return nil
		})
	}
	return allowed, reviews.Wait()
}
