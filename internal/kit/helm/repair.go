package helm

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	release "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/resource"
)

// Deployed describes the revision that is in force. It is zero if there is none.
type Deployed struct {
	Revision     int
	ChartVersion string
	// Repaired counts the objects that had drifted from it.
	Repaired int
	Health   Health
	// Kept are the objects that hold data, and that only earlier revisions had.
	Kept []Object
	// Faulty says that the revision is in force, and that the error is one of repairing it.
	Faulty bool
	// Snapshot is nil if the next check needs a Repair in any case.
	Snapshot *Snapshot
}

// Repair restores the objects of a release's deployed revision that were changed or deleted, and judges their health. Fields
// that the chart does not set stay as they are. It makes no revision and runs no hook, unless it must roll back an upgrade
// that a crash left pending, or that has not become healthy in time.
func (c Cluster) Repair(ctx context.Context, r Release) (Deployed, error) {
	s, err := c.connect(ctx, r.NamespacedName)
	if err != nil {
		return Deployed{}, err
	}
	// This comes first, so that no later change to the history goes unnoticed.
	revisions, unseen := s.protector.reader.revisions(ctx, r.NamespacedName)
	good, err := s.settled(r)
	if good == nil {
		return Deployed{}, err
	}
	state, err := s.check(r, good)
	switch health := state.Health; {
	case health.RollsBack && health.Trouble != "" && r.HealthTimeout > 0 && time.Now().After(health.Deadline):
		state, err = Deployed{}, s.abandon(r, good, health.Trouble)
		if now := s.history.deployed(); now != nil {
			state, _ = s.check(r, now)
		}
	case err != nil:
		state.Faulty = true
	case health.RollsBack && health.Trouble == "":
		err = s.dropFallback(good)
	case state.Snapshot != nil && unseen == nil && !isManual(good) && !state.Snapshot.isTooLarge():
		state.Snapshot.Revisions = revisions
		return state, nil
	}
	state.Snapshot = nil
	return state, err
}

// settled returns the deployed revision, if the release is its owner's.
func (s *session) settled(r Release) (*release.Release, error) {
	if err := s.reread(); err != nil {
		return nil, err
	}
	switch last := s.history.last(); {
	case last == nil || !r.owns(last):
		return nil, nil
	case last.Info.Status.IsPending():
		if err := s.interrupt(last); err != nil {
			return nil, err
		}
		if err := s.undoFailure(); err != nil {
			return nil, fmt.Errorf("roll back an interrupted upgrade: %w", err)
		}
	}
	return s.history.deployed(), nil
}

func (s *session) check(r Release, good *release.Release) (Deployed, error) {
	state := Deployed{Revision: good.Version, ChartVersion: good.Chart.Metadata.Version, Kept: r.Kept, Snapshot: &Snapshot{Release: r.NamespacedName}}
	objects, gone, err := s.protector.build(good.Manifest, false)
	errs := []error{err}
	problems := unserved(gone)
	for _, info := range objects {
		// One with generateName cannot be found again.
		if info.Name == "" {
			continue
		}
		live, changed, err := s.restore(info, r.Exemptions)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", objectOf(info), err))
		} else if changed {
			state.Repaired++
		}
		var a healthProblem
		if live != nil {
			a = s.protector.reader.examine(s.protector.ctx, live)
		}
		problems, state.Snapshot.Objects = append(problems, a), append(state.Snapshot.Objects, versionOf(pathOf(info), live, a))
	}
	state.Health = healthOf(good, problems, r.HealthTimeout)
	if state.Health.Trouble != "" && time.Now().Before(state.Health.Deadline) {
		state.Snapshot.Until = state.Health.Deadline
	}
	kept, versions, err := s.kept(good, objects, r.Kept)
	if err == nil {
		state.Kept, state.Snapshot.Objects = kept, append(state.Snapshot.Objects, versions...)
	}
	if len(gone) > 0 {
		// Nothing in it would tell that the kind is back.
		state.Snapshot = nil
	}
	if err := errors.Join(append(errs, err)...); err != nil {
		return state, fmt.Errorf("check the release for drift: %w", err)
	}
	return state, nil
}

// restore applies an object as Helm did, if a dry run shows that this changes it. It returns the object as it then is.
func (s *session) restore(info *resource.Info, exemptions []Exemption) (_ *unstructured.Unstructured, changed bool, _ error) {
	wanted := contentOf(info)
	live, err := s.protector.admit(info)
	switch {
	case live != nil && errors.Is(err, errRefused):
		// A CustomResourceDefinition keeps what a later revision, or anyone else, has added.
		return live, false, nil
	case err != nil:
		return nil, false, err
	case live != nil && live.GetKind() == "PersistentVolumeClaim":
		// One that a later revision has grown cannot shrink.
		exemptions = append([]Exemption{{Kind: live.GetKind(), Paths: []string{"/spec/resources"}}}, exemptions...)
	case live == nil && expires(info):
		// Such a Job is meant to go, and not to run again.
		return nil, false, nil
	}
	if live != nil {
		exempt(wanted, live, exemptions)
		if changed, err = s.protector.prepareApply(info, live); err != nil {
			return nil, false, err
		}
	}
	s.protector.mark(wanted)
	if live != nil && !changed {
		applied, err := apply(info, metav1.DryRunAll)
		if err != nil || reflect.DeepEqual(stableContent(live), stableContent(applied)) {
			return live, false, err
		}
	}
	live, err = apply(info)
	return live, true, err
}

// StoredValues returns the values of each of a release's revisions, as far as they can be read.
func (c Cluster) StoredValues(ctx context.Context, name types.NamespacedName) (all []map[string]any) {
	if s, err := c.open(ctx, name); err == nil {
		for _, r := range s.history {
			all = append(all, r.Config)
		}
	}
	return all
}
