// Package marketplace serves the catalog's entries at /services/marketplace.
package marketplace

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/core/login"
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

// Add runs the virtual workspace in a manager, on the catalog of a feed.
func Add(mgr manager.Manager, opts server.Options, followed feed.Config) error {
	host, err := server.Listen(opts)
	if err != nil {
		return err
	}
	followed.Logins = true
	f, err := feed.New(mgr, followed)
	if err != nil {
		return err
	}
	if f.Configs != nil {
		host.Publish("/services/marketplace"+login.Path, loginConfig(f))
	}
	return errors.Join(Serve(mgr, host, f), mgr.Add(host))
}

func loginConfig(f *feed.Feed) func(*http.Request) (any, error) {
	return func(req *http.Request) (any, error) {
		organization := req.URL.Query().Get("organization")
		if err := login.CheckOrganization(organization); err != nil {
			return nil, apierrors.NewBadRequest("organization: " + err.Error())
		}
		if f.Ready() != nil {
			return nil, server.RetryLater("the LoginConfigs have not been read")
		}
		return login.Resolve(f.Configs.Logins(), organization, f.KCP), nil
	}
}

// Serve puts a feed's catalog on a host.
func Serve(mgr manager.Manager, host *server.Host, f *feed.Feed) error {
	schema, err := config.Schema("core", "marketplaceentries")
	if err != nil {
		return err
	}
	routed, err := followRoute(mgr, f)
	if err != nil {
		return err
	}
	source := &source{catalog: f.Catalog}
	srv, err := host.Add(ForTenants(f, server.Config{
		Name: "marketplace", Schema: schema, Fields: []string{phaseField, lifecycleField}, Objects: source.objects, Ready: f.Ready, Route: routed, ProbeHeader: route.ProbeHeader,
		Subresources:   subresources(f),
		ReadOnlyAdvice: ", as entries follow from providers' Offerings; to uninstall one, use `souk marketplace uninstall`",
	}))
	if err != nil {
		return err
	}
	f.Catalog.Subscribe(func(change catalog.Change) {
		if change.AllTenants {
			srv.InvalidateAll()
		} else {
			srv.Invalidate(change.Tenants...)
		}
	})
	return nil
}

// followRoute returns what the controller has last recorded of the route. A service in place has none to follow.
func followRoute(mgr manager.Manager, f *feed.Feed) (func() server.Route, error) {
	if !f.HasCore() {
		return nil, nil
	}
	var record atomic.Pointer[route.Record]
	record.Store(&route.Record{})
	current := func() server.Route {
		r, membership := record.Load(), f.Tenants.Membership(f.Platform)
		if !r.Routed || membership == nil {
			return server.Route{}
		}
		return server.Route{Identity: membership.Identity, HasCopies: r.Copies.Kept()}
	}
	return current, mgr.Add(service.InEveryReplica(func(ctx context.Context) error {
		return follow.Object(ctx, f.KCP, route.Record{}.ConfigMap(), func(stored *corev1.ConfigMap, _ bool) { record.Store(new(route.RecordOf(stored))) })
	}))
}
