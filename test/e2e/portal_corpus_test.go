package e2e_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	. "github.com/souk-project/souk/test/framework"
)

// realKind is one that a provider's page is for. The corpus has no schemas, so the spec makes them.
type realKind struct{ page, kind, plural, scope string }

var _ = Describe("The pages of real providers", Label("portal"), Ordered, ContinueOnFailure, func() {
	var (
		page  *Origin
		shown []int
	)
	BeforeAll(func() {
		needCorpus()
		NeedBrowser()
		page = newMicroFrontend()
	})
	AfterAll(func() {
		pages := 0
		for _, count := range shown {
			pages += count
		}
		AddReportEntry("real providers", fmt.Sprintf("%d providers and %d pages work", len(shown), pages))
	})

	// contentOf returns a file's ContentConfiguration for an export, with its URLs pointed at loopback, and its installer's placeholders filled in.
	contentOf := func(file, export string) *unstructured.Unstructured {
		text := regexp.MustCompile(`https?://[^/"\s]+`).ReplaceAllString(ReadFile(filepath.Join(Corpus, file)), page.URL)
		text = strings.NewReplacer("core.openmfp.io/v1alpha1", ui.GroupVersion.String(), "__SECRET_GROUP__", "", "__SECRET_VERSION__", "v1", "__SECRET_PLURAL__", "secrets", "__SECRET_KIND__", "Secret").Replace(text)
		if filepath.Ext(file) == ".json" {
			text = fmt.Sprintf("{apiVersion: %s, kind: ContentConfiguration, metadata: {name: pages}, spec: {inlineConfiguration: {contentType: json, content: %q} } }", ui.GroupVersion, text)
		}
		all := Objects(text)
		cc := all[max(0, slices.IndexFunc(all, func(obj *unstructured.Unstructured) bool { return obj.GetName() == "gardener" }))]
		cc.SetNamespace("")
		if cc.GetLabels() == nil {
			cc.SetLabels(ForExport(export, ui.EntityAccount))
		}
		return cc
	}
	open := func(file, export, group string, kinds []realKind) (*Workspace, *Tab) {
		provider, tenant := NewAuthor(), NewAccount()
		var schemas []string
		for _, k := range kinds {
			schemas = append(schemas, "v1."+k.plural+"."+group)
			provider.ApplyYAML(`{apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: v1.%s.%s}, spec: {group: %[2]s, scope: %[4]s,
  names: {plural: %[1]s, singular: %[5]s, kind: %[3]s, listKind: %[3]sList},
  versions: [{name: v1alpha1, served: true, storage: true, schema: {type: object, x-kubernetes-preserve-unknown-fields: true} }]} }`, k.plural, group, k.kind, k.scope, strings.ToLower(k.kind))
		}
		provider.ApplyYAML("{apiVersion: apis.kcp.io/v1alpha1, kind: APIExport, metadata: {name: %s}, spec: {latestResourceSchemas: [%s]} }", export, strings.Join(schemas, ", "))
		provider.AllowBinding()
		provider.Metadata("team", "Team")
		content := contentOf(file, export)
		Expect(provider.Create(Ctx, content)).To(Succeed())
		entry := provider.Offer(export, "team")
		tenant.BindEntry(export, tenant.Sees(entry))
		// Until then, the portal has a page of its own for each kind.
		Eventually(tenant.Navigation()).Should(HaveKey(HavePrefix(content.GetName())))
		return tenant, tenant.Browse()
	}

	DescribeTable("show their objects, and create one", func(file, export, group string, kinds []realKind, more func(*Workspace, *Tab) int) {
		tenant, t := open(file, export, group, kinds)
		for _, k := range kinds {
			t.Shows("nav a", k.page)
			t.Press(k.page)
			t.Shows("main", "No "+k.kind+" objects yet")
			t.Press("Create")
			t.Fill("Name", "first")
			t.Press("Create")
			t.Shows("h1", "first")
			t.Press("YAML")
			t.Shows("pre", "kind: "+k.kind)
			t.Press(k.page)
			t.Shows("tbody", "first")
		}
		Expect(t.Text("nav")()).NotTo(ContainSubstring("left out"))
		count := len(kinds)
		if more != nil {
			count += more(tenant, t)
		}
		shown = append(shown, count)
	},
		Entry("cert-manager", "contentconfigurations/cert-manager.yaml", "certmanager.ca", "certmanager.ca", []realKind{{"Certificates", "Certificate", "certificates", "Namespaced"}}, nil),
		Entry("httpbin", "contentconfigurations/httpbin.yaml", "orchestrate.platform-mesh.io", "orchestrate.platform-mesh.io", []realKind{{"Http Bins", "HttpBin", "httpbins", "Namespaced"}},
			func(*Workspace, *Tab) int {
				Eventually(page.Each).WithArguments(func(r *http.Request) string { return r.URL.Path }).Should(ContainElement("/icons/logo.svg"))
				return 0
			}),
		Entry("quota", "contentconfigurations/quota-claims.yaml", "quota-consumer", "quota.opendefense.cloud", []realKind{{"My quotas", "QuotaClaim", "quotaclaims", "Cluster"}}, nil),
		Entry("prometheus", "contentconfigurations/prometheus.yaml", "monitoring.provider.example.com", "monitoring.provider.example.com",
			[]realKind{{"Prometheus", "PrometheusInstance", "prometheusinstances", "Namespaced"}}, nil),
		Entry("infra", "contentconfigurations/infra.yaml", "infra.provider.example.com", "infra.provider.example.com", []realKind{
			{"Clusters", "Cluster", "clusters", "Namespaced"}, {"Load Balancers", "LoadBalancer", "loadbalancers", "Namespaced"},
			{"Security Groups", "SecurityGroup", "securitygroups", "Namespaced"}, {"SSH Key Pairs", "SSHKeyPair", "sshkeypairs", "Namespaced"},
			{"Subnets", "Subnet", "subnets", "Namespaced"}, {"Virtual Machines", "VirtualMachine", "virtualmachines", "Namespaced"},
			{"Volumes", "Volume", "volumes", "Namespaced"}, {"VPCs", "VPC", "vpcs", "Namespaced"},
		}, func(_ *Workspace, t *Tab) int {
			t.Press("Clusters")
			t.Press("Create")
			t.Fill("Name", "second")
			t.Choose("Type", "testing")
			Expect(t.Text("main label")()).To(HavePrefix("Namespace\nName\nType\nVersion"))
			t.Press("Create")
			t.Shows("main", "testing", "Cluster in the namespace default")
			return 0
		}),
		Entry("private-llm", "luigi/private-llm-old-portal.json", "llm.privatellms.msp", "llm.privatellms.msp", []realKind{
			{"Instances", "LLMInstance", "llminstances", "Namespaced"}, {"Token Requests", "APITokenRequest", "apitokenrequests", "Namespaced"},
		}, func(tenant *Workspace, t *Tab) int {
			t.Press("Create")
			Eventually(t.Text("main option")).Should(ContainSubstring("first"), "the instances to choose from")
			tenant.ApplyYAML("{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: key}, stringData: {OPENAI_API_KEY: sk-1, OPENAI_API_URL: x} }")
			t.Press("Secrets")
			Eventually(t.Script(`() => [...document.querySelectorAll("tbody button")].map(b => b.ariaLabel).join()`)).Should(ContainSubstring("Copy "))
			t.Press("key")
			t.Press("Edit")
			t.Shows("legend", "data", "stringData")
			return 1
		}),
	)

	DescribeTable("run in their frames", func(file, export string, paths map[string]string) {
		_, t := open(file, export, "", nil)
		for label, path := range paths {
			t.Press(label)
			t.Frame("started at " + page.URL + path)
		}
		Expect(t.Text("nav")()).NotTo(ContainSubstring("left out"))
		shown = append(shown, len(paths))
	},
		Entry("kube-bind", "contentconfigurations/kube-bind-local.yaml", "kube-bind.io", map[string]string{
			"Binding Requests": "/kube-bind/requests", "Cluster Bindings": "/kube-bind/cluster-bindings",
			"Service Mappings": "/kube-bind/service-mappings", "Active Bindings": "/kube-bind/active-bindings",
		}),
		Entry("wildwest", "contentconfigurations/wildwest.yaml", "wildwest.platform-mesh.io", map[string]string{"Cowboys": "/cowboys/"}),
		Entry("gardener", "contentconfigurations/legacy-array-multidoc.yaml", "gardener.cloud", map[string]string{"Projects": "/namespace"}),
	)
})
