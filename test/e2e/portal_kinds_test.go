package e2e_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	. "github.com/souk-project/souk/test/framework"
)

const cachesCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: caches.%[1]s}
spec:
  group: %[1]s
  names: {kind: Cache, plural: caches}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns: [{name: Engine, type: string, jsonPath: .spec.engine}]
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [engine]
            x-kubernetes-preserve-unknown-fields: true
            properties:
              engine: {type: string, enum: [redis, valkey], description: What runs the cache.}
              size: {type: integer, minimum: 1, default: 2, description: How many megabytes it may hold.}
              note: {type: string}
              tags: {type: object, additionalProperties: {type: string}}
              tls: {type: object, properties: {strict: {type: boolean}}}
              users: {type: array, items: {type: object, required: [login], properties: {login: {type: string}}}}
---
apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: Offering
metadata: {name: %[1]s}
spec:
  displayName: Fast caches
  version: 1.2.0
  releaseNotes: Valkey is new.
  examples: [{title: A small one, object: {apiVersion: %[1]s/v1, kind: Cache, metadata: {name: small}, spec: {engine: valkey, size: 1}}}]
`

var _ = Describe("The portal's pages for a kind that has none of its own", Label("portal"), Ordered, ContinueOnFailure, func() {
	var (
		provider, tenant *Workspace
		group            string
		t                *Tab
	)
	BeforeAll(func() {
		NeedBrowser()
		provider, group = NewProvider(), NewGroup()
		Expect(provider.Provider("publish", "-f", WriteTemp(fmt.Appendf(nil, cachesCRD, group)), "--open", "--yes")).To(HaveCode(0))
	})
	BeforeEach(func() {
		tenant = NewTenant()
		tenant.Install(group)
		t = tenant.Browse()
	})
	cache := func(metadata, spec string) string {
		return fmt.Sprintf("apiVersion: %s/v1\nkind: Cache\nmetadata: {%s}\nspec: {%s}\n", group, metadata, spec)
	}
	specOf := func(name string) string {
		return tenant.Kubectl("", "get", "cache", name, "-o=jsonpath={.spec}").Out
	}
	patch := func(body string) {
		GinkgoHelper()
		Expect(tenant.Kubectl("", "patch", "cache", "one", "--type=merge", "-p="+body)).To(Printing("patched"))
	}
	// report writes the status, as the provider's controller would.
	report := func(status string) {
		GinkgoHelper()
		content := Must(dynamic.NewForConfig(kcpclient.At(provider.Config, fmt.Sprintf("%s/services/apiexport/%s/%s", Shared.KCPURL(), provider.Cluster, group), tenant.Cluster.Path())))
		Eventually(func() (any, error) {
			return content.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: "caches"}).Namespace("default").
				Patch(Ctx, "one", types.MergePatchType, []byte(`{"status":`+status+`}`), metav1.PatchOptions{}, "status")
		}).ShouldNot(BeNil())
	}

	It("shows the fields, examples and release notes to one who has not installed it", func() {
		t := NewTenant().Browse()
		t.Press("Fast caches")
		t.Press("The fields of Cache")
		t.Shows("main", "version 1.2.0", "Valkey is new.", "engine: valkey", "Required. What runs the cache. It is redis or valkey.", "list of object")
		t.Photograph("offering")
	})

	It("creates from a form, with errors at their fields, and shows columns, conditions and events", func() {
		scripts := t.Script(`() => performance.getEntriesByType("resource").map(({name}) => name).join()`)
		t.Press("Caches")
		t.Shows("main", "No Cache objects yet")
		Expect(scripts()).NotTo(MatchRegexp("Editor|codemirror"))
		t.Press("Create")
		t.Fill("Name", "My Cache")
		t.Fill("size", "0")
		t.Press("Add to users")
		t.Press("Create")
		t.Shows(".field", "It is required.", "It must be greater than or equal to 1.", "It may have only lower-case letters")
		t.Shows("[role=alert]", "Cache My Cache, line 7: spec.size must be greater than or equal to 1.", "spec.users[0].login is required")
		t.Photograph("form")

		t.Fill("Name", "one")
		t.Choose("engine", "redis")
		t.Fill("size", "1.5")
		t.Shows(".field", "It must be a whole number.")
		t.Fill("size", "9007199254740993")
		t.Fill("login", "no")
		t.Fill("New key of tags", "a.io/b")
		t.Press("Add to tags")
		t.Fill("a.io/b", "010")
		t.Press("Add tls")
		Expect(scripts()).To(SatisfyAll(ContainSubstring("Editor"), Not(ContainSubstring("codemirror"))))
		t.Press("Create")
		t.Shows("h1", "one")
		Expect(specOf("one")).To(Equal(`{"engine":"redis","size":9007199254740993,"tags":{"a.io/b":"010"},"tls":{},"users":[{"login":"no"}]}`))

		report(`{"conditions":[{"type":"Ready","status":"False","message":"It is warming up."}]}`)
		for uid, message := range map[string]string{tenant.Kubectl("", "get", "cache", "one", "-o=jsonpath={.metadata.uid}").Out: "It has started.", "other": "Another's."} {
			tenant.ApplyYAML("{apiVersion: v1, kind: Event, metadata: {namespace: default, name: e-%s}, involvedObject: {namespace: default, uid: %[1]s}, reason: Started, message: %q}", uid, message)
		}
		t.Shows("main", "Not ready", "It is warming up.", "It has started.")
		Expect(t.Text("main")()).NotTo(ContainSubstring("Another's."))
		t.Photograph("object")
		t.Press("Caches")
		Eventually(t.Text("tr")).Should(MatchRegexp(`State\s+Engine(?s:.*)one\s+default\s+Not ready\s+redis`))
		patch(`{"spec":{"engine":"valkey"}}`)
		t.Shows("tbody", "valkey")
		t.Photograph("list")
	})

	It("starts from an example, and loses nothing between the form and the YAML", func() {
		t.Press("Caches")
		t.Press("Create")
		t.Choose("Example", "0")
		t.Holds("engine", "valkey")
		t.Press("YAML")
		t.Shows(".yaml", "name: small", "size: 1")
		t.Paste("# Mine\n" + cache("name: one", "engine: redis, size: 9007199254740993, extra: {id: 9007199254740995}"))
		t.Press("Form")
		t.Holds("size", "9007199254740993")
		t.Shows("main", "It also has spec.extra")
		t.Fill("note", "true")
		t.Press("YAML")
		t.Shows(".yaml", "# Mine")
		t.Photograph("yaml")
		t.Press("Create")
		t.Shows("h1", "one")
		Expect(specOf("one")).To(Equal(`{"engine":"redis","extra":{"id":9007199254740995},"note":"true","size":9007199254740993}`))
	})

	It("shows an edit's diff, and overwrites nobody's change", func() {
		tenant.ApplyYAML(cache("namespace: default, name: one", "engine: redis, size: 3, note: first"))
		t.Press("Caches")
		t.Press("one")
		t.Press("Edit")
		t.Fill("size", "0")
		t.Press("Review the changes")
		t.Shows(".field", "It must be greater than or equal to 1.")
		t.Fill("size", "4")
		t.Fill("note", "mine")
		patch(`{"spec":{"engine":"valkey","note":"theirs"}}`)
		t.Press("Review the changes")
		t.Shows("dialog", "Someone else has changed", "spec.note")
		t.Tick("Take theirs")
		Eventually(t.Text("dialog del, dialog ins")).Should(Equal("-  size: 3\n+  size: 4"))
		t.Photograph("diff")

		By("changing it again while the diff is shown")
		patch(`{"spec":{"note":"later"}}`)
		t.Press("Save")
		t.Shows("dialog", "nothing was saved", "later")
		t.Tick("Keep yours")
		t.Shows("dialog ins", "note: mine")
		report(`{"seen":true}`)
		t.Confirm("Save")
		t.Press("YAML")
		t.Shows("pre", "size: 4", "seen: true")
		Expect(specOf("one")).To(Equal(`{"engine":"valkey","note":"mine","size":4}`))
	})

	It("keeps a draft for its user and its namespace, but never in the clear", func() {
		tenant.ApplyYAML("{apiVersion: v1, kind: Namespace, metadata: {name: prod} }\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: staging} }")
		storage := t.Script(`() => JSON.stringify([localStorage, sessionStorage])`)
		t.Press("Caches")
		t.Choose("Namespace", "prod")
		t.Press("Create")
		t.Fill("note", "hunter2")
		Eventually(storage).Should(ContainSubstring("souk.draft"))
		Expect(storage()).NotTo(ContainSubstring("hunter2"))
		t.Press("Sign out")
		Eventually(t.Script(`() => location.pathname`)).Should(Equal("/"))
		t.Fill("Token", tenant.Config.BearerToken)
		t.Fill("Workspace", tenant.Path.String())
		t.Press("Sign in")
		t.Press("Caches")
		t.Holds("Namespace", "prod")

		t.Choose("Namespace", "staging")
		t.Press("Create")
		t.Holds("note", "")
		t.Fill("Name", "one")
		t.Choose("engine", "redis")
		t.Press("Create")
		t.Shows("main", "Cache in the namespace staging")

		t.Press("Caches")
		t.Choose("Namespace", "prod")
		t.Press("Create")
		t.Holds("note", "hunter2")
		t.Press("Discard the draft")
		t.Lacks("main", "the draft that you left")
		t.Holds("note", "")
		Expect(storage()).NotTo(ContainSubstring("souk.draft"))

		t.Press("YAML")
		t.Paste("apiVersion: v1\nkind: Secret\nstringData: {a: hunter2}")
		t.Shows("main", "This draft is not stored")
		Expect(storage()).NotTo(ContainSubstring("souk.draft"))
	})

	It("does not call an object deleted while a finalizer keeps it", func() {
		tenant.ApplyYAML(cache("namespace: default, name: one, finalizers: [example.com/drain]", "engine: redis"))
		t.Go("/caches." + group + "/one")
		t.Press("Delete")
		t.Confirm("Delete")
		t.Shows(".notices", "Deleting one. It stays until example.com/drain has cleaned up.")
		t.Shows(".page-head", "Deleting…")
		patch(`{"metadata":{"finalizers":null}}`)
		t.Shows("main", "There is no such Cache")
	})

	It("draws few of 5,000 objects, and filters all of them", func() {
		var writers errgroup.Group
		writers.SetLimit(16)
		for i := range 5000 {
			obj := Objects(cache(fmt.Sprint("namespace: default, name: cache-", i), "engine: redis"))[0]
			writers.Go(func() error { return tenant.Create(Ctx, obj) })
		}
		Expect(writers.Wait()).To(Succeed())
		t.Press("Caches")
		t.Shows("main", "5,000 objects")
		Expect(strings.Count(Must(t.Text("tbody")()).(string), "cache-")).To(Equal(50))
		t.ReportKeystrokes("Filter by name", "cache-499", "5,000 objects")
		t.Shows("main", "11 of 5,000 objects", "cache-4999")
	})

	It("says on the home page what is installed, and what needs attention", func() {
		t.Press("Home")
		t.Shows("main", "Fast caches", "Caches")
		Expect(t.Text("main")()).NotTo(ContainSubstring("Needs attention"))
		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {lifecycle: Deprecated, deprecationMessage: Move by May.}")
		t.Shows("main", "Needs attention", "Move by May.")
		t.Photograph("home")
	})
})
