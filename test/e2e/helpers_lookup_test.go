package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
)

func configFile(kind, name, spec string, args ...any) string {
	if len(args) > 0 {
		spec = fmt.Sprintf(spec, args...)
	}
	return fmt.Sprintf("apiVersion: lookup.platform-mesh.io/v1alpha1\nkind: %s\nmetadata: {name: %s, namespace: souk-config}\nspec: %s\n", kind, name, spec)
}

// configure has the operator apply a config, until the end of the spec.
func configure(kind, name, spec string, args ...any) {
	GinkgoHelper()
	operator().applyFor(configFile(kind, name, spec, args...))
}

// applyFor is kubectl apply, until the end of the spec.
func (w *workspace) applyFor(text string) {
	GinkgoHelper()
	Expect(w.applyFile(text)).To(haveCode(0))
	DeferCleanup(func(ctx context.Context) {
		for _, obj := range objects(text) {
			Expect(client.IgnoreNotFound(w.Delete(ctx, obj))).To(Succeed())
		}
	})
}

func configSecret(name, key, value string) {
	GinkgoHelper()
	operator().applyFor(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: souk-config}, stringData: {%s: %q}}", name, key, value))
}

func configNamed[T any, P interface {
	*T
	client.Object
}](name string) func() (P, error) {
	return fetch[T, P](client.NewNamespacedClient(operator(), lookup.Namespace), name)
}

// named is a selector in YAML.
func named(names ...any) string {
	return "{nameSelector: {matchNames: " + string(must(json.Marshal(strings.Fields(fmt.Sprintln(names...))))) + "}}"
}

// needLookup has the shared stack's lookup service on for an ordered container.
func needLookup() {
	GinkgoHelper()
	modulesLater("disable", "lookup")
	Expect(operator().modules("enable", "lookup")).To(printing("The module is on"))
}

// outsider is a client of the lookup service. Each answer that it gets must fit the service's own OpenAPI document.
type outsider struct {
	url, token string
}

func (o outsider) call(method, path, body string, headers ...string) response {
	GinkgoHelper()
	req := must(http.NewRequestWithContext(ctx, method, o.url+path, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+o.token)
	for _, header := range headers {
		key, value, _ := strings.Cut(header, ": ")
		req.Header.Set(key, value)
	}
	answer := must(send(anonymous(), req))
	Expect(answer.Header.Get("Content-Type")).To(Equal("application/json"))

	pointer := "/components/responses/Error"
	if answer.Code < http.StatusMultipleChoices {
		route := regexp.MustCompile(`/tenants/[^/]+/`).ReplaceAllString(req.URL.Path, "/tenants/%7Btenant%7D/")
		pointer = "/paths/" + strings.ReplaceAll(route, "/", "~1") + "/" + strings.ToLower(method) + "/responses/" + strconv.Itoa(answer.Code)
	}
	compiler := jsonschema.NewCompiler()
	Expect(compiler.AddResource("urn:api", decode[any](must(get(anonymous(), o.url+"/openapi.json")()).Body))).To(Succeed())
	Expect(must(compiler.Compile("urn:api#" + pointer + "/content/application~1json/schema")).Validate(decode[any](answer.Body))).To(Succeed())
	return answer
}

func (o outsider) get(path string) func() response {
	return func() response { return o.call(http.MethodGet, path, "") }
}

func (o outsider) attempt(name, password string) response {
	GinkgoHelper()
	return o.call(http.MethodPost, "/auth/login", fmt.Sprintf(`{"username": %q, "password": %q}`, name, password))
}

// logIn waits until the service knows the client as it is now, as failed logins are limited.
func logIn(name, password string) outsider {
	GinkgoHelper()
	Eventually(configNamed[lookup.ClientConfig](name)).Should(SatisfyAll(beReady(lookup.ReasonAccepted), Satisfy(func(c *lookup.ClientConfig) bool { return c.Status.ObservedGeneration == c.Generation })))
	o := outsider{url: stack.LookupURL()}
	answer := o.attempt(name, password)
	Expect(answer).To(haveCode(http.StatusOK))
	o.token = decode[map[string]any](answer.Body)["access_token"].(string)
	return o
}

func refusal(code int, reason, text string) OmegaMatcher {
	return SatisfyAll(haveCode(code), WithTransform(func(r response) map[string]any { return decode[map[string]any](r.Body) },
		SatisfyAll(HaveKeyWithValue("reason", reason), HaveKeyWithValue("message", ContainSubstring(text)))))
}

type entryPage struct {
	Items []struct {
		Cluster, Name string
		Stale         bool
		Spec          marketplace.MarketplaceEntrySpec
	}
	Total    int
	Continue string
	Clusters []struct {
		Name  string
		Stale bool
	}
}

func (o outsider) page(tenant, query string) entryPage {
	GinkgoHelper()
	return decode[entryPage](o.get("/api/v1/tenants/" + tenant + "/entries?" + query)().Body)
}

// entries returns a function for Eventually that gives each entry as cluster/export, with " stale" if it is.
func (o outsider) entries(tenant, query string) func() []string {
	return func() (all []string) {
		for _, item := range o.page(tenant, query).Items {
			all = append(all, item.Cluster+"/"+item.Spec.APIExport.Name+map[bool]string{true: " stale"}[item.Stale])
		}
		return all
	}
}

// readerKubeconfig is the one that `souk install` wrote for other installations.
func (p *platform) readerKubeconfig() string {
	return readFile(p.Path("kubeconfigs", "catalog-reader.kubeconfig"))
}

func (w *workspace) labelProvider(labels string) {
	GinkgoHelper()
	w.as(localstack.Admin).patch(&marketplace.ProviderMetadata{}, "team", "metadata: {labels: "+labels+"}")
}
