package provider

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/compat"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Impact is what a release does to the workspaces that have installed the last one.
type Impact struct {
	Export string
	// Published says that kcp has the export.
	Published bool
	// Added and Changed name kinds.
	Added, Changed []string
	Breaks         []compat.Break
	// Requests are the claims that ask for more than the last release did.
	Requests []marketplace.ClaimStatus
	// Dropped are the claims that it no longer has.
	Dropped []marketplace.ClaimReference
	// Workspaces is how many bind the export, and Asked how many of them have not granted all requests. Both are 0 if there is a CountErr.
	Workspaces, Asked int
	CountErr          error
}

// comparison is a release beside the export that it is to replace.
type comparison struct {
	Impact
	// live is nil for a first release.
	live *marketplace.APIExport
	// exports are all of the workspace's.
	exports []*marketplace.APIExport
	// old are the live export's schemas.
	old []*apisv1alpha1.APIResourceSchema
	// schemas are the release's. One that has not changed keeps its name.
	schemas []*apisv1alpha1.APIResourceSchema
	claims  []marketplace.PermissionClaim
}

// Diff returns the impact of a release. It only reads.
func (c *Client) Diff(ctx context.Context, release *Release, name string) (Impact, error) {
	compared, err := c.compare(ctx, release, name)
	return compared.Impact, err
}

// DiffFiles returns the impact of a release on the users of another. It needs no kcp.
func DiffFiles(old, next *Release) (Impact, error) {
	compared := comparison{live: old.export}
	err := compared.fill(old.Schemas, next, kcpapi.V1alpha2)
	return compared.Impact, err
}

func (c *Client) compare(ctx context.Context, release *Release, name string) (compared comparison, _ error) {
	exports, err := c.Exports(ctx)
	if err != nil {
		return compared, err
	}
	if compared.Export, err = exportName(release, name, exports); err != nil {
		return compared, err
	}
	compared.exports, compared.live = exports, exportNamed(exports, compared.Export)
	if compared.live == nil {
		err := compared.fill(nil, release, c.Version)
		return compared, err
	}

	compared.Published = true
	old, missing, err := c.schemasOf(ctx, compared.live)
	if err != nil {
		return compared, err
	}
	terms, err := c.terms(ctx, compared.Export)
	if err := cmp.Or(err, compared.fill(old, release, c.Version)); err != nil {
		return compared, err
	}
	var bindings []*kcpapi.Binding
	shards, err := c.Shards(ctx)
	if err == nil {
		err = c.eachBinding(ctx, compared.live, shards, func(b *kcpapi.Binding, _ string) { bindings = append(bindings, b) })
	}
	compared.Workspaces, compared.CountErr = len(bindings), err
	for _, binding := range bindings {
		if len(access.Unaccepted(compared.claims, binding, terms...)) > 0 {
			compared.Asked++
		}
	}
	inUse, err := c.resourcesInUse(ctx, compared, bindings)
	compared.Breaks = append(compared.Breaks, compared.unchecked(missing, inUse)...)
	return compared, err
}

// resourcesInUse returns those that tenants have. If their bindings cannot be read, it returns all that the workspace has another schema for.
func (c *Client) resourcesInUse(ctx context.Context, compared comparison, bindings []*kcpapi.Binding) (sets.Set[schema.GroupResource], error) {
	inUse := sets.New[schema.GroupResource]()
	for _, binding := range bindings {
		inUse.Insert(binding.Resources...)
	}
	if compared.CountErr == nil {
		return inUse, nil
	}
	return inUse, kcpclient.EachMetadata(ctx, c.Config, schemaKind.GroupVersion().WithResource("apiresourceschemas"), func(s *metav1.PartialObjectMetadata) {
		if _, resource, _ := strings.Cut(s.Name, "."); !compared.hasSchema(s.Name) {
			inUse.Insert(schema.ParseGroupResource(resource))
		}
	})
}

func (c *comparison) hasSchema(name string) bool {
	return slices.ContainsFunc(c.schemas, func(s *apisv1alpha1.APIResourceSchema) bool { return s.Name == name })
}

