// Package tenant finds, installs and uninstalls marketplace entries in one
// workspace. It acts with the user's own credentials, and no others.
package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Client is a user's view of one workspace.
type Client struct {
	// Workspace is as the kubeconfig names it.
	Workspace logicalcluster.Path
	// Stored says that entries are the slim copies in the workspace, as no virtual workspace was found.
	Stored bool

	// service is where entries come from.
	config, service *rest.Config
	version         kcpapi.Version
	kcp             client.Client
	entries         client.Client
}

// Connect returns a client for the workspace that config points at.
//
// Entries come from the virtual workspace at serviceURL. If that is empty, they
// come from /services/marketplace on kcp's host, or else from the workspace itself.
func Connect(ctx context.Context, config *rest.Config, serviceURL string) (*Client, error) {
	if u, err := url.Parse(serviceURL); serviceURL != "" && (err != nil || u.Scheme != "https" || u.Host == "") {
		return nil, fmt.Errorf("--marketplace-url: %q is not of the form https://HOST/services/marketplace", serviceURL)
	}
	base, _ := kcpclient.SplitHost(config.Host)
	c, err := OpenAt(config, cmp.Or(serviceURL, base+"/services/marketplace"))
	if err != nil || serviceURL != "" || servesEntries(ctx, c.service) {
		return c, err
	}
	c.Stored, c.service, c.entries = true, c.config, c.kcp
	return c, nil
}

// OpenAt returns a client whose entries come from the virtual workspace at a URL.
func OpenAt(config *rest.Config, serviceURL string) (*Client, error) {
	c, err := Open(config)
	if err != nil {
		return nil, err
	}
	c.service = kcpclient.At(c.config, strings.TrimRight(serviceURL, "/"), c.Workspace)
	c.entries, err = kcpclient.New(c.service)
	return c, err
}

// ErrKeptOut is in the error for a workspace that is closed to the user.
var ErrKeptOut = errors.New("you may not enter the workspace")

// Enter returns the workspace that config points at, and its version of kcp's API, if the user may enter it.
func Enter(config *rest.Config) (logicalcluster.Path, kcpapi.Version, error) {
	workspace, err := kcpclient.WorkspaceOf(config)
	if err != nil {
		return workspace, "", err
	}
	version, err := kcpapi.Detect(config)
	if kcpclient.IsAbsent(err) {
		err = fmt.Errorf("%w %s, or it does not exist", ErrKeptOut, workspace)
	}
	return workspace, version, err
}

// Open returns a client that reads no entries, for a caller who has them from elsewhere.
func Open(config *rest.Config) (c *Client, err error) {
	c = &Client{config: rest.CopyConfig(config)}
	c.config.QPS = -1
	if c.Workspace, c.version, err = Enter(c.config); err != nil {
		return nil, err
	}
	c.kcp, err = kcpclient.New(c.config)
	return c, err
}

func servesEntries(ctx context.Context, config *rest.Config) bool {
	c, err := discovery.NewDiscoveryClientForConfig(config)
	return err == nil && c.RESTClient().Get().AbsPath("/apis", marketplace.GroupVersion.String()).MaxRetries(0).Do(ctx).Error() == nil
}

// Entries returns the workspace's entries, by name.
func (c *Client) Entries(ctx context.Context) ([]marketplace.MarketplaceEntry, error) {
	var list marketplace.MarketplaceEntryList
	err := c.entries.List(ctx, &list)
	if c.Stored && apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the workspace %s does not bind the APIExport %s; bind it, or use a workspace of type tenant", c.Workspace, marketplace.TenantExportName)
	} else if err != nil {
		return nil, fmt.Errorf("list the entries of %s: %w", c.Workspace, err)
	}
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(marketplace.GroupVersion.WithKind("MarketplaceEntry"))
	}
	return list.Items, nil
}

// Entry returns one, by its name.
func (c *Client) Entry(ctx context.Context, name string) (*marketplace.MarketplaceEntry, error) {
	entry := &marketplace.MarketplaceEntry{}
	return entry, c.entries.Get(ctx, client.ObjectKey{Name: name}, entry)
}

// Bindings returns the workspace's APIBindings.
func (c *Client) Bindings(ctx context.Context) ([]*kcpapi.Binding, error) {
	return c.version.ListBindings(ctx, c.kcp)
}

// binding returns an APIBinding, or nil if it does not exist.
func (c *Client) binding(ctx context.Context, name string) (*kcpapi.Binding, error) {
	obj := c.version.NewBinding()
	if err := c.kcp.Get(ctx, client.ObjectKey{Name: name}, obj); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return kcpapi.BindingOf(obj), nil
}

// awaitEntry gives the marketplace a moment to show a change, so that the user's
// next command agrees with this one. The change is made either way.
func (c *Client) awaitEntry(ctx context.Context, name string, shows func(*marketplace.MarketplaceEntry) bool) {
	if c.entries == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	_ = await.Until(ctx, "the entry", func(ctx context.Context) error {
		entry, err := c.Entry(ctx, name)
		if err != nil {
			return await.GiveUp(err)
		}
		if !shows(entry) {
			return fmt.Errorf("its phase is %s", entry.Status.Phase)
		}
		return nil
	})
}
