package plugins

import (
	"context"
	"errors"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/plugins/plugin"
	"github.com/souk-project/souk/internal/plugins/sandbox"
)

type reconciler struct {
	mgr           mcmanager.Manager
	members       *fleet.Fleet
	platform      logicalcluster.Name
	approvals     approvals
	singletons    singletons
	organizations organizations
	settings      func() Settings
	queue         scheduler
	// central is nil if there is no runtime cluster.
	central *central

	runner  *sandbox.Runner
	maxJobs int
	slots   *slots
	jobs    *tasks[releaseState]
	probes  *tasks[connection]
}

// pass is one reconcile of a workspace.
type pass struct {
	*reconciler
	workspace
	cluster logicalcluster.Name
	// unbinding says that kcp is deleting all of the workspace's objects.
	unbinding    bool
	approved     map[string]*approval
	client       client.Client
	organization organization
	// compiled and reached are what the pass has found of PluginDefinitions and Clusters.
	compiled map[string]result[*plugin.Definition]
	reached  map[string]*result[connection]
}

func (r *reconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return reconcile.Result{}, err
	}
	objects, err := readWorkspace(ctx, cl.GetClient())
	if err != nil {
		return reconcile.Result{}, err
	}
	cluster := logicalcluster.Name(req.ClusterName)
	membership := r.members.Membership(cluster)
	p := &pass{
		reconciler: r, workspace: objects, cluster: cluster, unbinding: membership == nil || membership.Deleting,
		approved: r.approvals.all(), client: cl.GetClient(), organization: r.organizations.of(cluster),
		compiled: map[string]result[*plugin.Definition]{}, reached: map[string]*result[connection]{},
	}
	defer r.prune(cluster)
	// Each kind comes after those that it refers to.
	return reconcile.Result{}, errors.Join(
		p.syncAdminDefinitions(ctx), each(ctx, p.adminPlugins, p.syncAdminPlugin),
		each(ctx, p.definitions, p.syncDefinition), each(ctx, p.clusters, p.syncCluster),
		each(ctx, p.plugins, p.syncPlugin), each(ctx, p.presets, p.syncPreset),
	)
}

func each[T any](ctx context.Context, objects map[string]T, sync func(context.Context, T) error) error {
	var errs []error
	for _, obj := range objects {
		errs = append(errs, sync(ctx, obj))
	}
	return errors.Join(errs...)
}

func (r *reconciler) prune(cluster logicalcluster.Name) {
	r.jobs.prune(cluster)
	r.probes.prune(cluster)
}

func (r *reconciler) setMember(cluster logicalcluster.Name, membership *kcpapi.Binding) {
	if membership == nil {
		r.prune(cluster)
	}
	r.queue.Enqueue(cluster)
}

// live returns a reader that asks kcp about a workspace.
func (r *reconciler) live(ctx context.Context, cluster logicalcluster.Name) (client.Reader, error) {
	cl, err := r.mgr.GetCluster(ctx, multicluster.ClusterName(cluster))
	if err != nil {
		return nil, err
	}
	return cl.GetAPIReader(), nil
}

func isDeleted(obj client.Object) bool { return obj.GetDeletionTimestamp() != nil }

func hasFinalizer(obj client.Object) bool {
	return controllerutil.ContainsFinalizer(obj, plugins.Finalizer)
}

// save makes one write for what differs between an object and its edited copy: the
// finalizer, or else the status. The event of that write brings the pass for the rest.
func (p *pass) save(ctx context.Context, old, next client.Object, wantsFinalizer bool) error {
	if wantsFinalizer != hasFinalizer(old) && (!wantsFinalizer || !isDeleted(old)) {
		edited := old.DeepCopyObject().(client.Object)
		controllerutil.RemoveFinalizer(edited, plugins.Finalizer)
		if wantsFinalizer {
			controllerutil.AddFinalizer(edited, plugins.Finalizer)
		}
		return status.PatchMetadata(ctx, p.client, old, edited)
	}
	return status.Patch(ctx, p.client, old, next)
}

// The writes of objects that the controller makes itself.

func create(ctx context.Context, c client.Client, obj client.Object) error {
	status.Count(status.KindOf(obj), "create")
	return status.UnlessStale(c.Create(ctx, obj))
}

func update(ctx context.Context, c client.Client, obj client.Object) error {
	status.Count(status.KindOf(obj), "update")
	return status.UnlessStale(c.Update(ctx, obj))
}
