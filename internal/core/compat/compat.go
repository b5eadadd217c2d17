// Package compat finds what a new release of an API would take from the tenants who use the old one. It does no I/O.
//
// kcp accepts any schema as the successor of another. It then erases each field that the new schema lacks at an
// object's next write, and refuses that write if the object is no longer valid.
//
// A change that cannot be proved harmless counts as breaking, such as another pattern or a new CEL rule.
package compat

import (
	"fmt"
	"slices"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Break is one change that loses data, or that makes a request fail which worked before.
type Break struct {
	Resource schema.GroupResource
	// Version is empty for a change to the whole kind, and Field for one to a whole version.
	Version, Field string
	Message        string
}

func (b Break) String() string {
	place := b.Resource.String()
	if b.Version != "" {
		place += "/" + b.Version
	}
	if b.Field != "" {
		place += " " + b.Field
	}
	return place + ": " + b.Message
}

// ResourceOf returns the resource that a schema describes.
func ResourceOf(s *apisv1alpha1.APIResourceSchema) schema.GroupResource {
	return schema.GroupResource{Group: s.Spec.Group, Resource: s.Spec.Names.Plural}
}

// Find returns the schema of a resource, or nil.
func Find(schemas []*apisv1alpha1.APIResourceSchema, resource schema.GroupResource) *apisv1alpha1.APIResourceSchema {
	if i := slices.IndexFunc(schemas, func(s *apisv1alpha1.APIResourceSchema) bool { return ResourceOf(s) == resource }); i >= 0 {
		return schemas[i]
	}
	return nil
}

// Check compares the schemas of two releases. The breaks are in the order of the old release's kinds and versions, and then of the fields' names.
func Check(old, next []*apisv1alpha1.APIResourceSchema) ([]Break, error) {
	var c checker
	for _, before := range old {
		c.resource, c.version, c.dataOnly = ResourceOf(before), "", false
		after := Find(next, c.resource)
		if after == nil {
			c.report("", "the kind is removed, so no new installation has it, and the present ones keep objects that nothing may serve")
			continue
		}
		if err := c.kind(before.Spec, after.Spec); err != nil {
			return nil, fmt.Errorf("read the schema of %s: %w", c.resource, err)
		}
	}
	return c.breaks, nil
}

// checker collects breaks, under the resource and version that it is at.
type checker struct {
	resource schema.GroupResource
	version  string
	breaks   []Break
	// parents are the next release's schemas of the objects and arrays around the value that it is at.
	parents []*props
	// dataOnly leaves out validations, for a version that no manifest uses yet.
	dataOnly bool
}

func (c *checker) report(field, format string, args ...any) {
	c.breaks = append(c.breaks, Break{c.resource, c.version, field, fmt.Sprintf(format, args...)})
}

func (c *checker) kind(old, next apisv1alpha1.APIResourceSchemaSpec) error {
	if old.Scope != next.Scope {
		c.report("", "the scope changes from %s to %s, which neither the stored objects nor tenants' manifests fit", old.Scope, next.Scope)
	}
	if old.Names.Kind != next.Names.Kind {
		c.report("", "the kind is renamed from %s to %s", old.Names.Kind, next.Names.Kind)
	}
	if converts(old) && !converts(next) && len(next.Versions) > 1 {
		c.report("", "the conversion webhook is removed, so the versions are no longer converted into one another")
	}

	var stored apisv1alpha1.APIResourceVersion
	for _, before := range old.Versions {
		if before.Storage {
			stored = before
		}
		c.version = before.Name
		after, kept := versionNamed(next, before.Name)
		if !kept {
			// A version that is not served may still be the one in which old objects are stored.
			c.report("", "the version is removed, so its clients fail, and objects that are stored in it cannot be read")
			continue
		}
		if before.Served && !after.Served {
			c.report("", "the version is no longer served")
		}
		c.subresources(before, after)
		if err := c.fields(before, after); err != nil {
			return err
		}
	}

	// Without a webhook, all versions share one set of fields, and a write through any of them keeps only those that it has.
	for _, after := range next.Versions {
		before, existed := versionNamed(old, after.Name)
		takesWrites := (after.Served && !before.Served) || (after.Storage && !before.Storage)
		if converts(next) || !takesWrites || (existed && before.Storage) {
			continue
		}
		c.version, c.dataOnly = after.Name, true
		if err := c.fields(stored, after); err != nil {
			return err
		}
	}
	return nil
}

func converts(spec apisv1alpha1.APIResourceSchemaSpec) bool {
	return spec.Conversion != nil && spec.Conversion.Strategy == apisv1alpha1.ConversionStrategyType(apiextensionsv1.WebhookConverter)
}

func versionNamed(spec apisv1alpha1.APIResourceSchemaSpec, name string) (apisv1alpha1.APIResourceVersion, bool) {
	for _, version := range spec.Versions {
		if version.Name == name {
			return version, true
		}
	}
	return apisv1alpha1.APIResourceVersion{}, false
}

func (c *checker) subresources(before, after apisv1alpha1.APIResourceVersion) {
	old, next := before.Subresources, after.Subresources
	if old.Status != nil && next.Status == nil {
		c.report("", "the status subresource is removed, so writes to it fail, and any write of an object replaces its status")
	}
	// A schema that cannot be read is reported with the fields.
	if root, _ := before.GetSchema(); old.Status == nil && next.Status != nil && root != nil && fieldOf(root, "status") != nil {
		c.report("", "the status subresource is added, so a write of an object no longer keeps the status in it")
	}
	if old.Scale != nil && (next.Scale == nil || old.Scale.SpecReplicasPath != next.Scale.SpecReplicasPath) {
		c.report("", "the scale subresource no longer sets %s", old.Scale.SpecReplicasPath)
	}
}

func (c *checker) fields(old, next apisv1alpha1.APIResourceVersion) error {
	before, err := old.GetSchema()
	if err != nil {
		return err
	}
	after, err := next.GetSchema()
	if err != nil || before == nil || after == nil {
		return err
	}
	before.XEmbeddedResource, after.XEmbeddedResource = true, true
	c.value("", before, after)
	return nil
}
