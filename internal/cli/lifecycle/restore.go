package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// settleTime is how long kcp may refuse an object because it has not finished that object's binding.
const settleTime = time.Minute

// restoredAnnotation has the UID that an AccessRequest had in the backup, so that a later run of the restore knows it too.
const restoredAnnotation = marketplace.GroupName + "/restored-from"

var errNoNamespace = errors.New("its namespace is gone")

// restoration creates what is missing, and changes nothing that is there.
type restoration struct {
	*survey
	*Backup
	// uids has each saved object's UID as it is now.
	uids sync.Map
	// requests has the present UID of each saved AccessRequest, by that and by its saved one. It lacks a later request of the same name, which no saved answer is for.
	requests sync.Map
	created  atomic.Int64
}

// Restore installs the core with a backup's settings, and then creates its objects. It returns how many were missing.
func Restore(ctx context.Context, admin *rest.Config, b *Backup, opts install.Options) (created int, _ error) {
	opts.Platform, opts.KeepDefinitions = logicalcluster.NewPath(b.Platform), true
	if err := b.addSettings(ctx, admin, &opts); err != nil {
		return 0, err
	}
	if err := install.Core(ctx, admin, opts); err != nil {
		return 0, err
	}
	p, err := install.OpenPlatform(ctx, admin, opts.Platform)
	if err != nil {
		return 0, err
	}
	if err := addModules(ctx, p, b, false); err != nil {
		return 0, err
	}
	r := &restoration{Backup: b}
	if r.survey, err = newSurvey(ctx, p); err != nil {
		return 0, err
	}
	err = r.run(ctx, opts.Progress)
	return int(r.created.Load()), err
}

// addSettings leaves those of an installation that is there already.
func (b *Backup) addSettings(ctx context.Context, admin *rest.Config, opts *install.Options) error {
	p, err := install.OpenPlatform(ctx, admin, opts.Platform)
	var live install.Settings
	if err == nil {
		live, err = p.Settings(ctx)
	}
	if kcpclient.IsAbsent(err) {
		return b.Settings.AddTo(opts)
	}
	if err == nil && !reflect.DeepEqual(live, b.Settings) {
		opts.Progress(fmt.Sprintf("Warning: the installation keeps its settings. To have those of the backup, pass them to `souk install`: %+v", b.Settings))
	}
	return err
}

// addModules applies the kcp objects of each module that is not on, and whose export the backup has. The modules stay off until their objects are back.
// Until then, the plugins' webhooks are left out, as nothing serves them yet.
func addModules(ctx context.Context, p *install.Platform, b *Backup, objectsAreBack bool) error {
	states, err := p.States(ctx)
	if err != nil {
		return err
	}
	for _, name := range install.BuiltIn() {
		d, err := moduleclient.Client{Client: p}.Definition(ctx, name)
		if err != nil {
			return err
		}
		var exports []string
		for _, w := range d.Workspaces {
			for _, resource := range w.Resources {
				exports = append(exports, resource.Export)
			}
		}
		unguarded := slices.Contains(exports, plugins.ExportName) && !objectsAreBack
		for i, w := range d.Workspaces {
			d.Workspaces[i].All = slices.DeleteFunc(w.All, func(obj module.Object) bool {
				return obj.Transient || (unguarded && len(module.Webhooks(obj.Unstructured)) > 0)
			})
		}
		if states[name] != install.On && slices.ContainsFunc(exports, func(export string) bool { return b.Identities[export] != "" }) {
			if err := p.Enable(ctx, d); err != nil {
				return err
			}
		}
	}
	return nil
}

