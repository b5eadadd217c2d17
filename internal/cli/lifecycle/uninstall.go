package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/kit/await"
)

// Uninstallation is a plan for removing Souk. Each of its steps can be repeated.
type Uninstallation struct {
	*survey
	Backup *Backup
	// Earlier counts its items that are no longer in kcp, and come from the file of an earlier try.
	Earlier int
	// Modules are those that are on, each before those that it requires.
	Modules []string
	// Cluster is nil unless the workloads are to go too.
	Cluster *Cluster

	file string
}

// PlanUninstall changes nothing. The file is where the backup will go.
func PlanUninstall(ctx context.Context, p *install.Platform, cluster *Cluster, file string) (u *Uninstallation, err error) {
	u = &Uninstallation{Cluster: cluster, file: file}
	if u.survey, err = newSurvey(ctx, p); err != nil {
		return nil, err
	}
	if len(u.foreign) > 0 {
		return nil, fmt.Errorf("%s would be deleted, and is not Souk's; move or delete it yourself first", u.foreign[0])
	}
	for _, home := range u.homes {
		var children tenancyv1alpha1.WorkspaceList
		if err := home.List(ctx, &children); err != nil {
			return nil, err
		} else if len(children.Items) > 0 {
			return nil, fmt.Errorf("%s would be deleted with %s, and is not Souk's; delete it yourself first", home.Path.Join(children.Items[0].Name), home.Path)
		}
	}
	if u.Backup, err = u.take(ctx); err != nil {
		return nil, err
	}
	u.Backup.Uninstalling = true
	// An earlier try may have got as far as taking the modules' API away.
	if slices.ContainsFunc(u.Backup.Items, func(i Item) bool { return i.Export == modules.ExportName && i.cluster() == p.Cluster }) {
		if u.Modules, err = enabledModules(ctx, p); err != nil {
			return nil, err
		}
	}
	if cluster != nil {
		if err := cluster.find(ctx, p); err != nil {
			return nil, err
		}
	}
	if u.Earlier, err = u.Backup.continues(file); err != nil {
		return nil, fmt.Errorf("--save: %w", err)
	}
	return u, nil
}

