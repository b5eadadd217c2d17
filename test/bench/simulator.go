package main

import (
	"encoding/json"
	"io"
	"iter"
	"maps"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/localstack"
)

// simulator answers as a kcp v0.32 behind a routing front-proxy would, as far as the marketplace's two binaries ask. It makes its objects anew for
// each list, its watches report nothing, it lets every token in, and it drops every write.
type simulator struct {
	url                string
	tenants, offerings int
}

const (
	platformCluster, coreCluster, orgsCluster, providersCluster logicalcluster.Name = "platform", "core", "orgs", "providers"
)

type objects = iter.Seq[client.Object]

func (s *simulator) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	out, resource, query := json.NewEncoder(w), path.Base(req.URL.Path), req.URL.Query()
	export := ""
	if _, rest, found := strings.Cut(req.URL.Path, "/services/apiexport/"); found {
		export = strings.Split(rest, "/")[1]
	}
	empty, all := s.resource(export, resource)
	switch {
	case req.Header.Get(route.ProbeHeader) != "":
		w.Header().Set(route.ProbeHeader, route.Trusted)
	case req.Method != http.MethodGet:
		_, _ = io.WriteString(w, "{}")
	case resource == "api":
		_ = out.Encode(metav1.APIVersions{})
	case resource == "apis":
		_ = out.Encode(metav1.APIGroupList{Groups: []metav1.APIGroup{{Name: "apis.kcp.io", Versions: []metav1.GroupVersionForDiscovery{{Version: "v1alpha2"}}}}})
	case strings.HasPrefix(resource, "souk-"):
		_ = out.Encode(typed(records()[resource]))
	case empty == nil:
		http.NotFound(w, req)
	case !query.Has("watch"):
		// The binaries list only to look for what they may have missed.
		kind := typed(empty).GetObjectKind().GroupVersionKind()
		_ = out.Encode(metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind + "List"}})
	default:
		if query.Has("sendInitialEvents") {
			name, byName := strings.CutPrefix(query.Get("fieldSelector"), "metadata.name=")
			for obj := range all {
				if !byName || obj.GetName() == name {
					_ = out.Encode(map[string]any{"type": "ADDED", "object": typed(obj)})
				}
			}
			empty.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
			_ = out.Encode(map[string]any{"type": "BOOKMARK", "object": typed(empty)})
		}
		_ = http.NewResponseController(w).Flush()
		<-req.Context().Done()
	}
}

func typed(obj client.Object) client.Object {
	kind, _ := apiutil.GVKForObject(obj, kcpclient.Core.Scheme)
	obj.GetObjectKind().SetGroupVersionKind(kind)
	obj.SetResourceVersion("1234567")
	return obj
}

func records() map[string]*corev1.ConfigMap {
	platform := service.PlatformRecord()
	platform.Data = map[string]string{"cluster": platformCluster.String()}
	roots := paths.RootsConfigMap(map[logicalcluster.Name]logicalcluster.Path{platformCluster: localstack.Platform, orgsCluster: paths.OrgsRoot, providersCluster: paths.ProvidersRoot})
	entries := route.Record{Routed: true, Copies: route.WhereNeeded}.ConfigMap()
	return map[string]*corev1.ConfigMap{platform.Name: platform, roots.Name: roots, entries.Name: entries}
}

// numbered makes objects as they are asked for.
func numbered(count int, object func(i int) client.Object) objects {
	return func(yield func(client.Object) bool) {
		for i := 0; i < count && yield(object(i)); {
			i++
		}
	}
}

