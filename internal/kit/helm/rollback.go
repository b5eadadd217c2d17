package helm

import (
	"errors"
	"fmt"
	"strconv"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
)

// undoFailure returns to the deployed revision, if there is a later one. Helm's own rollback on failure would also wait for pods.
func (s *session) undoFailure() error {
	if err := s.reread(); err != nil {
		return err
	}
	if good := s.history.deployed(); good != nil && good != s.history.last() {
		return s.rollBack(good)
	}
	return nil
}

func (s *session) rollBack(to *release.Release) error {
	s.protector.undoing = true
	defer func() { s.protector.undoing = false }()
	back := action.NewRollback(s.Configuration)
	back.Version, back.MaxHistory, back.ServerSideApply = to.Version, maxHistory, "true"
	back.WaitStrategy, back.Timeout, back.ForceConflicts = kube.HookOnlyStrategy, hookTimeout, true
	if err := errors.Join(back.Run(s.protector.Name), s.reread()); err != nil {
		return err
	}
	// The new revision has the old one's labels.
	copied := s.history.last()
	delete(copied.Labels, fallbackLabel)
	if to.Labels[revisionLabel] == strconv.Itoa(to.Version) {
		copied.Labels[revisionLabel] = strconv.Itoa(copied.Version)
	}
	return s.Releases.Update(copied)
}

// abandon rolls back a revision that has not become healthy in time, and returns that as an error.
func (s *session) abandon(r Release, unhealthy *release.Release, trouble string) error {
	failure := fmt.Errorf("revision %d did not become healthy within %s, and is not tried again as it is:\n%s", unhealthy.Version, r.HealthTimeout, trouble)
	fallback := s.history.find(func(old *release.Release) bool { return strconv.Itoa(old.Version) == unhealthy.Labels[fallbackLabel] })
	if fallback == nil {
		return s.dropFallback(unhealthy)
	}
	if err := s.rollBack(fallback); err != nil {
		failure = fmt.Errorf("%w\nrolling back fails too: %w", failure, err)
	}
	unhealthy.SetStatus(common.StatusFailed, failure.Error())
	unhealthy.Labels[abandonedLabel] = r.Attempt
	return errors.Join(failure, s.Releases.Update(unhealthy))
}

// dropFallback lets a revision stay, whatever becomes of its health.
func (s *session) dropFallback(r *release.Release) error {
	delete(r.Labels, fallbackLabel)
	return s.Releases.Update(r)
}
