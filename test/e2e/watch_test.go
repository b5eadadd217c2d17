package e2e_test

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/client-go/rest"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("Watching the virtual workspace", Label("core"), func() {
	var (
		provider, tenant *Workspace
		group            string
	)
	BeforeEach(func() { provider, tenant, group = NewProvider(), NewTenant(), NewGroup() })
	retitle := func(title string) {
		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {displayName: "+title+"}")
	}
	watch := func(query string) *gbytes.Buffer {
		return gbytes.BufferReader(stream(tenant.HTTP(), tenant.URL()+EntriesPath+"?watch=true&"+query))
	}

	It("keeps an informer right through publish, edit, bind, unbind and restart", func() {
		all, installed := tenant.Informer(""), tenant.Informer(marketplace.InstalledLabel+"=true")
		name := provider.Publish(group)
		Eventually(all).Should(HaveKeyWithValue(name, "Team Available"))
		retitle("Edited")
		Eventually(all).Should(HaveKeyWithValue(name, "Edited Available"))
		Expect(installed()).To(BeEmpty())

		tenant.BindEntry("mine", tenant.Sees(name))
		Eventually(all).Should(HaveKeyWithValue(name, "Edited Installed"))
		Eventually(installed).Should(Equal(map[string]string{name: "Edited Installed"}))
		tenant.Remove(tenant.Version.NewBinding(), "mine")
		Eventually(all).Should(HaveKeyWithValue(name, "Edited Available"))
		Eventually(installed).Should(BeEmpty())

		By("changing the catalog while the service is down")
		process := Pause(VirtualWorkspace)
		provider.Remove(&marketplace.Offering{}, group)
		added := provider.Publish(NewGroup())
		Expect(process.Start(Ctx)).To(Succeed())
		Eventually(all).Should(SatisfyAll(HaveKey(added), Not(HaveKey(name))))
		Eventually(func(g Gomega) {
			g.Expect(EntryNames(tenant.Virtual())()).To(Equal(slices.Sorted(maps.Keys(all()))))
		}).Should(Succeed())
	})

	It("ends a watch-list's first objects with a bookmark, and resumes after a list", func() {
		name := provider.Publish(group)
		tenant.Sees(name)
		byName := "fieldSelector=metadata.name=" + name
		events := watch(byName + "&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true")
		Eventually(events).Should(gbytes.Say(`^\{"type":"ADDED".*\n\{"type":"BOOKMARK".*"k8s.io/initial-events-end":"true"`))

		version := Must(tenant.Fetching(EntriesPath)()).List().ResourceVersion
		retitle("Missed")
		tenant.Sees(name, Titled("Missed"))
		resumed := watch(byName + "&timeoutSeconds=1&allowWatchBookmarks=true&resourceVersion=" + version)
		Eventually(resumed.Closed).Should(BeTrue())
		Expect(string(resumed.Contents())).To(SatisfyAll(MatchRegexp(`"MODIFIED".*"Missed".*\n(.*\n)*\{"type":"BOOKMARK".*\n$`), Not(ContainSubstring("ADDED"))))
	})

	DescribeTable("drops a watcher that stops reading, and goes on serving the others", func(protocol string) {
		name := provider.Publish(group)
		tenant.Sees(name)
		open := func() float64 { return Metric(Shared.Process(VirtualWorkspace).MetricsURL, "souk_watches") }
		Eventually(open).Should(BeZero())

		// The slow one gets a connection of its own, whose buffers these events fill.
		config := rest.CopyConfig(tenant.Config)
		var frozen sync.RWMutex
		config.NextProtos, config.Dial = []string{protocol}, func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return freezable{conn, &frozen}, err
		}
		stream(Must(rest.HTTPClientFor(config)), tenant.URL()+EntriesPath+"?watch=true")
		frozen.Lock()
		DeferCleanup(frozen.Unlock)
		healthy := tenant.Informer(marketplace.ProviderLabel + "=team")
		Eventually(open).Should(BeEquivalentTo(2))
		provider.PatchYAML(&marketplace.ProviderMetadata{}, "team", "spec: {data: "+strings.Repeat("x", 900_000)+"}")
		for i := range 20 {
			retitle(fmt.Sprint("v", i))
			Eventually(healthy).Should(HaveKeyWithValue(name, fmt.Sprint("v", i, " Available")))
		}
		Eventually(open).Should(BeEquivalentTo(1))
		retitle("last")
		Eventually(healthy).Should(HaveKeyWithValue(name, "last Available"))
		provider.PatchYAML(&marketplace.ProviderMetadata{}, "team", "spec: {data: null}")
		tenant.Witness(Shared.MarketplaceURL()).Agrees()
	}, Entry("over HTTP/1.1", "http/1.1"), Entry("over HTTP/2", "h2"))
})

// freezable is a connection that reads nothing more, and sends nothing, while its lock is held.
type freezable struct {
	net.Conn
	frozen *sync.RWMutex
}

func (c freezable) Read(data []byte) (int, error) {
	c.await()
	return c.Conn.Read(data)
}

func (c freezable) Write(data []byte) (int, error) {
	c.await()
	return c.Conn.Write(data)
}

// Close waits too, or the client's own health check would end the watch.
func (c freezable) Close() error {
	c.await()
	return c.Conn.Close()
}

func (c freezable) await() {
	c.frozen.RLock()
	defer c.frozen.RUnlock()
}
