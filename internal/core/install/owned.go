package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

const adminRole = "cluster-admin"

// WorkspacePlan is what it takes for a workspace to exist with some admins.
type WorkspacePlan struct {
	Path      logicalcluster.Path
	Exists    bool
	NewAdmins []rbacv1.Subject

	kind tenancyv1alpha1.WorkspaceTypeReference
}

// PlanWorkspace takes one of the platform's workspace types. It refuses a workspace of another type, and a place whose paths are not confirmed.
func (p *Platform) PlanWorkspace(ctx context.Context, path logicalcluster.Path, workspaceType string, admins []rbacv1.Subject) (*WorkspacePlan, error) {
	plan := &WorkspacePlan{Path: path, NewAdmins: admins, kind: tenancyv1alpha1.WorkspaceTypeReference{Path: p.Path.String(), Name: tenancyv1alpha1.WorkspaceTypeName(workspaceType)}}
	parent, name := path.Split()
	if err := p.checkParent(ctx, parent); err != nil {
		return nil, err
	}
	var ws tenancyv1alpha1.Workspace
	switch err := p.At(parent).Get(ctx, client.ObjectKey{Name: name}, &ws); {
	case apierrors.IsNotFound(err):
		return plan, nil
	case err != nil:
		return nil, err
	case ws.DeletionTimestamp != nil:
		return nil, fmt.Errorf("the workspace %s is being deleted; wait until it is gone, or choose another name", path)
	case ws.Spec.Type == nil || *ws.Spec.Type != plan.kind:
		return nil, fmt.Errorf("the workspace %s exists, and is not of type %s; choose another name", path, workspaceType)
	}
	plan.Exists = true
	var bindings rbacv1.ClusterRoleBindingList
	// One that is still being made has no admins, and lets nobody in.
	if err := p.At(path).List(ctx, &bindings); err != nil && !kcpclient.IsAbsent(err) {
		return nil, err
	}
	plan.NewAdmins = slices.DeleteFunc(slices.Clone(admins), func(admin rbacv1.Subject) bool {
		return slices.ContainsFunc(bindings.Items, func(b rbacv1.ClusterRoleBinding) bool {
			return b.RoleRef.Name == adminRole && slices.Contains(b.Subjects, admin)
		})
	})
	return plan, nil
}

func (p *Platform) checkParent(ctx context.Context, parent logicalcluster.Path) error {
	record := paths.RootsConfigMap(nil)
	if err := p.Core.Get(ctx, client.ObjectKeyFromObject(record), record); err != nil {
		return fmt.Errorf("read the roots: %w", err)
	}
	roots := slices.Sorted(maps.Values(record.Data))
	if !slices.ContainsFunc(roots, func(root string) bool { return paths.IsWithin(parent.String(), root) }) {
		return fmt.Errorf("--parent: %s is not at or below one of the platform's roots, which are %s; choose one, or add one with `souk install --root`", parent, strings.Join(roots, ", "))
	}
	exists, err := kcpclient.Exists(ctx, p.Config, parent)
	if err == nil && !exists {
		return errors.New("--parent: there is no workspace " + parent.String())
	}
	return err
}

// MakeWorkspace carries out a plan. Each admin gets a binding of their own, as in the portal.
func (p *Platform) MakeWorkspace(ctx context.Context, plan *WorkspacePlan) error {
	ws, err := p.Ensure(ctx, plan.Path, plan.kind)
	if err != nil {
		return err
	}
	for _, admin := range plan.NewAdmins {
		binding := &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "member-"},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: adminRole}, Subjects: []rbacv1.Subject{admin},
		}
		if err := ws.Create(ctx, binding, fieldOwner); err != nil {
			return fmt.Errorf("make %s an admin of %s: %w", admin.Name, plan.Path, err)
		}
	}
	return nil
}
