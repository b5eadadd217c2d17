package framework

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

const ContentPath = "/apis/ui.platform-mesh.io/v1alpha1/contentconfigurations"

// NewAuthor returns a provider that can write content.
func NewAuthor() *Workspace {
	GinkgoHelper()
	w := NewProvider()
	w.Install(ui.ExportName)
	return w
}

// WithNodes returns a compact JSON document.
func WithNodes(nodes string) string {
	return `{"name":"test","luigiConfigFragment":{"data":{"nodes":[` + nodes + `]}}}`
}

func Page(label string) string { return WithNodes(fmt.Sprintf(`{"label":%q}`, label)) }

func ForExport(export, entity string) map[string]string {
	return map[string]string{ui.ContentForLabel: export, ui.EntityLabel: entity}
}

// Put creates or replaces a ContentConfiguration.
func (w *Workspace) Put(name string, labels map[string]string, spec ui.ContentConfigurationSpec) {
	GinkgoHelper()
	Eventually(func() error {
		cc := &ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if err := w.Get(Ctx, client.ObjectKeyFromObject(cc), cc); client.IgnoreNotFound(err) != nil {
			return err
		}
		cc.Labels, cc.Spec = labels, spec
		if cc.UID == "" {
			return w.Create(Ctx, cc)
		}
		return w.Update(Ctx, cc)
	}).Should(Succeed())
}

func Inline(kind ui.ContentType, content string) ui.ContentConfigurationSpec {
	return ui.ContentConfigurationSpec{InlineConfiguration: &ui.InlineConfiguration{ContentType: kind, Content: content}}
}

func Remote(url string) ui.ContentConfigurationSpec {
	return ui.ContentConfigurationSpec{RemoteConfiguration: &ui.RemoteConfiguration{ContentType: ui.ContentTypeJSON, URL: url}}
}

// Content puts valid JSON inline, and waits for its result.
func (w *Workspace) Content(name string, labels map[string]string, document string) {
	GinkgoHelper()
	w.Put(name, labels, Inline(ui.ContentTypeJSON, document))
	Eventually(w.Cc(name)).Should(BeComplete(document))
}

func (w *Workspace) Cc(name string) func() (*ui.ContentConfiguration, error) {
	return Fetch[ui.ContentConfiguration](w, name)
}

func HaveResult(result any) OmegaMatcher { return HaveField("Status.ConfigurationResult", result) }

func BeComplete(result any) OmegaMatcher {
	return SatisfyAll(BeReady(ui.ReasonComplete), HaveCondition(ui.ConditionValid, metav1.ConditionTrue, ui.ReasonValidationSucceeded, "OK"), HaveResult(result))
}

func BeInvalid(text string) OmegaMatcher {
	return SatisfyAll(BeUnready(ui.ReasonValidationFailed, ""), HaveCondition(ui.ConditionValid, metav1.ConditionFalse, ui.ReasonValidationFailed, text))
}

func WarnOf(text string) OmegaMatcher {
	return HaveCondition(ui.ConditionWarnings, metav1.ConditionTrue, ui.ReasonWarningsFound, text)
}

func WarnOfNothing() OmegaMatcher {
	return HaveCondition(ui.ConditionWarnings, metav1.ConditionFalse, ui.ReasonNoWarnings, "")
}

// Navigation returns a function that gives the results that the virtual workspace serves, by name.
func (w *Workspace) Navigation(opts ...client.ListOption) func() (map[string]string, error) {
	return w.NavigationAt(w.Platform.ContentURL(), opts...)
}

func (w *Workspace) NavigationAt(url string, opts ...client.ListOption) func() (map[string]string, error) {
	c := Must(authors.Scheme.NewClient(w.ServedBy(url)))
	return func() (map[string]string, error) {
		var list ui.ContentConfigurationList
		err := c.List(Ctx, &list, opts...)
		results := map[string]string{}
		for _, cc := range list.Items {
			Expect(results).NotTo(HaveKey(cc.Name), "a name is served twice")
			Expect(cc.Status.ConfigurationResult).NotTo(BeEmpty(), "%s is served without a result", cc.Name)
			results[cc.Name] = cc.Status.ConfigurationResult
		}
		return results, err
	}
}

// Origin is a content's web server on loopback, whose behaviour a spec can change.
type Origin struct {
	*httptest.Server
	mu       sync.Mutex
	handler  http.HandlerFunc
	received []*http.Request
}

func NewOrigin(handler http.HandlerFunc) *Origin {
	o := &Origin{handler: handler}
	o.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.mu.Lock()
		handler := o.handler
		o.received = append(o.received, r.Clone(r.Context()))
		o.mu.Unlock()
		handler(w, r)
	}))
	DeferCleanup(func() {
		o.Serve(http.NotFound)
		o.CloseClientConnections()
		o.Close()
	})
	return o
}

func (o *Origin) Serve(handler http.HandlerFunc) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.handler = handler
}

// Header returns a function that gives one header of each request so far.
func (o *Origin) Header(key string) func() []string {
	return func() []string { return o.Each(func(r *http.Request) string { return r.Header.Get(key) }) }
}

func (o *Origin) Each(part func(*http.Request) string) (parts []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range o.received {
		parts = append(parts, part(r))
	}
	return parts
}

func Sending(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func Hanging(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
