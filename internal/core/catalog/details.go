package catalog

import (
	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// Cluster is that of the provider's workspace.
func (l *Listing) Cluster() logicalcluster.Name { return l.key.cluster }

// Named returns the listing of a name, whoever may see it, or nil.
func (c *Catalog) Named(name string) *Listing {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.set().all.byName[name]
}

// SchemaOf identifies the APIResourceSchema of one of a listing's resources, if that exists.
func (c *Catalog) SchemaOf(l *Listing, resource schema.GroupResource) (_ marketplace.SchemaReference, found bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	p := c.providers[l.key.cluster]
	for _, r := range l.Spec.APIExport.Spec.Resources {
		if p != nil && p.schemas[r.Schema] != nil && r.Group == resource.Group && r.Name == resource.Resource {
			return p.schemas[r.Schema].SchemaReference, true
		}
	}
	return marketplace.SchemaReference{}, false
}

// HasSchema reports whether a provider has this very APIResourceSchema.
func (c *Catalog) HasSchema(cluster logicalcluster.Name, ref marketplace.SchemaReference) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	p := c.providers[cluster]
	return p != nil && p.schemas[ref.Name] != nil && p.schemas[ref.Name].UID == ref.UID
}

// Examples returns those of a listing's Offering, once the controller has found that they fit the schemas.
func (c *Catalog) Examples(l *Listing) []marketplace.Example {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if p := c.providers[l.key.cluster]; p != nil {
		if offering := p.offers()[l.key.name]; offering != nil {
			valid := meta.FindStatusCondition(offering.Status.Conditions, marketplace.ConditionExamplesValid)
			if valid != nil && valid.Status == metav1.ConditionTrue && valid.ObservedGeneration == offering.Generation {
				return offering.Spec.Examples
			}
		}
	}
	return nil
}
