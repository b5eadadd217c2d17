package tenant

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// ErrMayNotInstall is in the error for a user whom kcp does not let create a binding.
var ErrMayNotInstall = errors.New("you may not install")

// newBinding returns an APIBinding to an entry's export, as kcp has accepted it in a dry run. With ErrMayNotInstall comes one that was not checked.
//
// It refers to the confirmed path, as only such a binding finds a provider's workspace that is restored. But kcp looks a path
// up by an annotation that any workspace's admin can write. Where the path leads to anything but this very export, the
// binding refers to the logical cluster.
func (c *Client) newBinding(ctx context.Context, name string, entry *marketplace.MarketplaceEntry, answers []kcpapi.Answer) (client.Object, error) {
	export := &entry.Spec.APIExport
	try := func(path string) (client.Object, error) {
		binding := c.version.BindingTo(name, path, export)
		binding.SetAnnotations(map[string]string{marketplace.EntryAnnotation: entry.Name, kcpapi.ShownClusterAnnotation: logicalcluster.From(export).String()})
		kcpapi.SetAnswers(binding, answers)
		tried := binding.DeepCopyObject().(client.Object)
		err := c.create(ctx, tried, client.DryRunAll)
		binding.SetLabels(map[string]string{exportLabel: tried.GetLabels()[exportLabel]})
		return binding, err
	}
	byCluster, err := try(logicalcluster.From(export).String())
	if apierrors.IsForbidden(err) {
		byPath, _ := try(PathOf(entry))
		return byPath, fmt.Errorf("%w %s. It takes the verb create on apibindings here, and the verb bind on APIExport %s, which the provider grants in %s. kcp says: %w",
			ErrMayNotInstall, entry.Name, export.Name, PathOf(entry), err)
	} else if err != nil {
		return nil, fmt.Errorf("kcp refuses a binding to %s: %w", export.Name, err)
	}
	switch byPath, err := try(PathOf(entry)); {
	case err == nil && byPath.GetLabels()[exportLabel] == byCluster.GetLabels()[exportLabel]:
		return byPath, nil
	case err == nil || apierrors.IsForbidden(err):
		return byCluster, nil
	default:
		return nil, fmt.Errorf("kcp refuses a binding to %s: %w", export.Name, err)
	}
}

// IsRefusedByProvider tells the lack of the right to bind, which comes from kcp's admission, from that of a right in the user's own workspace.
func IsRefusedByProvider(err error) bool {
	return errors.Is(err, ErrMayNotInstall) && strings.Contains(err.Error(), "no permission to bind")
}

// exportLabel is where kcp's admission puts a hash of the logical cluster and the name of the export that a binding leads to.
const exportLabel = apisv1alpha1.InternalAPIBindingExportLabelKey

// bind creates a binding of newBinding's, and takes it back if its path has come to lead elsewhere.
func (c *Client) bind(ctx context.Context, binding client.Object) error {
	created := binding.DeepCopyObject().(client.Object)
	created.SetLabels(nil)
	if err := c.create(ctx, created); err != nil {
		return err
	}
	if created.GetLabels()[exportLabel] != binding.GetLabels()[exportLabel] {
		return c.rollBack(ctx, kcpapi.BindingOf(created))
	}
	return nil
}

// rollBack deletes a new binding that kcp has led to another export than the user was shown.
func (c *Client) rollBack(ctx context.Context, binding *kcpapi.Binding) error {
	return errors.Join(
		fmt.Errorf("%w: the path %s no longer leads to the export that was shown; look at the entry again", ErrObstacle, binding.ExportPath),
		c.deleteBinding(context.WithoutCancel(ctx), binding),
	)
}

// create makes a binding under a name that was free. kcp may refuse the loser of a race for it as forbidden, before it compares names.
func (c *Client) create(ctx context.Context, binding client.Object, opts ...client.CreateOption) error {
	err := c.kcp.Create(ctx, binding, opts...)
	if apierrors.IsForbidden(err) {
		if winner, _ := c.binding(ctx, binding.GetName()); winner != nil {
			return apierrors.NewAlreadyExists(apisv1alpha1.Resource("apibindings"), winner.Name)
		}
	}
	return err
}