// run goes on after an object that fails, so that one tenant holds up no other.
func (r *restoration) run(ctx context.Context, progress func(string)) error {
	if err := r.dropVanished(ctx, progress); err != nil {
		return err
	}
	var pluginsFailed atomic.Bool
	restore := func(item Item) error {
		err := r.restore(ctx, item)
		if errors.Is(err, errNoNamespace) {
			progress(fmt.Sprintf("Warning: the %s is left out, as its namespace is gone", item))
			return nil
		}
		if err != nil && item.Export == plugins.ExportName {
			pluginsFailed.Store(true)
		}
		return err
	}
	var errs []error
	stage := func(text string, matches func(Item) bool) {
		progress(text)
		errs = append(errs, forEach(ctx, r.Items, matches, restore))
		r.Items = slices.DeleteFunc(r.Items, matches)
	}
	isLast := isOf("modulesettings", "consumerrequests", workspaceTypes)
	isFree := func(i Item) bool { return !isLast(i) && len(i.Object.GetOwnerReferences()) == 0 }

	// Suspensions and TenantConfigs must be in force before an offering is listed.
	stage("Restoring the platform's bindings", func(i Item) bool { return i.cluster() == r.Cluster && i.Resource == apiBindings })
	stage("Restoring the platform's objects", func(i Item) bool { return i.cluster() == r.Cluster && isFree(i) })
	if err := errors.Join(errs...); err != nil {
		return err
	}
	stage("Restoring providers' and tenants' bindings", isOf(apiBindings))
	stage("Restoring their objects", isFree)
	stage("Restoring the objects that those own", func(i Item) bool { return !isLast(i) && i.Resource != secrets })
	stage("Restoring Secrets and providers' answers", isOf(secrets, "consumerrequests"))
	if pluginsFailed.Load() {
		// Its controller would uninstall the releases that it finds no object for.
		r.Items = slices.DeleteFunc(r.Items, func(i Item) bool { return i.Resource == "modulesettings" && i.Object.GetName() == "plugins" })
		errs = append(errs, errors.New("the module plugins stays off until all its objects are back"))
	} else {
		errs = append(errs, addModules(ctx, r.survey.Platform, r.Backup, true))
	}
	stage("Restoring the workspace types and the modules' settings", isLast)
	return errors.Join(errs...)
}

// dropVanished leaves out the objects of workspaces that have been deleted since.
func (r *restoration) dropVanished(ctx context.Context, progress func(string)) error {
	exists := map[logicalcluster.Name]bool{}
	for _, item := range r.Items {
		if _, known := exists[item.cluster()]; known {
			continue
		}
		found, err := kcpclient.Exists(ctx, r.Config, item.cluster().Path())
		if err != nil {
			return err
		}
		if exists[item.cluster()] = found; !found {
			progress(fmt.Sprintf("Warning: the logical cluster %s is gone, or does not let you in, so its objects are left out", item.cluster()))
		}
	}
	r.Items = slices.DeleteFunc(r.Items, func(item Item) bool { return !exists[item.cluster()] })
	return nil
}

func (r *restoration) restore(ctx context.Context, item Item) error {
	if item.Resource == workspaceTypes {
		return r.setDefaults(ctx, item, true)
	}
	var e export
	if i := slices.IndexFunc(r.exports, func(e export) bool { return e.name == item.Export }); i >= 0 {
		e = r.exports[i]
	} else if item.Export != "" {
		return fmt.Errorf("its export %s is not installed", item.Export)
	}
	obj := r.renewed(item.Object)
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	write := func(ctx context.Context) error {
		switch item.Resource {
		case apiBindings:
			return r.bind(ctx, item.cluster(), e, obj)
		case secrets, "modulesettings":
			return r.count(r.At(item.cluster().Path()).Create(ctx, obj.DeepCopy()))
		}
		return e.write(ctx, item.cluster(), func(shard dynamic.Interface) error {
			return r.create(ctx, shard.Resource(obj.GroupVersionKind().GroupVersion().WithResource(item.Resource)).Namespace(obj.GetNamespace()), item, obj)
		})
	}
	// Any other error may pass: an API that is not served yet, or a module that comes before one that it requires.
	return await.Until(ctx, "kcp to take it", func(ctx context.Context) error {
		err := write(ctx)
		if namespace := (client.ObjectKey{Name: obj.GetNamespace()}); err != nil && namespace.Name != "" &&
			apierrors.IsNotFound(r.At(item.cluster().Path()).Get(ctx, namespace, &corev1.Namespace{})) {
			return await.GiveUp(errNoNamespace)
		}
		return err
	})
}

func (r *restoration) count(err error) error {
	if err == nil {
		r.created.Add(1)
	}
	return client.IgnoreAlreadyExists(err)
}

