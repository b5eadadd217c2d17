package helm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/kube"
	helmrelease "helm.sh/helm/v4/pkg/release"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// digestLabel tells whether a revision is of the wanted source and values, without a download.
	digestLabel = "modules.platform-mesh.io/digest"
	maxHistory  = 5
	hookTimeout = 5 * time.Minute
	interrupted = "It was interrupted"
	// The waits after a revision's first failure, and after each later one.
	firstRetry, laterRetry = 30 * time.Second, 10 * time.Minute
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
	// SkipCRDs leaves out the chart's folder crds.
	SkipCRDs bool
}

func (r Release) owns(stored *release.Release) bool {
	return labels.SelectorFromSet(r.Labels).Matches(labels.Set(stored.Labels))
}

// Ensure installs or upgrades a release in a namespace that exists, and rolls back an upgrade that fails.
// It waits for hooks, but not for pods. Only one caller at a time may work on a release.
func (c Cluster) Ensure(ctx context.Context, r Release) error {
	wanted, err := json.Marshal([]any{r.Source.identity(), r.Values})
	if err != nil {
		return err
	}
	sum := sha256.Sum256(wanted)
	digest := hex.EncodeToString(sum[:16])

	config, err := c.in(ctx, r.Namespace)
	if err != nil {
		return err
	}
	last, err := revision(config.Releases.Last(r.Name))
	switch {
	case err != nil:
		return fmt.Errorf("read the Helm release %s: %w", r.NamespacedName, err)
	case last == nil:
	case !r.owns(last):
		return fmt.Errorf("the Helm release %s exists, and is someone else's; uninstall it, or choose another namespace", r.NamespacedName)
	case last.Info.Status == common.StatusDeployed && last.Labels[digestLabel] == digest:
		return nil
	}
	if err := recentFailure(config, r.Name, digest); err != nil && !r.Urgent {
		return fmt.Errorf("install the chart %s: %w", r.Source, err)
	}

	loaded, err := c.Fetch(ctx, r.Source)
	if err != nil {
		return err
	}
	r.Labels = labels.Merge(r.Labels, labels.Set{digestLabel: digest})
	switch deployed, recovery := recoverFrom(config, last, digest); {
	case recovery != nil:
		return recovery
	case deployed:
		err = upgrade(config, r, loaded)
	default:
		err = install(config, r, loaded)
	}
	if err != nil {
		return fmt.Errorf("install the chart %s: %w", r.Source, err)
	}
	return nil
}

// recentFailure keeps a bad revision from rolling a workload forward and back at each retry.
func recentFailure(config *action.Configuration, name, digest string) error {
	history, _ := config.Releases.History(name)
	var failures []*release.Release
	for _, stored := range history {
		if r, _ := revision(stored, nil); r != nil && r.Labels[digestLabel] == digest && r.Info.Status == common.StatusFailed && r.Info.Description != interrupted {
			failures = append(failures, r)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	last, wait := slices.MaxFunc(failures, func(a, b *release.Release) int { return a.Version - b.Version }), laterRetry
	if len(failures) == 1 {
		wait = firstRetry
	}
	if time.Since(last.Info.LastDeployed) > wait {
		return nil
	}
	return fmt.Errorf("%s; the next try is %s after that one", last.Info.Description, wait)
}

// recoverFrom ends what a crash left half done, and reports whether a revision has ever been deployed.
// If none has, the next one is an install again, as an upgrade would pass over the install's hooks.
func recoverFrom(config *action.Configuration, last *release.Release, digest string) (deployed bool, err error) {
	if last == nil {
		return false, nil
	} else if status := last.Info.Status; status == common.StatusUninstalling || status == common.StatusUninstalled {
		return false, uninstall(config, last.Name, true)
	}
	if err := interrupt(config, last); err != nil {
		return false, err
	}
	history, err := config.Releases.History(last.Name)
	deployed = slices.ContainsFunc(history, func(stored helmrelease.Releaser) bool {
		r, _ := revision(stored, nil)
		return r != nil && (r.Info.Status == common.StatusDeployed || r.Info.Status == common.StatusSuperseded)
	})
	if err == nil && !deployed && last.Labels[digestLabel] != digest {
		// An install deletes nothing that the failed one made.
		err = uninstall(config, last.Name, false)
	}
	return deployed, err
}

// interrupt marks a revision as failed if it is pending, which with one caller at a time means that its process has died.
func interrupt(config *action.Configuration, last *release.Release) error {
	if !last.Info.Status.IsPending() {
		return nil
	}
	last.SetStatus(common.StatusFailed, interrupted)
	return config.Releases.Update(last)
}

// No action gets a context: Helm would return when that ends, and yet go on writing.

func install(config *action.Configuration, r Release, loaded *chart.Chart) error {
	a := action.NewInstall(config)
	a.Namespace, a.ReleaseName, a.Labels, a.SkipCRDs = r.Namespace, r.Name, r.Labels, r.SkipCRDs
	a.Replace, config.Releases.MaxHistory = true, maxHistory
	a.WaitStrategy, a.Timeout, a.ForceConflicts = kube.HookOnlyStrategy, hookTimeout, true
	_, err := a.Run(loaded, r.Values)
	return err
}

func upgrade(config *action.Configuration, r Release, loaded *chart.Chart) error {
	a := action.NewUpgrade(config)
	a.Namespace, a.Labels, a.ResetValues, a.MaxHistory, a.CleanupOnFail = r.Namespace, r.Labels, true, maxHistory, true
	a.WaitStrategy, a.Timeout, a.ForceConflicts = kube.HookOnlyStrategy, hookTimeout, true
	_, failure := a.Run(r.Name, loaded, r.Values)
	if failure == nil {
		return nil
	}

	if err := rollBack(config, r.Name); err != nil {
		return fmt.Errorf("%w; rolling back fails too: %w", failure, err)
	}
	return failure
}

// rollBack returns to the deployed revision, if there is a later one. Helm's own rollback on failure would also wait for pods.
func rollBack(config *action.Configuration, name string) error {
	last, _ := revision(config.Releases.Last(name))
	good, _ := revision(config.Releases.Deployed(name))
	if last == nil || good == nil || last.Version == good.Version {
		return nil
	}
	back := action.NewRollback(config)
	back.Version, back.MaxHistory, back.ServerSideApply = good.Version, maxHistory, "auto"
	back.WaitStrategy, back.Timeout, back.ForceConflicts = kube.HookOnlyStrategy, hookTimeout, true
	return back.Run(name)
}

// revision returns nil if there is none.
func revision(stored helmrelease.Releaser, err error) (*release.Release, error) {
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, nil
	}
	r, _ := stored.(*release.Release)
	return r, err
}
