package session

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Namespace holds the records, in the core workspace.
const Namespace = "souk-portal"

const (
	ownerLabel       = "portal.platform-mesh.io/owner"
	expiryAnnotation = "portal.platform-mesh.io/expiry"
	dataKey          = "sealed"
	draftsSecret     = "drafts"
	sweepInterval    = 10 * time.Second
)

// Secrets keeps each record as a Secret in kcp, and tells its store of them all.
type Secrets struct {
	await.FirstSync
	Store  *Store
	config *rest.Config
	client client.Client
}

// NewSecrets takes the portal's own credentials.
func NewSecrets(config *rest.Config, issuers Issuers) (s *Secrets, err error) {
	s = &Secrets{FirstSync: await.NewFirstSync("the sessions have not been read; --kubeconfig must be the one that `souk install portal` writes"), config: config}
	s.Store = NewStore(s, issuers)
	s.client, err = kcpclient.New(config)
	return s, err
}

// Start runs until ctx ends.
func (s *Secrets) Start(ctx context.Context) error {
	go wait.UntilWithContext(ctx, s.Store.Sweep, sweepInterval)
	kind := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
	return follow.Kind(ctx, s.config, kind, follow.Options{Namespace: Namespace, Synced: s.MarkSynced}, func(secret *metav1.PartialObjectMetadata, exists bool) {
		if expiry, err := time.Parse(time.RFC3339Nano, secret.Annotations[expiryAnnotation]); err == nil {
			s.Store.Observe(Record{Name: secret.Name, Version: secret.ResourceVersion, Owner: secret.Labels[ownerLabel], Expiry: expiry}, exists)
		}
	})
}

func secretNamed(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name}}
}

// Create implements Records.
func (s *Secrets) Create(ctx context.Context, record Record, sealed []byte) (string, error) {
	secret := secretNamed(record.Name)
	secret.Labels, secret.Annotations = map[string]string{ownerLabel: record.Owner}, map[string]string{expiryAnnotation: record.Expiry.UTC().Format(time.RFC3339Nano)}
	secret.Data = map[string][]byte{dataKey: sealed}
	err := s.client.Create(ctx, secret)
	return secret.ResourceVersion, err
}

// Get implements Records.
func (s *Secrets) Get(ctx context.Context, name string) ([]byte, string, error) {
	secret := secretNamed(name)
	err := s.client.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	return secret.Data[dataKey], secret.ResourceVersion, err
}

// Update implements Records.
func (s *Secrets) Update(ctx context.Context, name, version string, sealed []byte) (string, error) {
	secret := secretNamed(name)
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]string{"resourceVersion": version}, "data": map[string][]byte{dataKey: sealed}})
	err := s.client.Patch(ctx, secret, client.RawPatch(types.MergePatchType, patch))
	return secret.ResourceVersion, err
}

// Delete implements Records.
func (s *Secrets) Delete(ctx context.Context, name string) error {
	return client.IgnoreNotFound(s.client.Delete(ctx, secretNamed(name)))
}

// DraftKey returns the key with which a user's browser encrypts its drafts. It follows from a Secret that the first sign-in makes.
func (s *Secrets) DraftKey(ctx context.Context, identity string) ([]byte, error) {
	key, _, err := s.Get(ctx, draftsSecret)
	if apierrors.IsNotFound(err) {
		secret := secretNamed(draftsSecret)
		secret.Data = map[string][]byte{dataKey: []byte(rand.Text())}
		if err = client.IgnoreAlreadyExists(s.client.Create(ctx, secret)); err == nil {
			key, _, err = s.Get(ctx, draftsSecret)
		}
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(identity))
	return mac.Sum(nil), err
}
