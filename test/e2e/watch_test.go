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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// inform runs a client-go informer, and returns a function that describes each object that it holds.
func inform(config *rest.Config, resource schema.GroupVersionResource, selector string, describe func(*unstructured.Unstructured) string) func() map[string]string {
	factory := dynamicinformer.NewFilteredDynamicSharedInformerFactory(must(dynamic.NewForConfig(config)), 0, "",
		func(opts *metav1.ListOptions) { opts.LabelSelector = selector })
	lister := factory.ForResource(resource).Lister()
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return func() map[string]string {
		states := map[string]string{}
		for _, obj := range must(lister.List(labels.Everything())) {
			states[obj.(metav1.Object).GetName()] = describe(obj.(*unstructured.Unstructured))
		}
		return states
	}
}

// informer gives each entry's title and phase.
func (w *workspace) informer(selector string) func() map[string]string {
	return inform(w.servedBy(stack.MarketplaceURL()), marketplace.GroupVersion.WithResource("marketplaceentries"), selector, func(entry *unstructured.Unstructured) string {
		return fmt.Sprint(entry.Object["spec"].(map[string]any)["displayName"], " ", entry.Object["status"].(map[string]any)["phase"])
	})
}

var _ = Describe("Watching the virtual workspace", Label("core"), func() {
	var (
		provider, tenant *workspace
		group            string
	)
	BeforeEach(func() { provider, tenant, group = newProvider(), newTenant(), newGroup() })
	retitle := func(title string) { provider.patch(&marketplace.Offering{}, group, "spec: {displayName: "+title+"}") }
	watch := func(query string) *gbytes.Buffer {
		return gbytes.BufferReader(stream(tenant.http(), tenant.url()+entriesPath+"?watch=true&"+query))
	}

	It("keeps an informer right through publish, edit, bind, unbind and restart", func() {
		all, installed := tenant.informer(""), tenant.informer(marketplace.InstalledLabel+"=true")
		name := provider.publish(group)
		Eventually(all).Should(HaveKeyWithValue(name, "Team Available"))
		retitle("Edited")
		Eventually(all).Should(HaveKeyWithValue(name, "Edited Available"))
		Expect(installed()).To(BeEmpty())

		tenant.bind("mine", tenant.sees(name))
		Eventually(all).Should(HaveKeyWithValue(name, "Edited Installed"))
		Eventually(installed).Should(Equal(map[string]string{name: "Edited Installed"}))
		tenant.remove(tenant.Version.NewBinding(), "mine")
		Eventually(all).Should(HaveKeyWithValue(name, "Edited Available"))
		Eventually(installed).Should(BeEmpty())

		By("changing the catalog while the service is down")
		process := pause(virtualWorkspace)
		provider.remove(&marketplace.Offering{}, group)
		added := provider.publish(newGroup())
		Expect(process.Start(ctx)).To(Succeed())
		Eventually(all).Should(SatisfyAll(HaveKey(added), Not(HaveKey(name))))
		Eventually(func(g Gomega) {
			g.Expect(entryNames(tenant.virtual())()).To(Equal(slices.Sorted(maps.Keys(all()))))
		}).Should(Succeed())
	})

	It("ends a watch-list's first objects with a bookmark, and resumes after a list", func() {
		name := provider.publish(group)
		tenant.sees(name)
		byName := "fieldSelector=metadata.name=" + name
		events := watch(byName + "&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true")
		Eventually(events).Should(gbytes.Say(`^\{"type":"ADDED".*\n\{"type":"BOOKMARK".*"k8s.io/initial-events-end":"true"`))

		version := must(tenant.get(entriesPath)()).list().ResourceVersion
		retitle("Missed")
		tenant.sees(name, titled("Missed"))
		resumed := watch(byName + "&timeoutSeconds=1&allowWatchBookmarks=true&resourceVersion=" + version)
		Eventually(resumed.Closed).Should(BeTrue())
		Expect(string(resumed.Contents())).To(SatisfyAll(MatchRegexp(`"MODIFIED".*"Missed".*\n(.*\n)*\{"type":"BOOKMARK".*\n$`), Not(ContainSubstring("ADDED"))))
	})

	DescribeTable("drops a watcher that stops reading, and goes on serving the others", func(protocol string) {
		name := provider.publish(group)
		tenant.sees(name)
		open := func() float64 { return metric(stack.Process(virtualWorkspace).MetricsURL, "souk_watches") }
		Eventually(open).Should(BeZero())

		// The slow one gets a connection of its own, whose buffers these events fill.
		config := rest.CopyConfig(tenant.Config)
		var frozen sync.RWMutex
		config.NextProtos, config.Dial = []string{protocol}, func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return freezable{conn, &frozen}, err
		}
		stream(must(rest.HTTPClientFor(config)), tenant.url()+entriesPath+"?watch=true")
		frozen.Lock()
		DeferCleanup(frozen.Unlock)
		healthy := tenant.informer(marketplace.ProviderLabel + "=team")
		Eventually(open).Should(BeEquivalentTo(2))
		provider.patch(&marketplace.ProviderMetadata{}, "team", "spec: {data: "+strings.Repeat("x", 900_000)+"}")
		for i := range 20 {
			retitle(fmt.Sprint("v", i))
			Eventually(healthy).Should(HaveKeyWithValue(name, fmt.Sprint("v", i, " Available")))
		}
		Eventually(open).Should(BeEquivalentTo(1))
		retitle("last")
		Eventually(healthy).Should(HaveKeyWithValue(name, "last Available"))
		provider.patch(&marketplace.ProviderMetadata{}, "team", "spec: {data: null}")
		tenant.witness(stack.MarketplaceURL()).agrees()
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
