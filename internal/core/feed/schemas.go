package feed

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// ErrNoSchema says that an APIResourceSchema does not exist, or that another has taken its name.
var ErrNoSchema = errors.New("there is no such APIResourceSchema")

// Schema reads one of a provider's APIResourceSchemas. The catalog keeps only their names, as each can have a megabyte.
// The result must not be changed.
func (f *Feed) Schema(ctx context.Context, provider logicalcluster.Name, ref marketplace.SchemaReference) (*apisv1alpha1.APIResourceSchema, error) {
	key := schemaKey{provider, ref}
	if known := f.schemas.get(key); known != nil {
		return known, nil
	}
	c, err := f.providerReader(ctx, provider)
	if err != nil {
		return nil, err
	}
	stored := &apisv1alpha1.APIResourceSchema{}
	err = c.Get(ctx, client.ObjectKey{Name: ref.Name}, stored)
	switch gone := apierrors.IsNotFound(err) || (err == nil && stored.UID != ref.UID); {
	case gone && f.Catalog.HasSchema(provider, ref):
		// kcp also answers 404 while it loads an export's API.
		return nil, fmt.Errorf("kcp does not serve APIResourceSchema %s at the moment", ref.Name)
	case gone:
		return nil, fmt.Errorf("%s: %w", ref.Name, ErrNoSchema)
	case err != nil:
		return nil, fmt.Errorf("read APIResourceSchema %s: %w", ref.Name, err)
	}
	// The provider's labels and annotations, and the address of its conversion webhook, are not for tenants.
	public := &apisv1alpha1.APIResourceSchema{
		TypeMeta:   metav1.TypeMeta{APIVersion: apisv1alpha1.SchemeGroupVersion.String(), Kind: "APIResourceSchema"},
		ObjectMeta: metav1.ObjectMeta{Name: stored.Name, UID: stored.UID, CreationTimestamp: stored.CreationTimestamp},
		Spec:       stored.Spec,
	}
	if conversion := public.Spec.Conversion; conversion != nil {
		conversion.Webhook = nil
	}
	f.schemas.add(key, public)
	return public, nil
}

// SchemaOf is Schema for one of a listing's resources.
func (f *Feed) SchemaOf(ctx context.Context, l *catalog.Listing, resource schema.GroupResource) (*apisv1alpha1.APIResourceSchema, error) {
	ref, found := f.Catalog.SchemaOf(l, resource)
	if !found {
		return nil, ErrNoSchema
	}
	return f.Schema(ctx, l.Cluster(), ref)
}

func (f *Feed) providerReader(ctx context.Context, provider logicalcluster.Name) (client.Reader, error) {
	member, err := f.Providers.Get(ctx, multicluster.ClusterName(provider))
	switch {
	case errors.Is(err, multicluster.ErrClusterNotFound) && f.fallback != nil:
		return kcpclient.New(kcpclient.InWorkspace(f.fallback.Config, provider.Path()))
	case err != nil:
		return nil, err
	}
	return member.GetAPIReader(), nil
}

// maxCachedSchemas is in bytes of JSON.
const maxCachedSchemas = 32 << 20

type schemaKey struct {
	provider logicalcluster.Name
	marketplace.SchemaReference
}

// schemaCache keeps the schemas that were last used. None can change, so none gets stale.
type schemaCache struct {
	mu     sync.Mutex
	recent *lru.Cache
	size   int
}

type cachedSchema struct {
	schema *apisv1alpha1.APIResourceSchema
	size   int
}

func newSchemaCache() *schemaCache {
	c := &schemaCache{}
	c.recent = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) { c.size -= value.(cachedSchema).size })
	return c
}

func (c *schemaCache) get(key schemaKey) *apisv1alpha1.APIResourceSchema {
	known, _ := c.recent.Get(key)
	cached, _ := known.(cachedSchema)
	return cached.schema
}

func (c *schemaCache) add(key schemaKey, s *apisv1alpha1.APIResourceSchema) {
	size := budget.SizeOf(s, s.Spec)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Remove(key)
	c.recent.Add(key, cachedSchema{s, size})
	for c.size += size; c.size > maxCachedSchemas; {
		c.recent.RemoveOldest()
	}
}
