package provider

import (
	"context"
	"errors"
	"slices"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// Options are what a provider can say beside the files. What is left empty stays as it is.
type Options struct {
	// Name is the APIExport's, and Provider the ProviderMetadata's.
	Name, Provider           string
	DisplayName, Description string
	Version, ReleaseNotes    string
	// AllowBreaking has the Offering accept the release's breaking changes.
	AllowBreaking bool
	// Open says whether everyone who is signed in may bind the export.
	Open *bool
}

// Plan is what it takes to publish a release.
type Plan struct {
	Impact
	// Steps are in the order of writing, so that nothing is listed before it works.
	Steps []Step
	// Open says that everyone may bind the export afterwards, by the ClusterRoleBinding that publishing keeps.
	Open bool

	offering string
	schemas  []string
}

// Plan works out the steps, and has kcp check each. It writes nothing.
func (c *Client) Plan(ctx context.Context, release *Release, opts Options) (*Plan, error) {
	listing, err := c.readListing(ctx)
	if err != nil {
		return nil, err
	}
	compared, err := c.compare(ctx, release, opts.Name)
	if err != nil {
		return nil, err
	}
	offering, metadata, err := listing.names(release, compared, opts.Provider, c.Path.Base())
	if err != nil {
		return nil, err
	}

	p := &planner{Client: c, release: release}
	for _, schema := range compared.schemas {
		p.schema(ctx, schema)
	}
	p.export(ctx, compared)
	open := p.bindRoles(ctx, compared.Export, opts.Open)
	p.ensure(ctx, marketplace.GroupVersion.WithKind(metadataKind), metadata, func(obj *object) {
		obj.merge(release.given[metadataKind])
		obj.setDefault(metadata, "spec", "displayName")
	})
	p.offering(ctx, offering, metadata, compared, opts)
	return &Plan{Impact: compared.Impact, Steps: p.steps, Open: open, offering: offering, schemas: compared.schemaNames()}, errors.Join(p.errs...)
}

// Changes returns the steps that write.
func (p *Plan) Changes() []Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(step Step) bool { return step.Action == Keep })
}
