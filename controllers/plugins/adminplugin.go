package plugins

import (
	"context"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/types"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/plugins/plugin"
	"github.com/souk-project/souk/internal/plugins/sandbox"
)

// pathRetry is for a workspace that does not bind the marketplace, as nothing tells of a change to its path.
const pathRetry = time.Minute

func (p *pass) syncAdminPlugin(ctx context.Context, old *plugins.AdminPlugin) error {
	next, org := old.DeepCopy(), p.organizations.owning(old)
	s, placed := &next.Status.PluginStatus, old.Status.Organization != "" && p.central != nil
	at := p.centralTarget(addressOf(old), org, types.NamespacedName{Namespace: s.Release.Namespace, Name: s.Release.Name})
	if isDeleted(old) {
		if !placed || !hasFinalizer(old) {
			return p.save(ctx, old, old, false)
		}
		done := p.uninstall(ctx, old, s, at, "This is tried again. If it lasts, tell the platform's operator.")
		return p.save(ctx, old, next, done == nil || done.err != nil)
	}

	w := p.admit(ctx, old, org)
	switch {
	case placed && hasFinalizer(old):
		p.converge(ctx, old, s, at, w)
	case w.err != nil:
		blocked(old, s, w.err)
	case !placed:
		// The place is on record before anything is put there.
		next.Status.Organization = org.cluster.String()
		s.Release = plugins.Release{Namespace: plugin.Namespace(org.path.Base(), org.cluster), Name: plugin.AdminRelease(p.cluster, old.Name, old.Spec.Definition)}
	}
	return p.save(ctx, old, next, placed || w.err == nil)
}

// admit checks all that the webhook does, and what it cannot.
func (p *pass) admit(ctx context.Context, obj *plugins.AdminPlugin, org organization) desired {
	approved := p.approved[obj.Spec.Definition]
	d, err := approved.usable(obj.Spec.Definition)
	w := p.desiredOf(ctx, obj, &obj.Status.Status, obj.Spec.OptionValues, d, err)
	switch {
	case w.err != nil:
	case isDeleted(approved) && obj.Status.Organization == "":
		w.err = withdrawn(approved.Name)
	case org.cluster.Empty():
		p.queue.EnqueueAt(p.cluster, time.Now().Add(pathRetry))
		w.err = problemf(plugins.ReasonNoOrganization, "this workspace is not known to be in an organization; it must be below %s, and each workspace above it must bind the marketplace", p.organizations.parent)
	default:
		var holder *plugins.AdminPlugin
		if approved.Spec.Singleton {
			holder = p.singletons.claim(obj, org.cluster)
		}
		if holder != nil {
			w.err = p.organizations.taken(holder)
		} else if p.central == nil {
			w.err = problemf(plugins.ReasonNoRuntimeCluster, "it is valid, but the platform has no runtime cluster to install it on; the operator must give plugin-controller-manager a --runtime-kubeconfig")
		}
	}
	return w
}

// centralTarget is a release's place in an organization's namespace.
func (r *reconciler) centralTarget(of address, org organization, release types.NamespacedName) target {
	return target{
		workspace: of.cluster, release: release, shares: r.sharesOf(org.cluster, release.Namespace, release), checkShares: checkSharesOf(org.cluster, release.Namespace),
		owner: map[string]string{modules.PlatformLabel: r.platform.String(), workspaceLabel: of.cluster.String(), nameLabel: of.name},
		open: func(ctx context.Context, job *sandbox.Job) (needed bool, err error) {
			// The installer could not apply them, even if they exist.
			job.Release.SkipCRDs = true
			job.Kubeconfig, err = r.central.installer(ctx, release.Namespace, org, job.Action != sandbox.Uninstall, r.settings().Confinement)
			return job.Kubeconfig != nil, err
		},
	}
}

// ownerOf reads the labels of centralTarget.
func ownerOf(labels map[string]string) address {
	return address{logicalcluster.Name(labels[workspaceLabel]), labels[nameLabel]}
}
