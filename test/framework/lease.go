package framework

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// HoldLease leads a controller as "elsewhere", on a machine whose clock is off. The function that it returns stops that, and does not release the Lease.
func (w *Workspace) HoldLease(controller string, skew time.Duration) (crash func()) {
	GinkgoHelper()
	leases := Must(coordinationclient.NewForConfig(w.Config)).Leases(kcpclient.SystemNamespace)
	now := func() *metav1.MicroTime { return new(metav1.NewMicroTime(time.Now().Add(skew))) }
	Expect(client.IgnoreNotFound(leases.Delete(Ctx, controller, metav1.DeleteOptions{}))).To(Succeed())
	held := Must(leases.Create(Ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: controller},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("elsewhere"), LeaseDurationSeconds: new(int32(1)), RenewTime: now()},
	}, metav1.CreateOptions{}))

	leading, stop := context.WithCancel(Ctx)
	done := make(chan struct{})
	go func() {
		defer GinkgoRecover()
		defer close(done)
		wait.UntilWithContext(leading, func(context.Context) {
			held.Spec.RenewTime = now()
			held = Must(leases.Update(Ctx, held, metav1.UpdateOptions{}))
		}, time.Second)
	}()
	crash = func() {
		stop()
		<-done
	}
	DeferCleanup(crash)
	return crash
}
