package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/spelling"
)

// namedAtMost bounds the workspaces that one check names.
const namedAtMost = 10

// checkExport follows an export's slice to each shard, and looks at the bindings there.
func (v *check) checkExport(ctx context.Context, path logicalcluster.Path, name string) {
	waiting, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	w := v.platform.At(path)
	export, err := w.Export(waiting, name)
	if err != nil {
		v.Found(Failure, "see the export's conditions, and kcp's log", "%v", err)
		return
	}
	var slice apisv1alpha1.APIExportEndpointSlice
	if err := w.Get(ctx, client.ObjectKey{Name: name}, &slice); err != nil {
		v.Found(Failure, v.reinstall, "the endpoint slice of %s cannot be read: %v", name, err)
		return
	}

	// The installer binds these three itself. Any other may be without an endpoint until its first binding.
	if len(slice.Status.APIExportEndpoints) == 0 && slices.Contains([]string{marketplace.TenantExportName, modules.ExportName, lookup.ExportName}, name) || slice.Spec.APIExport.Name != name {
		v.Found(Failure, "see its conditions; or delete it, and "+v.reinstall, "the endpoint slice %s in %s lists no shard for that export", name, path)
		return
	}

	var bindings []*kcpapi.Binding
	answered := 0
	for _, endpoint := range slice.Status.APIExportEndpoints {
		var here []*kcpapi.Binding
		c, err := kcpclient.New(kcpclient.At(w.Config, endpoint.URL, logicalcluster.Wildcard))
		if err == nil {
			here, err = w.Version.ListBindings(ctx, c)
		}
		if err != nil {
			v.Found(Failure, "see that this shard runs, and that its URL can be reached from here and from Souk's binaries", "%s does not answer at %s: %v", name, endpoint.URL, err)
			continue
		}
		answered++
		bindings = append(bindings, slices.DeleteFunc(here, func(b *kcpapi.Binding) bool {
			return b.Deleting || b.ExportName != name || b.ExportCluster != logicalcluster.From(export)
		})...)
	}
	if answered == len(slice.Status.APIExportEndpoints) {
		v.OK("%s has %s, on %s", name, spelling.Plural(len(bindings), "binding"), spelling.Plural(answered, "shard"))
	}
	v.checkClaims(export, bindings)
}

func (v *check) checkClaims(export *marketplace.APIExport, bindings []*kcpapi.Binding) {
	slices.SortFunc(bindings, func(a, b *kcpapi.Binding) int { return strings.Compare(a.Cluster.String(), b.Cluster.String()) })
	faulty := 0
	for _, b := range bindings {
		open, failure := access.Unaccepted(export.Spec.PermissionClaims, b), b.Message
		if problem := access.ReportedBy(export.Spec.PermissionClaims, b); failure == "" && problem.Reason == marketplace.ReasonClaimNotApplied {
			failure = problem.Message
		}
		if len(open) == 0 && failure == "" {
			continue
		}
		edit := fmt.Sprintf("its admin can correct it with `kubectl edit apibinding %s`, at /clusters/%s", b.Name, b.Cluster)
		faulty++
		switch {
		case faulty > namedAtMost:
		case len(open) > 0:
			v.Found(Warning, edit, "the workspace %s does not accept the claims of %s on %s", b.Cluster, export.Name, access.Names(open))
		default:
			v.Found(Warning, edit, "the binding of %s in the workspace %s fails: %s", export.Name, b.Cluster, failure)
		}
	}
	if faulty > namedAtMost {
		v.Found(Warning, "correct those above, and run this again", "so do %d more bindings of %s", faulty-namedAtMost, export.Name)
	}
}

// checkRoots sees that each root is still the workspace that was recorded, and binds the tenant export.
func (v *check) checkRoots(ctx context.Context) {
	record := paths.RootsConfigMap(nil)
	if err := v.platform.Core.Get(ctx, client.ObjectKeyFromObject(record), record); err != nil {
		v.Found(Failure, v.reinstall+", with a --root for each root", "the roots cannot be read: %v", err)
		return
	}
	roots := paths.RootsOf(record)
	var sound []string
	for _, cluster := range slices.Sorted(maps.Keys(roots)) {
		path := roots[cluster]
		switch bindings, err := v.platform.Version.ListBindings(ctx, v.platform.At(path)); {
		case err != nil:
			v.Found(Failure, v.reinstall, "the root %s cannot be read: %v", path, err)
		case !slices.ContainsFunc(bindings, func(b *kcpapi.Binding) bool {
			return b.Bound && b.Cluster == cluster && b.ExportName == marketplace.TenantExportName
		}):
			v.Found(Failure, v.reinstall, "the root %s was made anew, or does not bind %s, so no path below it is confirmed", path, marketplace.TenantExportName)
		default:
			sound = append(sound, path.String())
		}
	}
	slices.Sort(sound)
	if len(sound) == len(roots) {
		v.OK("paths are confirmed below %s", strings.Join(sound, ", "))
	}
}
