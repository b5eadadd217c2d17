package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

const fieldOwner = client.FieldOwner("souk-install")

// Universal is kcp's plain workspace type.
var Universal = tenancyv1alpha1.WorkspaceTypeReference{Path: core.RootCluster.String(), Name: "universal"}

// Workspace is a client for one workspace. Every method is safe to repeat.
type Workspace struct {
	client.Client
	Path    logicalcluster.Path
	Config  *rest.Config
	Version kcpapi.Version
	// Kinds are those that have Go types, and need no discovery.
	Kinds *kcpclient.Scheme

	// http is shared by all workspaces that are reached with the same credentials.
	http *http.Client
}

// Root returns the root workspace of the kcp behind config, whichever workspace config points at.
// Its client knows the kinds of the core, and of any further groups.
func Root(config *rest.Config, groups ...kcpclient.Group) (*Workspace, error) {
	version, err := kcpapi.Detect(kcpclient.InWorkspace(config, core.RootCluster.Path()))
	if err != nil {
		return nil, err
	}
	return (&Workspace{Path: core.RootCluster.Path(), Version: version, Kinds: kcpclient.Core.With(groups...)}).As(config)
}

// As returns the same workspace with other credentials.
func (w *Workspace) As(config *rest.Config) (*Workspace, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	return (&Workspace{Config: config, Version: w.Version, Kinds: w.Kinds, http: httpClient}).At(w.Path), nil
}

// At returns another workspace of the same kcp, without checking that it exists.
func (w *Workspace) At(path logicalcluster.Path) *Workspace {
	// Only a URL that does not parse could fail below. kcp's has been used already, and the path is escaped.
	config := kcpclient.InWorkspace(w.Config, logicalcluster.NewPath(url.PathEscape(path.String())))
	// Discovery is only for a kind that Souk does not know, such as a third party's module may have.
	discovered, err := apiutil.NewDynamicRESTMapper(config, w.http)
	utilruntime.Must(err)
	mapper := meta.FirstHitRESTMapper{MultiRESTMapper: meta.MultiRESTMapper{w.Kinds.Mapper, discovered}}
	c, err := client.New(config, client.Options{Scheme: w.Kinds.Scheme, Mapper: mapper, HTTPClient: w.http})
	utilruntime.Must(err)
	return &Workspace{Client: c, Path: path, Config: config, Version: w.Version, Kinds: w.Kinds, http: w.http}
}

// Ensure returns the workspace at a path once it is Ready. If it is missing, it
// is made with the given type, and its missing parents as universal ones.
func (w *Workspace) Ensure(ctx context.Context, path logicalcluster.Path, kind tenancyv1alpha1.WorkspaceTypeReference) (*Workspace, error) {
	parentPath, name := path.Split()
	if parentPath.Empty() || path == w.Path {
		return w.At(path), nil
	}
	parent, err := w.Ensure(ctx, parentPath, Universal)
	if err != nil {
		return nil, err
	}
	err = await.Until(ctx, "workspace "+path.String(), func(ctx context.Context) error {
		ws := &tenancyv1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		err := parent.Get(ctx, client.ObjectKeyFromObject(ws), ws)
		if apierrors.IsNotFound(err) {
			// kcp refuses a type that its caches have not yet seen, so this is retried.
			ws.Spec.Type = &kind
			err = parent.Create(ctx, ws)
		} else if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			return await.GiveUp(err)
		}
		switch {
		case apierrors.IsInvalid(err):
			return await.GiveUp(err)
		case err != nil:
			return err
		case ws.DeletionTimestamp != nil:
			return errors.New("it is being deleted")
		case ws.Status.Phase != kcpcorev1alpha1.LogicalClusterPhaseReady:
			return fmt.Errorf("its phase is %q", ws.Status.Phase)
		}
		// kcp's routing learns of that phase a moment later.
		if _, err := kcpclient.Route(ctx, w.Config, path); apierrors.IsServiceUnavailable(err) {
			return err
		}
		return nil
	})
	return w.At(path), err
}

// Export returns one of the workspace's exports, once it has its identity.
func (w *Workspace) Export(ctx context.Context, name string) (export *marketplace.APIExport, err error) {
	err = await.Until(ctx, fmt.Sprintf("APIExport %s in %s", name, w.Path), func(ctx context.Context) error {
		obj := w.Version.NewExport()
		if err := w.Get(ctx, client.ObjectKey{Name: name}, obj); err != nil {
			return await.GiveUp(err)
		}
		export = kcpapi.ExportOf(obj)
		if export.Status.IdentityHash == "" {
			return errors.New("it has no identity")
		}
		return nil
	})
	return export, err
}

// bindAt is Bind for an export by its workspace and name.
func (w *Workspace) bindAt(ctx context.Context, home *Workspace, name string) error {
	export, err := home.Export(ctx, name)
	if err != nil {
		return err
	}
	return w.Bind(ctx, home.Path, export)
}

// ErrServed says that a workspace cannot bind an export, as another binding has one of its kinds.
var ErrServed = errors.New("another APIBinding serves one of its kinds")

// Bind makes the workspace bind an export and accept its claims, and waits
// until it is Bound. An existing binding is reused, whatever its name.
func (w *Workspace) Bind(ctx context.Context, path logicalcluster.Path, export *marketplace.APIExport) error {
	return await.Until(ctx, fmt.Sprintf("the binding of %s in %s", export.Name, w.Path), func(ctx context.Context) error {
		bindings, err := w.Version.ListBindings(ctx, w)
		if err != nil {
			return await.GiveUp(err)
		}
		switch binding, conflict := kcpapi.BindingFor(export, bindings), conflictingBinding(export, bindings); {
		case conflict != nil && conflict.Deleting:
			return fmt.Errorf("the APIBinding %s is still being deleted", conflict.Name)
		case conflict != nil && (binding == nil || !binding.Bound):
			return await.GiveUp(fmt.Errorf("%w: %s", ErrServed, conflict.Name))
		case binding == nil:
			if err := w.Create(ctx, w.Version.BindingTo(export.Name, path.String(), export), fieldOwner); err != nil {
				return err
			}
			return errors.New("it was just created")
		case binding.Deleting:
			return errors.New("it is being deleted")
		case len(access.Unaccepted(export.Spec.PermissionClaims, binding)) > 0:
			return cmp.Or(w.Version.AnswerIn(ctx, w, binding.Name, kcpapi.Accepting(export.Spec.PermissionClaims)), errors.New("it has just accepted the claims"))
		case !binding.Bound:
			return fmt.Errorf("it is not Bound: %s", binding.Message)
		}
		return nil
	})
}

// conflictingBinding returns a binding to another export that has one of an export's resources, or nil.
func conflictingBinding(export *marketplace.APIExport, bindings []*kcpapi.Binding) *kcpapi.Binding {
	for _, binding := range bindings {
		for _, r := range export.Spec.Resources {
			if !binding.RefersTo(export) && slices.Contains(binding.Resources, schema.GroupResource{Group: r.Group, Resource: r.Name}) {
				return binding
			}
		}
	}
	return nil
}