func enabledModules(ctx context.Context, p *install.Platform) (ordered []string, _ error) {
	all, err := moduleclient.Client{Client: p}.Read(ctx)
	if err != nil {
		return nil, err
	}
	decisions := all.Resolve(ctx)
	var visit func(name string)
	visit = func(name string) {
		if d := decisions[name]; d != nil && d.Enabled && d.Definition != nil {
			delete(decisions, name)
			for _, required := range d.Definition.Spec.Requires {
				visit(required)
			}
			ordered = slices.Insert(ordered, 0, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(decisions)) {
		visit(name)
	}
	return ordered, nil
}

// Workspaces are those that it deletes.
func (u *Uninstallation) Workspaces() (paths []string) {
	for _, home := range u.homes {
		paths = append(paths, home.Path.String())
	}
	return paths
}

// Run saves the backup, and then removes Souk.
func (u *Uninstallation) Run(ctx context.Context, progress func(string)) error {
	for _, step := range []struct {
		text string
		run  func(context.Context, func(string)) error
	}{
		{"Saving the backup in " + u.file, u.save},
		{"Switching the modules off", u.switchOff},
		{"Taking Souk's exports out of the workspace types", u.retype},
		{"Removing the workloads", u.removeWorkloads},
		{"Making sure that the plugins' controller has stopped", u.awaitPlugins},
		{"Adding to the backup what has changed since", u.saveAgain},
		{"Deleting the bindings to Souk's exports", u.unbind},
		{"Deleting " + strings.Join(u.Workspaces(), ", "), u.deleteHomes},
	} {
		progress(step.text)
		if err := step.run(ctx, progress); err != nil {
			return err
		}
	}
	return nil
}

func (u *Uninstallation) save(context.Context, func(string)) error {
	if err := u.Backup.replace(u.file); err != nil {
		return fmt.Errorf("--save: %w", err)
	}
	return nil
}

func (u *Uninstallation) saveAgain(ctx context.Context, progress func(string)) error {
	latest, err := u.take(ctx)
	if err != nil {
		return err
	}
	latest.merge(u.Backup)
	u.Backup, latest.Uninstalling = latest, true
	return u.save(ctx, progress)
}

func (u *Uninstallation) switchOff(ctx context.Context, progress func(string)) error {
	store, answers := moduleclient.Client{Client: u.Platform}, true
	for _, name := range u.Modules {
		settings, err := store.Edit(ctx, name, moduleclient.Switch(new(false)))
		if err == nil && answers {
			_, err = store.AwaitReady(ctx, settings, func(message string) { progress(name + ": " + message) })
		}
		if errors.Is(err, moduleclient.ErrNoAnswer) {
			progress("Warning: module-controller-manager does not answer, so it has not removed the modules' Helm releases. This does that if you pass --runtime-kubeconfig")
			answers = false
		} else if err != nil {
			return fmt.Errorf("switch %s off: %w", name, err)
		}
	}
	return nil
}

func (u *Uninstallation) retype(ctx context.Context, _ func(string)) error {
	return forEach(ctx, u.Backup.Items, isOf(workspaceTypes), func(item Item) error { return u.setDefaults(ctx, item, false) })
}

func (u *Uninstallation) removeWorkloads(ctx context.Context, progress func(string)) error {
	if u.Cluster == nil {
		return nil
	}
	return u.Cluster.remove(ctx, u.Platform, progress)
}

// unbind ends with the core's exports, whose bindings show where Souk was.
func (u *Uninstallation) unbind(ctx context.Context, _ func(string)) error {
	if err := u.deleteWebhooks(ctx); err != nil {
		return err
	}
	for _, e := range u.exports {
		err := await.Until(ctx, "the end of the bindings to "+e.name, func(ctx context.Context) error {
			var left []Item
			if err := u.bindings(ctx, e, func(obj *unstructured.Unstructured) { left = append(left, Item{Object: obj}) }); err != nil || len(left) == 0 {
				return await.GiveUp(err)
			}
			err := forEach(ctx, left, func(i Item) bool { return i.Object.GetDeletionTimestamp() == nil }, func(i Item) error {
				return client.IgnoreNotFound(u.At(i.cluster().Path()).Delete(ctx, i.Object, client.Preconditions{UID: new(i.Object.GetUID())}))
			})
			if err != nil {
				return await.GiveUp(err)
			}
			// kcp may call a deleted webhook for a moment more.
			if err := e.release(ctx); err != nil {
				return err
			}
			return fmt.Errorf("%d are left, such as the %s; another's finalizer on one of its objects would keep it", len(left), left[0])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// release removes the finalizers of Souk's own from the export's objects, as no controller is left to.
func (e export) release(ctx context.Context) (errs error) {
	for _, resource := range e.resources {
		isOwn := func(finalizer string) bool { return install.IsFinalizerOf(resource.Group, finalizer) }
		var held []Item
		err := e.each(ctx, resource, func(obj *unstructured.Unstructured) {
			if slices.ContainsFunc(obj.GetFinalizers(), isOwn) {
				held = append(held, Item{Resource: resource.Resource, Object: obj})
			}
		})
		errs = errors.Join(errs, err, forEach(ctx, held, isOf(resource.Resource), func(item Item) error {
			return client.IgnoreNotFound(e.write(ctx, item.cluster(), func(shard dynamic.Interface) error {
				objects := shard.Resource(resource).Namespace(item.Object.GetNamespace())
				return retry.RetryOnConflict(retry.DefaultRetry, func() error {
					live, err := objects.Get(ctx, item.Object.GetName(), metav1.GetOptions{})
					if err == nil {
						live.SetFinalizers(slices.DeleteFunc(live.GetFinalizers(), isOwn))
						_, err = objects.Update(ctx, live, metav1.UpdateOptions{})
					}
					return err
				})
			}))
		}))
	}
	return errs
}

// deleteHomes ends with the core's, as a later run finds Souk by that.
func (u *Uninstallation) deleteHomes(ctx context.Context, _ func(string)) error {
	if err := u.deleteAccounts(ctx); err != nil {
		return err
	}
	for _, home := range u.homes {
		if err := deleteChild(ctx, u.Workspace, home.Path); err != nil {
			return err
		}
	}
	return nil
}

func deleteChild(ctx context.Context, parent *install.Workspace, path logicalcluster.Path) error {
	return await.Until(ctx, "the end of "+path.String(), func(ctx context.Context) error {
		if err := parent.Delete(ctx, &tenancyv1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: path.Base()}}); err != nil {
			return await.GiveUp(client.IgnoreNotFound(err))
		}
		return errors.New("kcp is still deleting it")
	})
}
