package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/spelling"
)

// Request is a ConsumerRequest, with the RBAC that bears on it.
type Request struct {
	marketplace.ConsumerRequest
	// Granted says that the request's own ClusterRoleBinding exists.
	Granted bool
	// AlsoBy names the other ClusterRoleBindings that let the subject, or everyone, bind the export. Nothing here knows a user's groups.
	AlsoBy []string
}

// GrantName names the ClusterRoleBinding of an approval.
func (r *Request) GrantName() string { return "souk:" + r.Spec.APIExportName + ":grant:" + r.Name }

// Mismatch is NoGrant or Granted where the answer and the RBAC differ, and otherwise empty.
func (r *Request) Mismatch() string {
	switch approved, granted := r.Status.Decision == marketplace.RequestApproved, r.Granted || len(r.AlsoBy) > 0; {
	case approved && !granted:
		return "NoGrant"
	case !approved && granted:
		return "Granted"
	}
	return ""
}

func (r *Request) subject() rbacv1.Subject {
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: r.Spec.Subject.Kind, Name: r.Spec.Subject.Name}
}

// Requests returns the workspace's, oldest first.
func (c *Client) Requests(ctx context.Context) ([]Request, error) {
	var (
		list     marketplace.ConsumerRequestList
		bindings rbacv1.ClusterRoleBindingList
		roles    rbacv1.ClusterRoleList
	)
	if err := c.explainAbsence(c.List(ctx, &list)); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.List(ctx, &bindings), c.List(ctx, &roles)); err != nil {
		return nil, fmt.Errorf("list the grants: %w", err)
	}
	byExport := map[string][]rbacv1.ClusterRoleBinding{}
	for _, item := range list.Items {
		if export := item.Spec.APIExportName; byExport[export] == nil {
			byExport[export] = grantsOf(export, roles.Items, bindings.Items)
		}
	}
	requests := make([]Request, len(list.Items))
	for i, item := range list.Items {
		r := Request{ConsumerRequest: item}
		r.SetGroupVersionKind(marketplace.GroupVersion.WithKind("ConsumerRequest"))
		for _, binding := range byExport[r.Spec.APIExportName] {
			covers := slices.Contains(binding.Subjects, r.subject())
			if binding.Name == r.GrantName() {
				r.Granted = covers
			} else if covers || slices.Contains(binding.Subjects, group(user.AllAuthenticated)) {
				r.AlsoBy = append(r.AlsoBy, binding.Name)
			}
		}
		requests[i] = r
	}
	slices.SortFunc(requests, func(a, b Request) int { return budget.OldestFirst(&a, &b) })
	return requests, nil
}

// grantsOf returns the bindings whose role allows binding an export. It is never nil.
func grantsOf(export string, roles []rbacv1.ClusterRole, bindings []rbacv1.ClusterRoleBinding) []rbacv1.ClusterRoleBinding {
	// kcp takes this role from outside the workspace.
	allowing := sets.New("cluster-admin")
	for _, role := range roles {
		if allows, _ := validation.Covers(role.Rules, []rbacv1.PolicyRule{onExport(export, "apiexports", "bind")}); allows {
			allowing.Insert(role.Name)
		}
	}
	return slices.DeleteFunc(append([]rbacv1.ClusterRoleBinding{}, bindings...), func(b rbacv1.ClusterRoleBinding) bool { return !allowing.Has(b.RoleRef.Name) })
}

// Request returns the one of a name.
func (c *Client) Request(ctx context.Context, name string) (*Request, error) {
	requests, err := c.Requests(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, request := range requests {
		if request.Name == name {
			return &request, nil
		}
		names = append(names, request.Name)
	}
	return nil, fmt.Errorf("%s has no request %s; `souk provider requests` lists them%s", c.Path, name, spelling.Suggest(name, names))
}

// CheckAnswer refuses an answer that does not follow from the last, and has kcp check by a dry run that the user may give it.
func (c *Client) CheckAnswer(ctx context.Context, r *Request, decision marketplace.RequestPhase, message string) error {
	switch approved := r.Status.Decision == marketplace.RequestApproved; {
	case decision == marketplace.RequestDenied && approved:
		return fmt.Errorf("%s is approved; `souk provider revoke %[1]s` takes that back", r.Name)
	case decision == marketplace.RequestRevoked && !approved && !r.Granted && r.Status.Decision != decision:
		return fmt.Errorf("%s is not approved; `souk provider deny %[1]s` turns it down", r.Name)
	}
	return answer(ctx, client.NewDryRunClient(c), r, decision, message)
}

// Answer writes or deletes the grant, and then the answer.
func (c *Client) Answer(ctx context.Context, r *Request, decision marketplace.RequestPhase, message string) error {
	if decision == marketplace.RequestApproved {
		return c.approve(ctx, r, message)
	}
	if r.Granted || decision == marketplace.RequestRevoked {
		if err := c.deleteGrant(ctx, r); err != nil {
			return err
		}
	}
	return answer(ctx, c, r, decision, message)
}

// approve leaves no new grant behind if the request has changed since it was read.
func (c *Client) approve(ctx context.Context, r *Request, message string) error {
	export := r.Spec.APIExportName
	p := &planner{Client: c, release: &Release{}}
	p.role(ctx, BindRole(export), onExport(export, "apiexports", "bind"))
	if err := p.write(ctx); err != nil {
		return err
	}
	// kcp checks a binding against its role, so this could not be tried before that was there.
	p.roleBinding(ctx, r.GrantName(), BindRole(export), r.subject())
	if err := p.write(ctx); err != nil {
		return err
	}
	err := answer(ctx, c, r, marketplace.RequestApproved, message)
	if err != nil && !r.Granted {
		return errors.Join(err, c.undoGrant(context.WithoutCancel(ctx), r))
	}
	return err
}

// undoGrant keeps a grant that someone else has approved meanwhile.
func (c *Client) undoGrant(ctx context.Context, r *Request) error {
	var now marketplace.ConsumerRequest
	if c.Get(ctx, client.ObjectKeyFromObject(r), &now) == nil && now.Status.Decision == marketplace.RequestApproved {
		return nil
	}
	return c.deleteGrant(ctx, r)
}

func (c *Client) deleteGrant(ctx context.Context, r *Request) error {
	if err := c.Delete(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: r.GrantName()}}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete ClusterRoleBinding %s: %w", r.GrantName(), err)
	}
	return nil
}

func answer(ctx context.Context, writer client.Client, r *Request, decision marketplace.RequestPhase, message string) error {
	next := r.DeepCopy()
	next.Status = marketplace.ConsumerRequestStatus{Decision: decision, Message: message, DecisionTime: metav1.Now()}
	err := writer.Status().Update(ctx, next)
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return fmt.Errorf("the request %s was changed or withdrawn meanwhile; look at it again with `souk provider requests`", r.Name)
	case err != nil:
		return fmt.Errorf("answer the request %s: %w", r.Name, err)
	}
	return nil
}
