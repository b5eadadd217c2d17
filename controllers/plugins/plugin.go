package plugins

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/plugins/sandbox"
)

const orphanAdvice = "If the cluster is gone for good, annotate this Plugin or its Cluster with " + plugins.OrphanAnnotation + "=true, which leaves the release where it is."

func (p *pass) syncPlugin(ctx context.Context, old *plugins.Plugin) error {
	next, key := old.DeepCopy(), keyOf(old.Namespace, old.Spec.Cluster)
	s, cluster, found := &next.Status, p.clusters[key], p.reached[key]
	if isDeleted(old) {
		if !hasFinalizer(old) || p.retire(ctx, old, s, cluster, found) {
			return p.save(ctx, old, old, false)
		}
		return p.save(ctx, old, next, true)
	}

	d, err := p.definitionOf(old.Namespace, old.Spec.PluginTemplate)
	w := p.desiredOf(ctx, old, &old.Status.Status, old.Spec.OptionValues, d, err)
	w.exemptions = old.Spec.IgnoreDrift
	// Its preset is about to change it, and may have dropped a Secret that it still names.
	if preset := p.presetOf(old); w.err != nil && preset != nil && preset.Status.ObservedGeneration != preset.Generation && !isDeleted(preset) {
		return nil
	}
	reachable := found != nil && found.err == nil
	switch {
	case reachable && hasFinalizer(old):
		s.Release.Name, s.Release.Namespace = old.Name, old.Spec.ReleaseNamespace
		p.converge(ctx, old, s, p.remoteTarget(old, cluster, found.value), w)
	case w.err != nil:
		blocked(old, s, w.err)
	case cluster == nil:
		blocked(old, s, problemf(plugins.ReasonClusterUnusable, "spec.cluster: there is no Cluster %s in the namespace %s; create it", old.Spec.Cluster, old.Namespace))
	case found != nil && found.err != nil:
		blocked(old, s, unusable(cluster, found.err))
	case s.ObservedGeneration != old.Generation:
		announce(old, s, status.Unknown(plugins.ReasonInstalling, "The Plugin is waiting for its cluster to answer."))
	}
	// One that may have a release gets its finalizer back after the module was off.
	return p.save(ctx, old, next, hasFinalizer(old) || s.Release.Name != "" || (reachable && w.err == nil))
}

func unusable(cluster *plugins.Cluster, err error) error {
	return problemf(plugins.ReasonClusterUnusable, "the Cluster %s is not Ready: %v", cluster.Name, err)
}

// retire reports whether a deleted Plugin may go.
func (p *pass) retire(ctx context.Context, obj *plugins.Plugin, s *plugins.PluginStatus, cluster *plugins.Cluster, found *result[connection]) bool {
	if preset := p.presetOf(obj); cluster == nil || orphans(cluster) || orphans(obj) || (preset != nil && orphans(preset)) {
		return true
	}
	_, missing := p.secretVersion(kubeconfigField, secretOf(cluster))
	switch {
	case missing != nil && isDeleted(cluster):
		// A whole file, namespace or workspace is being deleted, and nobody will bring the Secret back. This is the last chance.
		last := p.probes.recall(p.cluster, probeKey(cluster))
		if ready := meta.FindStatusCondition(s.Conditions, plugins.ConditionReady); last == nil && !p.unbinding && ready != nil && ready.Reason == modules.ReasonModuleOff {
			blocked(obj, s, problemf(modules.ReasonModuleOff, "its Cluster's Secret was deleted while the module was off, so its release is still there; make the Secret again.\n%s", orphanAdvice))
			return false
		}
		return last == nil || p.uninstall(ctx, obj, s, p.remoteTarget(obj, cluster, *last), orphanAdvice) != nil
	case found == nil:
		return false
	case found.err != nil:
		blocked(obj, s, fmt.Errorf("%w\n%s", unusable(cluster, found.err), orphanAdvice))
		return false
	}
	done := p.uninstall(ctx, obj, s, p.remoteTarget(obj, cluster, found.value), orphanAdvice)
	return done != nil && done.err == nil
}

func (p *pass) remoteTarget(obj *plugins.Plugin, cluster *plugins.Cluster, via connection) target {
	r, tenant, release := p.reconciler, p.cluster, types.NamespacedName{Namespace: obj.Spec.ReleaseNamespace, Name: obj.Name}
	return target{
		workspace: tenant, release: release, version: via.input, shares: r.sharesOf(p.organization.cluster, probeKey(cluster), release), checkShares: checkSharesOf(p.organization.cluster, probeKey(cluster)),
		owner: map[string]string{workspaceLabel: tenant.String(), namespaceLabel: obj.Namespace, nameLabel: obj.Name},
		open: func(_ context.Context, job *sandbox.Job) (bool, error) {
			job.Kubeconfig, job.Context, job.Tenant, job.Networks = via.kubeconfig, via.context, tenant.String(), r.settings().AllowedNetworks
			return true, nil
		},
		failed: func() { r.probes.markDue(tenant, probeKey(cluster)) },
	}
}
