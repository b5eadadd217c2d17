package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/ui/authors"
)

const contentPath = "/apis/ui.platform-mesh.io/v1alpha1/contentconfigurations"

// newAuthor returns a provider that can write content.
func newAuthor() *workspace {
	GinkgoHelper()
	w := newProvider()
	w.install(ui.ExportName)
	return w
}

// withNodes returns a compact JSON document.
func withNodes(nodes string) string {
	return `{"name":"test","luigiConfigFragment":{"data":{"nodes":[` + nodes + `]}}}`
}

func page(label string) string { return withNodes(fmt.Sprintf(`{"label":%q}`, label)) }

func forExport(export, entity string) map[string]string {
	return map[string]string{ui.ContentForLabel: export, ui.EntityLabel: entity}
}

// put creates or replaces a ContentConfiguration.
func (w *workspace) put(name string, labels map[string]string, spec ui.ContentConfigurationSpec) {
	GinkgoHelper()
	Eventually(func() error {
		cc := &ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if err := w.Get(ctx, client.ObjectKeyFromObject(cc), cc); client.IgnoreNotFound(err) != nil {
			return err
		}
		cc.Labels, cc.Spec = labels, spec
		if cc.UID == "" {
			return w.Create(ctx, cc)
		}
		return w.Update(ctx, cc)
	}).Should(Succeed())
}

func inline(kind ui.ContentType, content string) ui.ContentConfigurationSpec {
	return ui.ContentConfigurationSpec{InlineConfiguration: &ui.InlineConfiguration{ContentType: kind, Content: content}}
}

func remote(url string) ui.ContentConfigurationSpec {
	return ui.ContentConfigurationSpec{RemoteConfiguration: &ui.RemoteConfiguration{ContentType: ui.ContentTypeJSON, URL: url}}
}

// content puts valid JSON inline, and waits for its result.
func (w *workspace) content(name string, labels map[string]string, document string) {
	GinkgoHelper()
	w.put(name, labels, inline(ui.ContentTypeJSON, document))
	Eventually(w.cc(name)).Should(beComplete(document))
}

func (w *workspace) cc(name string) func() (*ui.ContentConfiguration, error) {
	return fetch[ui.ContentConfiguration](w, name)
}

func haveResult(result any) OmegaMatcher { return HaveField("Status.ConfigurationResult", result) }

func beComplete(result any) OmegaMatcher {
	return SatisfyAll(beReady(ui.ReasonComplete), haveCondition(ui.ConditionValid, metav1.ConditionTrue, ui.ReasonValidationSucceeded, "OK"), haveResult(result))
}

func beInvalid(text string) OmegaMatcher {
	return SatisfyAll(beUnready(ui.ReasonValidationFailed, ""), haveCondition(ui.ConditionValid, metav1.ConditionFalse, ui.ReasonValidationFailed, text))
}

func warnOf(text string) OmegaMatcher {
	return haveCondition(ui.ConditionWarnings, metav1.ConditionTrue, ui.ReasonWarningsFound, text)
}

func warnOfNothing() OmegaMatcher {
	return haveCondition(ui.ConditionWarnings, metav1.ConditionFalse, ui.ReasonNoWarnings, "")
}

// navigation returns a function that gives the results that the virtual workspace serves, by name.
func (w *workspace) navigation(opts ...client.ListOption) func() (map[string]string, error) {
	return w.navigationAt(w.platform.ContentURL(), opts...)
}

func (w *workspace) navigationAt(url string, opts ...client.ListOption) func() (map[string]string, error) {
	c := must(authors.Scheme.NewClient(w.servedBy(url)))
	return func() (map[string]string, error) {
		var list ui.ContentConfigurationList
		err := c.List(ctx, &list, opts...)
		results := map[string]string{}
		for _, cc := range list.Items {
			Expect(results).NotTo(HaveKey(cc.Name), "a name is served twice")
			Expect(cc.Status.ConfigurationResult).NotTo(BeEmpty(), "%s is served without a result", cc.Name)
			results[cc.Name] = cc.Status.ConfigurationResult
		}
		return results, err
	}
}

// origin is a content's web server on loopback, whose behaviour a spec can change.
type origin struct {
	*httptest.Server
	mu       sync.Mutex
	handler  http.HandlerFunc
	received []*http.Request
}

func newOrigin(handler http.HandlerFunc) *origin {
	o := &origin{handler: handler}
	o.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.mu.Lock()
		handler := o.handler
		o.received = append(o.received, r.Clone(r.Context()))
		o.mu.Unlock()
		handler(w, r)
	}))
	DeferCleanup(func() {
		o.serve(http.NotFound)
		o.CloseClientConnections()
		o.Close()
	})
	return o
}

func (o *origin) serve(handler http.HandlerFunc) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.handler = handler
}

// header returns a function that gives one header of each request so far.
func (o *origin) header(key string) func() []string {
	return func() []string { return o.each(func(r *http.Request) string { return r.Header.Get(key) }) }
}

func (o *origin) each(part func(*http.Request) string) (parts []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range o.received {
		parts = append(parts, part(r))
	}
	return parts
}

func sending(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func hanging(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
