package plugins

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/plugins/sandbox"
)

const (
	sweepInterval = 5 * time.Minute
	sweepWorkers  = 4
)

// sweeper uninstalls the releases on the runtime cluster that have no AdminPlugin. A tenant can remove a finalizer, and
// can delete anything while the module is off; neither may leave a release running, or get round a singleton.
type sweeper struct {
	*reconciler
	// namespaces has the empty one for a look at all.
	namespaces workqueue.TypedRateLimitingInterface[string]
	absences   absences
}

func newSweeper(r *reconciler) *sweeper {
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, sweepInterval)
	return &sweeper{reconciler: r, namespaces: workqueue.NewTypedRateLimitingQueue(limiter)}
}

func (s *sweeper) enqueue(namespace string) { s.namespaces.Add(namespace) }

func (s *sweeper) run(ctx context.Context) {
	if s.central == nil {
		return
	}
	context.AfterFunc(ctx, s.namespaces.ShutDown)
	s.enqueue(metav1.NamespaceAll)
	var workers sync.WaitGroup
	for range sweepWorkers {
		workers.Go(func() {
			for s.next(ctx) {
			}
		})
	}
	workers.Wait()
}

func (s *sweeper) next(ctx context.Context) bool {
	namespace, stopped := s.namespaces.Get()
	if stopped {
		return false
	}
	defer s.namespaces.Done(namespace)
	err := s.sweep(ctx, namespace)
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot remove all releases without an AdminPlugin yet", "namespace", namespace)
		s.namespaces.AddRateLimited(namespace)
		return true
	}
	s.namespaces.Forget(namespace)
	if namespace == metav1.NamespaceAll {
		s.namespaces.AddAfter(namespace, sweepInterval)
	}
	return true
}

func (s *sweeper) sweep(ctx context.Context, namespace string) error {
	revisions := &metav1.PartialObjectMetadataList{}
	revisions.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err := s.central.client.List(ctx, revisions, client.InNamespace(namespace), client.MatchingLabels{"owner": "helm", modules.PlatformLabel: s.platform.String()}, client.HasLabels{workspaceLabel})
	if err != nil {
		return err
	}
	unowned := map[types.NamespacedName]address{}
	for _, revision := range revisions.Items {
		if owner := ownerOf(revision.Labels); !s.isOwned(owner, revision.Labels["name"]) {
			unowned[types.NamespacedName{Namespace: revision.Namespace, Name: revision.Labels["name"]}] = owner
		}
	}
	if namespace == metav1.NamespaceAll {
		var owners []logicalcluster.Name
		for _, owner := range unowned {
			owners = append(owners, owner.cluster)
		}
		s.absences.note(owners, s.members.Members(), time.Now())
		for release := range unowned {
			s.enqueue(release.Namespace)
		}
		return nil
	}
	for release, owner := range unowned {
		err = errors.Join(err, s.remove(ctx, release, owner))
	}
	return err
}

// isOwned is false for an AdminPlugin that only has the name of one that is gone, until it is let in itself.
func (s *sweeper) isOwned(owner address, release string) bool {
	return slices.ContainsFunc(s.findAdminPlugins(byAddress, owner.String()), func(p *plugins.AdminPlugin) bool { return p.Status.Release.Name == release })
}

// remove looks again once it has the release to itself.
func (s *sweeper) remove(ctx context.Context, release types.NamespacedName, owner address) (err error) {
	at := s.centralTarget(owner, organization{}, release)
	stopped := s.slots.do(ctx, at.shares, func() {
		var gone bool
		gone, err = s.isGone(ctx, owner, release.Name)
		if gone {
			log.FromContext(ctx).Info("Uninstalling a release that has no AdminPlugin", "release", release.String(), "cluster", owner.cluster)
			_, err = s.runJob(ctx, at, sandbox.Job{Action: sandbox.Uninstall})
		}
	})
	return errors.Join(stopped, err)
}

func (s *sweeper) isGone(ctx context.Context, owner address, release string) (bool, error) {
	c, err := s.live(ctx, owner.cluster)
	if errors.Is(err, multicluster.ErrClusterNotFound) {
		return s.absences.isFinal(owner.cluster, time.Now()), nil
	} else if err != nil {
		return false, err
	}
	// A list, as kcp also answers a get with 404 while it loads an export's API.
	var live plugins.AdminPluginList
	if err := c.List(ctx, &live, client.MatchingFields{"metadata.name": owner.name}); err != nil {
		return false, err
	}
	return len(live.Items) == 0 || live.Items[0].Status.Release.Name != release, nil
}
