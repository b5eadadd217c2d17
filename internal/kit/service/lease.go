package service

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// A leader goes on for renewDeadline without kcp, which is more than a restart of its front-proxy takes. A standby waits for longer.
const (
	renewDeadline = 55 * time.Second
	leaseDuration = renewDeadline + 10*time.Second
	// leaseCalls is twice the time that one call may take.
	leaseCalls = 10 * time.Second
)

var errLeaseOver = errors.New("leader election lost: the lease has run out")

// lease ends the process at once if it finds that its time has run out, as after a freeze. client-go would lead for another renewDeadline.
type lease struct {
	resourcelock.Interface
	over await.Signal

	mu      sync.Mutex
	renewed time.Time
}

// elect has a manager hold a lease in kcp. The manager must also run what it returns.
func elect(config *rest.Config, name string, opts *manager.Options) (InEveryReplica, error) {
	host, _ := os.Hostname()
	identity := resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, kcpclient.SystemNamespace, name, identity, config, leaseCalls)
	l := &lease{Interface: lock, over: await.NewSignal()}
	opts.LeaderElectionResourceLockInterface, opts.LeaseDuration, opts.RenewDeadline = l, new(leaseDuration), new(renewDeadline)
	return func(ctx context.Context) error {
		select {
		case <-l.over:
			return errLeaseOver
		case <-ctx.Done():
			return nil
		}
	}, err
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(func() error { return l.Interface.Create(ctx, record) })
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(func() error { return l.Interface.Update(ctx, record) })
}

// write also refuses to release a lease that may be another's by now.
func (l *lease) write(send func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	start := time.Now()
	if !l.renewed.IsZero() && start.Sub(l.renewed) > leaseDuration {
		l.over.Send()
		return errLeaseOver
	}
	err := send()
	if err == nil {
		l.renewed = start
	}
	return err
}
