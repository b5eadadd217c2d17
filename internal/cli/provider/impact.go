package provider

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/compat"
	"github.com/souk-project/souk/internal/kit/kcpapi"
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
	// Workspaces is how many bind the export, and Asked how many of them have not granted all requests. Both are 0 if there is a CountErr.
	Workspaces, Asked int
	CountErr          error
}

// comparison is a release beside the export that it is to replace.
type comparison struct {
	Impact
	// live is nil for a first release.
	live *marketplace.APIExport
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
	compared.live = exportNamed(exports, compared.Export)
	if compared.live == nil {
		err := compared.fill(nil, release, c.Version)
		return compared, err
	}

	compared.Published = true
	old, missing, err := c.schemasOf(ctx, compared.live)
	if err != nil {
		return compared, err
	}
	if err := compared.fill(old, release, c.Version); err != nil {
		return compared, err
	}
	bindings, err := c.Consumers(ctx, compared.live)
	compared.Workspaces, compared.CountErr = len(bindings), err
	for _, binding := range bindings {
		if len(access.Unaccepted(compared.claims, binding)) > 0 {
			compared.Asked++
		}
	}
	compared.Breaks = append(compared.Breaks, compared.unchecked(missing, bindings)...)
	return compared, nil
}

// unchecked returns a break for each kind that tenants may have, and whose last schema is not known.
func (c *comparison) unchecked(missing []marketplace.ExportedResource, bindings []*kcpapi.Binding) (breaks []compat.Break) {
	const consequence = ", so nothing shows that tenants keep their data"
	for _, resource := range missing {
		if !slices.ContainsFunc(c.schemas, func(s *apisv1alpha1.APIResourceSchema) bool { return s.Name == resource.Schema }) {
			breaks = append(breaks, compat.Break{
				Resource: schema.GroupResource{Group: resource.Group, Resource: resource.Name},
				Message:  "the last release's APIResourceSchema " + resource.Schema + " does not exist" + consequence,
			})
		}
	}
	for _, s := range c.schemas {
		resource := compat.ResourceOf(s)
		exported := slices.ContainsFunc(c.live.Spec.Resources, func(r marketplace.ExportedResource) bool {
			return r.Group == resource.Group && r.Name == resource.Resource
		})
		if !exported && slices.ContainsFunc(bindings, func(b *kcpapi.Binding) bool { return slices.Contains(b.Resources, resource) }) {
			breaks = append(breaks, compat.Break{Resource: resource, Message: "some workspaces still have the kind from a release before the last" + consequence})
		}
	}
	return breaks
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
	for _, next := range release.Schemas {
		before := compat.Find(old, compat.ResourceOf(next))
		if before == nil {
			c.Added, c.schemas = append(c.Added, next.Spec.Names.Kind), append(c.schemas, next)
			continue
		}
		was, wasErr := contentOf(before)
		is, err := contentOf(next)
		if err := errors.Join(wasErr, err); err != nil {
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
	if release.export != nil {
		c.claims = asStored(version, release.export.Spec.PermissionClaims)
	}
	// A workspace that has accepted exactly the last release's claims is asked for these.
	agreeing := kcpapi.BindingOf(version.BindingTo("", "", &marketplace.APIExport{Spec: marketplace.APIExportSpec{PermissionClaims: granted}}))
	c.Requests = slices.DeleteFunc(access.Compare(c.claims, agreeing, nil), func(claim marketplace.ClaimStatus) bool { return !claim.Open })

	c.Breaks, err = compat.Check(old, c.schemas)
	return err
}
