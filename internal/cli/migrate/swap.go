package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
	"github.com/souk-project/souk/internal/ui/authors"
)

// swap moves a kind that keeps its name. kcp lets a workspace have it from one binding only, takes
// it from no binding that exists, and deletes all of a binding's objects with the binding.
type swap struct {
	kind             schema.GroupVersionKind
	resource, module string
	// to is nil if the module is not installed.
	from, to *export
	// skipped leaves only what an interrupted run has begun.
	skipped bool
	// schema is nil for a kind whose objects cannot be carried over.
	schema *schemaCheck
	// saved is what an interrupted run has left in the store.
	saved map[logicalcluster.Name][]*unstructured.Unstructured
}

var metadataResource = unsplit.GroupVersion.WithResource("providermetadatas").GroupResource()

func (s *snapshot) findSwaps(ctx context.Context) (swaps []*swap, err error) {
	content := &swap{kind: ui.GroupVersion.WithKind("ContentConfiguration"), resource: Content, module: "ui", from: s.old}
	if content.schema, err = newSchemaCheck(content.module, content.resource); err != nil {
		return nil, err
	}
	terminals := &swap{kind: terminal.GroupVersion.WithKind("Terminal"), resource: Terminals, module: "terminal"}
	if terminals.from, err = findExport(ctx, s.platform.Workspace, s.platform.Path, terminal.ExportName); err != nil {
		return nil, err
	}
	for _, swap := range []*swap{terminals, content} {
		if swap.saved, err = s.secretStore.list(ctx, swap.resource); err != nil {
			return nil, err
		}
		swap.skipped = slices.Contains(s.Skip, swap.resource)
		if swap.from == nil || (swap.skipped && len(swap.saved) == 0) {
			continue
		}
		// Each of the modules' exports is named after its group.
		if swap.to, err = findExport(ctx, s.platform.Workspace, s.platform.Path.Join(authors.Workspace), swap.kind.Group); err != nil {
			return nil, err
		}
		swaps = append(swaps, swap)
	}
	return swaps, nil
}

func (sw *swap) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: sw.kind.Group, Resource: sw.resource}
}

// hasOtherKinds reports whether the old export has a resource that none of Souk's exports replaces.
func (sw *swap) hasOtherKinds() bool {
	for _, r := range sw.from.Spec.Resources {
		if resource := (schema.GroupResource{Group: r.Group, Resource: r.Name}); resource != sw.groupResource() && resource != metadataResource {
			return true
		}
	}
	return false
}

func (sw *swap) plan(p *Plan, s *snapshot) {
	stage := p.stage(sw.kind.Kind + "s")
	stage.Advice = fmt.Sprintf("kcp can move this kind only by deleting the old binding, with all that it holds. Nothing there was changed. Correct the cause and run this again, or pass --skip=%s to leave them", sw.resource)
	if sw.resource == Content {
		stage.Advice += "; Souk goes on serving them in place, or with --unsplit-kubeconfig"
	}
	stage.Advice += "."
	for _, w := range s.workspaces {
		c, saved := w.allContents[sw], sw.saved[w.cluster]
		// A binding that serves other kinds is worth its loss only for content, of which the platform's is for everyone.
		wanted := c.binding != nil && (len(c.others) == 0 || len(c.objects) > 0 || w.cluster == s.platform.Cluster)
		if (sw.skipped || !wanted) && len(saved) == 0 {
			continue
		}
		// The providers' stage comes first, and leaves only some.
		c.metadata = slices.DeleteFunc(c.metadata, func(obj *unstructured.Unstructured) bool { return named(w.oldMetadata, obj.GetName()) == nil })
		obstacle, run := sw.obstacle(w, c, s.UnbindUnused), &swapRun{swap: sw, snapshot: s, w: w}
		if obstacle != "" && !sw.skipped {
			stage.leave(w, "%s", obstacle)
		}
		if intact := c.binding != nil && !isDeleting(c.binding); intact && len(saved) > 0 && (obstacle != "" || sw.skipped) {
			stage.add(w, "undo what an interrupted run has begun", saved, func(ctx context.Context) error { return run.undo(ctx, c.binding) })
			continue
		} else if obstacle != "" {
			continue
		}
		text, touched := "bind Souk's "+sw.to.Name+" in place of "+sw.from.Name, slices.Clone(c.objects)
		if c.binding != nil {
			touched = append(touched, c.binding)
		}
		touched = latest(saved, touched)
		if len(touched) > 1 {
			text += fmt.Sprintf(", and carry over its %s (%d)", sw.resource, len(touched)-1)
		}
		if len(c.others) > 0 {
			text += "; it loses the unused " + strings.Join(c.others, ", ")
		}
		for _, obj := range c.objects {
			if kind, _, _ := unstructured.NestedString(obj.Object, "spec", "remoteConfiguration", "authentication", "type"); kind != "" && !strings.EqualFold(kind, "none") {
				p.note("%s: the authentication of %s takes effect once it is moved. Give its Secret the label %s=true, or remove the field.", w.label, obj.GetName(), ui.CredentialsLabel)
			}
		}
		p.note("Only the module %s's own controller works on %s that are moved. Have it running first.", sw.module, sw.resource)
		stage.add(w, text, touched, run.run)
	}
}

// latest returns the newer objects, and those older ones that they do not replace.
func latest(older, newer []*unstructured.Unstructured) []*unstructured.Unstructured {
	return append(without(older, newer), newer...)
}

// without returns the objects that have no namesake of their kind among others.
func without(objects, others []*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *unstructured.Unstructured) bool {
		return slices.ContainsFunc(others, func(other *unstructured.Unstructured) bool {
			return other.GetKind() == obj.GetKind() && other.GetName() == obj.GetName()
		})
	})
}
