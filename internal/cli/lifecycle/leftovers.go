package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/lease"
)

const (
	pluginController = "plugin-controller-manager"
	// stopTime is how long its pods may go on running after their release is gone.
	stopTime = 90 * time.Second
)

// awaitPlugins refuses to go on beside that controller, which would uninstall the release of each plugin that is deleted.
// No replica is left once its Lease has lain untouched for longer than a standby would leave it.
func (s *survey) awaitPlugins(ctx context.Context, progress func(string)) error {
	i := slices.IndexFunc(s.exports, func(e export) bool { return e.name == plugins.ExportName })
	if i < 0 {
		return nil
	}
	seen, err := lease.Read(ctx, s.exports[i].home.Config, pluginController)
	announce := sync.OnceFunc(func() { progress("Waiting, because " + pluginController + " still runs") })
	for start := time.Now(); err == nil; {
		var runs bool
		if runs, err = seen.Changes(ctx, seen.Succession()); !runs {
			break
		}
		if time.Since(start) > stopTime {
			return fmt.Errorf("%s still runs, and would uninstall tenants' releases; stop it, or pass --runtime-kubeconfig", pluginController)
		}
		announce()
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("watch the lease of %s: %w", pluginController, err)
	}
	return nil
}

// deleteWebhooks lets finalizers be removed although nothing serves the webhooks any more.
func (s *survey) deleteWebhooks(ctx context.Context) error {
	for _, home := range s.homes {
		for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
			all := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind}}
			if err := home.DeleteAllOf(ctx, all); err != nil {
				return fmt.Errorf("delete each %s in %s: %w", kind, home.Path, err)
			}
		}
	}
	return nil
}

// deleteAccounts deletes those that the built-in modules have in the platform workspace itself, with their tokens and rights.
func (s *survey) deleteAccounts(ctx context.Context) error {
	var accounts []string
	for _, name := range install.BuiltIn() {
		d, err := install.BuiltInDefinition(name)
		if err != nil {
			return err
		}
		accounts = append(accounts, install.SettingsKubeconfig(name))
		for _, w := range d.Spec.Workspaces {
			for _, file := range w.Kubeconfigs {
				if w.Name == "" && file.ServiceAccount != "" {
					accounts = append(accounts, file.ServiceAccount)
				}
			}
		}
	}
	isTheirs := func(subjects []rbacv1.Subject) bool {
		return len(subjects) == 1 && subjects[0].Namespace == kcpclient.SystemNamespace && slices.Contains(accounts, subjects[0].Name)
	}
	var (
		local   rbacv1.RoleBindingList
		global  rbacv1.ClusterRoleBindingList
		objects []client.Object
	)
	errs := []error{s.List(ctx, &local), s.List(ctx, &global)}
	for _, binding := range local.Items {
		if isTheirs(binding.Subjects) {
			objects = append(objects, &binding)
		}
	}
	for _, binding := range global.Items {
		if isTheirs(binding.Subjects) {
			objects = append(objects, &binding)
		}
	}
	for _, name := range accounts {
		objects = append(objects, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: kcpclient.SystemNamespace, Name: name + "-token"}},
			&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: kcpclient.SystemNamespace, Name: name}})
	}
	for _, obj := range objects {
		errs = append(errs, client.IgnoreNotFound(s.Delete(ctx, obj)))
	}
	return errors.Join(errs...)
}
