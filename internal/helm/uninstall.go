package helm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
	if err = disown(config, name.Name); err == nil {
		a := action.NewUninstall(config)
		a.WaitStrategy, a.Timeout = kube.HookOnlyStrategy, hookTimeout
		_, err = a.Run(name.Name)
	}
	if err != nil {
		return fmt.Errorf("uninstall the Helm release %s: %w", name, err)
	}
	return nil
}

// disown takes those objects out of the stored manifest, which is all that Helm deletes by.
func disown(config *action.Configuration, name string) error {
	last, err := revision(config.Releases.Last(name))
	if last == nil {
		return err
	}
	documents := releaseutil.SplitManifests(last.Manifest)
	keys := slices.Collect(maps.Keys(documents))
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))
	var kept []string
	for _, key := range keys {
		var head metav1.TypeMeta
		if yaml.Unmarshal([]byte(documents[key]), &head) != nil || !slices.Contains(holdingKinds, head.Kind) {
			kept = append(kept, documents[key])
		}
	}
	if len(kept) == len(documents) {
		return nil
	}
	last.Manifest = strings.Join(kept, "\n---\n")
	return config.Releases.Update(last)
}
