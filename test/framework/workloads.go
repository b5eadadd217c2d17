package framework

import (
	"context"
	"fmt"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

func rolledOut(d *appsv1.Deployment) client.Patch {
	return MergePatch(fmt.Sprintf(`status: {observedGeneration: %d, replicas: %d, updatedReplicas: %[2]d, readyReplicas: %[2]d, availableReplicas: %[2]d,
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`, d.Generation, *d.Spec.Replicas))
}

// RouteStatus is what a Gateway would write.
func RouteStatus(route *gatewayv1.HTTPRoute, accepted metav1.ConditionStatus, reason string) client.Patch {
	parent := route.Spec.ParentRefs[0]
	return MergePatch(fmt.Sprintf(`status: {parents: [{parentRef: {name: %s, namespace: %s}, controllerName: example.com/gateway,
  conditions: [{type: Accepted, status: %q, reason: %s, message: "", lastTransitionTime: "2030-01-01T00:00:00Z"}]}]}`, parent.Name, *parent.Namespace, accepted, reason))
}

// Workloads plays a cluster's controllers and its Gateway: it calls each Deployment rolled out, and each route accepted.
type Workloads struct {
	cluster *RuntimeCluster
	held    sync.Map
}

// RunWorkloads does so for an ordered container.
func (c *RuntimeCluster) RunWorkloads() *Workloads {
	w := &Workloads{cluster: c}
	ctx, stop := context.WithCancel(context.Background())
	DeferCleanup(stop)
	go wait.UntilWithContext(ctx, w.play, 200*time.Millisecond)
	return w
}

func (w *Workloads) play(ctx context.Context) {
	var (
		deployments appsv1.DeploymentList
		routes      gatewayv1.HTTPRouteList
	)
	_, _ = w.cluster.List(ctx, &deployments), w.cluster.List(ctx, &routes)
	for _, d := range deployments.Items {
		if _, held := w.held.Load(d.Name); !held && (d.Status.ObservedGeneration != d.Generation || d.Status.AvailableReplicas != *d.Spec.Replicas) {
			_ = w.cluster.Status().Patch(ctx, &d, rolledOut(&d))
		}
	}
	for _, route := range routes.Items {
		if len(route.Status.Parents) == 0 {
			_ = w.cluster.Status().Patch(ctx, &route, RouteStatus(&route, metav1.ConditionTrue, "Accepted"))
		}
	}
}

// Hold leaves a Deployment's status alone, until the function that it returns is called.
func (w *Workloads) Hold(name string) (release func()) {
	w.held.Store(name, true)
	return func() { w.held.Delete(name) }
}

// StuckPod gives a Deployment of Souk's a pod with a status, which is written as YAML.
func (c *RuntimeCluster) StuckPod(name, status string) *corev1.Pod {
	GinkgoHelper()
	pod := c.AdmitPod(name)
	pod.ObjectMeta = metav1.ObjectMeta{Name: name, Labels: Must(Fetch[appsv1.Deployment](c.System(), name)()).Spec.Template.Labels}
	Expect(c.System().Create(Ctx, pod)).To(Succeed())
	Expect(c.Status().Patch(Ctx, pod, MergePatch("status: "+status))).To(Succeed())
	return pod
}
