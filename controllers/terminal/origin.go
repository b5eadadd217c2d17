package terminal

import (
	"cmp"
	"context"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/client-go/rest"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/service"
)

// Origin says where Terminals come from.
type Origin struct {
	Terminals fleet.Source
	// Tenants gives workspaces their paths.
	Tenants  feed.Config
	Platform logicalcluster.Name
	// OwnerAnnotations are set for another project's export, whose schema has no creator. The first one that a Terminal has holds its owner's
	// OIDC subject. A client can name any owner, but gains nothing by it: the agent lets in only that user, and the shell acts with their token.
	OwnerAnnotations []string
}

// InPlace reports whether the controller stands in for that project's.
func (o Origin) InPlace() bool { return len(o.OwnerAnnotations) > 0 }

// Origin returns Souk's own export, whose webhooks record each creator. It needs the credentials for the UI workspace.
func (o *Options) Origin(ctx context.Context, own *rest.Config) (Origin, error) {
	core, err := service.LoadCoreConfig(o.CoreKubeconfig)
	if err != nil {
		return Origin{}, err
	}
	platform, err := service.ReadPlatform(ctx, own)
	return Origin{Terminals: fleet.Source{Config: own, Slice: o.Slice}, Tenants: feed.Config{Core: core, TenantSlice: o.TenantSlice}, Platform: platform}, err
}

// trim prepares a Terminal for the cache.
func (o Origin) trim(t *terminal.Terminal) {
	fleet.DropLastApplied(t)
	if !o.InPlace() {
		return
	}
	t.Spec.Creator = terminal.Identity{}
	for _, key := range o.OwnerAnnotations {
		t.Spec.Creator.Username = cmp.Or(t.Spec.Creator.Username, t.Annotations[key])
	}
}
