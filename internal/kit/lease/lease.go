// Package lease tells whether a controller runs, by watching its Lease in kcp.
// It does not go by the times in a Lease, because another machine's clock wrote them.
package lease

import (
	"cmp"
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

const (
	// Turn is the most that a running replica needs to renew its Lease, or to take a free one. It tries every two to five seconds.
	Turn = 15 * time.Second
	poll = 500 * time.Millisecond
)

// Sighting is a Lease as it was read.
type Sighting struct {
	leases coordinationclient.LeaseInterface
	lease  *coordinationv1.Lease
}

// Read takes the configuration for the controller's workspace.
func Read(ctx context.Context, config *rest.Config, controller string) (*Sighting, error) {
	config = rest.CopyConfig(config)
	config.Timeout = cmp.Or(config.Timeout, Turn)
	c, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	s := &Sighting{leases: c.Leases(kcpclient.SystemNamespace)}
	s.lease, err = s.leases.Get(ctx, controller, metav1.GetOptions{})
	return s, err
}

// Holder is empty if the last leader has released the Lease.
func (s *Sighting) Holder() string { return ptr.Deref(s.lease.Spec.HolderIdentity, "") }

// Succession is the most that a standby needs to take the Lease, if its holder does not renew it.
func (s *Sighting) Succession() time.Duration {
	if s.Holder() == "" {
		return Turn
	}
	return Turn + time.Duration(ptr.Deref(s.lease.Spec.LeaseDurationSeconds, 0))*time.Second
}

// Changes reports whether anyone writes the Lease within a time, and takes up what they wrote.
func (s *Sighting) Changes(ctx context.Context, within time.Duration) (bool, error) {
	for end := time.Now().Add(within); time.Now().Before(end); {
		if !await.Sleep(ctx, poll) {
			return false, context.Cause(ctx)
		}
		next, err := s.leases.Get(ctx, s.lease.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if next.ResourceVersion != s.lease.ResourceVersion {
			s.lease = next
			return true, nil
		}
	}
	return false, nil
}
