package doctor

import (
	"context"
	"errors"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
)

// chartBackend is where the chart souk-core puts the virtual workspace.
const chartBackend = "https://marketplace-virtual-workspace.platform-mesh-system.svc:8443/services/marketplace"

// checkEntries says how entries reach those who ask for them at kcp's own URL.
func (v *check) checkEntries(ctx context.Context) {
	record, err := route.ReadRecord(ctx, v.platform.Core.Config)
	if err != nil {
		v.Found(Failure, v.reinstall, "%v", err)
		return
	}
	copies, err := v.countCopies(ctx)
	if err != nil {
		v.Found(Warning, "correct the findings above", "the stored entries cannot be counted: %v", err)
	}
	v.checkRoute(record, route.Probe(ctx, v.platform.Config))
	if record.Copies == route.TooMany {
		v.Found(Warning, "have them accept the marketplace's claims, and bind their parents with `souk install --root`",
			"so many workspaces withhold a claim, or have no confirmed path, that no copies are stored for them, and some of their users get an error")
	}
	switch {
	case err != nil:
	case copies > v.MaxCopies && record.Copies == route.Everywhere:
		v.Found(Failure, "have the front-proxy route entries, and leave --store-entries at auto; or set it to false",
			"kcp stores over %d copies of entries, each of which takes it over 100 KiB of memory", v.MaxCopies)
	case copies > v.MaxCopies:
		v.Found(Failure, "wait for the controller to delete them, or see its log", "kcp still stores over %d copies of entries", v.MaxCopies)
	default:
		v.OK("kcp stores %d of at most %d copies of entries", copies, v.MaxCopies)
	}
}

// checkRoute takes what the controller has found, and the result of a probe from here.
func (v *check) checkRoute(record route.Record, probe error) {
	missing, way := errors.Is(probe, route.ErrMissing), "entries at kcp's own URL are stored copies, which RBAC guards"
	if record.Copies == route.Nowhere {
		way = "kcp's own URL lists no entries, as --store-entries is false"
	}
	switch {
	case errors.Is(probe, route.ErrUntrusted):
		v.Found(Failure, "give "+install.MarketplaceVirtualWorkspace+" that certificate's CA and name, with the chart's frontProxy values or the --requestheader flags",
			"the front-proxy routes entries, but %v, so users whom the proxy signs in get 401", probe)
	case probe != nil && !missing:
		v.Found(Failure, "start "+install.MarketplaceVirtualWorkspace+", or correct backend and backend_server_ca in the front-proxy's mapping for entries", "entries are not served at kcp's own URL: %v", probe)
	case record.Copies == "":
		v.Found(Warning, "start "+install.MarketplaceController+" of this version", "the controller has not recorded how entries are served")
	case probe == nil && record.Routed:
		v.OK("entries at kcp's own URL are routed to the virtual workspace, whose --authorization says who may read them; copies: %s", record.Copies)
	case probe == nil:
		v.Found(Warning, "wait a minute; if this lasts, give it a kubeconfig that leads through the front-proxy, with `souk install --kcp-url`",
			"the front-proxy routes entries, but the controller has not found that")
	case v.platform.Version == kcpapi.V1alpha1 && !record.Routed:
		v.OK("%s; the front-proxy of this kcp cannot route them", way)
	default:
		if record.Routed {
			way = "the controller has found a route for entries, but this kubeconfig's server lists only the few copies that are left"
		}
		v.Report(Finding{
			Level: Warning, Subject: v.Subject, Text: way, Example: route.Mapping{Path: route.Pattern, Backend: v.backend(), CAFile: route.KCPServerCA}.String(),
			Fix: "reach kcp through its front-proxy, and add this to the proxy's path mappings, with the host and files of its mapping for /services/marketplace",
		})
	}
}

// backend is the virtual workspace's own URL, as far as that is known.
func (v *check) backend() string {
	url := strings.TrimRight(v.VirtualWorkspaces[Core].URL, "/")
	if base, _ := kcpclient.SplitHost(v.platform.Config.Host); url == "" || strings.HasPrefix(url, base+"/") {
		return chartBackend
	}
	return url
}

// countCopies stops soon after it has passed the limit.
func (v *check) countCopies(ctx context.Context) (count int, err error) {
	slice, err := kcpclient.Slice(ctx, v.platform.Core.Config, marketplace.TenantExportName)
	if err != nil {
		return 0, err
	}
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	for _, endpoint := range slice.Status.APIExportEndpoints {
		err := kcpclient.EachMetadata(ctx, kcpclient.At(v.platform.Config, endpoint.URL, logicalcluster.Wildcard), route.Entries, func(*metav1.PartialObjectMetadata) {
			count++
			if count > v.MaxCopies {
				enough()
			}
		})
		if err != nil && count <= v.MaxCopies {
			return 0, err
		}
	}
	return count, nil
}

func (v *check) checkBudget(ctx context.Context) {
	record := service.PlatformRecord()
	if v.platform.Core.Get(ctx, client.ObjectKeyFromObject(record), record) != nil {
		// The check of the core's objects has reported it.
		return
	}
	if limit, err := feed.BudgetOf(record); err != nil {
		v.Found(Failure, v.reinstall+" with --max-offerings and --max-offerings-size", "%v", err)
	} else {
		v.OK("each workspace may list %s offerings, of %s together", limit.Count, limit.Size)
	}
}
