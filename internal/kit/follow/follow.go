// Package follow watches objects in one workspace or cluster.
package follow

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Object watches the one object that has obj's kind, namespace and name, until
// ctx ends. It calls handle with each version, and with exists false on deletion.
func Object[T client.Object](ctx context.Context, cfg *rest.Config, obj T, handle func(obj T, exists bool)) error {
	return Kind(ctx, cfg, obj, Options{Namespace: obj.GetNamespace(), Fields: fields.OneTermEqualSelector("metadata.name", obj.GetName())}, handle)
}

// Options narrow what Kind watches. All are optional.
type Options struct {
	Namespace string
	Labels    labels.Selector
	Fields    fields.Selector
	// Synced is called once the objects of the first list have all been handled.
	Synced func()
}

// Kind is Object for all objects of a kind.
func Kind[T client.Object](ctx context.Context, cfg *rest.Config, kind T, opts Options, handle func(obj T, exists bool)) error {
	var namespaces map[string]cache.Config
	if opts.Namespace != "" {
		namespaces = map[string]cache.Config{opts.Namespace: {}}
	}
	c, err := cache.New(cfg, cache.Options{
		Scheme: kcpclient.Core.Scheme, Mapper: kcpclient.Core.Mapper,
		DefaultNamespaces: namespaces, DefaultLabelSelector: opts.Labels, DefaultFieldSelector: opts.Fields,
	})
	if err != nil {
		return fmt.Errorf("watch %T: %w", kind, err)
	}
	informer, err := c.GetInformer(ctx, kind)
	if err != nil {
		return fmt.Errorf("watch %T: %w", kind, err)
	}
	handler, err := informer.AddEventHandler(Handler(handle))
	if err != nil {
		return fmt.Errorf("watch %T: %w", kind, err)
	}
	if opts.Synced != nil {
		go func() {
			if await.Closed(ctx, handler.HasSyncedChecker().Done()) {
				opts.Synced()
			}
		}()
	}
	return c.Start(ctx)
}

// Handler turns an informer's three sorts of event into calls of one function.
func Handler[T client.Object](handle func(obj T, exists bool)) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { handle(obj.(T), true) },
		UpdateFunc: func(_, obj any) { handle(obj.(T), true) },
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			if last, ok := obj.(T); ok {
				handle(last, false)
			}
		},
	}
}
