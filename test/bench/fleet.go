package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/internal/plugins/plugin"
	"github.com/souk-project/souk/internal/ui/authors"
)

const (
	builders = 8
	// kcp makes a tree of workspaces faster than a flat list.
	childrenEach = 24
	authorEvery  = 5
)

// workspace is the admin's client for one that AcmeAdmin administers.
type workspace struct {
	*install.Workspace
	cluster logicalcluster.Name
}

// each does numbered jobs, some at a time, and shows how far it is.
func (b *bench) each(ctx context.Context, what string, from, to int, job func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(builders)
	var done atomic.Int64
	for i := from; i < to; i++ {
		group.Go(func() error {
			if err := job(ctx, i); err != nil {
				return err
			}
			if n := int(done.Add(1)); n%50 == 0 || n == to-from {
				b.progress("%s: %d of %d", what, from+n, to)
			}
			return nil
		})
	}
	return group.Wait()
}

func (b *bench) newWorkspace(ctx context.Context, path logicalcluster.Path, kind tenancyv1alpha1.WorkspaceTypeReference) (*workspace, error) {
	w, err := localstack.EnsureOwned(ctx, b.root, path, kind, localstack.AcmeAdmin)
	if err != nil {
		return nil, err
	}
	cluster, err := kcpclient.Route(ctx, w.Config, path)
	return &workspace{w, cluster}, err
}

// create waits for a kind that was just bound.
func (w *workspace) create(ctx context.Context, objects ...client.Object) error {
	for _, obj := range objects {
		err := await.Until(ctx, obj.GetName()+" in "+w.Path.String(), func(ctx context.Context) error {
			err := client.IgnoreAlreadyExists(w.Create(ctx, obj))
			if apierrors.IsInvalid(err) {
				return await.GiveUp(err)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) bind(ctx context.Context, path logicalcluster.Path, name string) error {
	home := w.At(path)
	export, err := home.Export(ctx, name)
	if err != nil {
		return err
	}
	return w.Bind(ctx, path, export)
}

var uiWorkspace = localstack.Platform.Join(localstack.UIWorkspace)

func (b *bench) providerOf(export int) *workspace { return b.providers[export%b.sources] }

func emptyExport(i int) client.Object {
	return &apisv1alpha1.APIExport{ObjectMeta: metav1.ObjectMeta{Name: exportName(i)}}
}

// buildMarket makes the providers with their exports and pages, and the tenant that binds one export of each.
func (b *bench) buildMarket(ctx context.Context) (err error) {
	if b.root, err = install.Root(b.stack.Config(localstack.Admin, localstack.Root), authors.Kinds, plugin.Kinds); err != nil {
		return err
	}
	version, err := discovery.NewDiscoveryClientForConfigOrDie(b.root.Config).ServerVersion()
	if err != nil {
		return err
	}
	b.kcp, b.providers = "kcp "+version.GitVersion, make([]*workspace, b.sources)
	err = b.each(ctx, "Providers", 0, b.sources, func(ctx context.Context, i int) (err error) {
		if b.providers[i], err = b.newWorkspace(ctx, paths.ProvidersRoot.Join(fmt.Sprint("bench-", i)), localstack.ProviderType); err != nil {
			return err
		}
		if err := b.providers[i].bind(ctx, uiWorkspace, ui.ExportName); err != nil {
			return err
		}
		return b.providers[i].create(ctx, providerMetadata(), content(fmt.Sprint("pages-", i), map[string]string{ui.ContentForLabel: exportName(i), ui.EntityLabel: ui.EntityAccount}))
	})
	if err != nil {
		return err
	}
	if err := b.each(ctx, "Exports", 0, b.entries, func(ctx context.Context, i int) error { return b.providerOf(i).create(ctx, emptyExport(i)) }); err != nil {
		return err
	}
	if b.tenant, err = b.newWorkspace(ctx, localstack.Acme.Join("bench"), localstack.TenantType); err != nil {
		return err
	}
	b.tenants = []*workspace{b.tenant}
	return b.each(ctx, "Bindings", 0, b.sources, func(ctx context.Context, i int) error { return b.tenant.bind(ctx, b.providers[i].Path, exportName(i)) })
}

func (b *bench) publish(ctx context.Context) error {
	return b.each(ctx, "Offerings", 0, b.entries, func(ctx context.Context, i int) error { return b.providerOf(i).create(ctx, offering(i, 0)) })
}

// buildFleet withdraws the offerings first. Storing each in every tenant would take most of the run.
func (b *bench) buildFleet(ctx context.Context) error {
	if !slices.Contains(b.only, "fleet") && !slices.Contains(b.only, "watch") {
		return nil
	}
	err := b.each(ctx, "Withdrawing providers' offerings", 0, b.sources, func(ctx context.Context, i int) error {
		return b.providers[i].DeleteAllOf(ctx, &marketplace.Offering{})
	})
	if err != nil {
		return err
	}
	if !slices.Contains(b.only, "fleet") {
		return b.grow(ctx, b.workspaces)
	}
	var starts [2]map[string]usages
	for i, size := range []int{b.workspaces / 10, b.workspaces} {
		if err := b.grow(ctx, size); err != nil {
			return err
		}
		if starts[i], err = b.startups(ctx); err != nil {
			return err
		}
	}
	b.reportStartups(starts[1], starts[0])
	return nil
}

func (b *bench) grow(ctx context.Context, size int) error {
	from := len(b.tenants)
	b.tenants = append(b.tenants, make([]*workspace, size-from)...)
	err := b.each(ctx, "Tenants", from, size, func(ctx context.Context, i int) (err error) {
		path := paths.OrgsRoot.Join(fmt.Sprint("bench-", (i-1)/(childrenEach+1)))
		if (i-1)%(childrenEach+1) != 0 {
			// Another job may be making the parent at this moment.
			if _, err := b.root.Ensure(ctx, path, localstack.TenantType); err != nil {
				return err
			}
			path = path.Join(fmt.Sprint("team-", i))
		}
		b.tenants[i], err = b.newWorkspace(ctx, path, localstack.TenantType)
		return err
	})
	if err != nil || !slices.Contains(b.only, "fleet") {
		return errors.Join(err, b.settle(ctx))
	}
	authors := b.authors()
	err = b.each(ctx, "Authors", 0, len(authors), func(ctx context.Context, i int) error {
		err := authors[i].bind(ctx, uiWorkspace, ui.ExportName)
		for n := 0; n < b.contents && err == nil; n++ {
			err = authors[i].create(ctx, content(fmt.Sprint(ownContent, n), nil))
		}
		return err
	})
	return errors.Join(err, b.settle(ctx))
}

func (b *bench) authors() (authors []*workspace) {
	for i := 0; i < len(b.tenants); i += authorEvery {
		authors = append(authors, b.tenants[i])
	}
	return authors
}
