package install

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// bindRoots makes each root bind the tenant export, so that Souk sees the
// Workspace objects in it, and records which logical cluster it is.
func bindRoots(ctx context.Context, core *Workspace, opts Options) error {
	record := paths.RootsConfigMap(nil)
	if err := core.Get(ctx, client.ObjectKeyFromObject(record), record); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read the roots: %w", err)
	}
	wanted := append([]logicalcluster.Path{opts.Platform}, opts.Roots...)
	if len(record.Data) == 0 && len(opts.Roots) == 0 {
		wanted = append(wanted, paths.OrgsRoot, paths.ProvidersRoot)
	}
	for path := range maps.Values(paths.RootsOf(record)) {
		// An earlier root stays, unless its workspace was deleted since.
		exists, err := kcpclient.Exists(ctx, core.Config, path)
		if err != nil {
			return err
		}
		if exists {
			wanted = append(wanted, path)
		}
	}
	slices.SortFunc(wanted, func(a, b logicalcluster.Path) int { return strings.Compare(a.String(), b.String()) })

	export, err := core.Export(ctx, marketplace.TenantExportName)
	if err != nil {
		return err
	}
	roots := map[logicalcluster.Name]logicalcluster.Path{}
	for _, path := range slices.Compact(wanted) {
		opts.Progress(fmt.Sprintf("Binding the root %s", path))
		ws, err := core.Ensure(ctx, path, Universal)
		if err != nil {
			return err
		}
		if err := ws.Bind(ctx, core.Path, export); err != nil {
			return err
		}
		cluster, err := kcpclient.Route(ctx, core.Config, path)
		if err != nil {
			return err
		}
		roots[cluster] = path
	}

	_, err = controllerutil.CreateOrUpdate(ctx, core, record, func() error {
		record.Data = paths.RootsConfigMap(roots).Data
		return nil
	})
	if err != nil {
		return fmt.Errorf("record the roots: %w", err)
	}
	return nil
}
