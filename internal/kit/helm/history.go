package helm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Souk's labels on a revision. Helm's command hands them on to a revision of its own.
const (
	// digestLabel tells whether it is of the wanted source and values, without a download.
	digestLabel = "modules.platform-mesh.io/digest"
	// revisionLabel has its number, and so tells it from one that has only inherited the labels.
	revisionLabel = "modules.platform-mesh.io/revision"
	// fallbackLabel has the number of the healthy revision before it, until it has been healthy itself.
	fallbackLabel = "modules.platform-mesh.io/fallback"
	// abandonedLabel has the attempt for which it was rolled back, as it did not become healthy.
	abandonedLabel = "modules.platform-mesh.io/abandoned"
)

const (
	interrupted = "It was interrupted"
	// The waits after a revision's first failure, and after each later one.
	firstRetry, laterRetry = 30 * time.Second, 10 * time.Minute
)

// history is a release's revisions, the newest first.
type history []*release.Release

func (s *session) reread() error {
	stored, err := s.Releases.History(s.protector.Name)
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return fmt.Errorf("read the Helm release %s/%s: %w", s.protector.Namespace, s.protector.Name, err)
	}
	s.history, s.protector.ranHooks = nil, sets.New[Object]()
	for _, item := range stored {
		if r, ok := item.(*release.Release); ok && r.Info != nil {
			s.history = append(s.history, r)
			for _, hook := range r.Hooks {
				if !hook.LastRun.StartedAt.IsZero() {
					s.protector.ranHooks.Insert(Object{Kind: hook.Kind, Name: hook.Name})
				}
			}
		}
	}
	slices.SortFunc(s.history, func(a, b *release.Release) int { return b.Version - a.Version })
	return nil
}

// find returns nil if no revision matches.
func (h history) find(matches func(*release.Release) bool) *release.Release {
	if i := slices.IndexFunc(h, matches); i >= 0 {
		return h[i]
	}
	return nil
}

func (h history) last() *release.Release {
	return h.find(func(*release.Release) bool { return true })
}

func (h history) deployed() *release.Release {
	return h.find(func(r *release.Release) bool { return r.Info.Status == common.StatusDeployed })
}

func (h history) wasDeployed() bool {
	return slices.ContainsFunc(h, func(r *release.Release) bool {
		return r.Info.Status == common.StatusDeployed || r.Info.Status == common.StatusSuperseded
	})
}

// runs reports whether the deployed revision has a chart's very version.
func (h history) runs(c *chart.Chart) bool {
	good := h.deployed()
	return good != nil && good.Chart.Name() == c.Name() && good.Chart.Metadata.Version == c.Metadata.Version
}

// isManual reports whether a revision is known to be someone's `helm upgrade` or `helm rollback`.
func isManual(r *release.Release) bool {
	return r.Labels[revisionLabel] != "" && r.Labels[revisionLabel] != strconv.Itoa(r.Version)
}

// recentFailure keeps a bad revision from rolling a workload forward and back at each retry.
func (h history) recentFailure(r Release, digest string) error {
	failures := slices.DeleteFunc(slices.Clone(h), func(old *release.Release) bool {
		return old.Labels[digestLabel] != digest || old.Info.Status != common.StatusFailed || old.Info.Description == interrupted || isManual(old)
	})
	if len(failures) == 0 {
		return nil
	}
	last, wait := failures[0], laterRetry
	if len(failures) == 1 {
		wait = firstRetry
	}
	switch {
	case r.Attempt != "" && last.Labels[abandonedLabel] == r.Attempt:
		return errors.New(last.Info.Description)
	case r.Urgent || time.Since(last.Info.LastDeployed) > wait:
		return nil
	default:
		return fmt.Errorf("%s; the next try is %s after that one", strings.TrimSpace(last.Info.Description), wait)
	}
}
