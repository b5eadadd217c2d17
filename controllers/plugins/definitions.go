package plugins

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/plugins/plugin"
)

func (p *pass) syncAdminDefinitions(ctx context.Context) error {
	if p.cluster != p.platform {
		return p.syncCopies(ctx)
	}
	return each(ctx, p.approved, func(ctx context.Context, a *approval) error {
		next, instances := a.DeepCopy(), p.findAdminPlugins(byDefinition, a.Name)
		setDefinitionStatus(&next.Status, a, a.err, func() []string { return p.adminUsers(instances) })
		return p.save(ctx, a.AdminPluginDefinition, next, len(instances) > 0)
	})
}

func (r *reconciler) adminUsers(instances []*plugins.AdminPlugin) (users []string) {
	for _, instance := range instances {
		users = append(users, "the AdminPlugin "+r.organizations.describe(instance))
	}
	return users
}

// syncCopies lets a tenant read the platform's definitions, and undoes whatever else they have written of that kind.
func (p *pass) syncCopies(ctx context.Context) error {
	if p.unbinding {
		return nil
	}
	var errs []error
	for name, stored := range p.copies {
		if a := p.approved[name]; a == nil || isDeleted(a) {
			errs = append(errs, status.Delete(ctx, p.client, stored))
		}
	}
	for name, a := range p.approved {
		fresh := func() *plugins.AdminPluginDefinition {
			return &plugins.AdminPluginDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *a.Spec.DeepCopy()}
		}
		switch stored := p.copies[name]; {
		case a.err != nil, isDeleted(a):
		case stored == nil:
			errs = append(errs, create(ctx, p.client, fresh()))
		case stored.Spec.Version != a.digest || isDeleted(stored):
			// This also takes away any finalizer.
			next := fresh()
			next.ResourceVersion = stored.ResourceVersion
			errs = append(errs, update(ctx, p.client, next))
		}
	}
	return errors.Join(errs...)
}

func (p *pass) syncDefinition(ctx context.Context, d *plugins.PluginDefinition) error {
	compiled, err := plugin.Compile(d.Spec, false)
	p.compiled[keyOf(d.Namespace, d.Name)] = result[*plugin.Definition]{compiled, err}

	var users []string
	for _, user := range p.plugins {
		users = appendUser(users, d, user, user.Spec.PluginTemplate)
	}
	for _, user := range p.presets {
		users = appendUser(users, d, user, user.Spec.PluginTemplate)
	}
	next := d.DeepCopy()
	setDefinitionStatus(&next.Status, d, err, func() []string { return users })
	return p.save(ctx, d, next, len(users) > 0)
}

// appendUser passes over what is being deleted, as an uninstall needs no definition.
func appendUser(users []string, d *plugins.PluginDefinition, obj client.Object, spec plugins.PluginTemplate) []string {
	if obj.GetNamespace() == d.Namespace && spec.Definition == d.Name && !isDeleted(obj) {
		return append(users, "the "+status.KindOf(obj)+" "+obj.GetName())
	}
	return users
}

// setDefinitionStatus sets the status of a definition of either kind.
func setDefinitionStatus(s *plugins.Status, d client.Object, invalid error, users func() []string) {
	switch {
	case isDeleted(d) && len(users()) > 0:
		report(s, d.GetGeneration(), inUse(users()))
	case invalid != nil:
		report(s, d.GetGeneration(), problemf(plugins.ReasonInvalid, "%v", invalid))
	default:
		declare(s, d.GetGeneration(), status.True(plugins.ReasonValid, "The definition can be installed."))
	}
}

// usable returns the definition that an AdminPlugin names.
func (a *approval) usable(name string) (*plugin.Definition, error) {
	if a == nil {
		return nil, problemf(plugins.ReasonDefinitionUnusable, "spec.definition: the platform has no AdminPluginDefinition %s; `souk plugins list` shows those that it has", name)
	} else if a.err != nil {
		return nil, problemf(plugins.ReasonDefinitionUnusable, "spec.definition: the AdminPluginDefinition %s is invalid; the platform's operator must correct it", name)
	}
	return a.compiled, nil
}

func withdrawn(name string) error {
	return problemf(plugins.ReasonDefinitionUnusable, "spec.definition: the platform is withdrawing %s, so it takes no new instance", name)
}

// definitionOf returns the one that a Plugin or a PluginPreset names.
func (p *pass) definitionOf(namespace string, spec plugins.PluginTemplate) (*plugin.Definition, error) {
	d, exists := p.compiled[keyOf(namespace, spec.Definition)]
	if !exists {
		return nil, problemf(plugins.ReasonDefinitionUnusable, "spec.definition: there is no PluginDefinition %s in the namespace %s; create it", spec.Definition, namespace)
	} else if d.err != nil {
		return nil, problemf(plugins.ReasonDefinitionUnusable, "spec.definition: the PluginDefinition %s is invalid; its status says why", spec.Definition)
	}
	return d.value, nil
}
