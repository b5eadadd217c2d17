package marketplace

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
)

const (
	// maxOpenRequests is how many requests that are not approved an organization may have with one provider.
	// A limit for each workspace would be none, as tenants make workspaces at will.
	maxOpenRequests = 10
	// refusalLasts is how long a provider's no also answers a request that is made anew.
	refusalLasts = 24 * time.Hour
)

// copyOf returns a request as its provider gets it. Its name stands for the workspace, the export and the subject, so none of those can change under an answer.
func copyOf(request *marketplace.AccessRequest, address catalog.Address) *marketplace.ConsumerRequest {
	spec := marketplace.ConsumerRequestSpec{
		APIExportName: address.Listing.Spec.APIExport.Name,
		Workspace:     address.Workspace.String(), Cluster: logicalcluster.From(request).String(), Organization: address.Organization.String(),
		RequestUID: request.UID, Subject: request.Spec.Subject, Reason: request.Spec.Reason,
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s/%s", spec.Cluster, spec.APIExportName, spec.Subject.Kind, spec.Subject.Name))
	return &marketplace.ConsumerRequest{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-%.8x", address.Workspace.Base(), sum)}, Spec: spec}
}

func isDeliverable(address catalog.Address) bool {
	return address.Offered && !address.Workspace.Empty()
}

func refusalLeft(request *marketplace.ConsumerRequest, now time.Time) time.Duration {
	return cmp.Or(request.Status.DecisionTime.Time, request.CreationTimestamp.Time).Add(refusalLasts).Sub(now)
}

// isOutdated reports whether a copy has a refusal of an earlier request that has run out, and so is about to be replaced.
func isOutdated(delivered *marketplace.ConsumerRequest, asking types.UID, now time.Time) bool {
	decision := delivered.Status.Decision
	return decision != "" && decision != marketplace.RequestApproved && delivered.Spec.RequestUID != asking && refusalLeft(delivered, now) <= 0
}

// inboxPlan is what makes a provider's ConsumerRequests agree with tenants' requests.
type inboxPlan struct {
	create, update, remove []*marketplace.ConsumerRequest
	// again is the time until a refusal runs out, or 0.
	again time.Duration
}

// planInbox takes the copies that tenants ask for, oldest first, and those that there are.
// An approved one is never removed, as it is the record of a grant that only the provider can end.
func planInbox(asked []*marketplace.ConsumerRequest, present []marketplace.ConsumerRequest, now time.Time) (plan inboxPlan) {
	wanted, exists, open := map[string]*marketplace.ConsumerRequest{}, map[string]bool{}, map[string]int{}
	for _, request := range asked {
		wanted[request.Name] = cmp.Or(wanted[request.Name], request)
	}
	for _, request := range present {
		exists[request.Name] = true
		want, decision := wanted[request.Name], request.Status.Decision
		left := refusalLeft(&request, now)
		switch {
		case decision == marketplace.RequestApproved:
			continue
		case want != nil && want.Spec.RequestUID == request.Spec.RequestUID:
		case decision != "" && left > 0:
			plan.again = min(cmp.Or(plan.again, left), left)
		case decision == "" && want != nil:
			request.Spec = want.Spec
			plan.update = append(plan.update, &request)
		default:
			plan.remove = append(plan.remove, &request)
			continue
		}
		open[request.Spec.Organization]++
	}
	for _, request := range asked {
		if organization := request.Spec.Organization; !exists[request.Name] && open[organization] < maxOpenRequests {
			exists[request.Name] = true
			open[organization]++
			plan.create = append(plan.create, request)
		}
	}
	return plan
}
