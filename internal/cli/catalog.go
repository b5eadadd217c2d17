package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

// catalogOptions are the flags of an operator's command that reads the whole catalog.
type catalogOptions struct {
	platform string
	timeout  time.Duration
	unsplit  unsplit.Options
}

func (o *catalogOptions) addFlags(cmd *cobra.Command) {
	addPlatformFlag(cmd, &o.platform)
	cmd.Flags().DurationVar(&o.timeout, "timeout", 2*time.Minute, "How long to wait for the catalog, or 0 for no limit.")
	o.unsplit.AddFlags(cmd.Flags())
}

func addPlatformFlag(cmd *cobra.Command, platform *string) {
	cmd.Flags().StringVar(platform, "platform-workspace", install.DefaultPlatform, "The operator's workspace.")
}

func openPlatform(ctx context.Context, admin *rest.Config, platform string) (*install.Platform, error) {
	path := logicalcluster.NewPath(platform)
	if err := install.CheckPath("--platform-workspace", path); err != nil {
		return nil, err
	}
	return install.OpenPlatform(ctx, admin, path)
}

// readCatalog returns once the catalog is filled, and keeps it current until ctx ends.
func (o *catalogOptions) readCatalog(ctx context.Context, admin *rest.Config) (*catalog.Catalog, error) {
	platform, err := openPlatform(ctx, admin, o.platform)
	if err != nil {
		return nil, err
	}
	config := feed.Whole(platform.Core.Config)
	// An admin could confirm paths that the services cannot.
	config.Platform, config.NoRouting = platform.Cluster, true
	old, err := o.unsplit.Open(admin)
	if err != nil {
		return nil, err
	}
	f, err := feed.Open(old.Extend(config))
	if err != nil {
		return nil, err
	}
	failed := make(chan error, 1)
	go func() { failed <- f.Start(klog.NewContext(ctx, logr.Discard())) }()
	select {
	case <-f.Synced():
		return f.Catalog, nil
	case err := <-failed:
		return nil, fmt.Errorf("cannot read the catalog: %w", errors.Join(err, f.Ready()))
	}
}

func findListing(c *catalog.Catalog, name string) (*catalog.Listing, error) {
	var entries []marketplace.MarketplaceEntry
	byName := map[string]*catalog.Listing{}
	for _, listing := range c.All() {
		entries = append(entries, marketplace.MarketplaceEntry{ObjectMeta: listing.Available().Meta(), Spec: listing.Spec})
		byName[listing.Name] = listing
	}
	entry, err := tenant.Find(entries, name)
	if errors.Is(err, tenant.ErrNoMatch) {
		return nil, fmt.Errorf("nobody sees %q, as no provider offers an entry or export of that name; an Offering's conditions say why it is not listed", name)
	} else if err != nil {
		return nil, err
	}
	return byName[entry.Name], nil
}

// findWorkspace returns the logical cluster at a path that a flag or an argument gives.
func findWorkspace(ctx context.Context, admin *rest.Config, flag, path string) (logicalcluster.Name, error) {
	if err := install.CheckPath(flag, logicalcluster.NewPath(path)); err != nil {
		return "", err
	}
	cluster, err := kcpclient.Route(ctx, admin, logicalcluster.NewPath(path))
	if kcpclient.IsAbsent(err) {
		return "", fmt.Errorf("%s: there is no workspace %s, or you are not kcp's admin", flag, path)
	}
	return cluster, err
}
