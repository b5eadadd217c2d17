package module

import (
	"slices"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
)

// Kinds that are more than an object to apply.
var (
	ExportKind   = apisv1alpha1.Kind("APIExport")
	schemaKind   = apisv1alpha1.Kind("APIResourceSchema")
	offeringKind = marketplace.GroupVersion.WithKind("Offering").GroupKind()

	// containerKinds take other objects with them when they are deleted.
	containerKinds = []schema.GroupKind{
		ExportKind, schemaKind, apisv1alpha1.Kind("APIBinding"),
		{Kind: "Namespace"}, {Group: "tenancy.kcp.io", Kind: "Workspace"}, {Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"},
	}
)

// Workspace is a definition's entry for one workspace, decoded.
type Workspace struct {
	modules.Workspace
	// All are its objects, in the order in which they are applied.
	All []Object
	// Resources are those of its exports, as far as their schemas are among the objects.
	Resources []Resource
}

// Object is one of a module's kcp objects.
type Object struct {
	*unstructured.Unstructured
	// Transient says that it is deleted when the module is switched off.
	Transient bool
}

// Resource is what an export serves.
type Resource struct {
	schema.GroupVersionResource
	Export string
}

func decodeWorkspaces(path *field.Path, sources []modules.Workspace) (all []Workspace, errs field.ErrorList) {
	names, files := sets.New[string](), sets.New[string]()
	for i, source := range sources {
		w, path := Workspace{Workspace: source}, path.Index(i)
		if names.Has(w.Name) {
			errs = append(errs, field.Duplicate(path.Child("name"), w.Name))
		}
		names.Insert(w.Name)
		errs = append(errs, w.decode(path.Child("objects"), source.Objects, false)...)
		errs = append(errs, w.decode(path.Child("transientObjects"), source.TransientObjects, true)...)
		for j, kubeconfig := range w.Kubeconfigs {
			path := path.Child("kubeconfigs").Index(j)
			if files.Has(kubeconfig.Name) {
				errs = append(errs, field.Duplicate(path.Child("name"), kubeconfig.Name))
			}
			files.Insert(kubeconfig.Name)
			if kubeconfig.ServiceAccount != "" && w.find(schema.GroupKind{Kind: "ServiceAccount"}, kubeconfig.ServiceAccount) == nil {
				errs = append(errs, field.Invalid(path.Child("serviceAccount"), kubeconfig.ServiceAccount, "must name a ServiceAccount among this workspace's objects"))
			}
		}
		w.findResources()
		all = append(all, w)
	}
	return all, errs
}

func (w *Workspace) decode(path *field.Path, sources []runtime.RawExtension, transient bool) (errs field.ErrorList) {
	for i, source := range sources {
		obj := &unstructured.Unstructured{}
		err := json.Unmarshal(source.Raw, &obj.Object)
		switch kind := obj.GroupVersionKind(); {
		case err != nil || kind.Version == "" || kind.Kind == "" || obj.GetName() == "":
			errs = append(errs, field.Required(path.Index(i), "must be an object with apiVersion, kind and metadata.name"))
		case transient && slices.Contains(containerKinds, kind.GroupKind()):
			errs = append(errs, field.Forbidden(path.Index(i), "deleting a "+kind.Kind+" would lose data; move it to objects"))
		case kind.GroupKind() == ExportKind && obj.GetLabels()[marketplace.ContentForLabel] != "":
			errs = append(errs, field.Forbidden(path.Index(i).Child("metadata", "labels").Key(marketplace.ContentForLabel),
				"it would keep the export listed while the module is off; add an Offering instead"))
		case w.WebhookServer == nil && slices.ContainsFunc(Webhooks(obj), func(webhook Webhook) bool { return strings.HasPrefix(webhook.URL(), "/") }):
			errs = append(errs, field.Forbidden(path.Index(i).Child("webhooks"), "a URL that is only a path needs the workspace's webhookServer"))
		default:
			w.All = append(w.All, Object{obj, transient || kind.GroupKind() == offeringKind})
		}
	}
	return errs
}

func (w *Workspace) find(kind schema.GroupKind, name string) *unstructured.Unstructured {
	for _, obj := range w.All {
		if obj.GroupVersionKind().GroupKind() == kind && obj.GetName() == name {
			return obj.Unstructured
		}
	}
	return nil
}

func (w *Workspace) findResources() {
	for _, export := range w.All {
		if export.GroupVersionKind().GroupKind() != ExportKind {
			continue
		}
		for _, name := range schemasOf(export.Object) {
			var s apisv1alpha1.APIResourceSchema
			// kcp says what is wrong with a schema that does not convert.
			if obj := w.find(schemaKind, name); obj == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &s) != nil {
				continue
			}
			if i := slices.IndexFunc(s.Spec.Versions, func(v apisv1alpha1.APIResourceVersion) bool { return v.Served }); i >= 0 {
				resource := schema.GroupVersionResource{Group: s.Spec.Group, Version: s.Spec.Versions[i].Name, Resource: s.Spec.Names.Plural}
				w.Resources = append(w.Resources, Resource{resource, export.GetName()})
			}
		}
	}
}

// schemasOf reads an APIExport of either version.
func schemasOf(export map[string]any) []string {
	names, _, _ := unstructured.NestedStringSlice(export, "spec", "latestResourceSchemas")
	resources, _, _ := unstructured.NestedSlice(export, "spec", "resources")
	for _, resource := range resources {
		fields, _ := resource.(map[string]any)
		if name, ok := fields["schema"].(string); ok {
			names = append(names, name)
		}
	}
	return names
}

// Has reports whether one of the module's workspaces has an object of that kind and name.
func (d *Definition) Has(workspace string, like *unstructured.Unstructured) bool {
	return slices.ContainsFunc(d.Workspaces, func(w Workspace) bool {
		return w.Name == workspace && slices.ContainsFunc(w.All, func(obj Object) bool {
			return obj.GroupVersionKind().GroupKind() == like.GroupVersionKind().GroupKind() && obj.GetNamespace() == like.GetNamespace() && obj.GetName() == like.GetName()
		})
	})
}

// Webhook is a part of a webhook configuration, which changes with it.
type Webhook map[string]any

// Webhooks returns those of an object of either admission kind.
func Webhooks(obj *unstructured.Unstructured) (all []Webhook) {
	items, _ := obj.Object["webhooks"].([]any)
	for _, item := range items {
		if webhook, ok := item.(map[string]any); ok && obj.GroupVersionKind().Group == admissionregistrationv1.GroupName {
			all = append(all, webhook)
		}
	}
	return all
}

// URL is empty for a webhook that names a Service.
func (w Webhook) URL() string {
	url, _, _ := unstructured.NestedString(w, "clientConfig", "url")
	return url
}
