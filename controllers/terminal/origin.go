package terminal

import (
	"cmp"
	"context"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

// Platform Mesh's portal writes its user's OIDC subject into one of these.
const (
	ownerAnnotation      = "kcp.io/user-info"
	olderOwnerAnnotation = "kcp.io/creator"
)

// origin says where Terminals come from.
type origin struct {
	terminals fleet.Source
	// trim prepares each for the cache.
	trim     func(*terminal.Terminal)
	tenants  feed.Config
	platform logicalcluster.Name
}

// openSplit is for Souk's own export, whose webhooks record each creator.
func openSplit(ctx context.Context, mgr manager.Manager, opts *Options, r *registry) (o origin, err error) {
	o = origin{terminals: fleet.Source{Config: mgr.GetConfig(), Slice: opts.Slice}, trim: fleet.DropLastApplied[*terminal.Terminal]}
	o.tenants.TenantSlice = opts.TenantSlice
	if o.tenants.Core, err = service.LoadCoreConfig(opts.CoreKubeconfig); err != nil {
		return o, err
	}
	if o.platform, err = service.ReadPlatform(ctx, mgr.GetConfig()); err != nil {
		return o, err
	}
	return o, addWebhooks(mgr, opts.WebhookAddress, r)
}

// openInPlace is for Platform Mesh's export, whose schema has no creator. A client can name any owner
// there, but gains nothing by it: the agent lets in only that user, and the shell acts with their token.
func openInPlace(ctx context.Context, mgr manager.Manager, opts *Options, _ *registry) (origin, error) {
	old, err := opts.Unsplit.Open(mgr.GetConfig())
	if err != nil {
		return origin{}, err
	}
	// Tenants only lend their paths, so terminals do not wait for them.
	tenants := *old
	tenants.Slice, tenants.Optional, tenants.Dispensable = unsplit.ExportName, true, true
	o := origin{terminals: old.Source, tenants: feed.Config{TenantSlice: opts.TenantSlice, Unsplit: &tenants}, trim: func(t *terminal.Terminal) {
		fleet.DropLastApplied(t)
		t.Spec.Creator = terminal.Identity{Username: cmp.Or(t.Annotations[ownerAnnotation], t.Annotations[olderOwnerAnnotation])}
	}}
	o.platform, err = old.Cluster(ctx)
	return o, err
}
