package lookup

import (
	"context"
	"net/http"
	"slices"

	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/log"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/status"
)

type installRequest struct {
	target
	AcceptedClaims []acceptedClaim `json:"acceptedClaims"`
}

func (s *server) install(req *http.Request, in scope) (any, error) {
	var asked installRequest
	if err := decode(req, &asked); err != nil {
		return nil, err
	}
	if asked.AcceptedClaims == nil {
		return nil, badRequest("acceptedClaims: list those of the entry's spec.apiExport.spec.permissionClaims that the user accepts, or [] for none")
	}
	v, err := s.enter(req, in, asked.target)
	if err != nil {
		return nil, err
	}
	listing, err := in.findEntry(v.cluster, asked.target)
	if err != nil {
		return nil, err
	}
	entry := entryOf(listing)
	if entry.Spec.APIExport.Spec.PermissionClaims, err = chosen(listing.Spec.APIExport.Spec.PermissionClaims, asked.AcceptedClaims); err != nil {
		return nil, err
	}
	var choices tenant.Choices
	for _, claim := range entry.Spec.APIExport.Spec.PermissionClaims {
		choices.Accept = append(choices.Accept, claim.GroupResource().String())
	}

	ctx, cancel := context.WithTimeout(req.Context(), kcpTimeout)
	defer cancel()
	var plan *tenant.Plan
	// Of two requests that race, the loser finds the winner's binding.
	err = retry.OnError(retry.DefaultRetry, status.IsStale, func() (err error) {
		if plan, err = v.PlanInstall(ctx, entry, choices); err != nil {
			return err
		}
		plan.Answers = slices.DeleteFunc(plan.Answers, func(answer kcpapi.Answer) bool {
			return plan.Widens(answer.PermissionClaim) && !spellsOut(asked.AcceptedClaims, answer.PermissionClaim)
		})
		plan.Annotate(lookup.ClientAnnotation, in.Name)
		plan.Annotate(lookup.UserAnnotation, in.Spec.User)
		return v.Write(ctx, plan)
	})
	if err != nil {
		return nil, refusalOf(err)
	}
	if plan.Creates() {
		log.Log.Info("Installed an entry", "client", in.Name, "user", in.Spec.User, "tenant", in.tenant.Name, "installation", asked.Cluster, "entry", asked.Entry, "workspace", asked.Workspace)
	}
	done, err := v.describeAsked(ctx)
	if plan.Creates() {
		return created{done}, err
	}
	return done, err
}
