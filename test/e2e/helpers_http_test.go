package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

const (
	groupVersionPath = "/apis/marketplace.platform-mesh.io/v1alpha1"
	entriesPath      = groupVersionPath + "/marketplaceentries"
)

// response is an answer as it came, without client-go's retries.
type response struct {
	Code   int
	Header http.Header
	Body   string
}

// request returns a function for Eventually. Each header is "Key: value".
func request(c *http.Client, method, url string, headers ...string) func() (response, error) {
	return func() (response, error) {
		req := must(http.NewRequestWithContext(ctx, method, url, http.NoBody))
		for _, header := range headers {
			key, value, _ := strings.Cut(header, ": ")
			req.Header.Add(key, value)
		}
		return send(c, req)
	}
}

func send(c *http.Client, req *http.Request) (response, error) {
	resp, err := c.Do(req)
	if err != nil {
		return response{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, resp.Header, string(body)}, err
}

func get(c *http.Client, url string, headers ...string) func() (response, error) {
	return request(c, http.MethodGet, url, headers...)
}

func (w *workspace) http() *http.Client { return must(rest.HTTPClientFor(w.Config)) }

func anonymous() *http.Client {
	return must(rest.HTTPClientFor(rest.AnonymousClientConfig(stack.root.Config)))
}

// url is the workspace's address in the virtual workspace.
func (w *workspace) url() string { return w.platform.MarketplaceURL() + w.Path.RequestPath() }

func (w *workspace) get(path string, headers ...string) func() (response, error) {
	return get(w.http(), w.url()+path, headers...)
}

func decode[T any](text string) T {
	GinkgoHelper()
	var value T
	Expect(json.Unmarshal([]byte(text), &value)).To(Succeed(), text)
	return value
}

func (r response) list() marketplace.MarketplaceEntryList {
	GinkgoHelper()
	Expect(r).To(haveCode(http.StatusOK))
	return decode[marketplace.MarketplaceEntryList](r.Body)
}

func haveCode(code int) OmegaMatcher { return HaveField("Code", code) }

func listing(name string) OmegaMatcher {
	return SatisfyAll(haveCode(http.StatusOK), HaveField("Body", ContainSubstring(fmt.Sprintf(`"name":%q`, name))))
}

// beStatus matches a Kubernetes Status error.
func beStatus(code int, text string) OmegaMatcher {
	return SatisfyAll(haveCode(code), WithTransform(
		func(r response) metav1.Status { return decode[metav1.Status](r.Body) },
		SatisfyAll(HaveField("Kind", "Status"), HaveField("Code", BeEquivalentTo(code)), HaveField("Message", ContainSubstring(text))),
	))
}

func beRetryable(text string) OmegaMatcher {
	return SatisfyAll(
		SatisfyAny(beStatus(http.StatusTooManyRequests, text), beStatus(http.StatusServiceUnavailable, text)),
		HaveField("Header", HaveKey("Retry-After")),
	)
}

// post is what the portal's own pages would send.
func post(c *http.Client, portal, path, body string, headers ...string) response {
	GinkgoHelper()
	req := must(http.NewRequestWithContext(ctx, http.MethodPost, portal+path, strings.NewReader(body)))
	req.Header = http.Header{"Origin": {portal}, "Content-Type": {"application/json"}}
	for _, header := range headers {
		key, value, _ := strings.Cut(header, ": ")
		req.Header.Set(key, value)
	}
	req.Host = req.Header.Get("Host")
	return must(send(c, req))
}
