// Package lookup keeps the status of ClusterConfigs and ClientConfigs.
package lookup

import (
	"context"
	"errors"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/audience"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/lookup/directory"
)

// Add has a manager's leader write what a directory knows.
func Add(mgr manager.Manager, d *directory.Directory) error {
	controller := &fleet.Controller{Name: "lookup-status", Workers: 1, Reconcile: reconciler{d}.reconcile}
	d.Subscribe(func(cluster logicalcluster.Name) { controller.Enqueue(cluster) })
	return controller.Add(mgr, d.Configs.Members, d.Synced())
}

type reconciler struct{ *directory.Directory }

func (r reconciler) reconcile(ctx context.Context, cluster logicalcluster.Name, c client.Client) error {
	now := r.Configs.In(cluster)
	clusters := r.Clusters(now.Rules)
	var errs []error
	for _, config := range now.Clusters {
		next := config.DeepCopy()
		verdict, entries := r.judgeCluster(config, now.Rules, clusters)
		next.Status.ObservedGeneration, next.Status.EntryCount = config.Generation, int32(entries) //nolint:gosec // No platform has that many.
		if verdict.Set(&next.Status.Conditions, lookup.ConditionReady, config.Generation); !equality.Semantic.DeepEqual(next.Status, config.Status) {
			errs = append(errs, status.Patch(ctx, c, "ClusterConfig", config, next))
		}
	}
	for _, config := range now.Clients {
		next := config.DeepCopy()
		next.Status.ObservedGeneration = config.Generation
		if r.judgeClient(config).Set(&next.Status.Conditions, lookup.ConditionReady, config.Generation); !equality.Semantic.DeepEqual(next.Status, config.Status) {
			errs = append(errs, status.Patch(ctx, c, "ClientConfig", config, next))
		}
	}
	return errors.Join(errs...)
}

func (r reconciler) judgeCluster(config *lookup.ClusterConfig, rules *audience.Rules, clusters []directory.Cluster) (_ status.Verdict, entries int) {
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

func (r reconciler) judgeClient(config *lookup.ClientConfig) status.Verdict {
	if !r.Configs.Counts(config) {
		return feed.Ignored
	} else if _, err := r.Password(config); err != nil {
		return status.False(lookup.ReasonCredentialsUnusable, "%v.", err)
	}
	return status.True(lookup.ReasonAccepted, "It can log in.")
}
