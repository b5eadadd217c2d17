package token

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/follow"
)

// Namespace holds the signing key and the revocations, in the platform workspace.
const Namespace = "souk-lookup"

const (
	keyName  = "signing-key"
	keySize  = 32
	keyRetry = time.Second
)

// SigningKey is the platform's, which every replica follows. Whichever misses it first makes a new one.
type SigningKey struct {
	config  *rest.Config
	client  client.Client
	current atomic.Pointer[[]byte]
}

// NewSigningKey takes credentials for the platform workspace.
func NewSigningKey(config *rest.Config, c client.Client) *SigningKey {
	return &SigningKey{config: config, client: c}
}

// Get fails while there is none.
func (k *SigningKey) Get() ([]byte, error) {
	if key := k.current.Load(); key != nil {
		return *key, nil
	}
	return nil, fmt.Errorf("the Secret %s/%s has not been read, or lacks a key of %d bytes; delete it to get a new one", Namespace, keyName, keySize)
}

// Start runs until ctx ends.
func (k *SigningKey) Start(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	read := make(chan struct{})
	group.Go(func() error {
		return follow.Kind(ctx, k.config, &corev1.Secret{}, follow.Options{Namespace: Namespace, Synced: func() { close(read) }}, k.set)
	})
	for await.Closed(ctx, read) && ctx.Err() == nil {
		if k.current.Load() == nil {
			k.create(ctx)
		}
		await.Sleep(ctx, keyRetry)
	}
	return group.Wait()
}

func (k *SigningKey) set(secret *corev1.Secret, exists bool) {
	switch {
	case secret.Name != keyName:
	case !exists || len(secret.Data["key"]) < keySize:
		k.current.Store(nil)
	default:
		k.current.Store(new(secret.Data["key"]))
	}
}

func (k *SigningKey) create(ctx context.Context) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: keyName}, Data: map[string][]byte{"key": make([]byte, keySize)}}
	_, _ = rand.Read(secret.Data["key"])
	err := k.client.Create(ctx, secret)
	if err != nil && !apierrors.IsAlreadyExists(err) && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot make a signing key yet; `souk install lookup` restores its namespace")
	}
}
