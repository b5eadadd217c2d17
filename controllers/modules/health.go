package modules

import (
	"context"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/kit/status"
)

const (
	// startTime is how long the workloads of a new revision count as starting.
	startTime = 4 * time.Minute
	// rolloutPoll is the time between two looks at those, and healthPoll between two at all others.
	rolloutPoll, healthPoll = 2 * time.Second, 15 * time.Second
)

var errRollingOut = errors.New("the workloads are starting")

// checkHealth returns why a release's workloads are not ready, or nil. While they may still be starting, that comes with errRollingOut.
func (r *runtimeCluster) checkHealth(ctx context.Context, release types.NamespacedName) (*status.Verdict, error) {
	health, err := r.helm.Examine(ctx, release, startTime)
	if err != nil {
		return nil, err
	}
	r.troubles.Store(release, health.Trouble)
	switch trouble := strings.ReplaceAll(health.Trouble, "\n", ". "); {
	case trouble == "":
		return nil, nil
	case !health.Failed && time.Now().Before(health.Deadline):
		return new(status.False(modules.ReasonStarting, "The module's workloads are not ready yet. %s", trouble)), errRollingOut
	default:
		return new(status.False(modules.ReasonUnavailable, "The module's workloads are not ready. %s", trouble)), nil
	}
}

// watchHealth names each module whose workloads are no longer as last reported. It polls, as a chart can have objects of any kind.
func (s *steps) watchHealth(ctx context.Context, enqueue func(module string)) {
	if s.runtime == nil {
		return
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		for key, reported := range s.runtime.troubles.Range {
			release := key.(types.NamespacedName)
			if health, err := s.runtime.helm.Examine(ctx, release, startTime); err != nil || health.Trouble != reported {
				// The pass stores it again, if the release is still wanted.
				s.runtime.troubles.Delete(release)
				enqueue(release.Name)
			}
		}
	}, healthPoll)
}
