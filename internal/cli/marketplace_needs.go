package cli

import (
	"errors"
	"fmt"
	"slices"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
)

// planNeeds adds the plans for what an entry needs, each after those for its own needs.
func (r *installing) planNeeds(entry *marketplace.MarketplaceEntry, declined []string) error {
	r.visited = append(r.visited, entry.Name)
	for _, need := range tenant.Needs(entry, r.entries, r.bindings, declined) {
		switch {
		case need.Entry == nil:
			say(r.cmd.ErrOrStderr(), "Warning: %s needs %s. Ask its provider or the platform's operator.", entry.Name, describeDependency(need.Dependency))
		case slices.Contains(r.visited, need.Entry.Name):
		case !r.withDependencies:
			say(r.cmd.ErrOrStderr(), "Warning: %s needs %s, which is not installed. Install that too, or pass --with-dependencies.", entry.Name, describeDependency(need.Dependency))
		default:
			if err := r.planNeed(need); err != nil {
				return err
			}
		}
	}
	return nil
}

// planNeed goes on without an optional API that cannot be installed, or that the user does not want.
func (r *installing) planNeed(need tenant.Need) error {
	plans, visited := len(r.plans), len(r.visited)
	plan, err := r.plan(need.Entry, tenant.Choices{})
	if err == nil {
		err = r.planNeeds(need.Entry, nil)
	}
	if err == nil {
		say(r.out, "%s needs %s.", need.By.Name, describeDependency(need.Dependency))
		err = r.agree(plan)
		say(r.out, "")
	}
	switch {
	case err == nil:
		return nil
	case need.Optional && r.cmd.Context().Err() == nil && !errors.Is(err, errNoAnswer):
		r.plans, r.visited = r.plans[:plans], r.visited[:visited]
		if errors.Is(err, errCancelled) {
			err = errors.New("you said no")
		}
		say(r.cmd.ErrOrStderr(), "Going on without the optional %s: %v.", need.Entry.Name, err)
		return nil
	default:
		return fmt.Errorf("%w\n%s needs %s. To go on without that, pass --with-dependencies=false", err, need.By.Name, need.Entry.Name)
	}
}
