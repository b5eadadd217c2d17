package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/yaml"
)

// holdingKinds take data with them when they are deleted.
var holdingKinds = []string{"CustomResourceDefinition", "Namespace", "PersistentVolume", "PersistentVolumeClaim"}

// Uninstall removes a release that Find has returned, but for the objects that hold data. A later install adopts those.
func (c Cluster) Uninstall(ctx context.Context, name types.NamespacedName) error {
	config, err := c.in(ctx, name.Namespace)
	if err != nil {
		return err
	}
	return uninstall(config, name.Name, true)
}

func uninstall(config *action.Configuration, name string, withHooks bool) error {
	deleter := &telling{Interface: config.KubeClient}
	config.KubeClient = deleter
	defer func() { config.KubeClient = deleter.Interface }()
	err := disown(config, name)
	if err == nil {
		a := action.NewUninstall(config)
		a.WaitStrategy, a.Timeout, a.DisableHooks = kube.HookOnlyStrategy, hookTimeout, !withHooks
		_, err = a.Run(name)
	}
	if err != nil {
		return fmt.Errorf("uninstall the Helm release %s: %w", name, cmp.Or(deleter.cause, err))
	}
	return nil
}

// telling keeps why a deletion failed, which Helm only logs. It keeps the same one each time, although objects are deleted at once.
type telling struct {
	kube.Interface
	cause error
}

func (t *telling) Delete(objects kube.ResourceList, policy metav1.DeletionPropagation) (*kube.Result, []error) {
	result, errs := t.Interface.Delete(objects, policy)
	if len(errs) > 0 {
		t.cause = slices.MinFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	}
	return result, errs
}

// disown takes those objects out of the stored manifest, which is all that Helm deletes by.
// So it does with those whose kind is no longer served, as Helm would then delete nothing at all.
func disown(config *action.Configuration, name string) error {
	last, err := revision(config.Releases.Last(name))
	if last == nil {
		return err
	}
	documents := releaseutil.SplitManifests(last.Manifest)
	keys := slices.Collect(maps.Keys(documents))
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))
	isGone, err := goneKinds(config)
	if err != nil {
		return err
	}
	var kept []string
	for _, key := range keys {
		var head metav1.TypeMeta
		if yaml.Unmarshal([]byte(documents[key]), &head) != nil || (!slices.Contains(holdingKinds, head.Kind) && !isGone(head.GroupVersionKind().GroupKind())) {
			kept = append(kept, documents[key])
		}
	}
	if len(kept) == len(documents) {
		return nil
	}
	last.Manifest = strings.Join(kept, "\n---\n")
	return config.Releases.Update(last)
}

// goneKinds returns a test for kinds that the cluster serves in no version. That of a group whose server is only down is not gone.
func goneKinds(config *action.Configuration) (func(schema.GroupKind) bool, error) {
	server, err := config.RESTClientGetter.ToDiscoveryClient()
	if err != nil {
		return nil, err
	}
	_, lists, err := server.ServerGroupsAndResources()
	served, down := map[schema.GroupKind]bool{}, map[string]bool{}
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok {
		for version := range partial.Groups {
			down[version.Group] = true
		}
	} else if err != nil {
		return nil, err
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			served[schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind).GroupKind()] = true
		}
	}
	return func(kind schema.GroupKind) bool { return !served[kind] && !down[kind.Group] }, nil
}
