package framework

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/tenancy"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Record is what a release left in the folder of `souk up`. It has no credentials, and nothing that is particular to one kcp.
type Record struct {
	// State is stack.json.
	State map[string]any
	// Objects are in an order in which they can be created.
	Objects []Stored
}

// Stored is an object in kcp. In its text, CLUSTER(path) stands for a logical cluster, and TENANCY for the identity of kcp's own export.
type Stored struct {
	Workspace string
	Resource  schema.GroupVersionResource
	Object    *unstructured.Unstructured
}

func (s Stored) String() string {
	return fmt.Sprintf("%s %s in %s", s.Object.GetKind(), client.ObjectKeyFromObject(s.Object), s.Workspace)
}

// IsSouks reports whether the object is of one of Souk's kinds.
func (s Stored) IsSouks() bool { return strings.HasSuffix(s.Resource.Group, ".platform-mesh.io") }

func (s Stored) isKCPs() bool {
	// An object that has only a name has no managed fields.
	if kind := s.Object.GetKind(); kind == "Namespace" || kind == "ServiceAccount" {
		return s.Object.GetName() == "default" || s.Object.GetName() == "kcp-system"
	}
	return !s.IsSouks() && !slices.ContainsFunc(s.Object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != "kcp" })
}

// kcpResources are those besides Souk's own that Souk and its users write. Secrets are left out.
var kcpResources = []string{
	"workspaces.v1alpha1.tenancy.kcp.io", "workspacetypes.v1alpha1.tenancy.kcp.io",
	"namespaces.v1.", "serviceaccounts.v1.", "configmaps.v1.",
	"clusterroles.v1.rbac.authorization.k8s.io", "clusterrolebindings.v1.rbac.authorization.k8s.io",
	"roles.v1.rbac.authorization.k8s.io", "rolebindings.v1.rbac.authorization.k8s.io",
	"apiresourceschemas.v1alpha1.apis.kcp.io", "apiexports.v1alpha1.apis.kcp.io", "apiexportendpointslices.v1alpha1.apis.kcp.io", "apibindings.v1alpha1.apis.kcp.io",
	"mutatingwebhookconfigurations.v1.admissionregistration.k8s.io", "validatingwebhookconfigurations.v1.admissionregistration.k8s.io",
}

// ReadAll returns the objects that others than kcp have made, in all workspaces.
func ReadAll(ctx context.Context, root *install.Workspace) (all []Stored, _ error) {
	export, err := root.Export(ctx, tenancy.GroupName)
	if err != nil {
		return nil, err
	}
	placeholders := []string{export.Status.IdentityHash, "TENANCY"}
	for queue := []logicalcluster.Path{root.Path}; len(queue) > 0; queue = queue[1:] {
		found, err := readWorkspace(ctx, root.At(queue[0]))
		if err != nil {
			return nil, err
		}
		for _, s := range found {
			if cluster, _, _ := unstructured.NestedString(s.Object.Object, "spec", "cluster"); s.Resource.Resource == "workspaces" {
				child := queue[0].Join(s.Object.GetName())
				queue, placeholders = append(queue, child), append(placeholders, cluster, "CLUSTER("+child.String()+")")
			}
		}
		all = append(all, found...)
	}
	// Owners come before what they own. A webhook whose server does not run would refuse the objects after it.
	rank := func(s Stored) string {
		return fmt.Sprint(strings.HasSuffix(s.Resource.Resource, "webhookconfigurations"), len(portable(s).GetOwnerReferences()), s.Object.GetCreationTimestamp().Unix())
	}
	slices.SortStableFunc(all, func(a, b Stored) int { return cmp.Compare(rank(a), rank(b)) })
	for i := range all {
		if all[i].Object, err = rewrite(portable(all[i]), strings.NewReplacer(placeholders...).Replace); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func readWorkspace(ctx context.Context, w *install.Workspace) (found []Stored, _ error) {
	var resources []schema.GroupVersionResource
	for _, name := range kcpResources {
		resource, _ := schema.ParseResourceArg(name)
		resources = append(resources, *resource)
	}
	bindings, err := w.Version.ListBindings(ctx, w)
	for _, binding := range bindings {
		for _, resource := range binding.Resources {
			if strings.HasSuffix(resource.Group, ".platform-mesh.io") {
				resources = append(resources, resource.WithVersion("v1alpha1"))
			}
		}
	}
	for _, resource := range resources {
		list, listErr := dynamic.NewForConfigOrDie(w.Config).Resource(resource).List(ctx, metav1.ListOptions{})
		if err = cmp.Or(err, listErr); err != nil {
			return nil, fmt.Errorf("read %s: %w", w.Path, err)
		}
		for _, obj := range list.Items {
			if s := (Stored{w.Path.String(), resource, &obj}); !s.isKCPs() {
				found = append(found, s)
			}
		}
	}
	return found, nil
}

// portable drops what kcp adds to an object. The managed fields stay, as they decide what an upgrade's apply does.
func portable(s Stored) *unstructured.Unstructured {
	obj := kcpapi.Reusable(s.Object)
	obj.SetManagedFields(slices.DeleteFunc(s.Object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "kcp" }))
	if !s.IsSouks() && s.Resource.Resource != "configmaps" {
		obj.SetOwnerReferences(nil)
	}
	for _, field := range []string{"labels", "annotations"} {
		values, _, _ := unstructured.NestedStringMap(obj.Object, "metadata", field)
		for key := range values {
			if strings.Contains(key, "kcp.io/") {
				unstructured.RemoveNestedField(obj.Object, "metadata", field, key)
			}
		}
	}
	if !s.IsSouks() {
		obj.SetFinalizers(nil)
		for _, field := range []string{"status", "secrets", "spec.cluster", "spec.URL", "spec.identity"} {
			unstructured.RemoveNestedField(obj.Object, strings.Split(field, ".")...)
		}
	}
	return obj
}

func rewrite(obj *unstructured.Unstructured, change func(string) string) (*unstructured.Unstructured, error) {
	text, err := json.Marshal(obj)
	next := &unstructured.Unstructured{}
	return next, cmp.Or(err, next.UnmarshalJSON([]byte(change(string(text)))))
}

var placeholder = regexp.MustCompile(`TENANCY|CLUSTER\(([\w:-]+)\)`)

// Resolve returns the object as it is in a kcp. It fails until that has the workspaces which the object names.
func (s Stored) Resolve(ctx context.Context, root *install.Workspace) (*unstructured.Unstructured, error) {
	var errs []error
	obj, err := rewrite(s.Object, func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(match string) string {
			if path := placeholder.FindStringSubmatch(match)[1]; path != "" {
				cluster, err := kcpclient.Route(ctx, root.Config, logicalcluster.NewPath(path))
				errs = append(errs, err)
				return cluster.String()
			}
			export, err := root.Export(ctx, tenancy.GroupName)
			if errs = append(errs, err); err != nil {
				return ""
			}
			return export.Status.IdentityHash
		})
	})
	return obj, errors.Join(append(errs, err)...)
}

