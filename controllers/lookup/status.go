// Package lookup keeps the status of ClusterConfigs and ClientConfigs.
package lookup

import (
	"context"
	"errors"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/audience"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/lookup/directory"
)

// Add has a manager's leader write what a directory knows.
func Add(mgr manager.Manager, d *directory.Directory) error {
	controller := &fleet.Controller{Name: "lookup-status", Workers: 1}
	d.Subscribe(func(cluster logicalcluster.Name) { controller.Enqueue(cluster) })
	r := reconciler{d, d.Configs.Members.Manager(mgr)}
	return controller.Complete(r.mgr, r, d.Synced())
}

type reconciler struct {
	*directory.Directory
	mgr mcmanager.Manager
}

func (r reconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return reconcile.Result{}, err
	}
	var (
		c              = cl.GetClient()
		clusterConfigs lookup.ClusterConfigList
		clientConfigs  lookup.ClientConfigList
	)
	if err := errors.Join(c.List(ctx, &clusterConfigs), c.List(ctx, &clientConfigs)); err != nil {
		return reconcile.Result{}, err
	}
	rules := r.Configs.Refresh()
	clusters := r.Clusters(rules)
	var errs []error
	for i := range clusterConfigs.Items {
		config := &clusterConfigs.Items[i]
		next := config.DeepCopy()
		verdict, entries := r.clusterReady(config, rules, clusters)
		next.Status.ObservedGeneration, next.Status.EntryCount = config.Generation, int32(entries) //nolint:gosec // No platform has that many.
		verdict.Set(&next.Status.Conditions, lookup.ConditionReady, config.Generation)
		errs = append(errs, status.Patch(ctx, c, config, next))
	}
	for i := range clientConfigs.Items {
		config := &clientConfigs.Items[i]
		next := config.DeepCopy()
		next.Status.ObservedGeneration = config.Generation
		r.clientReady(config).Set(&next.Status.Conditions, lookup.ConditionReady, config.Generation)
		errs = append(errs, status.Patch(ctx, c, config, next))
	}
	return reconcile.Result{}, errors.Join(errs...)
}

func (r reconciler) clusterReady(config *lookup.ClusterConfig, rules *audience.Rules, clusters []directory.Cluster) (_ status.Verdict, entries int) {
	i := slices.IndexFunc(clusters, func(c directory.Cluster) bool { return c.Name == config.Name })
	switch why, isDuplicate := rules.Duplicates[config.Name]; {
	case !r.Configs.Counts(config) || i < 0 && !isDuplicate:
		return feed.Ignored, 0
	case isDuplicate:
		return status.False(lookup.ReasonDuplicate, "%s", why), 0
	case clusters[i].Catalog == nil:
		// An earlier replica may have reached it.
		return status.False(clusters[i].Reason, "%s", clusters[i].Message), int(config.Status.EntryCount)
	case clusters[i].Stale():
		return status.False(clusters[i].Reason, "%s", clusters[i].Message), len(clusters[i].Offered())
	default:
		return status.True(clusters[i].Reason, "%s", clusters[i].Message), len(clusters[i].Offered())
	}
}

func (r reconciler) clientReady(config *lookup.ClientConfig) status.Verdict {
	if !r.Configs.Counts(config) {
		return feed.Ignored
	}
	if _, err := r.Password(config); err != nil {
		return status.False(lookup.ReasonCredentialsUnusable, "%v.", err)
	}
	return status.True(lookup.ReasonAccepted, "The client can log in.")
}
