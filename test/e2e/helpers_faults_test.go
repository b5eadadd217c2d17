package e2e_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
)

// witness is a client whose informers run through a fault.
type witness struct {
	*workspace
	checks []func(Gomega)
}

// witness follows the workspace's entries at a URL, and its navigation.
func (w *workspace) witness(marketplaceURL string) *witness {
	GinkgoHelper()
	// A resourceVersion is one process's, so it is no part of what must be equal.
	whole := func(obj *unstructured.Unstructured) string {
		obj = obj.DeepCopy()
		obj.SetResourceVersion("")
		return string(must(obj.MarshalJSON()))
	}
	follow := func(config *rest.Config, resource schema.GroupVersionResource) func(Gomega) {
		informed := inform(config, resource, "", whole)
		return func(g Gomega) {
			list, err := dynamic.NewForConfigOrDie(config).Resource(resource).List(ctx, metav1.ListOptions{})
			g.Expect(err).NotTo(HaveOccurred())
			fresh := map[string]string{}
			for _, item := range list.Items {
				fresh[item.GetName()] = whole(&item)
			}
			g.Expect(informed()).To(SatisfyAll(Not(BeEmpty()), BeComparableTo(fresh)), "the informer of %s", resource.Resource)
		}
	}
	return &witness{w, []func(Gomega){
		follow(w.servedBy(marketplaceURL), marketplace.GroupVersion.WithResource("marketplaceentries")),
		follow(w.servedBy(w.platform.ContentURL()), ui.GroupVersion.WithResource("contentconfigurations")),
	}}
}

// agrees waits until its informers equal fresh lists, and the stored entries match the served ones.
func (w *witness) agrees() {
	GinkgoHelper()
	slim := func(entries []marketplace.MarketplaceEntry) (all []string) {
		for _, e := range entries {
			all = append(all, fmt.Sprint(e.Name, e.Labels, e.Spec.DisplayName, e.Spec.Description, e.Spec.APIBindingName, e.Spec.APIExport.Annotations, e.Spec.Kinds, string(must(json.Marshal(e.Status)))))
		}
		return all
	}
	Eventually(func(g Gomega) {
		for _, check := range w.checks {
			check(g)
		}
		var stored, served marketplace.MarketplaceEntryList
		g.Expect(w.List(ctx, &stored)).To(Succeed())
		g.Expect(w.virtual().List(ctx, &served)).To(Succeed())
		g.Expect(slim(stored.Items)).To(ConsistOf(slim(served.Items)))
	}).WithTimeout(3 * time.Minute).Should(Succeed())
}

// crash kills one of a stack's processes with SIGKILL, and returns once the stack has started another.
func (p *platform) crash(name string) {
	GinkgoHelper()
	process := p.Process(name)
	victim := process.OS()
	Expect(victim.Kill()).To(Succeed())
	Eventually(process.OS).ShouldNot(BeIdenticalTo(victim))
}

// balancer sends each connection's requests to whichever replica is current.
type balancer struct {
	*httptest.Server
	target atomic.Pointer[url.URL]
	// codes counts the answers with each status.
	codes [600]atomic.Int64
	// observe, if set, sees each answer before the client does.
	observe atomic.Pointer[func(method string, code int)]
	// precede, if set, sees each request before the server does.
	precede atomic.Pointer[func(*http.Request)]
}

func (p *platform) newBalancer(first string) *balancer {
	b := &balancer{}
	b.target.Store(must(url.Parse(first)))
	b.Server = httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Transport: must(rest.TransportFor(rest.AnonymousClientConfig(p.root.Config))), FlushInterval: -1, ErrorLog: log.New(GinkgoWriter, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			if precede := b.precede.Load(); precede != nil {
				(*precede)(r.In)
			}
			r.SetURL(b.target.Load())
		},
		ModifyResponse: func(r *http.Response) error {
			b.codes[r.StatusCode].Add(1)
			if observe := b.observe.Load(); observe != nil {
				(*observe)(r.Request.Method, r.StatusCode)
			}
			return nil
		},
	})
	b.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(p.Path(localstack.CertFile), p.Path(localstack.KeyFile)))}}
	b.StartTLS()
	DeferCleanup(func() {
		_ = b.Listener.Close()
		b.CloseClientConnections()
	})
	return b
}

// moveTo cuts every connection, so that clients come back to another replica.
func (b *balancer) moveTo(replica string) {
	b.target.Store(must(url.Parse(replica)))
	b.CloseClientConnections()
}
