package portal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/tenant"
)

// installPlan is what a user is asked to agree to.
type installPlan struct {
	Entry *marketplace.MarketplaceEntry `json:"entry"`
	// RefusedBy is provider, workspace or obstacle if it cannot be done, and Refusal then says why.
	RefusedBy string `json:"refusedBy,omitempty"`
	Refusal   string `json:"refusal,omitempty"`
	// Asks are the claims that would be granted, each as it would be.
	Asks      []marketplace.ClaimStatus `json:"asks"`
	CanNarrow bool                      `json:"canNarrow"`
	// Needs are the other APIs that it takes, and that the workspace lacks.
	Needs []marketplace.Dependency `json:"needs"`
	// Digest stands for what must not change between the question and the answer.
	Digest string `json:"digest"`
}

// consent is the answer to a plan. Only Accept is also part of the question.
type consent struct {
	Digest          string
	Accept, Decline []string
	// Narrow has label selectors as text.
	Narrow map[string]string
}

func planInstall(req *http.Request, c *tenant.Client) (any, error) {
	var asked consent
	if err := decode(req, &asked); err != nil {
		return nil, err
	}
	return describePlan(req.Context(), c, req.PathValue("name"), asked.Accept)
}

func describePlan(ctx context.Context, c *tenant.Client, name string, accept []string) (*installPlan, error) {
	entry, err := c.Entry(ctx, name)
	if apierrors.IsNotFound(err) {
		return nil, failure(http.StatusNotFound, "this is no longer on offer here")
	} else if err != nil {
		return nil, err
	}
	described := &installPlan{Entry: entry, Asks: []marketplace.ClaimStatus{}, Needs: []marketplace.Dependency{}, CanNarrow: c.CanNarrow()}
	plan, err := c.PlanInstall(ctx, entry, tenant.Choices{Accept: accept})
	switch {
	case err == nil:
	case tenant.IsRefusedByProvider(err):
		described.RefusedBy = "provider"
	case apierrors.IsForbidden(err):
		described.RefusedBy = "workspace"
	case errors.Is(err, tenant.ErrObstacle):
		described.RefusedBy = "obstacle"
	default:
		return nil, err
	}
	if described.RefusedBy != "" {
		described.Refusal = err.Error()
		return described, nil
	}
	for _, answer := range plan.Answers {
		described.Asks = append(described.Asks, access.Requests([]marketplace.PermissionClaim{answer.PermissionClaim}, entry.Spec.Claims...)...)
	}
	shown, _ := json.Marshal([]any{entry.Spec.APIExport.UID, entry.Spec.Kinds, entry.Spec.Lifecycle, plan.Creates(), plan.BindingName, plan.Answers})
	described.Digest = fmt.Sprintf("%x", sha256.Sum256(shown))
	return described, described.addNeeds(ctx, c)
}

func (p *installPlan) addNeeds(ctx context.Context, c *tenant.Client) error {
	if len(p.Entry.Status.Dependencies) == 0 {
		return nil
	}
	entries, err := c.Entries(ctx)
	bindings, bindingsErr := c.Bindings(ctx)
	for _, need := range tenant.Needs(p.Entry, entries, bindings, nil) {
		p.Needs = append(p.Needs, need.Dependency)
	}
	return cmp.Or(err, bindingsErr)
}

// install does not wait for kcp to finish the binding, as the page follows that.
func install(req *http.Request, c *tenant.Client) (any, error) {
	var given consent
	if err := decode(req, &given); err != nil {
		return nil, err
	}
	now, err := describePlan(req.Context(), c, req.PathValue("name"), given.Accept)
	switch {
	case err != nil:
		return nil, err
	case now.RefusedBy != "" || now.Digest != given.Digest:
		return nil, failure(http.StatusPreconditionFailed, "this has changed since it was shown, so nothing was done. Look again, and confirm")
	}
	choices := tenant.Choices{Decline: given.Decline, Narrow: map[string]*metav1.LabelSelector{}}
	for resource, text := range given.Narrow {
		if choices.Narrow[resource], err = tenant.ParseSelector(text); err != nil {
			return nil, failure(http.StatusBadRequest, "the labels for %s: %v", resource, err)
		}
	}
	choices.Accept = slices.DeleteFunc(given.Accept, func(resource string) bool {
		return choices.Narrow[resource] != nil || slices.Contains(given.Decline, resource)
	})
	plan, err := c.PlanInstall(req.Context(), now.Entry, choices)
	if err != nil {
		return nil, err
	}
	return struct{}{}, c.Write(req.Context(), plan)
}

// requestAccess asks for the user, unless it is given a group.
func requestAccess(req *http.Request, c *tenant.Client) (any, error) {
	var in struct{ Reason, Group string }
	if err := decode(req, &in); err != nil {
		return nil, err
	}
	if strings.TrimSpace(in.Reason) == "" {
		return nil, failure(http.StatusBadRequest, "tell the provider what you need the API for")
	}
	entry, err := c.Entry(req.Context(), req.PathValue("name"))
	subject := marketplace.Subject{Kind: rbacv1.GroupKind, Name: in.Group}
	if err == nil && in.Group == "" {
		subject, err = c.Self(req.Context())
	}
	if err != nil {
		return nil, err
	}
	return c.Request(req.Context(), entry, subject, in.Reason)
}
