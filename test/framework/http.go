package framework

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gcustom"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

const (
	GroupVersionPath = "/apis/marketplace.platform-mesh.io/v1alpha1"
	EntriesPath      = GroupVersionPath + "/marketplaceentries"
)

// Response is an answer as it came, without client-go's retries.
type Response struct {
	Code   int
	Header http.Header
	Body   string
}

// Request returns a function for Eventually. Each header is "Key: value".
func Request(c *http.Client, method, url string, headers ...string) func() (Response, error) {
	return func() (Response, error) {
		req := Must(http.NewRequestWithContext(Ctx, method, url, http.NoBody))
		for _, header := range headers {
			key, value, _ := strings.Cut(header, ": ")
			req.Header.Add(key, value)
		}
		req.Host = req.Header.Get("Host")
		return send(c, req)
	}
}

func send(c *http.Client, req *http.Request) (Response, error) {
	resp, err := c.Do(req)
	if err != nil {
		return Response{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return Response{resp.StatusCode, resp.Header, string(body)}, err
}

func Get(c *http.Client, url string, headers ...string) func() (Response, error) {
	return Request(c, http.MethodGet, url, headers...)
}

func (w *Workspace) HTTP() *http.Client { return Must(rest.HTTPClientFor(w.Config)) }

func Anonymous() *http.Client {
	return Must(rest.HTTPClientFor(rest.AnonymousClientConfig(Shared.Root.Config)))
}

// URL is the workspace's address in the virtual workspace.
func (w *Workspace) URL() string { return w.Platform.MarketplaceURL() + w.Path.RequestPath() }

func (w *Workspace) Fetching(path string, headers ...string) func() (Response, error) {
	return Get(w.HTTP(), w.URL()+path, headers...)
}

func Decode[T any](text string) T {
	GinkgoHelper()
	var value T
	Expect(json.Unmarshal([]byte(text), &value)).To(Succeed(), text)
	return value
}

func (r Response) List() marketplace.MarketplaceEntryList {
	GinkgoHelper()
	Expect(r).To(HaveCode(http.StatusOK))
	return Decode[marketplace.MarketplaceEntryList](r.Body)
}

// HaveCode matches a Response or a Result. It shows all of one that fails, as a code alone does not say why.
func HaveCode(code int) OmegaMatcher {
	return gcustom.MakeMatcher(HaveField("Code", code).Match).WithTemplate(`Expected {{.To}} have the code {{.Data}}: {{printf "%+v" .Actual | printf "%.2000s"}}`, code)
}

func Listing(name string) OmegaMatcher {
	return SatisfyAll(HaveCode(http.StatusOK), HaveField("Body", ContainSubstring(fmt.Sprintf(`"name":%q`, name))))
}

// BeStatus matches a Kubernetes Status error.
func BeStatus(code int, text string) OmegaMatcher {
	return SatisfyAll(HaveCode(code), WithTransform(
		func(r Response) metav1.Status { return Decode[metav1.Status](r.Body) },
		SatisfyAll(HaveField("Kind", "Status"), HaveField("Code", BeEquivalentTo(code)), HaveField("Message", ContainSubstring(text))),
	))
}

func BeRetryable(text string) OmegaMatcher {
	return SatisfyAll(
		SatisfyAny(BeStatus(http.StatusTooManyRequests, text), BeStatus(http.StatusServiceUnavailable, text)),
		HaveField("Header", HaveKey("Retry-After")),
	)
}

// Post is what the portal's own pages would send.
func Post(c *http.Client, portal, path, body string, headers ...string) Response {
	GinkgoHelper()
	req := Must(http.NewRequestWithContext(Ctx, http.MethodPost, portal+path, strings.NewReader(body)))
	req.Header = http.Header{"Origin": {portal}, "Content-Type": {"application/json"}}
	for _, header := range headers {
		key, value, _ := strings.Cut(header, ": ")
		req.Header.Set(key, value)
	}
	req.Host = req.Header.Get("Host")
	return Must(send(c, req))
}
