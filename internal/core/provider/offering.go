package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/compat"
	"github.com/souk-project/souk/internal/core/example"
)

// ReadExamples takes names as Read does.
func (r *Release) ReadExamples(stdin io.Reader, names []string) error {
	_, err := eachObject(stdin, names, func(file string, obj *unstructured.Unstructured) error {
		// kubebuilder keeps one of these among its samples.
		if obj.GetKind() == "Kustomization" || (obj.GetKind() == "" && obj.Object["resources"] != nil) {
			return nil
		}
		text, err := obj.MarshalJSON()
		r.examples, r.exampleFiles = append(r.examples, marketplace.Example{Object: runtime.RawExtension{Raw: text}}), append(r.exampleFiles, file)
		return err
	})
	if err == nil && len(names) > 0 && len(r.examples) == 0 {
		return errors.New("the files hold no object; to remove the examples, give an Offering with `examples: []`")
	}
	return err
}

func (p *planner) offering(ctx context.Context, name, metadata string, compared comparison, opts Options) {
	p.ensure(ctx, marketplace.GroupVersion.WithKind(offeringKind), name, func(obj *object) {
		before, given := as[marketplace.Offering](obj.Unstructured), p.release.given[offeringKind]
		// Notes are about one version.
		if version := cmp.Or(opts.Version, stringAt(given, "spec", "version")); version != "" && version != before.Spec.Version {
			unstructured.RemoveNestedField(obj.Object, "spec", "releaseNotes")
		}
		obj.merge(given)
		// An export that its label lists keeps the provider's title.
		if obj.isNew() && (compared.live == nil || compared.live.Labels[marketplace.ContentForLabel] == "") {
			obj.setDefault(compared.Export, "spec", "displayName")
		}
		for field, value := range map[string]string{
			"apiExportName": compared.Export, "providerMetadataName": metadata, "displayName": opts.DisplayName, "description": opts.Description,
			"version": opts.Version, "releaseNotes": opts.ReleaseNotes, "acceptedRelease": compared.acceptance(before.Status.Release, opts.AllowBreaking),
		} {
			if value != "" {
				obj.set(value, "spec", field)
			}
		}
		if len(p.release.examples) > 0 {
			obj.set(p.release.examples, "spec", "examples")
		}
		p.checkOffering(as[marketplace.Offering](obj.Unstructured), compared)
	})
}

// acceptance returns the Offering's acceptedRelease, if the release has breaks to accept, or follows one that the marketplace has found to have some.
func (c *comparison) acceptance(checked *marketplace.CheckedRelease, allowed bool) string {
	var from []marketplace.SchemaReference
	switch {
	case !allowed:
		return ""
	case checked != nil && len(checked.Baseline) > 0:
		from = checked.Baseline
	case len(c.Breaks) == 0:
		return ""
	case checked != nil && len(c.old) < len(c.live.Spec.Resources):
		// The marketplace does not move on to a release that lacks a schema.
		from = checked.Schemas
	default:
		for _, s := range c.old {
			from = append(from, marketplace.SchemaReference{Name: s.Name, UID: s.UID})
		}
	}
	return compat.Token(from, c.schemaNames())
}

func (c *comparison) schemaNames() (names []string) {
	for _, s := range c.schemas {
		names = append(names, s.Name)
	}
	return names
}

func namesOf(refs []marketplace.SchemaReference) (names []string) {
	for _, ref := range refs {
		names = append(names, ref.Name)
	}
	return names
}

// checkOffering holds an Offering, as it will be, against the release.
func (p *planner) checkOffering(offering marketplace.Offering, compared comparison) {
	fail := func(field, problem string) {
		place := fmt.Sprintf("Offering %s: spec.%s", offering.Name, field)
		key, _, _ := strings.Cut(field, "[")
		if given := p.release.given[offeringKind]; given != nil && hasField(given, "spec", key) {
			p.errs = append(p.errs, fmt.Errorf("%s: %s: %s", p.release.files[offeringKind], place, problem))
		} else {
			p.errs = append(p.errs, fmt.Errorf("the published %s: %s; give an Offering with new spec.%s", place, problem, key))
		}
	}
	if unclaimed := access.Unclaimed(compared.claims, offering.Spec.Claims); len(unclaimed) > 0 {
		fail("claims", "the APIExport has no permission claim on "+access.Names(unclaimed))
	}
	for i, e := range offering.Spec.Examples {
		problems, _ := example.Check(e, compared.schemaOfKind)
		for _, problem := range problems {
			if len(p.release.examples) > 0 {
				p.errs = append(p.errs, fmt.Errorf("%s: example %d: %s", p.release.exampleFiles[i], i+1, problem))
			} else {
				fail(fmt.Sprintf("examples[%d].object", i), problem)
			}
		}
	}
}

func hasField(obj *unstructured.Unstructured, path ...string) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	return found
}

func (c *comparison) schemaOfKind(kind schema.GroupKind) (*apisv1alpha1.APIResourceSchema, error) {
	for _, s := range c.schemas {
		if s.Spec.Group == kind.Group && s.Spec.Names.Kind == kind.Kind {
			return s, nil
		}
	}
	return nil, nil
}
