package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

type reconciler struct {
	mgr        mcmanager.Manager
	admissions *admissions
	runtime    Runtime
	paths      *catalog.Catalog
	settings   func() Settings
	kcpURL     string
	kcpCA      []byte
	requeue    func(logicalcluster.Name, time.Time)
	origin     Origin
}

func (r *reconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return reconcile.Result{}, err
	}
	var list terminal.TerminalList
	if err := cl.GetClient().List(ctx, &list); err != nil {
		return reconcile.Result{}, err
	}
	// The oldest get the places within the limits.
	slices.SortFunc(list.Items, func(a, b terminal.Terminal) int { return budget.OldestFirst(&a, &b) })
	var errs []error
	for i := range list.Items {
		due, err := r.reconcileOne(ctx, cl.GetClient(), &list.Items[i])
		errs = append(errs, err)
		if !due.IsZero() {
			r.requeue(logicalcluster.Name(req.ClusterName), due)
		}
	}
	return reconcile.Result{}, errors.Join(errs...)
}

// reconcileOne returns when the clock alone calls for another pass, or zero.
func (r *reconciler) reconcileOne(ctx context.Context, c client.Client, t *terminal.Terminal) (time.Time, error) {
	if cleared, err := unsplit.ClearFinalizers(ctx, c, t); cleared {
		return time.Time{}, err
	}
	expiry := r.settings().Timeouts.expiry(t)
	if t.DeletionTimestamp != nil {
		expiry = time.Time{}
	} else if !expiry.IsZero() && !time.Now().Before(expiry) {
		return time.Time{}, status.Delete(ctx, c, t)
	}

	next := t.DeepCopy()
	next.Status.WorkspacePath = r.paths.PathOf(logicalcluster.From(t)).String()
	state, err := r.run(ctx, c, next)
	if state.Ended {
		return time.Time{}, status.Delete(ctx, c, t)
	}
	if err != nil && state.Phase == "" && t.Status.Phase == "" {
		state = Starting("The runtime does not take the terminal yet; the controller's log says why.")
	}
	if state.Phase != "" {
		r.describe(next, state)
		err = errors.Join(err, status.Patch(ctx, c, t, next))
	}
	return earliest(expiry, state.Recheck), err
}

// run gives a Terminal its workload, if it may have one, and notes that in its status.
func (r *reconciler) run(ctx context.Context, c client.Reader, t *terminal.Terminal) (State, error) {
	ready := cmp.Or(meta.FindStatusCondition(t.Status.Conditions, terminal.ConditionReady), &metav1.Condition{})
	switch {
	case t.DeletionTimestamp != nil:
		return State{Phase: terminal.PhaseTerminating, Reason: terminal.ReasonDeleted, Message: "The shell is gone. Only a finalizer keeps this object."}, nil
	case t.Spec.Creator.Username == "" && r.origin.InPlace():
		return Failed(terminal.ReasonNoCreator, "This Terminal has no owner. Delete it, and create it again with your OIDC subject in the annotation "+r.origin.OwnerAnnotations[0]+"."), nil
	case t.Spec.Creator.Username == "":
		return Failed(terminal.ReasonNoCreator, "This Terminal did not pass the admission webhook, so it has no creator. Delete it, and create it again."), nil
	case ready.Reason == terminal.ReasonLimitExceeded:
		return Failed(ready.Reason, ready.Message), nil
	}
	reread := func() *terminal.Terminal {
		var current terminal.Terminal
		if c.Get(ctx, client.ObjectKeyFromObject(t), &current) != nil {
			return nil
		}
		return &current
	}
	if err := r.admissions.admit(t, reread); err != nil {
		return Failed(terminal.ReasonLimitExceeded, fmt.Sprintf("This Terminal will not start, because %v. Then create it again.", err)), nil
	}

	// The UID is random and unique, and is the same however often this is tried.
	t.Status.SessionID, t.Status.PodName = string(t.UID), nameOf(t)
	return r.runtime.Ensure(ctx, Workload{Name: t.Status.PodName, SessionID: t.Status.SessionID, AllowOnline: r.settings().AllowOnline, Settings: protocol.Settings{
		Creator: t.Spec.Creator, BySubject: r.origin.InPlace(),
		// By its cluster's name, as a path can come to lead elsewhere.
		Server:      r.kcpURL + logicalcluster.From(t).Path().RequestPath(),
		CA:          r.kcpCA,
		Workspace:   t.Status.WorkspacePath,
		Deadline:    r.settings().Timeouts.deadline(t),
		IdleTimeout: r.settings().Timeouts.Idle,
	}})
}

func (r *reconciler) describe(t *terminal.Terminal, state State) {
	s, deadline := &t.Status, r.settings().Timeouts.deadline(t)
	s.Phase, s.CreatedBy, s.ObservedGeneration, s.ExpiresAt = state.Phase, t.Spec.Creator.Username, t.Generation, nil
	s.Conditions, s.NextReconcileTime = unsplit.WithoutSteps(s.Conditions), nil
	if !deadline.IsZero() && !r.origin.InPlace() {
		s.ExpiresAt = &metav1.Time{Time: deadline}
	}
	verdict := status.False
	if state.Phase == terminal.PhaseReady {
		verdict = status.True
	}
	verdict(state.Reason, "%s", state.Message).Set(&s.Conditions, terminal.ConditionReady, t.Generation)
}
