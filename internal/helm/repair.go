package helm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/resource"
)

// Deployed describes the revision that is in force. It is zero if there is none.
type Deployed struct {
	Revision     int
	ChartVersion string
	// Repaired counts the objects that had drifted from it.
	Repaired int
}

// Repair restores the objects of a release's deployed revision that were changed or deleted. Fields
// that the chart does not set stay as they are. It makes no revision and runs no hook, unless it must roll back an upgrade that a crash left pending.
func (c Cluster) Repair(ctx context.Context, r Release) (Deployed, error) {
	config, err := c.in(ctx, r.Namespace)
	if err != nil {
		return Deployed{}, err
	}
	good, err := settled(config, r)
	if err != nil && !errors.Is(err, driver.ErrNoDeployedReleases) {
		return Deployed{}, fmt.Errorf("find the deployed revision of the Helm release %s: %w", r.NamespacedName, err)
	} else if good == nil {
		return Deployed{}, nil
	}
	state := Deployed{Revision: good.Version, ChartVersion: good.Chart.Metadata.Version}
	objects, err := config.KubeClient.Build(strings.NewReader(good.Manifest), false)
	errs := []error{err}
	for _, object := range objects {
		if changed, err := restore(object, good); err != nil {
			errs = append(errs, fmt.Errorf("%s %s: %w", object.Mapping.GroupVersionKind.Kind, object.Name, err))
		} else if changed {
			state.Repaired++
		}
	}
	if err := errors.Join(errs...); err != nil {
		return state, fmt.Errorf("check the release for drift: %w", err)
	}
	return state, nil
}

// settled returns the deployed revision, if the release is its owner's.
func settled(config *action.Configuration, r Release) (*release.Release, error) {
	last, err := revision(config.Releases.Last(r.Name))
	switch {
	case last == nil || !r.owns(last):
		return nil, err
	case last.Info.Status == common.StatusDeployed:
		return last, nil
	case last.Info.Status.IsPending():
		if err := interrupt(config, last); err != nil {
			return nil, err
		} else if err := rollBack(config, r.Name); err != nil {
			return nil, err
		}
	}
	return revision(config.Releases.Deployed(r.Name))
}

// restore applies an object as Helm did, if a dry run shows that this changes it.
func restore(info *resource.Info, owner *release.Release) (changed bool, err error) {
	wanted := info.Object.(*unstructured.Unstructured)
	wanted.SetLabels(labels.Merge(wanted.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "Helm"}))
	wanted.SetAnnotations(labels.Merge(wanted.GetAnnotations(), labels.Set{"meta.helm.sh/release-name": owner.Name, "meta.helm.sh/release-namespace": owner.Namespace}))
	body, err := wanted.MarshalJSON()
	if err != nil {
		return false, err
	}
	// Under another manager's name than Helm's, a field would outlive its removal from the chart.
	helper := resource.NewHelper(info.Client, info.Mapping).WithFieldManager(filepath.Base(os.Args[0]))
	apply := func(dryRun bool) (runtime.Object, error) {
		return helper.DryRun(dryRun).Patch(info.Namespace, info.Name, types.ApplyPatchType, body, &metav1.PatchOptions{Force: new(true)})
	}
	live, err := helper.Get(info.Namespace, info.Name)
	if err == nil {
		var applied runtime.Object
		if applied, err = apply(true); err != nil || reflect.DeepEqual(substance(live), substance(applied)) {
			return false, err
		}
	} else if !apierrors.IsNotFound(err) {
		return false, err
	} else if _, expires, _ := unstructured.NestedFieldNoCopy(wanted.Object, "spec", "ttlSecondsAfterFinished"); expires {
		// Such a Job is meant to go, and not to run again.
		return false, nil
	}
	_, err = apply(false)
	return true, err
}

func substance(obj runtime.Object) map[string]any {
	content := obj.(*unstructured.Unstructured).Object
	delete(content, "status")
	for _, field := range []string{"managedFields", "resourceVersion", "generation"} {
		unstructured.RemoveNestedField(content, "metadata", field)
	}
	return content
}

// StoredValues returns the values of each of a release's revisions, as far as they can be read.
func (c Cluster) StoredValues(ctx context.Context, name types.NamespacedName) (all []map[string]any) {
	config, err := c.in(ctx, name.Namespace)
	if err != nil {
		return nil
	}
	history, _ := config.Releases.History(name.Name)
	for _, stored := range history {
		if r, _ := revision(stored, nil); r != nil {
			all = append(all, r.Config)
		}
	}
	return all
}
