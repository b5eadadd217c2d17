package lookup

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/spelling"
)

// allObjects is the value of deleteObjects that agrees to any number.
const allObjects = "all"

// objectCount has no count for objects that the user cannot list.
type objectCount struct {
	Resource string `json:"resource"`
	Count    *int   `json:"count,omitempty"`
}

// uninstall deletes no object that the request has not agreed to.
func (s *server) uninstall(req *http.Request, in scope) (any, error) {
	query, err := parameters(req, "cluster", "entry", "workspace", "deleteObjects")
	if err != nil {
		return nil, err
	}
	agreed := cmp.Or(query.Get("deleteObjects"), "0")
	if _, err := strconv.ParseUint(agreed, 10, 63); err != nil && agreed != allObjects {
		return nil, badRequest("deleteObjects: must be the number of objects that the user agrees to lose, or %s", allObjects)
	}
	v, err := s.enter(req, in, targetOf(query))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(req.Context(), ioTimeout)
	defer cancel()
	now, err := v.readInstalled(ctx)
	if err != nil {
		return nil, err
	}
	if found, isInstalled := now.find(v.asked.Entry); isInstalled && !found.Deleting {
		if err := v.CheckUninstall(ctx, found); err != nil {
			return nil, refusalOf(err)
		}
		if agreed != allObjects {
			if err := checkLosses(v.Losses(ctx, found.Binding), agreed); err != nil {
				return nil, err
			}
		}
		if err := v.Delete(ctx, found); err != nil {
			return nil, refusalOf(err)
		}
		log.Log.Info("Uninstalled an entry", "client", in.Name, "user", in.Spec.User, "tenant", in.tenant.Name, "installation", v.asked.Cluster, "entry", v.asked.Entry, "workspace", v.asked.Workspace)
		// An entry that is shown only where it is installed may be gone by the next reading.
		deleting := *found.Binding
		deleting.Deleting = true
		described, status := v.describeInstallation(now, found), catalog.StatusOfBinding(&deleting)
		described.Phase, described.Reason, described.Message = status.Phase, status.Reason, status.Message
		return described, nil
	}
	return v.describeAsked(ctx)
}

func checkLosses(losses []tenant.Loss, agreed string) error {
	total, known, counts := 0, true, []objectCount{}
	for _, loss := range losses {
		count := objectCount{Resource: loss.Resource.String()}
		if loss.Err == nil {
			count.Count = &loss.Count
		}
		total, known, counts = total+loss.Count, known && loss.Err == nil, append(counts, count)
	}
	amount, answer := spelling.Plural(total, "object"), strconv.Itoa(total)
	if !known {
		amount, answer = "objects that could not be counted", allObjects
	}
	if answer == agreed {
		return nil
	}
	refused := refuse(http.StatusConflict, "WouldDeleteObjects", "uninstalling deletes %s for good; ask the user, and repeat the request with deleteObjects=%s", amount, answer)
	refused.Objects = counts
	return refused
}
