package catalog

import (
	"encoding/json"

	"github.com/kcp-dev/logicalcluster/v3"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// provider is what is known of one workspace through the provider export.
type provider struct {
	cluster logicalcluster.Name
	// membership is its Bound binding to that export. Without one, nothing else counts.
	membership *kcpapi.Binding
	metadata   map[string]*metadata
	offerings  map[string]*marketplace.Offering
	exports    map[string]*marketplace.APIExport
	schemas    map[string]*Schema
	// offered are by export. changed says that the listings have yet to follow them.
	offered map[string]*offer
	changed bool
}

// SetProvider records a workspace's Bound binding to the provider export; nil once it has none.
func (c *Catalog) SetProvider(cluster logicalcluster.Name, membership *kcpapi.Binding) {
	c.updateProvider(cluster, func(change *Change, p *provider) {
		p.membership = membership
		c.relistAll(change, p)
	})
}

// SetProviderMetadata records a ProviderMetadata; nil once it is gone.
func (c *Catalog) SetProviderMetadata(cluster logicalcluster.Name, name string, obj *marketplace.ProviderMetadata) {
	var next *metadata
	if obj != nil {
		next = &metadata{ProviderMetadata: obj, size: jsonSize(obj.Spec)}
	}
	c.updateProvider(cluster, func(change *Change, p *provider) {
		put(p.metadata, name, next)
		offers := p.offers()
		for exportName, export := range p.exports {
			if metadataName(export, offers[exportName]) == name {
				c.relist(change, p, exportName, offers[exportName])
			}
		}
	})
}

// SetOffering records an Offering; nil once it is gone.
func (c *Catalog) SetOffering(cluster logicalcluster.Name, name string, obj *marketplace.Offering) {
	c.updateProvider(cluster, func(change *Change, p *provider) {
		old := p.offerings[name]
		put(p.offerings, name, obj)
		delete(c.referring, cluster)
		for _, offering := range p.offerings {
			if len(referencesOf(offering.Spec)) > 0 {
				c.referring[cluster] = true
			}
		}
		offers := p.offers()
		for _, offering := range []*marketplace.Offering{old, obj} {
			if offering != nil {
				c.relist(change, p, offering.Spec.APIExportName, offers[offering.Spec.APIExportName])
			}
		}
	})
}

// SetExport records an APIExport; nil once it is gone.
func (c *Catalog) SetExport(cluster logicalcluster.Name, name string, obj *marketplace.APIExport) {
	c.updateProvider(cluster, func(change *Change, p *provider) {
		c.claims.countExport(change, cluster, obj, 1)
		c.claims.countExport(change, cluster, p.exports[name], -1)
		put(p.exports, name, obj)
		c.relist(change, p, name, p.offers()[name])
	})
}

// Schema is what is kept of an APIResourceSchema.
type Schema struct {
	marketplace.ExportedKind
	marketplace.SchemaReference
}

// SetSchema records an APIResourceSchema; nil once it is gone.
func (c *Catalog) SetSchema(cluster logicalcluster.Name, name string, schema *Schema) {
	c.updateProvider(cluster, func(change *Change, p *provider) {
		put(p.schemas, name, schema)
		offers := p.offers()
		for exportName, export := range p.exports {
			for _, resource := range export.Spec.Resources {
				if resource.Schema == name {
					c.relist(change, p, exportName, offers[exportName])
				}
			}
		}
	})
}

func (c *Catalog) updateProvider(cluster logicalcluster.Name, apply func(*Change, *provider)) {
	c.update(func(change *Change) {
		p := c.providers[cluster]
		if p == nil {
			p = &provider{
				cluster:   cluster,
				metadata:  map[string]*metadata{},
				offerings: map[string]*marketplace.Offering{},
				exports:   map[string]*marketplace.APIExport{},
				schemas:   map[string]*Schema{},
				offered:   map[string]*offer{},
			}
			c.providers[cluster] = p
		}
		apply(change, p)
		if p.changed {
			c.applyBudget(change, p)
		}
		change.Providers = append(change.Providers, cluster)
		if p.membership == nil && len(p.metadata)+len(p.offerings)+len(p.exports)+len(p.schemas) == 0 {
			delete(c.providers, cluster)
		}
	})
}

// offers returns the Offering that counts for each export: the oldest.
func (p *provider) offers() map[string]*marketplace.Offering {
	offers := make(map[string]*marketplace.Offering, len(p.offerings))
	for _, offering := range p.offerings {
		rival := offers[offering.Spec.APIExportName]
		if rival == nil || budget.OldestFirst(offering, rival) < 0 {
			offers[offering.Spec.APIExportName] = offering
		}
	}
	return offers
}

// metadataName returns the ProviderMetadata under which an export is offered, if it is.
func metadataName(export *marketplace.APIExport, offering *marketplace.Offering) string {
	if offering != nil {
		return offering.Spec.ProviderMetadataName
	}
	return export.Labels[marketplace.ContentForLabel]
}

func (c *Catalog) relistAll(change *Change, p *provider) {
	offers := p.offers()
	for name := range p.exports {
		c.relist(change, p, name, offers[name])
	}
}

// relist brings one export's offer up to date.
func (c *Catalog) relist(change *Change, p *provider, exportName string, offering *marketplace.Offering) {
	key := exportKey{p.cluster, exportName}
	var next *offer
	if export := p.exports[exportName]; p.membership != nil && export != nil && export.Status.IdentityHash != "" {
		if metadata := p.metadata[metadataName(export, offering)]; metadata != nil {
			path, _ := c.paths.Path(p.cluster)
			next = newOffer(key, path, export, metadata, offering, p.kinds(export), c.suspensionOf(p.cluster))
		}
	}
	if p.offered[exportName].equal(next) {
		return
	}
	put(p.offered, exportName, next)
	p.changed = true
	if next == nil {
		delete(c.listings, key)
		change.AllTenants = true
	}
}

func (p *provider) kinds(export *marketplace.APIExport) []marketplace.ExportedKind {
	var kinds []marketplace.ExportedKind
	for _, resource := range export.Spec.Resources {
		kind := marketplace.ExportedKind{Group: resource.Group, Resource: resource.Name}
		if known := p.schemas[resource.Schema]; known != nil {
			kind = known.ExportedKind
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

// mustJSON encodes API types, for which encoding cannot fail.
func mustJSON(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func jsonSize(v any) int {
	return len(mustJSON(v))
}
