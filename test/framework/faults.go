package framework

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
)

// Witness is a client whose informers run through a fault.
type Witness struct {
	*Workspace
	checks []func(Gomega)
}

// Witness follows the workspace's entries at a URL, and its navigation.
func (w *Workspace) Witness(marketplaceURL string) *Witness {
	GinkgoHelper()
	// A resourceVersion is one process's, so it is no part of what must be equal.
	whole := func(obj *unstructured.Unstructured) string {
		obj = obj.DeepCopy()
		obj.SetResourceVersion("")
		return string(Must(obj.MarshalJSON()))
	}
	follow := func(config *rest.Config, resource schema.GroupVersionResource) func(Gomega) {
		informed := Inform(config, resource, "", whole)
		return func(g Gomega) {
			list, err := dynamic.NewForConfigOrDie(config).Resource(resource).List(Ctx, metav1.ListOptions{})
			g.Expect(err).NotTo(HaveOccurred())
			fresh := map[string]string{}
			for _, item := range list.Items {
				fresh[item.GetName()] = whole(&item)
			}
			g.Expect(informed()).To(SatisfyAll(Not(BeEmpty()), BeComparableTo(fresh)), "the informer of %s", resource.Resource)
		}
	}
	return &Witness{w, []func(Gomega){
		follow(w.ServedBy(marketplaceURL), marketplace.GroupVersion.WithResource("marketplaceentries")),
		follow(w.ServedBy(w.Platform.ContentURL()), ui.GroupVersion.WithResource("contentconfigurations")),
	}}
}

// Agrees waits until its informers equal fresh lists, and the stored entries match the served ones.
func (w *Witness) Agrees() {
	GinkgoHelper()
	slim := func(entries []marketplace.MarketplaceEntry) (all []string) {
		for _, e := range entries {
			all = append(all, fmt.Sprint(e.Name, e.Labels, e.Spec.DisplayName, e.Spec.Description, e.Spec.APIBindingName, e.Spec.APIExport.Annotations, e.Spec.Kinds, string(Must(json.Marshal(e.Status)))))
		}
		return all
	}
	Eventually(func(g Gomega) {
		for _, check := range w.checks {
			check(g)
		}
		var stored, served marketplace.MarketplaceEntryList
		g.Expect(w.List(Ctx, &stored)).To(Succeed())
		g.Expect(w.Virtual().List(Ctx, &served)).To(Succeed())
		g.Expect(slim(stored.Items)).To(ConsistOf(slim(served.Items)))
	}).WithTimeout(3 * time.Minute).Should(Succeed())
}

// Crash kills one of a stack's processes with SIGKILL, and returns once the stack has started another.
func (p *Platform) Crash(name string) {
	GinkgoHelper()
	process := p.Process(name)
	victim := process.OS()
	Expect(victim.Kill()).To(Succeed())
	Eventually(process.OS).ShouldNot(BeIdenticalTo(victim))
}

// Balancer sends each connection's requests to whichever replica is current.
type Balancer struct {
	*httptest.Server
	target atomic.Pointer[url.URL]
	// Codes counts the answers with each status.
	Codes [600]atomic.Int64
	// observe, if set, sees each answer before the client does.
	Observe atomic.Pointer[func(method string, code int)]
	// precede, if set, sees each request before the server does.
	Precede atomic.Pointer[func(*http.Request)]
}

func (p *Platform) NewBalancer(first string) *Balancer {
	b := &Balancer{}
	b.target.Store(Must(url.Parse(first)))
	b.Server = httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Transport: Must(rest.TransportFor(rest.AnonymousClientConfig(p.Root.Config))), FlushInterval: -1, ErrorLog: log.New(GinkgoWriter, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			if precede := b.Precede.Load(); precede != nil {
				(*precede)(r.In)
			}
			r.SetURL(b.target.Load())
		},
		ModifyResponse: func(r *http.Response) error {
			b.Codes[r.StatusCode].Add(1)
			if observe := b.Observe.Load(); observe != nil {
				(*observe)(r.Request.Method, r.StatusCode)
			}
			return nil
		},
	})
	b.TLS = &tls.Config{Certificates: []tls.Certificate{Must(tls.LoadX509KeyPair(p.Path(localstack.CertFile), p.Path(localstack.KeyFile)))}}
	b.StartTLS()
	DeferCleanup(func() {
		_ = b.Listener.Close()
		b.CloseClientConnections()
	})
	return b
}

// MoveTo cuts every connection, so that clients come back to another replica.
func (b *Balancer) MoveTo(replica string) {
	b.target.Store(Must(url.Parse(replica)))
	b.CloseClientConnections()
}

// EmptySlice has kcp empty a slice, by giving it a partition that does not exist. It returns the function that mends it.
func (w *Workspace) EmptySlice(name string) func() {
	GinkgoHelper()
	mend := sync.OnceFunc(func() { w.PatchYAML(&apisv1alpha1.APIExportEndpointSlice{}, name, "spec: {partition: null}") })
	DeferCleanup(mend)
	w.PatchYAML(&apisv1alpha1.APIExportEndpointSlice{}, name, "spec: {partition: none}")
	Eventually(Fetch[apisv1alpha1.APIExportEndpointSlice](w, name)).Should(HaveField("Status.APIExportEndpoints", BeEmpty()))
	return mend
}

// RemakeSlice deletes a slice and makes it again, unless kcp is quicker. It is empty until kcp fills it.
func (w *Workspace) RemakeSlice(name string) {
	GinkgoHelper()
	old := Must(Fetch[apisv1alpha1.APIExportEndpointSlice](w, name)())
	Expect(w.Delete(Ctx, old)).To(Succeed())
	Expect(client.IgnoreAlreadyExists(w.Create(Ctx, &apisv1alpha1.APIExportEndpointSlice{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: old.Spec}))).To(Succeed())
}

func (w *Workspace) ForgePath(path string) {
	GinkgoHelper()
	w.PatchYAML(&kcpcorev1alpha1.LogicalCluster{}, kcpcorev1alpha1.LogicalClusterName, "metadata: {annotations: {kcp.io/path: '"+path+"'}}")
}

// Informer gives each entry's title and phase.
func (w *Workspace) Informer(selector string) func() map[string]string {
	return Inform(w.ServedBy(Shared.MarketplaceURL()), marketplace.GroupVersion.WithResource("marketplaceentries"), selector, func(entry *unstructured.Unstructured) string {
		return fmt.Sprint(entry.Object["spec"].(map[string]any)["displayName"], " ", entry.Object["status"].(map[string]any)["phase"])
	})
}

// Inform runs a client-go informer, and returns a function that describes each object that it holds.
func Inform(config *rest.Config, resource schema.GroupVersionResource, selector string, describe func(*unstructured.Unstructured) string) func() map[string]string {
	factory := dynamicinformer.NewFilteredDynamicSharedInformerFactory(Must(dynamic.NewForConfig(config)), 0, "",
		func(opts *metav1.ListOptions) { opts.LabelSelector = selector })
	lister := factory.ForResource(resource).Lister()
	factory.Start(Ctx.Done())
	factory.WaitForCacheSync(Ctx.Done())
	return func() map[string]string {
		states := map[string]string{}
		for _, obj := range Must(lister.List(labels.Everything())) {
			states[obj.(metav1.Object).GetName()] = describe(obj.(*unstructured.Unstructured))
		}
		return states
	}
}
