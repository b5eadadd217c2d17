package install

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

const (
	recordKey     = "record.json"
	recordVersion = 1
)

// State is how far a module has come.
type State string

// The states. A module that was never switched on is Off.
const (
	Off      State = "Off"
	Starting State = "Starting"
	On       State = "On"
)

// Record is what it takes to switch a module off. It is a ConfigMap in the core
// workspace that outlives the module's definition, so that no object needs a finalizer.
type Record struct {
	Version int   `json:"version"`
	State   State `json:"state"`
	// Digest is of the spec that was last applied in full.
	Digest    string          `json:"digest,omitempty"`
	Transient []objectRef     `json:"transient,omitempty"`
	Webhooks  []objectRef     `json:"webhooks,omitempty"`
	Resources []resourceRef   `json:"resources,omitempty"`
	Cleanup   modules.Cleanup `json:"cleanup,omitzero"`
	// BindsIn are the workspaces whose bindings are marked as needed.
	BindsIn []string `json:"bindsIn,omitempty"`
}

type objectRef struct {
	Workspace  string `json:"workspace,omitempty"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func (r objectRef) object() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": r.APIVersion, "kind": r.Kind}}
	obj.SetNamespace(r.Namespace)
	obj.SetName(r.Name)
	return obj
}

type resourceRef struct {
	Workspace string `json:"workspace,omitempty"`
	Export    string `json:"export"`
	Group     string `json:"group"`
	Version   string `json:"version"`
	Resource  string `json:"resource"`
}

func (r resourceRef) gvr() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Resource}
}

func recordOf(d *module.Definition) (r Record) {
	for _, w := range d.Workspaces {
		if len(w.Bindings) > 0 {
			r.BindsIn = union(r.BindsIn, []string{w.Name})
		}
		for _, obj := range w.All {
			ref := objectRef{w.Name, obj.GetAPIVersion(), obj.GetKind(), obj.GetNamespace(), obj.GetName()}
			if obj.Transient {
				r.Transient = append(r.Transient, ref)
			} else if len(module.Webhooks(obj.Unstructured)) > 0 {
				r.Webhooks = append(r.Webhooks, ref)
			}
		}
		for _, resource := range w.Resources {
			r.Resources = append(r.Resources, resourceRef{w.Name, resource.Export, resource.Group, resource.Version, resource.Resource})
		}
	}
	return r
}

func union[T comparable](a, b []T) []T { return append(a, without(b, a)...) }

func without[T comparable](a, b []T) []T {
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return slices.Contains(b, item) })
}

func decodeRecord(configMap *corev1.ConfigMap) (Record, error) {
	r := Record{Version: recordVersion, State: Off}
	if text, ok := configMap.Data[recordKey]; ok && (json.Unmarshal([]byte(text), &r) != nil || r.Version != recordVersion) {
		return r, fmt.Errorf("the ConfigMap %s/%s in the core workspace is damaged, or from a newer Souk; upgrade, or delete it", configMap.Namespace, configMap.Name)
	}
	return r, nil
}

// records returns those of all modules. One that cannot be read counts as On.
func (p *Platform) records(ctx context.Context) (map[string]Record, error) {
	var list corev1.ConfigMapList
	if err := p.Core.List(ctx, &list, client.InNamespace(kcpclient.SystemNamespace), client.HasLabels{modules.ModuleLabel}); err != nil {
		return nil, fmt.Errorf("read the modules' records: %w", err)
	}
	records := map[string]Record{}
	for _, configMap := range list.Items {
		r, err := decodeRecord(&configMap)
		if err != nil {
			r.State = On
		}
		if name := configMap.Labels[modules.ModuleLabel]; configMap.Name == recordFor(name).Name {
			records[name] = r
		}
	}
	return records, nil
}

// States returns the state of each module that has a record.
func (p *Platform) States(ctx context.Context) (map[string]State, error) {
	records, err := p.records(ctx)
	states := map[string]State{}
	for name, r := range records {
		states[name] = r.State
	}
	return states, err
}

// Forget ends the clearing up after a module that was withdrawn. Only its webhooks stay on record, as they still point at the stand-in.
func (p *Platform) Forget(ctx context.Context, name string) error {
	r, err := p.updateRecord(ctx, name, func(r *Record) { r.Resources, r.Cleanup = nil, modules.Cleanup{} })
	if err != nil || len(r.Webhooks) > 0 {
		return err
	}
	return client.IgnoreNotFound(p.Core.Delete(ctx, recordFor(name)))
}

func recordFor(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: kcpclient.SystemNamespace, Name: "module-" + name}}
}

// Started notes that a module's workload has answered since it was switched on.
func (p *Platform) Started(ctx context.Context, name string) error {
	_, err := p.updateRecord(ctx, name, func(r *Record) { r.State = On })
	return err
}

// updateRecord writes only if change changes something, and returns the result.
func (p *Platform) updateRecord(ctx context.Context, name string, change func(*Record)) (r Record, err error) {
	err = createOrUpdate(ctx, p.Core, recordFor(name), func(configMap *corev1.ConfigMap) error {
		if r, err = decodeRecord(configMap); err != nil {
			return err
		}
		change(&r)
		text, err := json.Marshal(r)
		configMap.Labels, configMap.Data = map[string]string{modules.ModuleLabel: name}, map[string]string{recordKey: string(text)}
		return err
	})
	if err != nil {
		return r, fmt.Errorf("record the state of %s: %w", name, err)
	}
	return r, nil
}
