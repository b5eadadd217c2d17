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
)

// corpus holds public manifests of Platform Mesh's providers. It is not part of the repository.
var corpus = filepath.Join(repository, "..", "shared", "corpus")

func needCorpus() {
	if _, err := os.Stat(corpus); err != nil {
		Skip("there is no corpus at " + corpus)
	}
}

// inCoreGroup reads a ProviderMetadata that was written for Platform Mesh.
func inCoreGroup(path string) string {
	return strings.Replace(readFile(path), "ui.platform-mesh.io/v1alpha1", marketplace.GroupVersion.String(), 1)
}

var _ = Describe("Manifests of real providers", Label("core"), func() {
	BeforeEach(needCorpus)

	It("are listed", func() {
		tenant := stack.enter(localstack.Acme, localstack.AcmeAdmin)
		exports, withMetadata := must(filepath.Glob(filepath.Join(corpus, "apiexports", "*.yaml"))), 0
		Expect(exports).NotTo(BeEmpty())
		for _, path := range exports {
			By(filepath.Base(path))
			provider, export := newProvider(), objects(readFile(path))[0]
			owner := export.GetLabels()[marketplace.ContentForLabel]
			if provider.Version == kcpapi.V1alpha1 {
				// The installer's conversion stands in for the version that this kcp lacks.
				provider.apply("%s", readFile(path))
			} else {
				Expect(provider.kubectl(readFile(path), "apply", "-f", "-")).To(printing("created"))
			}

			var spec any = map[string]any{"displayName": "Supplied"}
			metadata := filepath.Join(corpus, "providermetadata", filepath.Base(path))
			if _, err := os.Stat(metadata); err != nil {
				provider.metadata(owner, "Supplied")
			} else {
				Expect(provider.kubectl(inCoreGroup(metadata), "apply", "-f", "-")).To(printing("created"))
				spec = objects(readFile(metadata))[0].Object["spec"]
				withMetadata++
			}
			entry := tenant.sees(catalog.EntryName(provider.cluster, export.GetName(), owner), inPhase(marketplace.PhaseAvailable))
			Expect(json.Marshal(entry.Spec.ProviderMetadata.Spec)).To(MatchJSON(must(json.Marshal(spec))))
			Expect(entry.Spec.APIExport.Spec.Resources).To(HaveLen(len(entry.Spec.APIExport.Spec.LatestResourceSchemas)))
		}
		Expect(filepath.Glob(filepath.Join(corpus, "providermetadata", "*.yaml"))).To(HaveLen(withMetadata+1), "every file but the bad one must be used")
	})

	It("are refused clearly if their spec is empty", func() {
		provider, manifest := newProvider(), inCoreGroup(filepath.Join(corpus, "providermetadata", "bad-empty-spec.yaml"))
		for _, verb := range [][]string{{"apply"}, {"create"}, {"apply", "--server-side"}} {
			Expect(provider.kubectl(manifest, append(verb, "-f", "-")...)).To(failWith("spec.displayName"))
		}
	})
})
