package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	"github.com/kcp-dev/sdk/apis/tenancy"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/core/module"
)

// Expected is an object that an installation applies, and what became of it.
type Expected struct {
	*unstructured.Unstructured
	Workspace logicalcluster.Path
	// Live is nil if it is missing.
	Live *unstructured.Unstructured
	// Changed says that it has lost some of what was applied, or grants more.
	Changed bool
}

// InspectCore compares the core with what this Souk would install. It writes nothing.
func (p *Platform) InspectCore(ctx context.Context) ([]Expected, error) {
	tenancyExport, err := p.At(core.RootCluster.Path()).Export(ctx, tenancy.GroupName)
	if err != nil {
		return nil, err
	}
	values := coreValues{Platform: p.Path, Core: p.Core.Path, Cluster: p.Cluster, TenancyIdentity: tenancyExport.Status.IdentityHash}
	if values.ProviderGroups, err = providerGroups(ctx, p.Core, nil); err != nil {
		return nil, err
	}
	var all []Expected
	for _, part := range []struct {
		*Workspace
		files []string
	}{{p.Core, coreFiles}, {p.Workspace, []string{"platform.yaml"}}} {
		objects, err := render("core", values, part.files...)
		if err != nil {
			return nil, err
		}
		if all, err = part.inspect(ctx, all, objects...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// InspectModule does the same for a module that is on.
func (p *Platform) InspectModule(ctx context.Context, d *module.Definition) (all []Expected, err error) {
	workspaces, err := workspacesOf(d)
	if err != nil {
		return nil, err
	}
	common, err := render("module", p, "workspace.yaml")
	if err != nil {
		return nil, err
	}
	for i, source := range workspaces {
		w := p.child(source.Name)
		if !slices.ContainsFunc(workspaces[:i], func(earlier module.Workspace) bool { return earlier.Name == source.Name }) {
			all, err = w.inspect(ctx, all, common...)
		}
		if err != nil {
			return nil, err
		}
		for _, obj := range source.All {
			obj := obj.DeepCopy()
			for _, webhook := range module.Webhooks(obj) {
				// The operator may have chosen where it points.
				if strings.HasPrefix(webhook.URL(), "/") {
					delete(webhook, "clientConfig")
				}
			}
			if all, err = w.inspect(ctx, all, obj); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (w *Workspace) inspect(ctx context.Context, all []Expected, objects ...*unstructured.Unstructured) ([]Expected, error) {
	for _, obj := range objects {
		wanted, err := forServer(w.Version, obj)
		if err != nil {
			return nil, err
		}
		e := Expected{Unstructured: wanted, Workspace: w.Path, Live: &unstructured.Unstructured{}}
		e.Live.SetGroupVersionKind(wanted.GroupVersionKind())
		switch err := w.Get(ctx, client.ObjectKeyFromObject(wanted), e.Live); {
		case isAbsent(err):
			e.Live = nil
		case err != nil:
			return nil, fmt.Errorf("read %s %s in %s: %w", obj.GetKind(), obj.GetName(), w.Path, err)
		default:
			e.Changed = !hasFields(e.Live, wanted) || grantsMore(e.Live, wanted)
		}
		all = append(all, e)
	}
	return all, nil
}

// grantsMore reports whether an object that has every field of another also has further rules, subjects or claims, or further items within those.
func grantsMore(live, wanted *unstructured.Unstructured) bool {
	var field []string
	switch kind := wanted.GroupVersionKind(); {
	case kind.GroupKind() == module.ExportKind:
		field = []string{"spec", "permissionClaims"}
	case kind.Group != rbacv1.GroupName:
		return false
	case wanted.Object["rules"] != nil && wanted.Object["aggregationRule"] == nil:
		field = []string{"rules"}
	case wanted.Object["subjects"] != nil:
		field = []string{"subjects"}
	default:
		// An apply would not take back what it does not set.
		return false
	}
	has, _, _ := unstructured.NestedFieldNoCopy(live.Object, field...)
	wants, _, _ := unstructured.NestedFieldNoCopy(wanted.Object, field...)
	return countItems(has) > countItems(wants)
}

// countItems counts the items of all lists in a value.
func countItems(value any) (count int) {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			count += countItems(field)
		}
	case []any:
		for _, item := range value {
			count += 1 + countItems(item)
		}
	}
	return count
}
