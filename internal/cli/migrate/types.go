package migrate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// providerType is the name of Platform Mesh's workspace type for providers.
const providerType = "provider"

// planTypes comes first, so that a workspace which is made during the migration needs none.
func (s *snapshot) planTypes(p *Plan) {
	stage := p.stage("Workspace types")
	for _, w := range s.workspaces {
		for _, old := range w.types {
			next := old.DeepCopy()
			if actions := s.retype(w, next); len(actions) > 0 {
				p.note("If platform-mesh-operator manages a workspace type, it undoes that change. Name Souk's exports under spec.kcp.extraDefaultAPIBindings of the PlatformMesh object.")
				stage.add(w, "have the type "+old.GetName()+" "+strings.Join(actions, " and "), []*unstructured.Unstructured{old}, func(ctx context.Context) error {
					return w.Patch(ctx, next, client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{}))
				})
			}
		}
	}
}

// retype changes a type's default bindings, and says how.
func (s *snapshot) retype(w *workspace, kind *unstructured.Unstructured) (actions []string) {
	defaults, _, _ := unstructured.NestedSlice(kind.Object, "spec", "defaultAPIBindings")
	indexOf := func(e *export) int {
		return slices.IndexFunc(defaults, func(item any) bool {
			reference, _ := item.(map[string]any)
			path, _ := reference["path"].(string)
			path = cmp.Or(path, w.cluster.String())
			return reference["export"] == e.Name && (path == e.home.Path.String() || path == logicalcluster.From(e.APIExport).String())
		})
	}
	add := func(e *export) {
		if indexOf(e) < 0 {
			defaults, actions = append(defaults, map[string]any{"path": e.home.Path.String(), "export": e.Name}), append(actions, "bind "+e.home.Path.Join(e.Name).String())
		}
	}
	if indexOf(s.old) >= 0 {
		add(s.tenants)
		if kind.GetName() == providerType {
			add(s.providers)
		}
	}
	for _, swap := range s.swaps {
		if i := indexOf(swap.from); i >= 0 && swap.to != nil && !swap.skipped && !swap.hasOtherKinds() {
			defaults, actions = slices.Delete(defaults, i, i+1), append(actions, "drop "+swap.from.home.Path.Join(swap.from.Name).String())
			add(swap.to)
		}
	}
	_ = unstructured.SetNestedSlice(kind.Object, defaults, "spec", "defaultAPIBindings")
	return actions
}
