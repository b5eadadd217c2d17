package helm

import (
	"os"
	"path"
	"path/filepath"

	"helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/resource"
)

// The marks by which Helm knows an object's release.
const (
	nameAnnotation      = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
	managedByLabel      = "app.kubernetes.io/managed-by"
)

// fieldManager is the name that Helm's library applies under. Under another, a field would outlive its removal from the chart.
var fieldManager = filepath.Base(os.Args[0])

// Object names one on a cluster.
type Object struct {
	APIVersion, Kind, Namespace, Name string
}

func (o Object) String() string { return o.Kind + " " + path.Join(o.Namespace, o.Name) }

func objectOf(info *resource.Info) Object {
	o := Object{Name: info.Name}
	o.APIVersion, o.Kind = info.Mapping.GroupVersionKind.ToAPIVersionAndKind()
	if info.Namespaced() {
		o.Namespace = info.Namespace
	}
	return o
}

func contentOf(info *resource.Info) *unstructured.Unstructured {
	return info.Object.(*unstructured.Unstructured)
}

// expires reports whether the cluster deletes an object by itself once that has finished.
func expires(info *resource.Info) bool {
	_, has, _ := unstructured.NestedFieldNoCopy(contentOf(info).Object, "spec", "ttlSecondsAfterFinished")
	return has
}

// without leaves out the objects that others has in any version.
func without(objects, others kube.ResourceList) kube.ResourceList {
	key := func(info *resource.Info) string { return info.Mapping.Resource.Group + " " + objectOf(info).String() }
	known := sets.New[string]()
	for _, info := range others {
		known.Insert(key(info))
	}
	return objects.Filter(func(info *resource.Info) bool { return !known.Has(key(info)) })
}

// fetch returns nil for an object that does not exist.
func fetch(info *resource.Info) (*unstructured.Unstructured, error) {
	if info.Name == "" {
		return nil, nil
	}
	live, err := resource.NewHelper(info.Client, info.Mapping).Get(info.Namespace, info.Name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	content, _ := live.(*unstructured.Unstructured)
	return content, err
}

func patch(info *resource.Info, manager string, kind types.PatchType, body *unstructured.Unstructured, options *metav1.PatchOptions) (*unstructured.Unstructured, error) {
	text, err := body.MarshalJSON()
	if err != nil {
		return nil, err
	}
	patched, err := resource.NewHelper(info.Client, info.Mapping).WithFieldManager(manager).Patch(info.Namespace, info.Name, kind, text, options)
	content, _ := patched.(*unstructured.Unstructured)
	return content, err
}

// apply writes an object as Helm does.
func apply(info *resource.Info, dryRun ...string) (*unstructured.Unstructured, error) {
	return patch(info, fieldManager, types.ApplyPatchType, contentOf(info), &metav1.PatchOptions{Force: new(true), DryRun: dryRun})
}

// owner is a release, as its objects name it.
type owner types.NamespacedName

func (o owner) isMarked(obj metav1.Object) bool {
	return obj.GetAnnotations()[nameAnnotation] == o.Name && obj.GetAnnotations()[namespaceAnnotation] == o.Namespace
}

func (o owner) mark(obj metav1.Object) {
	obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{managedByLabel: "Helm"}))
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{nameAnnotation: o.Name, namespaceAnnotation: o.Namespace}))
}
