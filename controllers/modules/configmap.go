package modules

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/status"
)

// fieldOwner is not the binary's name, under which Helm applies the ConfigMaps of charts.
const fieldOwner = "souk-settings"

// syncConfigMap gives a module's accepted settings their one ConfigMap, also while it is
// off. It deletes any other of the module's, such as one under an earlier name.
func (s *steps) syncConfigMap(ctx context.Context, name string, t target) error {
	if t.Outdated {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	places := []place{newPlace(s.platform)}
	if s.runtime != nil {
		places = slices.Insert(places, 0, s.runtime.place)
	}
	own := s.platform.Labels(name)

	var kept client.ObjectKey
	if wanted := configMapFor(t, own); wanted != nil {
		// On a runtime cluster, an owner that is not there would have it collected at once.
		if s.runtime == nil {
			wanted.WithOwnerReferences(metaapply.OwnerReference().WithAPIVersion(modules.GroupVersion.String()).WithKind("ModuleSettings").WithName(name).WithUID(t.owner))
		}
		kept = client.ObjectKey{Namespace: *wanted.Namespace, Name: *wanted.Name}
		if err := applyConfigMap(ctx, places[0], kept, wanted, own); err != nil {
			return fmt.Errorf("write the ConfigMap %s: %w", kept, err)
		}
	}
	for i, place := range places {
		_, err := place.deleteLabelled(ctx, corev1.SchemeGroupVersion.WithKind("ConfigMap"), own, nil, func(obj client.Object) bool {
			// The module's workload may give the same labels to ConfigMaps of its own.
			return applied(obj) && (i > 0 || client.ObjectKeyFromObject(obj) != kept)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// configMapFor returns nil if nothing is set.
func configMapFor(t target, own map[string]string) *coreapply.ConfigMapApplyConfiguration {
	if t.Accepted == nil {
		return nil
	}
	data, key := t.Definition.Data(*t.Accepted), module.ConfigMapOf(t.Definition.ModuleDefinition)
	if len(data) == 0 {
		return nil
	}
	wanted := t.Definition.Spec.ConfigMap
	return coreapply.ConfigMap(key.Name, key.Namespace).WithLabels(wanted.Labels).WithLabels(own).WithAnnotations(wanted.Annotations).WithData(data)
}

func applied(obj client.Object) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == fieldOwner && entry.Operation == metav1.ManagedFieldsOperationApply
	})
}

func applyConfigMap(ctx context.Context, c place, key client.ObjectKey, wanted *coreapply.ConfigMapApplyConfiguration, own map[string]string) error {
	var live corev1.ConfigMap
	switch err := c.Get(ctx, key, &live); {
	case client.IgnoreNotFound(err) != nil:
		return err
	case err != nil:
		if err := c.ensureNamespace(ctx, key.Namespace); err != nil {
			return err
		}
	case labels.Conflicts(live.Labels, own) || (!applied(&live) && !hasLabels(&live, own)):
		return errors.New("it exists, and is someone else's; delete it, or change the definition's spec.configMap")
	default:
		owned, err := coreapply.ExtractConfigMap(&live, fieldOwner)
		if err != nil || equality.Semantic.DeepEqual(owned, wanted) {
			return err
		}
	}
	status.Count("ConfigMap", "apply")
	return c.Apply(ctx, wanted, client.FieldOwner(fieldOwner), client.ForceOwnership)
}

// watchConfigMaps has drift repaired at once, and finds what was left behind while no controller ran.
func (s *steps) watchConfigMaps(ctx context.Context, enqueue func(module string)) {
	watch := func(config *rest.Config, namespace string) {
		selector := labels.SelectorFromSet(labels.Set{modules.PlatformLabel: s.platform.Cluster.String()})
		err := follow.Kind(ctx, config, &corev1.ConfigMap{}, follow.Options{Namespace: namespace, Labels: selector}, func(configMap *corev1.ConfigMap, _ bool) {
			if name := configMap.Labels[modules.ModuleLabel]; name != "" && applied(configMap) {
				enqueue(name)
			}
		})
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot watch the modules' ConfigMaps", "server", config.Host)
		}
	}
	go watch(s.platform.Config, metav1.NamespaceAll)
	if s.runtime != nil {
		for _, namespace := range s.runtime.namespaces {
			go watch(s.runtime.watchConfig, namespace)
		}
	}
}
