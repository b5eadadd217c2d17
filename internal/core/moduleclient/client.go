// Package moduleclient reads and edits the modules of a platform workspace, with its user's own credentials.
package moduleclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/kit/status"
)

// ErrNoModule is for a name that has no definition.
var ErrNoModule = errors.New("there is no module")

// Client works on the workspace of its client.
type Client struct {
	Client client.Client
}

// Read returns all definitions and settings. It takes from their status which modules run.
func (m Client) Read(ctx context.Context) (module.Platform, error) {
	var (
		definitions modules.ModuleDefinitionList
		settings    modules.ModuleSettingsList
	)
	p := module.Platform{Definitions: map[string]*modules.ModuleDefinition{}, Settings: map[string]*modules.ModuleSettings{}, Running: sets.New[string]()}
	for _, list := range []client.ObjectList{&definitions, &settings} {
		if err := m.Client.List(ctx, list); err != nil {
			return p, fmt.Errorf("read the modules, which takes access to the platform workspace that `souk install` made: %w", err)
		}
	}
	for _, d := range definitions.Items {
		p.Definitions[d.Name] = &d
		if ptr.Deref(d.Status.Enabled, false) {
			p.Running.Insert(d.Name)
		}
	}
	for _, s := range settings.Items {
		p.Settings[s.Name] = &s
	}
	return p, nil
}

// Definition returns a module's definition, if it is sound.
func (m Client) Definition(ctx context.Context, name string) (*module.Definition, error) {
	p, err := m.Read(ctx)
	if err != nil {
		return nil, err
	}
	return Find(ctx, p.Definitions, name)
}

// Find is Definition for definitions that are at hand.
func Find(ctx context.Context, definitions map[string]*modules.ModuleDefinition, name string) (*module.Definition, error) {
	if definitions[name] == nil {
		return nil, fmt.Errorf("%w %q, only %s", ErrNoModule, name, strings.Join(slices.Sorted(maps.Keys(definitions)), ", "))
	}
	d, errs := module.Compile(ctx, definitions[name])
	if len(errs) > 0 {
		return nil, fmt.Errorf("the ModuleDefinition %s is invalid: %s", name, module.Describe(errs))
	}
	return d, nil
}

// Edit changes or creates a module's settings. It checks them itself, as the webhook may be down.
func (m Client) Edit(ctx context.Context, name string, change Change) (result *modules.ModuleSettings, err error) {
	err = retry.OnError(retry.DefaultBackoff, status.IsStale, func() error {
		result, err = m.edit(ctx, name, change)
		return err
	})
	return result, err
}

func (m Client) edit(ctx context.Context, name string, change Change) (*modules.ModuleSettings, error) {
	p, err := m.Read(ctx)
	if err != nil {
		return nil, err
	}
	d, err := Find(ctx, p.Definitions, name)
	if err != nil {
		return nil, err
	}
	old, next := p.Settings[name], &modules.ModuleSettings{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if old != nil {
		next = old.DeepCopy()
	}
	next.Spec, _ = d.AcceptStored(ctx, next)
	if next.Spec.Settings == nil {
		next.Spec.Version = d.Latest()
	}
	if err := change(d, &next.Spec); err != nil {
		return nil, err
	}
	if next.Spec.Settings == nil && (old == nil || old.Spec.Version == 0) {
		// Owning the version would put an older file's server-side apply in conflict.
		next.Spec.Version = 0
	}
	if errs := p.ReviewSettings(ctx, name, next); len(errs) > 0 {
		return nil, errors.New(module.Describe(errs))
	}
	switch {
	case old == nil:
		err = m.Client.Create(ctx, next, fieldOwner)
	case !equality.Semantic.DeepEqual(old.Spec, next.Spec):
		err = m.Client.Update(ctx, next, fieldOwner)
	}
	return next, err
}

const fieldOwner = client.FieldOwner("souk")
