package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/plugins/plugin"
)

// presetOf returns the PluginPreset that has made a Plugin, if any.
func (w workspace) presetOf(p *plugins.Plugin) *plugins.PluginPreset {
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil {
		if preset := w.presets[keyOf(p.Namespace, owner.Name)]; preset != nil && preset.UID == owner.UID {
			return preset
		}
	}
	return nil
}

func selectorOf(spec plugins.PluginPresetSpec) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(&spec.ClusterSelector)
	if err != nil {
		return nil, problemf(plugins.ReasonInvalid, "spec.clusterSelector: %v", err)
	}
	return selector, nil
}

func (p *pass) syncPreset(ctx context.Context, old *plugins.PluginPreset) error {
	next := old.DeepCopy()
	s := &next.Status
	selector, err := selectorOf(old.Spec)
	if isDeleted(old) {
		selector = labels.Nothing()
	} else if err != nil {
		report(&s.Status, old.Generation, err)
		return p.save(ctx, old, next, true)
	}
	wanted := map[string]*plugins.Cluster{}
	for _, cluster := range p.clusters {
		if cluster.Namespace == old.Namespace && !isDeleted(cluster) && selector.Matches(labels.Set(cluster.Labels)) {
			wanted[plugin.PresetPlugin(old.Name, cluster.Name)] = cluster
		}
	}
	leaving, err := p.dropPlugins(ctx, old, wanted)
	if isDeleted(old) {
		report(&s.Status, old.Generation, problemf(plugins.ReasonUninstalling, "its deletion waits for that of its Plugins: %s", listed(leaving)))
		return errors.Join(err, p.save(ctx, old, next, len(leaving) > 0))
	}
	if hasFinalizer(old) {
		err = errors.Join(err, p.keepPlugins(ctx, old, s, wanted))
	}
	return errors.Join(err, p.save(ctx, old, next, true))
}

// dropPlugins deletes a preset's Plugins that are not wanted, and returns their names.
func (p *pass) dropPlugins(ctx context.Context, preset *plugins.PluginPreset, wanted map[string]*plugins.Cluster) (leaving []string, err error) {
	// "kubectl delete --cascade=orphan" leaves them to stand alone.
	if isDeleted(preset) && slices.Contains(preset.Finalizers, metav1.FinalizerOrphanDependents) {
		return nil, nil
	}
	for _, made := range p.plugins {
		if cluster := wanted[made.Name]; p.presetOf(made) == preset && (cluster == nil || cluster.Name != made.Spec.Cluster) {
			leaving, err = append(leaving, made.Name), errors.Join(err, status.Delete(ctx, p.client, made))
		}
	}
	return leaving, err
}

// keepPlugins hands down no template that is invalid, so the Plugins stay as they were.
func (p *pass) keepPlugins(ctx context.Context, preset *plugins.PluginPreset, s *plugins.PluginPresetStatus, wanted map[string]*plugins.Cluster) (err error) {
	d, invalid := p.definitionOf(preset.Namespace, preset.Spec.PluginTemplate)
	if invalid == nil {
		if _, err := d.Resolve(preset.Spec.OptionValues, preset.Namespace); err != nil {
			invalid = problemf(plugins.ReasonInvalidOptions, "%v", err)
		}
	}
	var waiting, stuck []string
	for name, cluster := range wanted {
		why := "Invalid"
		if invalid == nil {
			var failed error
			why, failed = p.keepPlugin(ctx, preset, name, cluster)
			if apierrors.IsForbidden(failed) || apierrors.IsInvalid(failed) {
				why = failed.Error()
			}
			err = errors.Join(err, failed)
		}
		if why != "" {
			waiting = append(waiting, fmt.Sprintf("%s (%s)", name, why))
			if !plugins.IsUnderWay(why) {
				stuck = append(stuck, waiting[len(waiting)-1])
			}
		}
	}

	s.Clusters, s.ReadyPlugins = int32(len(wanted)), int32(len(wanted)-len(waiting)) //nolint:gosec // No workspace has that many.
	switch {
	case invalid != nil:
		report(&s.Status, preset.Generation, invalid)
	case len(wanted) == 0:
		report(&s.Status, preset.Generation, problemf(plugins.ReasonNoClusters, "nothing is installed yet, as spec.clusterSelector matches no Cluster in the namespace %s", preset.Namespace))
	case len(stuck) > 0:
		report(&s.Status, preset.Generation, problemf(plugins.ReasonPluginsBlocked, "these Plugins cannot proceed, and their status may say more: %s", listed(stuck)))
	case len(waiting) > 0:
		report(&s.Status, preset.Generation, problemf(plugins.ReasonPluginsNotReady, "these Plugins are not Ready, and their status says more: %s", listed(waiting)))
	default:
		declare(&s.Status, preset.Generation, status.True(plugins.ReasonPluginsReady, "The selector matches %d of this namespace's Clusters, and each has a Ready Plugin.", len(wanted)))
	}
	return err
}

// keepPlugin returns why the Plugin for a Cluster is not Ready, if it is not.
func (p *pass) keepPlugin(ctx context.Context, preset *plugins.PluginPreset, name string, cluster *plugins.Cluster) (why string, err error) {
	spec := plugins.PluginSpec{Cluster: cluster.Name, PluginTemplate: *preset.Spec.PluginTemplate.DeepCopy()}
	made := p.plugins[keyOf(preset.Namespace, name)]
	switch {
	case made == nil && p.unbinding:
		return plugins.ReasonUninstalling, nil
	case made == nil:
		owner := metav1.NewControllerRef(preset, plugins.GroupVersion.WithKind(status.KindOf(preset)))
		owner.BlockOwnerDeletion = nil
		return plugins.ReasonInstalling, create(ctx, p.client, &plugins.Plugin{
			ObjectMeta: metav1.ObjectMeta{Namespace: preset.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{*owner}}, Spec: spec,
		})
	case p.presetOf(made) != preset:
		return "not this preset's; delete it, or give the preset another name", nil
	case isDeleted(made) && hasFailed(made):
		return "its uninstall fails", nil
	case isDeleted(made), made.Spec.Cluster != cluster.Name:
		return plugins.ReasonUninstalling, nil
	case !equality.Semantic.DeepEqual(made.Spec, spec):
		next := made.DeepCopy()
		next.Spec = spec
		return plugins.ReasonInstalling, update(ctx, p.client, next)
	}
	ready := meta.FindStatusCondition(made.Status.Conditions, plugins.ConditionReady)
	if ready == nil || ready.ObservedGeneration != made.Generation {
		return plugins.ReasonInstalling, nil
	} else if ready.Status != metav1.ConditionTrue {
		return ready.Reason, nil
	}
	return "", nil
}

func hasFailed(made *plugins.Plugin) bool {
	ready := meta.FindStatusCondition(made.Status.Conditions, plugins.ConditionReady)
	return ready != nil && ready.ObservedGeneration == made.Generation && ready.Status == metav1.ConditionFalse && !plugins.IsUnderWay(ready.Reason)
}
