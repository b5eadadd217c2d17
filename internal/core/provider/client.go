package provider

import (
	"context"
	"fmt"
	"slices"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/spelling"
)

var leases = kcpclient.Group{Version: coordinationv1.SchemeGroupVersion, AddToScheme: coordinationv1.AddToScheme, Namespaced: []string{"Lease"}}

// Client is a provider's view of their workspace.
type Client struct {
	*install.Workspace
}

// Connect returns a client for the workspace that config points at.
func Connect(config *rest.Config) (*Client, error) {
	path, version, err := tenant.Enter(config)
	if err != nil {
		return nil, err
	}
	w, err := (&install.Workspace{Path: path, Version: version, Kinds: kcpclient.Core.With(leases)}).As(config)
	return &Client{w}, err
}

// Exports returns the workspace's APIExports.
func (c *Client) Exports(ctx context.Context) (exports []*marketplace.APIExport, _ error) {
	list := c.Version.NewExportList()
	if err := c.List(ctx, list); err != nil {
		return nil, fmt.Errorf("list the APIExports in %s: %w", c.Path, err)
	}
	items, err := meta.ExtractList(list)
	for _, item := range items {
		exports = append(exports, kcpapi.ExportOf(item.(client.Object)))
	}
	return exports, err
}

// Find returns the APIExport of a name, or else that of the Offering of that name.
func (c *Client) Find(ctx context.Context, name string) (*marketplace.APIExport, error) {
	exports, err := c.Exports(ctx)
	if err != nil {
		return nil, err
	}
	if export := exportNamed(exports, name); export != nil {
		return export, nil
	}
	var offering marketplace.Offering
	if c.Get(ctx, client.ObjectKey{Name: name}, &offering) == nil {
		name = offering.Spec.APIExportName
	}
	if export := exportNamed(exports, name); export != nil {
		return export, nil
	}
	var names []string
	for _, export := range exports {
		names = append(names, export.Name)
	}
	return nil, fmt.Errorf("%s has no APIExport %s%s", c.Path, name, spelling.Suggest(name, names))
}

func exportNamed(exports []*marketplace.APIExport, name string) *marketplace.APIExport {
	if i := slices.IndexFunc(exports, func(export *marketplace.APIExport) bool { return export.Name == name }); i >= 0 {
		return exports[i]
	}
	return nil
}

// schemasOf returns the schemas that an export names, and the resources whose schemas do not exist.
func (c *Client) schemasOf(ctx context.Context, export *marketplace.APIExport) (schemas []*apisv1alpha1.APIResourceSchema, missing []marketplace.ExportedResource, _ error) {
	for _, resource := range export.Spec.Resources {
		schema := &apisv1alpha1.APIResourceSchema{}
		switch err := c.Get(ctx, client.ObjectKey{Name: resource.Schema}, schema); {
		case apierrors.IsNotFound(err):
			missing = append(missing, resource)
		case err != nil:
			return nil, nil, fmt.Errorf("read APIResourceSchema %s: %w", resource.Schema, err)
		default:
			schemas = append(schemas, schema)
		}
	}
	return schemas, missing, nil
}
