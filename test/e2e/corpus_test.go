package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

func needCorpus() {
	if _, err := os.Stat(Corpus); err != nil {
		Skip("there is no corpus at " + Corpus)
	}
}

// inCoreGroup reads a ProviderMetadata that was written for Platform Mesh.
func inCoreGroup(path string) string {
	return strings.Replace(ReadFile(path), "ui.platform-mesh.io/v1alpha1", marketplace.GroupVersion.String(), 1)
}

var _ = Describe("Manifests of real providers", Label("core"), func() {
	BeforeEach(needCorpus)

	It("are listed", func() {
		tenant := Shared.Enter(localstack.Acme, localstack.AcmeAdmin)
		exports, withMetadata := Must(filepath.Glob(filepath.Join(Corpus, "apiexports", "*.yaml"))), 0
		Expect(exports).NotTo(BeEmpty())
		for _, path := range exports {
			By(filepath.Base(path))
			provider, export := NewProvider(), Objects(ReadFile(path))[0]
			owner := export.GetLabels()[marketplace.ContentForLabel]
			if provider.Version == kcpapi.V1alpha1 {
				// The installer's conversion stands in for the version that this kcp lacks.
				provider.ApplyYAML("%s", ReadFile(path))
			} else {
				Expect(provider.Kubectl(ReadFile(path), "apply", "-f", "-")).To(Printing("created"))
			}

			var spec any = map[string]any{"displayName": "Supplied"}
			metadata := filepath.Join(Corpus, "providermetadata", filepath.Base(path))
			if _, err := os.Stat(metadata); err != nil {
				provider.Metadata(owner, "Supplied")
			} else {
				Expect(provider.Kubectl(inCoreGroup(metadata), "apply", "-f", "-")).To(Printing("created"))
				spec = Objects(ReadFile(metadata))[0].Object["spec"]
				withMetadata++
			}
			entry := tenant.Sees(catalog.EntryName(provider.Cluster, export.GetName(), owner), InPhase(marketplace.PhaseAvailable))
			Expect(json.Marshal(entry.Spec.ProviderMetadata.Spec)).To(MatchJSON(Must(json.Marshal(spec))))
			Expect(entry.Spec.APIExport.Spec.Resources).To(HaveLen(len(entry.Spec.APIExport.Spec.LatestResourceSchemas)))
		}
		Expect(filepath.Glob(filepath.Join(Corpus, "providermetadata", "*.yaml"))).To(HaveLen(withMetadata+1), "every file but the bad one must be used")
	})

	It("are refused clearly if their spec is empty", func() {
		provider, manifest := NewProvider(), inCoreGroup(filepath.Join(Corpus, "providermetadata", "bad-empty-spec.yaml"))
		for _, verb := range [][]string{{"apply"}, {"create"}, {"apply", "--server-side"}} {
			Expect(provider.Kubectl(manifest, append(verb, "-f", "-")...)).To(FailWith("spec.displayName"))
		}
	})
})