// Restore creates the object, with its status if it is Souk's. It fails while kcp is still at work on the objects before it.
func (s Stored) Restore(ctx context.Context, root *install.Workspace) error {
	obj, err := s.Resolve(ctx, root)
	if err != nil {
		return err
	}
	w, owners := root.At(logicalcluster.NewPath(s.Workspace)), obj.GetOwnerReferences()
	for i, ref := range owners {
		owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
		if err := w.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: ref.Name}, owner); err != nil {
			return err
		}
		owners[i].UID = owner.UID
	}
	obj.SetOwnerReferences(owners)
	objects, err := s.writer(ctx, w)
	if err != nil {
		return err
	}
	made, err := objects.Create(ctx, obj, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		made, err = objects.Get(ctx, obj.GetName(), metav1.GetOptions{})
	}
	if err == nil && obj.Object["status"] != nil && made.Object["status"] == nil {
		made.Object["status"] = obj.Object["status"]
		_, err = objects.UpdateStatus(ctx, made, metav1.UpdateOptions{})
	}
	// The creation has taken every field from its recorded manager.
	if managed := obj.GetManagedFields(); err == nil && len(managed) > 0 {
		patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"managedFields": managed}})
		_, err = objects.Patch(ctx, obj.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

// writer goes through the export's endpoint for Souk's kinds, as only that takes a status or an entry.
func (s Stored) writer(ctx context.Context, w *install.Workspace) (dynamic.ResourceInterface, error) {
	config := w.Config
	if s.IsSouks() {
		bindings, err := w.Version.ListBindings(ctx, w)
		i := slices.IndexFunc(bindings, func(b *kcpapi.Binding) bool { return slices.Contains(b.Resources, s.Resource.GroupResource()) })
		if i < 0 {
			return nil, cmp.Or(err, errors.New("no binding serves its kind"))
		}
		slice, err := kcpclient.Slice(ctx, w.At(bindings[i].ExportCluster.Path()).Config, bindings[i].ExportName)
		if err != nil || len(slice.Status.APIExportEndpoints) == 0 {
			return nil, cmp.Or(err, errors.New("its export has no endpoint"))
		}
		config = kcpclient.At(config, slice.Status.APIExportEndpoints[0].URL, bindings[i].Cluster.Path())
	}
	return dynamic.NewForConfigOrDie(config).Resource(s.Resource).Namespace(s.Object.GetNamespace()), nil
}
