// Package kubernetes runs each agent as a Pod, with a NetworkPolicy, a Service and an HTTPRoute.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	terminalv1alpha1 "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/controllers/terminal"
	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/status"
)

// Runtime watches the whole namespace, so that an object which loses its labels is still seen.
type Runtime struct {
	opts   Options
	egress []networkingv1.NetworkPolicyEgressRule
	labels map[string]string
	client client.Client
	// policies says that each pod gets a NetworkPolicy.
	policies bool
}

// New adds the runtime's watches to a manager.
func New(ctx context.Context, mgr manager.Manager, opts Options, host terminal.Host) (*Runtime, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	r := &Runtime{opts: opts, labels: host.Labels, policies: !host.InPlace}
	kinds := []client.Object{&corev1.Pod{}, &corev1.Service{}, &gatewayv1.HTTPRoute{}}
	if r.policies {
		var err error
		if r.egress, err = opts.egress(ctx, host.KCPURL); err != nil {
			return nil, err
		}
		kinds = append(kinds, &networkingv1.NetworkPolicy{})
	}
	c, err := connect(opts)
	if err != nil {
		return nil, fmt.Errorf("--runtime-kubeconfig: %w", err)
	}

	var synced []toolscache.InformerSynced
	for _, kind := range kinds {
		informer, err := c.GetCache().GetInformer(ctx, kind)
		if meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("the runtime cluster needs the Gateway API's CRDs: %w", err)
		} else if err != nil {
			return nil, fmt.Errorf("--runtime-kubeconfig: %w", err)
		}
		if _, err := informer.AddEventHandler(follow.Handler(func(obj client.Object, _ bool) { host.Changed(obj.GetName()) })); err != nil {
			return nil, err
		}
		synced = append(synced, informer.HasSynced)
	}
	r.client = c.GetClient()
	return r, errors.Join(mgr.Add(c), mgr.AddReadyzCheck("runtime", func(*http.Request) error {
		for _, hasSynced := range synced {
			if !hasSynced() {
				return fmt.Errorf("the namespace %s of the runtime cluster has not been read", opts.Namespace)
			}
		}
		return nil
	}))
}

func connect(opts Options) (cluster.Cluster, error) {
	config, err := rest.InClusterConfig()
	if opts.Kubeconfig != "" {
		config, err = clientcmd.BuildConfigFromFlags("", opts.Kubeconfig)
	}
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), networkingv1.AddToScheme(scheme), gatewayv1.Install(scheme)); err != nil {
		return nil, err
	}
	return cluster.New(config, func(o *cluster.Options) {
		o.Scheme, o.Cache.DefaultNamespaces = scheme, map[string]cache.Config{opts.Namespace: {}}
	})
}

// Ensure creates what is missing, and undoes changes. A pod's spec stays as it was
// made, so that new settings end nobody's shell.
func (r *Runtime) Ensure(ctx context.Context, w terminal.Workload) (terminal.State, error) {
	named := metav1.ObjectMeta{Namespace: r.opts.Namespace, Name: w.Name}
	policy, pod := &networkingv1.NetworkPolicy{ObjectMeta: named}, &corev1.Pod{ObjectMeta: named}
	service, route := &corev1.Service{ObjectMeta: named}, &gatewayv1.HTTPRoute{ObjectMeta: named}
	podSpec, err := r.opts.podSpec(w)
	if err != nil {
		return terminal.State{}, err
	}

	// The policy comes first, so that no pod ever runs without one.
	for _, step := range []struct {
		kind string
		obj  client.Object
		set  func()
	}{
		{"NetworkPolicy", policy, func() { policy.Spec = policySpec(w, r.egress) }},
		{"Pod", pod, func() {
			if pod.UID == "" {
				pod.Spec = podSpec
			}
		}},
		{"Service", service, func() { setServiceSpec(&service.Spec, w.Name) }},
		{"HTTPRoute", route, func() { route.Spec = r.opts.routeSpec(w) }},
	} {
		if step.obj == policy && !r.policies {
			continue
		}
		_, err := controllerutil.CreateOrUpdate(ctx, r.client, step.obj, func() error {
			label(step.obj, r.labels)
			step.set()
			return nil
		})
		switch {
		case err == nil:
		case status.UnlessStale(err) == nil:
			return terminal.State{}, nil
		case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsNotFound(err) && step.obj.GetUID() == "":
			return failed("The runtime cluster refuses the "+step.kind, terminalv1alpha1.ReasonRefused, err.Error()), err
		default:
			return terminal.State{}, fmt.Errorf("write %s %s: %w", step.kind, w.Name, err)
		}
	}
	return stateOf(pod, route, r.opts.gateway(), time.Now()), nil
}

// Sweep deletes this runtime's objects that are not wanted. A policy stays until its pod is gone.
// What Platform Mesh's controller has left goes too, as its finalizers are cleared.
func (r *Runtime) Sweep(ctx context.Context, wanted func(name string) bool) error {
	var errs []error
	pods := map[string]bool{}
	lists := []client.ObjectList{&gatewayv1.HTTPRouteList{}, &corev1.ServiceList{}, &corev1.PodList{}}
	if r.policies {
		lists = append(lists, &networkingv1.NetworkPolicyList{})
	}
	for _, list := range lists {
		if err := r.client.List(ctx, list); err != nil {
			return err
		}
		items, err := meta.ExtractList(list)
		if err != nil {
			return err
		}
		for _, item := range items {
			obj := item.(client.Object)
			_, isOurs := obj.GetLabels()[workloadLabel]
			_, isLeftOver := obj.GetLabels()[unsplitLabel]
			_, isPolicy := obj.(*networkingv1.NetworkPolicy)
			if _, isPod := obj.(*corev1.Pod); isPod {
				pods[obj.GetName()] = true
			}
			if (isLeftOver || (isOurs && !wanted(obj.GetName()))) && obj.GetDeletionTimestamp() == nil && (!isPolicy || !pods[obj.GetName()]) {
				errs = append(errs, client.IgnoreNotFound(r.client.Delete(ctx, obj)))
			}
		}
	}
	return errors.Join(errs...)
}