// resource returns an empty object of a resource, and those that an export shows.
func (s *simulator) resource(export, resource string) (client.Object, objects) {
	providers, none := s.offerings/offeringsEach, numbered(0, nil)
	switch resource {
	case "configmaps":
		all := slices.Collect(maps.Values(records()))
		return &corev1.ConfigMap{}, numbered(len(all), func(i int) client.Object { return all[i] })
	case "apiexportendpointslices":
		names := []string{marketplace.TenantExportName, marketplace.ProviderExportName, lookup.ExportName}
		return &apisv1alpha1.APIExportEndpointSlice{}, numbered(len(names), func(i int) client.Object { return s.slice(names[i]) })
	case "apibindings":
		return &apisv1alpha2.APIBinding{}, s.bindings(export)
	case "workspaces":
		return &tenancyv1alpha1.Workspace{}, numbered(s.tenants+providers, func(i int) client.Object {
			parent, child := orgsCluster, tenantCluster(i)
			if i >= s.tenants {
				parent, child = providersCluster, providerCluster((i-s.tenants)*offeringsEach)
			}
			return &tenancyv1alpha1.Workspace{ObjectMeta: storedIn(parent, child.String()), Spec: tenancyv1alpha1.WorkspaceSpec{Cluster: child.String(), URL: s.url}}
		})
	case "apiexports":
		return &apisv1alpha2.APIExport{}, numbered(s.offerings, func(i int) client.Object { return simulatedExport(i) })
	case "apiresourceschemas":
		return &apisv1alpha1.APIResourceSchema{}, numbered(s.offerings, simulatedSchema)
	case "offerings":
		return &marketplace.Offering{}, numbered(s.offerings, func(i int) client.Object {
			o := offering(i, 0)
			o.ObjectMeta = storedIn(providerCluster(i), o.Name)
			return o
		})
	case "providermetadatas":
		return &marketplace.ProviderMetadata{}, numbered(providers, func(i int) client.Object {
			m := providerMetadata()
			m.ObjectMeta = storedIn(providerCluster(i*offeringsEach), m.Name)
			return m
		})
	}
	return map[string]client.Object{
		"marketplaceentries": &marketplace.MarketplaceEntry{}, "tenantconfigs": &lookup.TenantConfig{}, "clusterconfigs": &lookup.ClusterConfig{}, "clientconfigs": &lookup.ClientConfig{},
		"accessrequests": &marketplace.AccessRequest{}, "consumerrequests": &marketplace.ConsumerRequest{}, "suspensions": &lookup.Suspension{}, "loginconfigs": &lookup.LoginConfig{},
	}[resource], none
}

func (s *simulator) slice(export string) client.Object {
	return &apisv1alpha1.APIExportEndpointSlice{
		ObjectMeta: storedIn(coreCluster, export),
		Spec:       apisv1alpha1.APIExportEndpointSliceSpec{APIExport: apisv1alpha1.ExportBindingReference{Name: export}},
		Status: apisv1alpha1.APIExportEndpointSliceStatus{
			Conditions:         conditionsOf(apisv1alpha1.APIExportValid),
			APIExportEndpoints: []apisv1alpha1.APIExportEndpoint{{URL: s.url + path.Join("/services/apiexport", coreCluster.String(), export)}},
		},
	}
}

func (s *simulator) bindings(export string) objects {
	own := func(cluster logicalcluster.Name, claims ...schema.GroupResource) client.Object {
		home := &apisv1alpha2.APIExport{ObjectMeta: storedIn(coreCluster, export)}
		home.Annotations["kcp.io/path"], home.Status.IdentityHash = localstack.Platform.Join(paths.CoreWorkspace).String(), prose(0, 64)
		home.Spec.Resources = []apisv1alpha2.ResourceSchema{{Group: marketplace.GroupName, Name: "things"}}
		for _, claim := range claims {
			home.Spec.PermissionClaims = append(home.Spec.PermissionClaims, claimOn(claim, "get", "list", "watch", "create"))
		}
		return simulatedBinding(cluster, home)
	}
	clusters := schema.GroupResource{Group: "core.kcp.io", Resource: "logicalclusters"}
	switch export {
	case lookup.ExportName:
		return numbered(1, func(int) client.Object { return own(platformCluster) })
	case marketplace.ProviderExportName:
		return numbered(s.offerings/offeringsEach, func(i int) client.Object {
			return own(providerCluster(i*offeringsEach), catalog.ExportsClaim, catalog.SchemasClaim, clusters)
		})
	}
	roots, exports := []logicalcluster.Name{platformCluster, orgsCluster, providersCluster}, make([]*apisv1alpha2.APIExport, s.offerings)
	for i := range exports {
		exports[i] = simulatedExport(i)
	}
	return numbered(len(roots)+s.tenants*(bindingsEach+1), func(i int) client.Object {
		tenant, slot := (i-len(roots))/(bindingsEach+1), (i-len(roots))%(bindingsEach+1)
		cluster := tenantCluster(tenant)
		if i < len(roots) {
			cluster = roots[i]
		} else if slot > 0 {
			first := rand.New(rand.NewPCG(uint64(tenant), 4)).IntN(s.offerings) //nolint:gosec // It must repeat.
			return simulatedBinding(cluster, exports[(first+slot*s.offerings/(bindingsEach+1))%s.offerings])
		}
		return own(cluster, catalog.BindingsClaim, catalog.WorkspacesClaim, catalog.AccessReviewsClaim, clusters)
	})
}
