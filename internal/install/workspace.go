package install

import (
	"context"
	"errors"
	"fmt"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kcpapi"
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
}

// Root returns the root workspace of the kcp behind config, whichever workspace config points at.
func Root(config *rest.Config) (*Workspace, error) {
	version, err := kcpapi.Detect(kcpapi.InWorkspace(config, core.RootCluster.Path()))
	if err != nil {
		return nil, err
	}
	return (&Workspace{Config: config, Version: version}).At(core.RootCluster.Path())
}

// At returns another workspace of the same kcp, without checking that it exists.
func (w *Workspace) At(path logicalcluster.Path) (*Workspace, error) {
	config := kcpapi.InWorkspace(w.Config, path)
	c, err := kcpapi.NewClient(config)
	return &Workspace{Client: c, Path: path, Config: config, Version: w.Version}, err
}

// Ensure returns the workspace at a path once it is Ready. If it is missing, it
// is made with the given type, and its missing parents as universal ones.
func (w *Workspace) Ensure(ctx context.Context, path logicalcluster.Path, kind tenancyv1alpha1.WorkspaceTypeReference) (*Workspace, error) {
	parentPath, name := path.Split()
	if parentPath.Empty() || path == w.Path {
		return w.At(path)
	}
	parent, err := w.Ensure(ctx, parentPath, Universal)
	if err != nil {
		return nil, err
	}
	err = kcpapi.Await(ctx, "workspace "+path.String(), func(ctx context.Context) error {
		ws := &tenancyv1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		err := parent.Get(ctx, client.ObjectKeyFromObject(ws), ws)
		if apierrors.IsNotFound(err) {
			// kcp refuses a type that its caches have not yet seen, so this is retried.
			ws.Spec.Type = &kind
			err = parent.Create(ctx, ws)
		} else if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			return kcpapi.GiveUp(err)
		}
		switch {
		case apierrors.IsInvalid(err):
			return kcpapi.GiveUp(err)
		case err != nil:
			return err
		case ws.DeletionTimestamp != nil:
			return errors.New("it is being deleted")
		case ws.Status.Phase != kcpcorev1alpha1.LogicalClusterPhaseReady:
			return fmt.Errorf("its phase is %q", ws.Status.Phase)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return w.At(path)
}

// ApplyAll applies objects in order, and takes over any field that they set.
// It waits for a kind whose binding is so new that it is not served yet.
func (w *Workspace) ApplyAll(ctx context.Context, objects ...*unstructured.Unstructured) error {
	for _, obj := range objects {
		obj, err := forServer(w.Version, obj)
		if err != nil {
			return err
		}
		err = kcpapi.Await(ctx, fmt.Sprintf("%s %s in %s", obj.GetKind(), obj.GetName(), w.Path), func(ctx context.Context) error {
			err := w.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj.DeepCopy()), fieldOwner, client.ForceOwnership)
			if apierrors.IsNotFound(err) {
				return err
			}
			return kcpapi.GiveUp(err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// createIfMissing is for objects that cannot change.
func (w *Workspace) createIfMissing(ctx context.Context, obj client.Object) error {
	if err := client.IgnoreAlreadyExists(w.Create(ctx, obj, fieldOwner)); err != nil {
		return fmt.Errorf("create %s in %s: %w", obj.GetName(), w.Path, err)
	}
	return nil
}

// Export returns one of the workspace's exports, once it has its identity.
func (w *Workspace) Export(ctx context.Context, name string) (export *marketplace.APIExport, err error) {
	err = kcpapi.Await(ctx, fmt.Sprintf("APIExport %s in %s", name, w.Path), func(ctx context.Context) error {
		obj := w.Version.NewExport()
		if err := w.Get(ctx, client.ObjectKey{Name: name}, obj); err != nil {
			return kcpapi.GiveUp(err)
		}
		if export = kcpapi.ExportOf(obj); export.Status.IdentityHash == "" {
			return errors.New("it has no identity")
		}
		return nil
	})
	return export, err
}

// Bind makes the workspace bind an export and accept its claims, and waits
// until it is Bound. An existing binding is reused, whatever its name.
func (w *Workspace) Bind(ctx context.Context, path logicalcluster.Path, export *marketplace.APIExport) error {
	return kcpapi.Await(ctx, fmt.Sprintf("the binding of %s in %s", export.Name, w.Path), func(ctx context.Context) error {
		bindings, err := w.Version.ListBindings(ctx, w)
		if err != nil {
			return kcpapi.GiveUp(err)
		}
		switch binding := kcpapi.BindingFor(export, bindings); {
		case binding == nil:
			if err := w.Create(ctx, w.Version.BindingTo(export.Name, path.String(), export), fieldOwner); err != nil {
				return err
			}
			return errors.New("it was just created")
		case len(binding.Unaccepted(export.Spec.PermissionClaims)) > 0:
			return w.Version.AcceptIn(ctx, w, binding.Name, export.Spec.PermissionClaims)
		case !binding.Bound:
			return fmt.Errorf("it is not Bound: %s", binding.Message)
		}
		return nil
	})
}
