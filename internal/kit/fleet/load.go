package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

const (
	loadTimeout = 10 * time.Second
	loadRetry   = 2 * time.Second
)

// loader is the part of a Budgeted that its fleet runs.
type loader interface {
	// load reads the missing objects. Its error is that of a read which may succeed later.
	load(context.Context, readFunc) error
	// run does so whenever some are missing.
	run(context.Context, readFunc)
}

// readFunc reads the object that a stub stands for. It returns nil if that cannot be had.
type readFunc func(ctx context.Context, stub client.Object) (client.Object, error)

func (b *Budgeted[T]) stubs() (stubs []T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.missing {
		stubs = append(stubs, e.object)
	}
	return stubs
}

func (b *Budgeted[T]) load(ctx context.Context, read readFunc) (err error) {
	for _, stub := range b.stubs() {
		whole, readErr := read(ctx, stub)
		err = cmp.Or(err, readErr)
		b.mu.Lock()
		// If it is newer than the stub, its event is on its way.
		if e := b.missing[keyOf(stub)]; e != nil && whole != nil && e.object.GetResourceVersion() == stub.GetResourceVersion() && whole.GetUID() == stub.GetUID() {
			whole.SetManagedFields(nil)
			DropLastApplied(whole)
			e.object = whole.(T)
			b.deliver(e)
		}
		b.mu.Unlock()
	}
	return err
}

func (b *Budgeted[T]) run(ctx context.Context, read readFunc) {
	for retry := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-b.wanted:
		case <-retry:
		}
		err := b.load(ctx, read)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot read an object that is within its workspace's budget")
		}
		if len(b.stubs()) > 0 {
			retry = time.After(loadRetry)
		}
	}
}

// readWhole lists the one object, as not every service may use the verb get.
func (f *Fleet) readWhole(ctx context.Context, stub client.Object) (client.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	gvk, err := apiutil.GVKForObject(stub, f.opts.Scheme.Scheme)
	if err != nil {
		return nil, err
	}
	list, err := f.opts.Scheme.New(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	if err != nil {
		return nil, err
	}
	member, err := f.Get(ctx, multicluster.ClusterName(logicalcluster.From(stub)))
	if err == nil {
		err = member.GetAPIReader().List(ctx, list.(client.ObjectList), client.MatchingFields{metav1.ObjectNameField: stub.GetName()})
	}
	// A workspace that has left, or withholds a claim, must not keep a process from starting.
	if err != nil && !errors.Is(err, multicluster.ErrClusterNotFound) && !kcpclient.IsAbsent(err) {
		return nil, fmt.Errorf("read %s %s in %s: %w", gvk.Kind, stub.GetName(), logicalcluster.From(stub), err)
	}
	items, err := meta.ExtractList(list)
	if len(items) == 0 {
		return nil, err
	}
	return items[0].(client.Object), nil
}

func (f *Fleet) loaders() (loaders []loader) {
	for _, kind := range f.opts.Kinds {
		if kind.loader != nil {
			loaders = append(loaders, kind.loader)
		}
	}
	return loaders
}