// renewed returns an object without what kcp and the controllers have added, and with the UIDs that its owners have now.
func (r *restoration) renewed(saved *unstructured.Unstructured) *unstructured.Unstructured {
	obj := kcpapi.Reusable(saved)
	current := func(known *sync.Map, uid types.UID) types.UID {
		now, _ := known.LoadOrStore(uid, uid)
		return now.(types.UID)
	}
	owners, labels, annotations := obj.GetOwnerReferences(), obj.GetLabels(), obj.GetAnnotations()
	for i := range owners {
		owners[i].UID = current(&r.uids, owners[i].UID)
	}
	if uid := requestOf(obj); uid != "" {
		_ = unstructured.SetNestedField(obj.Object, string(current(&r.requests, uid)), "spec", "requestUID")
	}
	if obj.GetKind() == "AccessRequest" {
		annotations[restoredAnnotation] = string(saved.GetUID())
	}
	maps.DeleteFunc(labels, func(key, _ string) bool { return strings.Contains(key, "internal.apis.kcp.io/") })
	delete(annotations, logicalcluster.AnnotationKey)
	obj.SetOwnerReferences(owners)
	obj.SetLabels(labels)
	obj.SetAnnotations(annotations)
	obj.SetFinalizers(nil)
	delete(obj.Object, "status")
	return obj
}

// requestOf returns the UID of the AccessRequest that a ConsumerRequest is a copy of. It is empty for any other kind.
func requestOf(obj *unstructured.Unstructured) types.UID {
	uid, _, _ := unstructured.NestedString(obj.Object, "spec", "requestUID")
	return types.UID(uid)
}

func (r *restoration) create(ctx context.Context, objects dynamic.ResourceInterface, item Item, obj *unstructured.Unstructured) error {
	live, err := objects.Get(ctx, obj.GetName(), metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		live, err = objects.Create(ctx, obj, metav1.CreateOptions{})
		_ = r.count(err)
	}
	if err != nil {
		return err
	}
	saved := item.Object.GetUID()
	r.uids.Store(saved, live.GetUID())
	if live.GetUID() == saved || live.GetAnnotations()[restoredAnnotation] == string(saved) {
		r.requests.Store(saved, live.GetUID())
		r.requests.Store(live.GetUID(), live.GetUID())
	}
	if _, known := r.requests.Load(requestOf(live)); !known && requestOf(live) != "" {
		return nil
	}
	// A status also has what cannot be worked out again, such as a provider's answer or a plugin's release. Conditions can be.
	status, _, _ := unstructured.NestedMap(item.Object.Object, "status")
	delete(status, "conditions")
	delete(status, "observedGeneration")
	if len(status) == 0 || (!missing && live.Object["status"] != nil) {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"status": status})
	if err == nil {
		_, err = objects.Patch(ctx, obj.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return err
}

// bind keeps the workspace's answers to the claims.
func (r *restoration) bind(ctx context.Context, cluster logicalcluster.Name, e export, binding *unstructured.Unstructured) error {
	w := r.At(cluster.Path())
	all, err := w.Version.ListBindings(ctx, w)
	if err != nil {
		return err
	}
	for _, b := range all {
		if b.ExportName == e.name && (b.ExportCluster == e.cluster || b.Name == binding.GetName()) {
			if !b.Bound || b.ExportCluster != e.cluster {
				return fmt.Errorf("it is not bound to %s yet: %s", e.home.Path, b.Message)
			}
			return nil
		}
	}
	claims, _, _ := unstructured.NestedSlice(binding.Object, "spec", "permissionClaims")
	for _, claim := range claims {
		for _, other := range r.exports {
			if claim, _ := claim.(map[string]any); claim["identityHash"] == r.Identities[other.name] && claim["identityHash"] != "" {
				claim["identityHash"] = other.identity
			}
		}
	}
	binding.Object["spec"] = map[string]any{"permissionClaims": claims, "reference": map[string]any{"export": map[string]any{"path": e.home.Path.String(), "name": e.name}}}
	// They are about the installation that has gone.
	binding.SetAnnotations(nil)
	if err := w.Create(ctx, binding.DeepCopy()); err != nil {
		return err
	}
	r.created.Add(1)
	return errors.New("it was just created")
}
