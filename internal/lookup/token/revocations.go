package token

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/follow"
)

const (
	// maxPerClient bounds what one client can have stored. A further logout ends all of its tokens instead.
	maxPerClient  = 1000
	sweepInterval = 5 * time.Minute
	// clockSlack keeps a revocation for replicas whose clocks are behind.
	clockSlack = 5 * time.Minute
)

// revocation is a ConfigMap named after the ID of a token or a credential.
type revocation struct {
	client string
	// Tokens that were issued up to issuedBy are void. After until, they all are anyway.
	issuedBy, until time.Time
}

// Revocations are the tokens that were ended early. All replicas follow them in kcp. It is a manager's runnable.
type Revocations struct {
	await.FirstSync
	config *rest.Config
	client client.Client

	mu   sync.RWMutex
	byID map[string]revocation
}

// NewRevocations takes credentials for the platform workspace.
func NewRevocations(config *rest.Config, c client.Client) *Revocations {
	return &Revocations{config: config, client: c, FirstSync: await.NewFirstSync("the revoked tokens have not been read"), byID: map[string]revocation{}}
}

// Start follows them, and deletes those that are no longer needed, until ctx ends.
func (r *Revocations) Start(ctx context.Context) error {
	go wait.JitterUntilWithContext(ctx, r.sweep, sweepInterval, 1, true)
	return follow.Kind(ctx, r.config, &corev1.ConfigMap{}, follow.Options{Namespace: Namespace, Synced: r.MarkSynced}, r.set)
}

func (r *Revocations) set(stored *corev1.ConfigMap, exists bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, stored.Name)
	if !exists {
		return
	}
	issuedBy, issuedErr := time.Parse(time.RFC3339Nano, stored.Data["issuedBy"])
	until, untilErr := time.Parse(time.RFC3339Nano, stored.Data["until"])
	// kcp puts a ConfigMap of its own into every namespace.
	if issuedErr == nil && untilErr == nil {
		r.byID[stored.Name] = revocation{stored.Data["client"], issuedBy, until}
	}
}

func (r *Revocations) covers(id string, issued time.Time) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	found, exists := r.byID[id]
	return exists && !issued.After(found.issuedBy)
}

// Has reports whether a token was revoked.
func (r *Revocations) Has(claims Claims, c Credential) bool {
	return r.covers(claims.ID, claims.Issued) || r.covers(c.ID(), claims.Issued)
}

// Token revokes one, and returns once this replica has heard of that. The others hear by the same event.
func (r *Revocations) Token(ctx context.Context, claims Claims, c Credential) error {
	if len(r.where(func(known revocation) bool { return known.client == c.Client })) >= maxPerClient {
		// It may have come from a replica whose clock is ahead.
		return r.Credential(ctx, c, time.Unix(0, max(time.Now().UnixNano(), claims.Issued.UnixNano())))
	}
	return r.store(ctx, claims.ID, revocation{c.Client, claims.Issued, claims.Expiry.Time()})
}

// Credential revokes all of its tokens up to a time, so that none comes back with an old password.
func (r *Revocations) Credential(ctx context.Context, c Credential, issuedBy time.Time) error {
	return r.store(ctx, c.ID(), revocation{c.Client, issuedBy, issuedBy.Add(MaxLifetime)})
}

func (r *Revocations) store(ctx context.Context, id string, next revocation) error {
	return await.Until(ctx, "the revocation to be stored", func(ctx context.Context) error {
		if r.covers(id, next.issuedBy) {
			return nil
		}
		stored := configMap(id)
		_, err := controllerutil.CreateOrUpdate(ctx, r.client, stored, func() error {
			// Another replica may have stored a later time.
			if known, _ := time.Parse(time.RFC3339Nano, stored.Data["issuedBy"]); known.Before(next.issuedBy) {
				stored.Data = map[string]string{"client": next.client, "issuedBy": next.issuedBy.UTC().Format(time.RFC3339Nano), "until": next.until.UTC().Format(time.RFC3339Nano)}
			}
			return nil
		})
		return cmp.Or(err, errors.New("its watch has not shown it"))
	})
}

func configMap(id string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: id}}
}

func (r *Revocations) where(matches func(revocation) bool) (ids []string) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for id, known := range r.byID {
		if matches(known) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (r *Revocations) sweep(ctx context.Context) {
	if !await.Closed(ctx, r.Synced()) {
		return
	}
	for _, id := range r.where(func(known revocation) bool { return time.Since(known.until) > clockSlack }) {
		if err := client.IgnoreNotFound(r.client.Delete(ctx, configMap(id))); err != nil {
			log.FromContext(ctx).Error(err, "Cannot delete an old revocation yet")
			return
		}
	}
}
