package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

const (
	bindingsEach, offeringsEach = 10, 10
	syntheticEvents             = 20_000
	mebibyte                    = 1 << 20
)

// synthetic is a catalog that is fed without a kcp.
type synthetic struct {
	*catalog.Catalog
	tenants, offerings int
	random             *rand.Rand
}

func tenantCluster(i int) logicalcluster.Name { return logicalcluster.Name(fmt.Sprintf("t%015d", i)) }

func providerCluster(offering int) logicalcluster.Name {
	return logicalcluster.Name(fmt.Sprintf("p%015d", offering/offeringsEach))
}

func exportName(i int) string { return fmt.Sprintf("api-%d.example.com", i) }

func membership() *kcpapi.Binding {
	b := &kcpapi.Binding{Name: marketplace.TenantExportName, Bound: true}
	for _, claim := range []schema.GroupResource{catalog.BindingsClaim, catalog.WorkspacesClaim, catalog.ExportsClaim, catalog.SchemasClaim} {
		b.Claims = append(b.Claims, kcpapi.ClaimDecision{ClaimReference: marketplace.ClaimReference{Group: claim.Group, Resource: claim.Resource}, Accepted: true, Applied: true})
	}
	return b
}

func newSynthetic(tenants, offerings int) *synthetic {
	s := &synthetic{catalog.New(), tenants, offerings, rand.New(rand.NewPCG(1, 2))} //nolint:gosec // It must repeat.
	const root logicalcluster.Name = "root"
	s.SetRoots(map[logicalcluster.Name]logicalcluster.Path{root: root.Path()})
	s.SetTenant(root, membership())
	for i := range offerings {
		cluster := providerCluster(i)
		if i%offeringsEach == 0 {
			s.SetWorkspace(root, cluster.String(), cluster)
			s.SetProvider(cluster, membership())
			s.SetProviderMetadata(cluster, "team", providerMetadata())
		}
		s.SetExport(cluster, exportName(i), &marketplace.APIExport{ObjectMeta: metav1.ObjectMeta{Name: exportName(i)}, Status: marketplace.APIExportStatus{IdentityHash: prose(i, 64)}})
		s.SetOffering(cluster, exportName(i), offering(i, 0))
	}
	for i := range tenants {
		s.SetWorkspace(root, tenantCluster(i).String(), tenantCluster(i))
		s.SetTenant(tenantCluster(i), membership())
		for slot := range bindingsEach {
			s.rebind(i, slot)()
		}
	}
	return s
}

// rebind returns an event that points one of a tenant's bindings at some export.
func (s *synthetic) rebind(tenant, slot int) func() {
	export, cluster := s.random.IntN(s.offerings), tenantCluster(tenant)
	b := &kcpapi.Binding{
		Cluster: cluster, Name: fmt.Sprint("binding-", slot), UID: uuid.NewUUID(), Bound: true,
		ExportName: exportName(export), ExportPath: "root:" + providerCluster(export).String(), ExportCluster: providerCluster(export),
		Resources: []schema.GroupResource{{Group: exportName(export), Resource: "widgets"}},
	}
	return func() { s.SetBinding(cluster, b.Name, b) }
}

func (s *synthetic) bindingEvent(int) func() {
	return s.rebind(s.random.IntN(s.tenants), s.random.IntN(bindingsEach))
}

func (s *synthetic) offeringEvent(edition int) func() {
	i := s.random.IntN(s.offerings)
	obj, cluster := offering(i, edition+1), providerCluster(i)
	return func() { s.SetOffering(cluster, obj.Name, obj) }
}

// cost returns a measurement of the microseconds that an event takes. Making the events does not count.
func cost(next func(int) func()) func() (float64, error) {
	return func() (float64, error) {
		events := make([]func(), syntheticEvents)
		for i := range events {
			events[i] = next(i)
		}
		runtime.GC()
		start := time.Now()
		for _, event := range events {
			event()
		}
		return float64(time.Since(start).Nanoseconds()) / 1000 / syntheticEvents, nil
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / mebibyte
}

func (b *bench) catalogAlone() {
	b.progress("Filling the catalog alone")
	empty := liveHeap()
	small := newSynthetic(b.catalogTenants/10, b.catalogOfferings/10)
	withSmall := liveHeap()
	large := newSynthetic(b.catalogTenants, b.catalogOfferings)
	size := fmt.Sprintf("Catalog of %d tenants and %d offerings: ", b.catalogTenants, b.catalogOfferings)
	heap := liveHeap() - withSmall
	b.add([6]string{size + "live heap", sample{heap}.format("MiB"), "a tenth: " + sample{withSmall - empty}.format("MiB"), "", under(256).text + " MiB", under(256).verdict(heap)})

	// These measurements cannot fail.
	s, _ := b.inTurn(cost(large.bindingEvent), cost(small.bindingEvent), cost(large.offeringEvent), cost(small.offeringEvent))
	b.compare(size+"a binding's event", "µs", s[0], "a tenth", s[1], atMost(2))
	b.compare(size+"an offering's event", "µs", s[2], "a tenth", s[3], atMost(2))
}
