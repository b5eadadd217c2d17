package cli

import (
	"cmp"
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

type whyOptions struct {
	workspace, platform string
	timeout             time.Duration
	unsplit             unsplit.Options
}

func (m *marketplaceCommands) newWhy() *cobra.Command {
	var o whyOptions
	cmd := &cobra.Command{
		Use:   "why NAME",
		Short: "Tell an operator why a workspace does or does not see an entry",
		Long: `Reads the whole catalog and the TenantConfigs, as the marketplace's own services do, and explains their verdict.
It takes the credentials of kcp's admin, and must be able to reach the shards.`,
		Example: "  souk marketplace why databases.example.com --workspace root:orgs:acme",
		Args:    oneName,
	}
	cmd.Flags().StringVar(&o.workspace, "workspace", "", "Path of the workspace to ask about. Defaults to the kubeconfig's.")
	cmd.Flags().StringVar(&o.platform, "platform-workspace", install.DefaultPlatform, "The operator's workspace.")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 2*time.Minute, "How long to wait for the catalog, or 0 for no limit.")
	o.unsplit.AddFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		admin, err := m.kubeconfig.load()
		if err != nil {
			return err
		}
		_, current := kcpclient.SplitHost(admin.Host)
		workspace := logicalcluster.NewPath(cmp.Or(o.workspace, current.String()))
		if err := cmp.Or(install.CheckPath("--workspace", workspace), install.CheckPath("--platform-workspace", logicalcluster.NewPath(o.platform))); err != nil {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), o.timeout)
		defer cancel()
		c, err := o.readCatalog(ctx, admin)
		if err != nil {
			return err
		}
		cluster, err := kcpclient.Route(ctx, admin, workspace)
		if kcpclient.IsAbsent(err) {
			return fmt.Errorf("--workspace: there is no workspace %s", workspace)
		} else if err != nil {
			return err
		}
		listing, err := findListing(c, args[0])
		if err != nil {
			return err
		}
		sees, reasons := c.Explain(cluster, workspace, listing)
		say(cmd.OutOrStdout(), "%s %s %s, from %s.", workspace, map[bool]string{true: "sees", false: "does not see"}[sees], listing.Name,
			tenant.PathOf(&marketplace.MarketplaceEntry{Spec: listing.Spec}))
		for _, reason := range reasons {
			say(cmd.OutOrStdout(), "  %s", reason)
		}
		return nil
	}
	return cmd
}

// readCatalog returns once the catalog is filled, and keeps it current until ctx ends.
func (o *whyOptions) readCatalog(ctx context.Context, admin *rest.Config) (*catalog.Catalog, error) {
	admin.QPS = -1
	platform, err := install.OpenPlatform(ctx, admin, logicalcluster.NewPath(o.platform))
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
