package framework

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

func ConfigFile(kind, name, spec string, args ...any) string {
	if len(args) > 0 {
		spec = fmt.Sprintf(spec, args...)
	}
	return fmt.Sprintf("apiVersion: lookup.platform-mesh.io/v1alpha1\nkind: %s\nmetadata: {name: %s, namespace: souk-config}\nspec: %s\n", kind, name, spec)
}

// Configure has the operator apply a config, until the end of the spec.
func Configure(kind, name, spec string, args ...any) {
	GinkgoHelper()
	Operator().ApplyFor(ConfigFile(kind, name, spec, args...))
}

// ApplyFor is kubectl apply, until the end of the spec.
func (w *Workspace) ApplyFor(text string) {
	GinkgoHelper()
	Expect(w.ApplyFile(text)).To(HaveCode(0))
	DeferCleanup(func(ctx context.Context) {
		for _, obj := range Objects(text) {
			Expect(client.IgnoreNotFound(w.Delete(ctx, obj))).To(Succeed())
		}
	})
}

func ConfigSecret(name, key, value string) {
	GinkgoHelper()
	Operator().ApplyFor(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: souk-config}, stringData: {%s: %q}}", name, key, value))
}

func ConfigNamed[T any, P interface {
	*T
	client.Object
}](name string) func() (P, error) {
	return Fetch[T, P](client.NewNamespacedClient(Operator(), lookup.Namespace), name)
}

// Named is a selector in YAML.
func Named(names ...any) string {
	return "{nameSelector: {matchNames: " + string(Must(json.Marshal(strings.Fields(fmt.Sprintln(names...))))) + "}}"
}

// NeedLookup has the shared stack's lookup service on for an ordered container.
func NeedLookup() {
	GinkgoHelper()
	modulesLater("disable", "lookup")
	Expect(Operator().Modules("enable", "lookup")).To(Printing("The module is on"))
}

// Outsider is a client of the lookup service. Each answer that it gets must fit the service's own OpenAPI document.
type Outsider struct {
	URL, Token string
}

func (o Outsider) Call(method, path, body string, headers ...string) Response {
	GinkgoHelper()
	req := Must(http.NewRequestWithContext(Ctx, method, o.URL+path, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+o.Token)
	for _, header := range headers {
		key, value, _ := strings.Cut(header, ": ")
		req.Header.Set(key, value)
	}
	answer := Must(send(Anonymous(), req))
	Expect(answer.Header.Get("Content-Type")).To(Equal("application/json"))

	pointer := "/components/responses/Error"
	if answer.Code < http.StatusMultipleChoices {
		route := regexp.MustCompile(`/tenants/[^/]+/`).ReplaceAllString(req.URL.Path, "/tenants/%7Btenant%7D/")
		pointer = "/paths/" + strings.ReplaceAll(route, "/", "~1") + "/" + strings.ToLower(method) + "/responses/" + strconv.Itoa(answer.Code)
	}
	compiler := jsonschema.NewCompiler()
	Expect(compiler.AddResource("urn:api", Decode[any](Must(Get(Anonymous(), o.URL+"/openapi.json")()).Body))).To(Succeed())
	Expect(Must(compiler.Compile("urn:api#" + pointer + "/content/application~1json/schema")).Validate(Decode[any](answer.Body))).To(Succeed())
	return answer
}

func (o Outsider) Get(path string) func() Response {
	return func() Response { return o.Call(http.MethodGet, path, "") }
}

func (o Outsider) Attempt(name, password string) Response {
	GinkgoHelper()
	return o.Call(http.MethodPost, "/auth/login", fmt.Sprintf(`{"username": %q, "password": %q}`, name, password))
}

// LogIn waits until the service knows the client as it is now, as failed logins are limited.
func LogIn(name, password string) Outsider {
	GinkgoHelper()
	Eventually(ConfigNamed[lookup.ClientConfig](name)).Should(SatisfyAll(BeReady(lookup.ReasonAccepted), Satisfy(func(c *lookup.ClientConfig) bool { return c.Status.ObservedGeneration == c.Generation })))
	o := Outsider{URL: Shared.LookupURL()}
	answer := o.Attempt(name, password)
	Expect(answer).To(HaveCode(http.StatusOK))
	o.Token = Decode[map[string]any](answer.Body)["access_token"].(string)
	return o
}

func Refusal(code int, reason, text string) OmegaMatcher {
	return SatisfyAll(HaveCode(code), WithTransform(func(r Response) map[string]any { return Decode[map[string]any](r.Body) },
		SatisfyAll(HaveKeyWithValue("reason", reason), HaveKeyWithValue("message", ContainSubstring(text)))))
}

type EntryPage struct {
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

func (o Outsider) Page(tenant, query string) EntryPage {
	GinkgoHelper()
	return Decode[EntryPage](o.Get("/api/v1/tenants/" + tenant + "/entries?" + query)().Body)
}

// Entries returns a function for Eventually that gives each entry as cluster/export, with " stale" if it is.
func (o Outsider) Entries(tenant, query string) func() []string {
	return func() (all []string) {
		for _, item := range o.Page(tenant, query).Items {
			all = append(all, item.Cluster+"/"+item.Spec.APIExport.Name+map[bool]string{true: " stale"}[item.Stale])
		}
		return all
	}
}

// ReaderKubeconfig is the one that `souk install` wrote for other installations.
func (p *Platform) ReaderKubeconfig() string {
	return ReadFile(p.Path("kubeconfigs", "catalog-reader.kubeconfig"))
}

func (w *Workspace) LabelProvider(labels string) {
	GinkgoHelper()
	w.AsUser(localstack.Admin).PatchYAML(&marketplace.ProviderMetadata{}, "team", "metadata: {labels: "+labels+"}")
}
