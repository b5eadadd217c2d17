package kcpapi

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Follow watches the one object that has obj's kind, namespace and name, until
// ctx ends. It calls handle with each version, and with exists false on deletion.
func Follow[T client.Object](ctx context.Context, cfg *rest.Config, obj T, handle func(obj T, exists bool)) error {
	opts := cache.Options{DefaultFieldSelector: fields.OneTermEqualSelector("metadata.name", obj.GetName())}
	if namespace := obj.GetNamespace(); namespace != "" {
		opts.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	return follow(ctx, cfg, obj, opts, handle)
}

// FollowLabelled is Follow for all objects of a kind that a selector matches, in one namespace or in all.
func FollowLabelled[T client.Object](ctx context.Context, cfg *rest.Config, kind T, namespace string, selector labels.Selector, handle func(obj T, exists bool)) error {
	return follow(ctx, cfg, kind, cache.Options{DefaultLabelSelector: selector, DefaultNamespaces: map[string]cache.Config{namespace: {}}}, handle)
}

func follow[T client.Object](ctx context.Context, cfg *rest.Config, obj T, opts cache.Options, handle func(obj T, exists bool)) error {
	opts.Scheme, opts.Mapper = Scheme, Mapper
	c, err := cache.New(cfg, opts)
	if err != nil {
		return fmt.Errorf("watch %T %s: %w", obj, obj.GetName(), err)
	}
	informer, err := c.GetInformer(ctx, obj)
	if err != nil {
		return fmt.Errorf("watch %T %s: %w", obj, obj.GetName(), err)
	}
	if _, err := informer.AddEventHandler(Handler(handle)); err != nil {
		return fmt.Errorf("watch %T %s: %w", obj, obj.GetName(), err)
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
