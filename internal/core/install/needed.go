package install

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// markNeeded says on a workspace's bindings to some exports, and on no others, that a module needs them. Clients refuse to uninstall those.
func (w *Workspace) markNeeded(ctx context.Context, module string, exports []modules.ExportReference) error {
	bindings, err := w.Version.ListBindings(ctx, w)
	if err != nil {
		return err
	}
	for _, binding := range bindings {
		needed := slices.ContainsFunc(exports, func(export modules.ExportReference) bool { return export.Export == binding.ExportName })
		if needed != slices.Contains(binding.NeededBy, module) {
			if err := w.mark(ctx, binding, module, needed); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("annotate APIBinding %s in %s: %w", binding.Name, w.Path, err)
			}
		}
	}
	return nil
}

func (w *Workspace) mark(ctx context.Context, binding *kcpapi.Binding, module string, needed bool) error {
	var value *string
	if needed {
		value = new("true")
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]*string{modules.NeededByPrefix + module: value}}})
	if err != nil {
		return err
	}
	obj := w.Version.NewBinding()
	obj.SetName(binding.Name)
	return w.Patch(ctx, obj, client.RawPatch(types.MergePatchType, patch), fieldOwner)
}

// markAll does so in each of some workspaces that exists, for what a definition binds there. Without one, the module needs nothing.
func (p *Platform) markAll(ctx context.Context, module string, workspaces []string, defined []modules.Workspace) error {
	for _, name := range workspaces {
		var exports []modules.ExportReference
		for _, w := range defined {
			if w.Name == name {
				exports = append(exports, w.Bindings...)
			}
		}
		if err := p.ifPresent(ctx, name, func(w *Workspace) error { return w.markNeeded(ctx, module, exports) }); err != nil {
			return err
		}
	}
	return nil
}
