package provider

import (
	"context"
	"errors"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Account names the service account of an export's controller.
func Account(export string) client.ObjectKey {
	return client.ObjectKey{Namespace: kcpclient.SystemNamespace, Name: export}
}

// ControllerKubeconfig returns credentials that reach the objects of one export, in its consumers' workspaces. In the
// provider's workspace, they can only read that export and its endpoint slice, and hold a lease of its name.
func (c *Client) ControllerKubeconfig(ctx context.Context, export, kcpURL string) ([]byte, error) {
	account, role := Account(export), "souk:"+export+":controller"
	subject := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}

	p := &planner{Client: c, release: &Release{}}
	p.role(ctx, role,
		onExport(export, "apiexports/content", writeVerbs...),
		onExport(export, "apiexports", readVerbs...),
		onExport(export, "apiexportendpointslices", readVerbs...),
	)
	p.roleBinding(ctx, role, role, subject)
	if err := errors.Join(p.errs...); err != nil {
		return nil, err
	}
	// The lease is made here, as the verb create cannot be limited to a name.
	for _, obj := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: account.Namespace}},
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}},
		&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: export}},
		&rbacv1.Role{
			ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: role},
			Rules:      []rbacv1.PolicyRule{{APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"}, ResourceNames: []string{export}, Verbs: []string{"get", "update"}}},
		},
		&rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: role},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role}, Subjects: []rbacv1.Subject{subject},
		},
	} {
		if err := c.Create(ctx, obj, fieldOwner); client.IgnoreAlreadyExists(err) != nil {
			return nil, err
		}
	}
	if err := p.write(ctx); err != nil {
		return nil, err
	}
	return c.Kubeconfig(ctx, kcpURL, account.Name)
}
