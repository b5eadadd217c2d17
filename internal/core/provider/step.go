package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Action is what a step does to its object.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
	Keep   Action = "keep"
)

// Step is one object of a release.
type Step struct {
	Action Action
	// Object is as it will be, unless it is deleted.
	Object *unstructured.Unstructured

	// live is as it was read, or nil.
	live *unstructured.Unstructured
}

func (s Step) String() string {
	return fmt.Sprintf("%s %s %s", s.Action, s.Object.GetKind(), s.Object.GetName())
}

// Manifest returns the object without what kcp has added, as a repository would keep it.
func (s Step) Manifest() *unstructured.Unstructured {
	obj := kcpapi.Reusable(s.Object)
	for _, field := range []string{"labels", "annotations"} {
		values, _, _ := unstructured.NestedStringMap(obj.Object, "metadata", field)
		maps.DeleteFunc(values, func(key, _ string) bool { return isKCPs(key) || key == corev1.LastAppliedConfigAnnotation })
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
		if len(values) > 0 {
			(&object{obj}).set(values, "metadata", field)
		}
	}
	delete(obj.Object, "status")
	obj.SetOwnerReferences(nil)
	// kcp makes this Secret itself, but only for an export that names none.
	if stringAt(obj, "spec", "identity", "secretRef", "namespace") == "kcp-system" && stringAt(obj, "spec", "identity", "secretRef", "name") == obj.GetName() {
		unstructured.RemoveNestedField(obj.Object, "spec", "identity")
	}
	return obj
}

// isKCPs tells a label or annotation that kcp writes. Those that it copies to bindings are the provider's.
func isKCPs(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return strings.HasSuffix("."+domain, ".kcp.io") && domain != "extra.apis.kcp.io"
}

// write sends the step to kcp. Only what the step changes is sent, so another's edit of another field stays.
func (s Step) write(ctx context.Context, c client.Client) (*unstructured.Unstructured, error) {
	obj := s.Object.DeepCopy()
	switch s.Action {
	case Create:
		return obj, c.Create(ctx, obj, fieldOwner)
	case Update:
		return obj, c.Patch(ctx, obj, client.MergeFrom(s.live), fieldOwner)
	case Delete:
		return obj, client.IgnoreNotFound(c.Delete(ctx, obj))
	}
	return obj, nil
}

const fieldOwner = client.FieldOwner("souk-provider")

// planner collects steps, and all that kcp would refuse.
type planner struct {
	*Client
	release *Release
	steps   []Step
	errs    []error
}

// read returns nil for an object that does not exist.
func (p *planner) read(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey) *unstructured.Unstructured {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(kind)
	err := p.Get(ctx, key, live)
	if err == nil {
		return live
	}
	if !apierrors.IsNotFound(err) {
		p.errs = append(p.errs, fmt.Errorf("read %s %s: %w", kind.Kind, key.Name, err))
	}
	return nil
}

// stepFor returns the step after which an object is as edit leaves it.
func (p *planner) stepFor(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey, edit func(*object)) Step {
	step := Step{Action: Create, Object: &unstructured.Unstructured{}, live: p.read(ctx, kind, key)}
	if step.live != nil {
		step.Action, step.Object = Update, step.live.DeepCopy()
	}
	step.Object.SetGroupVersionKind(kind)
	step.Object.SetName(key.Name)
	edit(&object{step.Object})
	if step.live != nil && reflect.DeepEqual(step.live, step.Object) {
		step.Action = Keep
	}
	return step
}

// ensure adds a step for a cluster-scoped object.
func (p *planner) ensure(ctx context.Context, kind schema.GroupVersionKind, name string, edit func(*object)) {
	p.add(ctx, p.release.files[kind.Kind], p.stepFor(ctx, kind, client.ObjectKey{Name: name}, edit))
}

// add tries a step as a dry run. file, if there is one, is where the object comes from.
func (p *planner) add(ctx context.Context, file string, step Step) {
	result, err := step.write(ctx, client.NewDryRunClient(p))
	switch {
	case err != nil && file != "":
		p.errs = append(p.errs, fmt.Errorf("%s: %w", file, err))
	case err != nil:
		p.errs = append(p.errs, fmt.Errorf("cannot %s: %w", step, err))
	case step.Action == Update && reflect.DeepEqual(kcpapi.Reusable(result), kcpapi.Reusable(step.live)):
		// The two differ only in how they spell a default.
		step.Action = Keep
	}
	p.steps = append(p.steps, step)
}

// write takes the steps that are collected, unless kcp would refuse any.
func (p *planner) write(ctx context.Context) error {
	steps := p.steps
	p.steps = nil
	if err := errors.Join(p.errs...); err != nil {
		return err
	}
	for _, step := range steps {
		if _, err := step.write(ctx, p); err != nil {
			return fmt.Errorf("cannot %s: %w", step, err)
		}
	}
	return nil
}

// object is one that a step edits.
type object struct{ *unstructured.Unstructured }

func (o *object) isNew() bool { return o.GetUID() == "" }

// set takes any value that encodes as JSON.
func (o *object) set(value any, path ...string) {
	var plain any
	text, err := json.Marshal(value)
	// The values are Souk's own types, or came from JSON, and the paths lead only through objects.
	utilruntime.Must(cmp.Or(err, json.Unmarshal(text, &plain)))
	utilruntime.Must(unstructured.SetNestedField(o.Object, plain, path...))
}

func (o *object) setDefault(value string, path ...string) {
	if stringAt(o.Unstructured, path...) == "" {
		o.set(value, path...)
	}
}

// merge takes each label, annotation and field of the spec that another object has, if there is one.
func (o *object) merge(from *unstructured.Unstructured) {
	o.mergeMetadata(from)
	if from != nil {
		spec, _, _ := unstructured.NestedMap(from.Object, "spec")
		for field, value := range spec {
			o.set(value, "spec", field)
		}
	}
}

func (o *object) mergeMetadata(from *unstructured.Unstructured) {
	if from == nil {
		return
	}
	for field, values := range map[string]map[string]string{"labels": from.GetLabels(), "annotations": from.GetAnnotations()} {
		for key, value := range values {
			if !isKCPs(key) {
				o.set(value, "metadata", field, key)
			}
		}
	}
}

// stringAt returns nothing for a nil object.
func stringAt(obj *unstructured.Unstructured, path ...string) (text string) {
	if obj != nil {
		text, _, _ = unstructured.NestedString(obj.Object, path...)
	}
	return text
}

func nameOf(obj *unstructured.Unstructured) string { return stringAt(obj, "metadata", "name") }
