package modules

import (
	"context"
	"errors"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/kit/status"
)

// reconciler checks all definitions and settings of a workspace at once, and is the only writer of their status.
type reconciler struct {
	mgr      mcmanager.Manager
	platform *install.Platform
	store    moduleclient.Client
	workers  *workers
}

func (r *reconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return reconcile.Result{}, err
	}
	if logicalcluster.Name(req.ClusterName) != r.platform.Cluster {
		return reconcile.Result{}, r.disregard(ctx, cl.GetClient())
	}
	return reconcile.Result{}, r.resolve(ctx, cl.GetClient())
}

// resolve reads from kcp and not from the cache, which could lack the last accepted settings, or a definition that came with them.
func (r *reconciler) resolve(ctx context.Context, c client.Client) error {
	p, err := r.store.Read(ctx)
	if err != nil {
		return err
	}
	states, err := r.platform.States(ctx)
	if err != nil {
		return err
	}
	targets := map[string]target{}
	clear(p.Running)
	for name, state := range states {
		targets[name] = (target{})
		if state != install.Off {
			p.Running.Insert(name)
		}
	}
	decisions := p.Resolve(ctx)
	if ctx.Err() != nil {
		// The checks were cut short.
		return ctx.Err()
	}
	for name, decision := range decisions {
		targets[name] = targetOf(*decision, p.Settings[name], states)
	}
	outcomes := r.workers.setTargets(targets)

	var errs []error
	for name, old := range p.Definitions {
		errs = append(errs, writeDefinition(ctx, c, old, definitionStatus(old, decisions[name], outcomes[name])))
	}
	for name, old := range p.Settings {
		errs = append(errs, writeSettings(ctx, c, old, settingsStatus(old, decisions[name], outcomes[name])))
	}
	return errors.Join(errs...)
}

// disregard tells the objects in any other workspace that they count for nothing.
func (r *reconciler) disregard(ctx context.Context, c client.Client) error {
	p, err := moduleclient.Client{Client: c}.Read(ctx)
	errs, verdict := []error{err}, status.False(modules.ReasonWrongWorkspace, "%s", wrongWorkspace(r.platform.Path))
	for _, old := range p.Definitions {
		next := old.Status.DeepCopy()
		next.ObservedGeneration = old.Generation
		setAll(&next.Conditions, old.Generation, verdict, modules.ConditionAccepted, modules.ConditionReady)
		errs = append(errs, writeDefinition(ctx, c, old, next))
	}
	for _, old := range p.Settings {
		errs = append(errs, writeSettings(ctx, c, old, refused(old, modules.VerdictError, verdict)))
	}
	return errors.Join(errs...)
}

func wrongWorkspace(platform logicalcluster.Path) string {
	return "This object has no effect here. Apply it in the platform workspace, " + platform.String() + "."
}

func writeDefinition(ctx context.Context, c client.Client, old *modules.ModuleDefinition, s *modules.ModuleDefinitionStatus) error {
	next := old.DeepCopy()
	next.Status = *s
	return status.Patch(ctx, c, old, next)
}

func writeSettings(ctx context.Context, c client.Client, old *modules.ModuleSettings, s *modules.ModuleSettingsStatus) error {
	if equality.Semantic.DeepEqual(&old.Status, s) {
		return nil
	}
	next := old.DeepCopy()
	next.Status = *s
	next.Status.LastCheckTime = new(metav1.Now())
	return status.Patch(ctx, c, old, next)
}