// unchecked returns a break for each kind that tenants may have, and whose last schema is not known.
func (c *comparison) unchecked(missing []marketplace.ExportedResource, inUse sets.Set[schema.GroupResource]) (breaks []compat.Break) {
	const consequence = ", so nothing shows that tenants keep their data"
	for _, resource := range missing {
		if !c.hasSchema(resource.Schema) {
			breaks = append(breaks, compat.Break{
				Resource: schema.GroupResource{Group: resource.Group, Resource: resource.Name},
				Message:  "the last release's APIResourceSchema " + resource.Schema + " does not exist" + consequence,
			})
		}
	}
	for _, s := range c.schemas {
		resource := compat.ResourceOf(s)
		if exportedAs(c.live, s) == nil && inUse.Has(resource) {
			breaks = append(breaks, compat.Break{Resource: resource, Message: "some workspaces may still have the kind from a release before the last" + consequence})
		}
	}
	return breaks
}

// exportedAs returns an export's entry for the resource of a schema, or nil.
func exportedAs(export *marketplace.APIExport, s *apisv1alpha1.APIResourceSchema) *marketplace.ExportedResource {
	for _, resource := range export.Spec.Resources {
		if resource.Group == s.Spec.Group && resource.Name == s.Spec.Names.Plural {
			return &resource
		}
	}
	return nil
}

// exportName refuses a default name under which the kinds would be exported twice. Tenants of one export cannot move to another with their objects.
func exportName(release *Release, name string, exports []*marketplace.APIExport) (string, error) {
	if release.export != nil && name != "" && name != release.export.Name {
		return "", fmt.Errorf("--name: %s has the APIExport %s; drop the flag, or rename that", release.files[exportKind], release.export.Name)
	}
	if release.export != nil {
		name = release.export.Name
	}
	if name != "" {
		return name, checkName("--name", name)
	}
	name, err := release.group()
	if err != nil || exportNamed(exports, name) != nil {
		return name, err
	}
	for _, export := range exports {
		for _, resource := range export.Spec.Resources {
			if exported := resource.Name + "." + resource.Group; release.files[exported] != "" {
				return "", fmt.Errorf("the APIExport %s already has %s; pass --name=%[1]s to release to its tenants, or --name=%[3]s for a separate export", export.Name, exported, name)
			}
		}
	}
	return name, nil
}

func checkName(flag, name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%s: %q must have only lower-case letters, digits, - and ., such as queues.example.com", flag, name)
	}
	return nil
}

// fill compares a release with the last one's schemas, and with the claims of the live export.
func (c *comparison) fill(old []*apisv1alpha1.APIResourceSchema, release *Release, version kcpapi.Version) (err error) {
	c.old = old
	for _, next := range release.Schemas {
		before := compat.Find(old, compat.ResourceOf(next))
		if before == nil {
			c.Added, c.schemas = append(c.Added, next.Spec.Names.Kind), append(c.schemas, next)
			continue
		}
		// A CRD cannot say which names are valid.
		next = next.DeepCopy()
		next.Spec.NameValidation = before.Spec.NameValidation
		was, wasErr := contentOf(before)
		is, err := contentOf(next)
		if err := errors.Join(wasErr, err, nameAfterContent(next)); err != nil {
			return err
		}
		if bytes.Equal(was, is) {
			c.schemas = append(c.schemas, before)
		} else {
			c.Changed, c.schemas = append(c.Changed, next.Spec.Names.Kind), append(c.schemas, next)
		}
	}

	var granted []marketplace.PermissionClaim
	if c.live != nil {
		granted = c.live.Spec.PermissionClaims
	}
	c.claims = granted
	if release.hasClaims {
		c.claims = asStored(version, release.export.Spec.PermissionClaims)
	}
	// A workspace that has accepted exactly the last release's claims is asked for these.
	agreeing := kcpapi.BindingOf(version.BindingTo("", "", &marketplace.APIExport{Spec: marketplace.APIExportSpec{PermissionClaims: granted}}))
	c.Requests = slices.DeleteFunc(access.Compare(c.claims, agreeing, nil), func(claim marketplace.ClaimStatus) bool { return !claim.Open })

	for _, claim := range granted {
		if !slices.ContainsFunc(c.claims, func(kept marketplace.PermissionClaim) bool { return kept.ClaimReference == claim.ClaimReference }) {
			c.Dropped = append(c.Dropped, claim.ClaimReference)
		}
	}

	c.Breaks, err = compat.Check(old, c.schemas)
	return err
}
