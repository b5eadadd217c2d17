package fleet

import (
	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// cachedBinding is all that the cache keeps of an APIBinding. There are many times as many of those as of anything else.
type cachedBinding struct {
	// Object is empty, and shared by all.
	client.Object
	binding *kcpapi.Binding
	version string
}

func (c *cachedBinding) GetName() string            { return c.binding.Name }
func (c *cachedBinding) GetResourceVersion() string { return c.version }

func (c *cachedBinding) GetAnnotations() map[string]string {
	return map[string]string{logicalcluster.AnnotationKey: c.binding.Cluster.String()}
}

// sharedExports is for how many exports the latest binding is remembered, for the next one to share memory with.
const sharedExports = 4096

// bindings returns the kind that tells who is a member.
func (s *shard) bindings() Kind {
	empty := s.fleet.opts.Version.NewBinding()
	kind := Watch(empty, func(obj client.Object) {
		KeepAnnotations(obj, kcpapi.IdentityAnnotation, marketplace.NarrowedAnnotation)
	}, func(cluster logicalcluster.Name, name string, obj client.Object) {
		s.onBinding(cluster, name, summaryOf(obj))
	})
	if trim := kind.trim; !s.fleet.opts.ReadsBindings {
		recent := lru.New(sharedExports)
		kind.trim = func(obj client.Object) client.Object {
			if _, seen := obj.(*cachedBinding); seen {
				return obj
			}
			binding := kcpapi.BindingOf(trim(obj))
			export := objectKey{binding.ExportCluster, binding.ExportName}
			if other, known := recent.Get(export); known {
				binding.Share(other.(*kcpapi.Binding))
			}
			recent.Add(export, binding)
			return &cachedBinding{empty, binding, obj.GetResourceVersion()}
		}
	}
	return kind
}

func summaryOf(obj client.Object) *kcpapi.Binding {
	switch obj := obj.(type) {
	case nil:
		return nil
	case *cachedBinding:
		return obj.binding
	default:
		return kcpapi.BindingOf(obj)
	}
}
