package install

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// SettingsKubeconfig names the kubeconfig that reads a module's ConfigMap in the platform workspace.
func SettingsKubeconfig(module string) string { return module + "-settings" }

// Enable puts a module's kcp objects in place, and deletes the transient ones and webhooks
// that its definition no longer has. If the definition is as last time, it writes only what has drifted.
func (p *Platform) Enable(ctx context.Context, d *module.Definition) error {
	workspaces, err := workspacesOf(d)
	if err != nil {
		return err
	}
	spec, err := json.Marshal(d.Spec)
	if err != nil {
		return err
	}
	digest, next := fmt.Sprintf("%x", sha256.Sum256(spec)), recordOf(d)

	// The record comes first, so that whatever is applied can be withdrawn.
	record, err := p.updateRecord(ctx, d.Name, func(r *Record) {
		if r.State == Off {
			r.State = Starting
		}
		if r.Digest != digest {
			r.Digest = ""
		}
		r.Transient, r.Webhooks, r.Resources = union(r.Transient, next.Transient), union(r.Webhooks, next.Webhooks), union(r.Resources, next.Resources)
		r.Cleanup, r.BindsIn = d.Spec.Cleanup, union(r.BindsIn, next.BindsIn)
	})
	if err != nil {
		return err
	}
	for _, w := range workspaces {
		if err := p.applyIn(ctx, w, record.Digest == digest); err != nil {
			return err
		}
	}
	if err := p.markAll(ctx, d.Name, record.BindsIn, d.Spec.Workspaces); err != nil {
		return err
	}
	dropped := slices.DeleteFunc(slices.Concat(record.Transient, record.Webhooks), func(ref objectRef) bool { return d.Has(ref.Workspace, ref.object()) })
	if err := p.deleteAll(ctx, dropped); err != nil {
		return err
	}
	_, err = p.updateRecord(ctx, d.Name, func(r *Record) {
		r.Digest, r.Transient, r.Webhooks, r.BindsIn = digest, next.Transient, next.Webhooks, next.BindsIn
	})
	return err
}

// workspacesOf adds to a definition's own objects the account that reads its ConfigMap.
func workspacesOf(d *module.Definition) ([]module.Workspace, error) {
	if len(d.Spec.Versions) == 0 {
		return d.Workspaces, nil
	}
	account := SettingsKubeconfig(d.Name)
	objects, err := render("module", map[string]any{"Account": account, "ConfigMap": module.ConfigMapOf(d.ModuleDefinition)}, "settings.yaml")
	reader := module.Workspace{Workspace: modules.Workspace{Kubeconfigs: []modules.Kubeconfig{{Name: account, ServiceAccount: account}}}}
	for _, obj := range objects {
		reader.All = append(reader.All, module.Object{Unstructured: obj})
	}
	return append(slices.Clone(d.Workspaces), reader), err
}

func (p *Platform) applyIn(ctx context.Context, source module.Workspace, unchanged bool) error {
	w, err := p.prepare(ctx, source.Name)
	if err != nil {
		return err
	}
	for _, binding := range source.Bindings {
		if err := p.bindIn(ctx, w, binding); err != nil {
			return err
		}
	}
	var endpoint Endpoint
	if server := source.WebhookServer; server != nil {
		if endpoint, err = w.certify(ctx, *server, ""); err != nil {
			return err
		}
	}
	apply := w.ApplyAll
	if unchanged {
		apply = w.repair
	}
	for _, obj := range source.All {
		if err := apply(ctx, endpoint.complete(obj.Unstructured)); err != nil {
			return err
		}
		if obj.GroupVersionKind().GroupKind() == module.ExportKind {
			if err := w.ensureSlices(ctx, obj.GetName()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Platform) bindIn(ctx context.Context, w *Workspace, binding modules.ExportReference) error {
	home := p.child(binding.Workspace)
	if binding.IfModule != "" {
		if err := home.Get(ctx, client.ObjectKey{Name: binding.Export}, home.Version.NewExport()); kcpclient.IsAbsent(err) {
			return nil
		}
	}
	// The workspace of an unsplit platform keeps the binding that it has, until that is migrated.
	if err := w.bindAt(ctx, home, binding.Export); !errors.Is(err, ErrServed) {
		return err
	}
	return nil
}

// prepare returns a workspace that has what every module may count on.
func (p *Platform) prepare(ctx context.Context, name string) (*Workspace, error) {
	w, err := p.Ensure(ctx, p.pathOf(name), Universal)
	if err != nil {
		return nil, err
	}
	objects, err := render("module", p, "workspace.yaml")
	if err != nil {
		return nil, err
	}
	return w, w.repair(ctx, objects...)
}

// Kubeconfigs returns the credentials of a module that was applied. The URL may be empty.
func (p *Platform) Kubeconfigs(ctx context.Context, d *module.Definition, kcpURL string) (Kubeconfigs, error) {
	workspaces, err := workspacesOf(d)
	if err != nil {
		return nil, err
	}
	files := Kubeconfigs{}
	for _, source := range workspaces {
		w := p.child(source.Name)
		for _, file := range source.Kubeconfigs {
			if files[file.Name], err = w.Kubeconfig(ctx, kcpURL, file.ServiceAccount); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
