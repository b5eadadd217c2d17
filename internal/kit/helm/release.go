package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/action"
	anychart "helm.sh/helm/v4/pkg/chart"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

const (
	maxHistory  = 5
	hookTimeout = 5 * time.Minute
	// noLabel has an upgrade drop a label of the revision before it.
	noLabel = "null"
)

// Release is what should be installed.
type Release struct {
	types.NamespacedName
	// Labels mark it as its owner's. A release of this name without them is not touched.
	Labels map[string]string
	Source Source
	Values map[string]any
	// Urgent has it tried even if the same source and values have just failed.
	Urgent bool
	// Reapply has it applied even if it is deployed already, which restores its objects.
	Reapply bool
	// SkipCRDs leaves out the chart's folder crds.
	SkipCRDs bool

	// HealthTimeout, if set, is how long an upgrade of a healthy revision has to become healthy, before Repair rolls it back.
	HealthTimeout time.Duration
	// Attempt must change for such an upgrade to be tried again. It is a label's value.
	Attempt string
	// Exemptions are for Repair. An upgrade sets those fields all the same.
	Exemptions []Exemption
	// Kept is what an earlier Repair has returned.
	Kept []Object
}

func (r Release) owns(stored *release.Release) bool {
	return labels.SelectorFromSet(r.Labels).Matches(labels.Set(stored.Labels))
}

// isIn reports whether a revision is this very release. For one without a number among its labels, the chart's version and the values tell.
func (r Release) isIn(stored *release.Release, digest string) bool {
	if stored.Info.Status != common.StatusDeployed || stored.Labels[digestLabel] != digest || isManual(stored) {
		return false
	}
	switch version := strings.TrimPrefix(r.Source.Version, "v"); {
	case stored.Labels[revisionLabel] != "":
		return true
	case version != "" && version != strings.TrimPrefix(stored.Chart.Metadata.Version, "v"):
		return false
	case len(r.Values)+len(stored.Config) == 0:
		return true
	}
	var asStored map[string]any
	text, _ := json.Marshal(r.Values)
	return json.Unmarshal(text, &asStored) == nil && reflect.DeepEqual(asStored, stored.Config)
}

// Ensure installs or upgrades a release in a namespace that exists, and rolls back an upgrade that fails.
// It waits for hooks, but not for pods. Only one caller at a time may work on a release.
func (c Cluster) Ensure(ctx context.Context, r Release) error {
	digest := digestOf(r.Source.identity(), r.Values)
	s, err := c.open(ctx, r.NamespacedName)
	if err != nil {
		return err
	}
	switch last := s.history.last(); {
	case last == nil:
	case !r.owns(last):
		return fmt.Errorf("the Helm release %s exists, and is someone else's; uninstall it, or choose another namespace", r.NamespacedName)
	case r.isIn(last, digest) && !r.Reapply:
		return nil
	}
	if err := s.history.recentFailure(r, digest); err != nil {
		return fmt.Errorf("install the chart %s: %w", r.Source, err)
	}
	loaded, err := c.Fetch(ctx, r.Source)
	if err != nil {
		return err
	}
	if err := s.deploy(r, loaded, digest); err != nil {
		return fmt.Errorf("install the chart %s: %w", r.Source, err)
	}
	return nil
}

func (s *session) deploy(r Release, loaded *chart.Chart, digest string) error {
	if err := checkInstallable(loaded); err != nil {
		return err
	}
	if err := s.recover(digest); err != nil {
		return err
	}
	// If no revision was ever deployed, the next one is an install again, as an upgrade would pass over the install's hooks.
	upgrading, next := s.history.wasDeployed(), 1
	if last := s.history.last(); last != nil {
		next = last.Version + 1
	}
	if !r.SkipCRDs {
		if err := s.applyCRDs(loaded, r.Values, upgrading); err != nil {
			return err
		}
	}
	r.Labels = labels.Merge(r.Labels, labels.Set{digestLabel: digest, revisionLabel: strconv.Itoa(next)})
	if upgrading {
		return s.upgrade(r, loaded)
	}
	return s.install(r, loaded)
}

// checkInstallable refuses what Helm's command does before it calls the library.
func checkInstallable(loaded *chart.Chart) error {
	if kind := loaded.Metadata.Type; kind != "" && kind != "application" {
		return fmt.Errorf("%s charts are not installable", kind)
	}
	accessor, err := anychart.NewAccessor(loaded)
	if err == nil {
		err = action.CheckDependencies(loaded, accessor.MetaDependencies())
	}
	if err != nil {
		return fmt.Errorf("the chart's dependencies: %w", err)
	}
	return nil
}

// recover ends what a crash or a failed install has left half done.
func (s *session) recover(digest string) (err error) {
	switch last := s.history.last(); {
	case last == nil:
		return nil
	case last.Info.Status == common.StatusUninstalling || last.Info.Status == common.StatusUninstalled:
		return s.uninstall(true)
	default:
		err = s.interrupt(last)
		if err == nil && !s.history.wasDeployed() && last.Labels[digestLabel] != digest {
			// An install deletes nothing that the failed one made.
			err = s.uninstall(false)
		}
		return err
	}
}

// interrupt marks a revision as failed if it is pending, which with one caller at a time means that its process has died.
func (s *session) interrupt(last *release.Release) error {
	if !last.Info.Status.IsPending() {
		return nil
	}
	last.SetStatus(common.StatusFailed, interrupted)
	return s.Releases.Update(last)
}

// No action gets a context: Helm would return when that ends, and yet go on writing.

func (s *session) install(r Release, loaded *chart.Chart) error {
	a := action.NewInstall(s.Configuration)
	a.Namespace, a.ReleaseName, a.Labels, a.SkipCRDs = r.Namespace, r.Name, r.Labels, true
	a.Replace, s.Releases.MaxHistory = true, maxHistory
	a.WaitStrategy, a.Timeout, a.ForceConflicts = kube.HookOnlyStrategy, hookTimeout, true
	_, err := a.Run(loaded, r.Values)
	return err
}

func (s *session) upgrade(r Release, loaded *chart.Chart) error {
	r.Labels[fallbackLabel], r.Labels[abandonedLabel] = noLabel, noLabel
	if good := s.history.deployed(); r.HealthTimeout > 0 && good != nil && !isManual(good) && s.isHealthy(good) {
		r.Labels[fallbackLabel] = strconv.Itoa(good.Version)
	}
	a := action.NewUpgrade(s.Configuration)
	a.Namespace, a.Labels, a.ResetValues, a.MaxHistory, a.CleanupOnFail = r.Namespace, r.Labels, true, maxHistory, true
	a.WaitStrategy, a.Timeout, a.ForceConflicts, a.ServerSideApply = kube.HookOnlyStrategy, hookTimeout, true, "true"
	_, failure := a.Run(r.Name, loaded, r.Values)
	if failure == nil {
		return nil
	}
	if err := s.undoFailure(); err != nil {
		return fmt.Errorf("%w; rolling back fails too: %w", failure, err)
	}
	return failure
}
