package helm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"
)

// Helm would overwrite anyone's objects with a chart's folder crds, not wait for them, and never upgrade them. So Souk applies that itself.

const (
	crdTimeout = time.Minute
	crdPoll    = 200 * time.Millisecond
)

// applyCRDs makes those that are missing, upgrades the release's own, leaves all others alone, and waits until their kinds are served.
func (s *session) applyCRDs(loaded *chart.Chart, values map[string]any, upgrading bool) error {
	all, err := s.crdsOf(loaded, values)
	if err != nil {
		return err
	}
	var own kube.ResourceList
	for _, info := range all {
		switch live, err := fetch(info); {
		case err != nil:
			return fmt.Errorf("%s: %w", objectOf(info), err)
		case live == nil:
		case !s.protector.isMarked(live) && (!upgrading || !isOnlyOurs(live)):
			continue
		default:
			// After a rollback, the cluster's has more than the chart in force gives it.
			if err := checkCRD(live, contentOf(info)); errors.Is(err, errRefused) && s.history.runs(loaded) {
				continue
			} else if err != nil {
				return err
			}
		}
		own = append(own, info)
	}
	for _, info := range own {
		s.protector.mark(contentOf(info))
		if _, err := apply(info); err != nil {
			return fmt.Errorf("%s: %w", objectOf(info), err)
		}
	}
	return s.awaitKinds(own)
}

// isOnlyOurs is for one that names no release, and that nobody but this program has written.
func isOnlyOurs(live *unstructured.Unstructured) bool {
	writers := slices.DeleteFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource != "" })
	return live.GetAnnotations()[nameAnnotation] == "" && len(writers) == 1 && writers[0].Manager == fieldManager
}

// crdsOf leaves out those of the subcharts that the values switch off.
func (s *session) crdsOf(loaded *chart.Chart, values map[string]any) (all kube.ResourceList, _ error) {
	if len(loaded.CRDObjects()) == 0 {
		return nil, nil
	}
	enabled := outlineOf(loaded)
	if err := chartutil.ProcessDependencies(enabled, values); err != nil {
		return nil, fmt.Errorf("chart dependencies processing failed: %w", err)
	}
	for _, file := range enabled.CRDObjects() {
		objects, err := s.protector.Interface.Build(bytes.NewReader(file.File.Data), false)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Filename, err)
		}
		all = append(all, without(objects, all)...)
	}
	return all, nil
}

// outlineOf copies as much of a chart as processing its dependencies changes.
func outlineOf(c *chart.Chart) *chart.Chart {
	outline := new(*c)
	outline.Metadata = new(*c.Metadata)
	outline.Metadata.Dependencies = slices.Clone(c.Metadata.Dependencies)
	for i, dependency := range outline.Metadata.Dependencies {
		outline.Metadata.Dependencies[i] = new(*dependency)
	}
	outline.SetDependencies()
	for _, subchart := range c.Dependencies() {
		outline.AddDependency(outlineOf(subchart))
	}
	return outline
}

func (s *session) awaitKinds(definitions kube.ResourceList) error {
	if len(definitions) == 0 {
		return nil
	}
	err := wait.PollUntilContextTimeout(s.protector.ctx, crdPoll, crdTimeout, true, func(context.Context) (bool, error) {
		s.protector.access.discovery.Invalidate()
		served, _, err := s.protector.access.servedKinds()
		definitions = definitions.Filter(func(info *resource.Info) bool { return !isServed(contentOf(info), served) })
		return len(definitions) == 0, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("the cluster does not serve the kind of %s after %s; its conditions say why", objectOf(definitions[0]), crdTimeout)
	}
	return err
}

// isServed is true of any other kind than a CustomResourceDefinition.
func isServed(crd *unstructured.Unstructured, served map[schema.GroupKind][]string) bool {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := field.([]any)
	return crd.GroupVersionKind().GroupKind() != crdKind || !slices.ContainsFunc(versions, func(item any) bool {
		version, _ := item.(map[string]any)
		return version["served"] == true && !slices.Contains(served[schema.GroupKind{Group: group, Kind: kind}], fmt.Sprint(group, "/", version["name"]))
	})
}
