package e2e_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("What the last release stored", Label("release"), OwnPlatform, Ordered, ContinueOnFailure, Long, func() {
	var (
		record Record
		p      *Platform
	)
	BeforeAll(func() {
		file := Must(os.Open("testdata/release.json.gz"))
		defer file.Close()
		Expect(json.NewDecoder(Must(gzip.NewReader(file))).Decode(&record)).To(Succeed())

		opts := StackOptions()
		Expect(os.WriteFile(filepath.Join(opts.Dir, "stack.json"), Must(json.Marshal(record.State)), 0o600)).To(Succeed())
		released := Adopt(localstack.StartKCP(Ctx, opts))
		pending := record.Objects
		// kcp takes each object once it has finished those that it rests on.
		Eventually(func() (err error) {
			for len(pending) > 0 {
				if err := pending[0].Restore(Ctx, released.Root); err != nil {
					return fmt.Errorf("%s: %w", pending[0], err)
				}
				pending = pending[1:]
			}
			return nil
		}, "6m").Should(Succeed())
		released.Stop()

		By("running souk up on its folder")
		RenewContext()
		p = Adopt(localstack.Start(Ctx, opts))
	})
	JustAfterEach(func() { p.PrintLogsOnFailure() })
	objectsOf := func(s Stored) dynamic.ResourceInterface {
		return dynamic.NewForConfigOrDie(p.Config(localstack.Admin, logicalcluster.NewPath(s.Workspace))).Resource(s.Resource).Namespace(s.Object.GetNamespace())
	}
	// written are the objects that users wrote. Souk replaces its own definitions, the portal's own pages, and its copies in tenants' workspaces.
	written := func() (all []Stored) {
		for _, s := range record.Objects {
			kind := s.Object.GetKind()
			isCopy := kind == "MarketplaceEntry" || (kind == "AdminPluginDefinition" && s.Workspace != localstack.Platform.String())
			isPortals := kind == "ContentConfiguration" && s.Workspace == localstack.Platform.String() && strings.HasPrefix(s.Object.GetName(), "portal-")
			if s.IsSouks() && kind != "ModuleDefinition" && !isCopy && !isPortals {
				all = append(all, s)
			}
		}
		return all
	}

	It("has an object of each of its kinds", func() {
		served, stored := sets.New[string](), sets.New[string]()
		for _, s := range record.Objects {
			stored.Insert(s.Resource.GroupResource().String())
			group, _, _ := unstructured.NestedString(s.Object.Object, "spec", "group")
			if plural, _, _ := unstructured.NestedString(s.Object.Object, "spec", "names", "plural"); filepath.Ext(group) == ".io" {
				served.Insert(plural + "." + group)
			}
		}
		Expect(served.Len()).To(BeNumerically(">", 10))
		Expect(served.Difference(stored)).To(BeEmpty())
	})

	It("is a sound platform after the upgrade, with the same modules on and the same APIs installed", func() {
		Eventually(p.Doctor).Should(Printing("0 failures"))
		for _, binary := range []string{TerminalController, localstack.LookupService, localstack.PluginController} {
			Expect(p.Process(binary)).NotTo(BeNil(), binary)
		}
		acme := p.Enter(localstack.Acme, localstack.AcmeAdmin)
		Expect(acme.Marketplace("list", "--installed")).To(Printing("queues.example.com", "terminal.platform-mesh.io", "plugins.platform-mesh.io"))
		Eventually(p.Enter(localstack.Platform, localstack.Admin).Cc("portal-main")).Should(BeComplete(ContainSubstring("souk:home")))
		acme.Witness(p.MarketplaceURL()).Agrees()
		Eventually(EntryNames(p.Enter(localstack.Globex, localstack.GlobexAdmin))).Should(SatisfyAll(ContainElement(HavePrefix("databases.")), Not(ContainElement(HavePrefix("queues.")))))
	})

	It("keeps each object whole, as ready as it was, and open to edits", func() {
		for _, s := range written() {
			was := Must(s.Resolve(Ctx, p.Root))
			Eventually(func(g Gomega) {
				is, err := objectsOf(s).Get(Ctx, was.GetName(), metav1.GetOptions{})
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(is.Object["spec"]).To(BeComparableTo(was.Object["spec"]))
				g.Expect(readiness(is)).To(Equal(readiness(was)))
				is.SetLabels(map[string]string{"edited": "true"})
				g.Expect(objectsOf(s).Update(Ctx, is, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})).NotTo(BeNil())
			}).Should(Succeed(), s.String())
		}
	})
})

// readiness returns the status of an object's Ready condition.
func readiness(obj *unstructured.Unstructured) any {
	conditions, _, _ := unstructured.NestedSlice(obj.Object, "status", "conditions")
	for _, condition := range conditions {
		if fields := condition.(map[string]any); fields["type"] == "Ready" {
			return fields["status"]
		}
	}
	return nil
}
