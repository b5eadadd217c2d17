package e2e_test

import (
	"fmt"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	. "github.com/souk-project/souk/test/framework"
)

// sample is one document of the corpus.
type sample struct {
	path, object string
	source       ui.InlineConfiguration
	valid        bool
}

func samples() []sample {
	var all []sample
	for _, line := range strings.Split(strings.TrimSpace(ReadFile(filepath.Join(Corpus, "EXPECTED.tsv"))), "\n")[1:] {
		row := strings.Split(line, "\t")
		s := sample{path: Must(filepath.Abs(filepath.Join(Corpus, row[0]))), object: row[1], valid: row[4] == "valid"}
		if s.object == "-" {
			s.source = ui.InlineConfiguration{ContentType: ui.ContentType(row[2]), Content: ReadFile(s.path)}
		}
		for _, obj := range Objects(ReadFile(s.path)) {
			if obj.GetName() == s.object {
				var cc ui.ContentConfiguration
				Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &cc)).To(Succeed())
				s.source = *cc.Spec.InlineConfiguration
			}
		}
		Expect(s.source.Content).NotTo(BeEmpty(), line)
		all = append(all, s)
	}
	Expect(all).NotTo(BeEmpty())
	return all
}

// expected is the document as another parser reads it.
func (s sample) expected() []byte {
	if s.source.ContentType == ui.ContentTypeYAML {
		return Must(yaml.YAMLToJSON([]byte(s.source.Content)))
	}
	return []byte(s.source.Content)
}

var _ = Describe("Content of real providers", Label("ui"), func() {
	BeforeEach(needCorpus)

	It("gets its verdict from the controller and the validation server, and comes out equal", func() {
		author, all := NewAuthor(), samples()
		for i, s := range all {
			author.Put(fmt.Sprint("sample-", i), nil, ui.ContentConfigurationSpec{InlineConfiguration: &s.source})
		}
		for i, s := range all {
			By(s.path + " " + s.object)
			cc, answer := author.Cc(fmt.Sprint("sample-", i)), validate(string(s.source.ContentType), s.source.Content)
			if !s.valid {
				Eventually(cc).Should(SatisfyAll(BeInvalid("line "), HaveResult("")))
				Expect(answer.ValidationErrors).NotTo(BeEmpty())
				continue
			}
			Expect(answer.ParsedConfiguration).To(MatchJSON(s.expected()))
			Eventually(cc).Should(BeComplete(answer.ParsedConfiguration))
			if filepath.Base(s.path) == "openmfp-example-wc.json" {
				Expect(cc()).To(WarnOf("no default locale"))
			}
		}
	})

	It("gets its verdict from souk validate", func() {
		codes := map[string]int{}
		for _, s := range samples() {
			codes[s.path] |= map[bool]int{true: 0, false: 1}[s.valid]
		}
		for path, code := range codes {
			Expect(Run(Command("souk", "validate", path))).To(HaveCode(code), path)
		}
	})

	It("is admitted as its manifests are written", func() {
		author := NewAuthor()
		for _, path := range Must(filepath.Glob(filepath.Join(Corpus, "contentconfigurations", "*.yaml"))) {
			manifest := strings.ReplaceAll(ReadFile(path), "core.openmfp.io/v1alpha1", ui.GroupVersion.String())
			// A dry run stores nothing, so no URL in it is fetched.
			Expect(author.Kubectl(manifest, "apply", "--dry-run=server", "-f", "-")).To(Printing("created"), path)
		}
	})
})
