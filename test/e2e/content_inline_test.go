package e2e_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("Inline content", Label("ui"), Ordered, ContinueOnFailure, func() {
	var author *Workspace
	BeforeAll(func() { author = NewAuthor() })

	It("keeps every value as it was written, in JSON and in YAML", func() {
		document := WithNodes(`{"order":0,"label":"","hideFromNav":false,"children":[],"url":"https://{context.org}/?a=<b>&c","icon":"no",` +
			`"category":{"collapsible":false,"order":0},"dxpOrder":0.1234567890123456789,"context":{"none":null,"large":9223372036854775807}}`)
		author.Content("json", nil, document)
		author.Put("yaml", nil, Inline(ui.ContentTypeYAML, strings.NewReplacer(`"no"`, "no", `":`, `": `).Replace(document)))
		Eventually(author.Cc("yaml")).Should(SatisfyAll(BeComplete(document), WarnOfNothing()))
		Eventually(author.Navigation()).Should(SatisfyAll(HaveKeyWithValue("json", document), HaveKeyWithValue("yaml", document)))
	})

	It("reports all errors, serves nothing without a result, and then the last good one", func() {
		bad := Inline(ui.ContentTypeYAML, "name: bad\nluigiConfigFragment:\n  data:\n    nodes:\n    - order: first\n      label: 1\n")
		author.Put("edited", nil, bad)
		Eventually(author.Cc("edited")).Should(SatisfyAll(HaveResult(""), BeInvalid(
			"line 5, column 14: luigiConfigFragment.data.nodes[0].order: must be a number, not a string\nline 6, column 14: luigiConfigFragment.data.nodes[0].label")))
		author.Content("later", nil, Page("Later"))
		Eventually(author.Navigation()).Should(HaveKey("later"))
		Expect(author.Navigation()()).NotTo(HaveKey("edited"))

		author.Content("edited", nil, Page("Good"))
		author.Put("edited", nil, bad)
		Eventually(author.Cc("edited")).Should(SatisfyAll(BeInvalid("must be a number"), HaveResult(Page("Good")), HaveField("Status.ObservedGeneration", BeEquivalentTo(3))))
		Restart(ContentWorkspace)
		Expect(author.Navigation()()).To(HaveKeyWithValue("edited", Page("Good")))
	})

	It("wins over remote content, whose host still completes urlSuffix", func() {
		unused := NewOrigin(Sending(Page("Remote")))
		spec := Inline(ui.ContentTypeJSON, WithNodes(`{"urlSuffix":"/ui/#/{context.id}"}`))
		spec.RemoteConfiguration = Remote(unused.URL + "/ui/content.json").RemoteConfiguration
		author.Put("both", nil, spec)
		Eventually(author.Cc("both")).Should(BeComplete(WithNodes(`{"url":"` + unused.URL + `/ui/#/{context.id}"}`)))
		Expect(unused.Header("Accept")()).To(BeEmpty())
	})

	It("takes a document of the full size, and refuses what is over a limit", func() {
		author.Content("limit", nil, Page(strings.Repeat("x", ui.MaxContentSize-len(Page("")))))
		for text, spec := range map[string]ui.ContentConfigurationSpec{
			"larger than the limit of 512 KiB":   Inline(ui.ContentTypeJSON, Page(strings.Repeat("é", ui.MaxContentSize/2))),
			"deeper than the limit of 64 levels": Inline(ui.ContentTypeJSON, strings.Repeat("[", 100_000)),
			"with its aliases expanded":          Inline(ui.ContentTypeYAML, "a: &a "+strings.Repeat("x", 1000)+"\nb: &b ["+strings.Repeat("*a,", 100)+"]\nc: ["+strings.Repeat("*b,", 100)+"]"),
			"larger than kcp stores":             Inline(ui.ContentTypeJSON, Page(strings.Repeat("<", 150_000))),
		} {
			author.Put("limit", nil, spec)
			Eventually(author.Cc("limit")).Should(BeInvalid(text))
			author.Remove(&ui.ContentConfiguration{}, "limit")
		}
	})

	It("is refused by kcp where the schema can tell", func() {
		for spec, want := range map[string]string{
			"":   "set spec.inlineConfiguration or spec.remoteConfiguration",
			"{}": "set spec.inlineConfiguration or spec.remoteConfiguration",
			"{inlineConfiguration: {contentType: xml, content: a}}":                                                 `supported values: "json", "yaml"`,
			"{remoteConfiguration: {url: a, authentication: {type: Digest}}}":                                       "must be Bearer, Basic or None",
			"{inlineConfiguration: {contentType: json, content: " + strings.Repeat("x", ui.MaxContentSize+1) + "}}": "524288",
		} {
			Expect(author.Create(Ctx, Objects("apiVersion: ui.platform-mesh.io/v1alpha1\nkind: ContentConfiguration\nmetadata: {name: bad}\nspec: %s", spec)[0])).To(MatchError(ContainSubstring(want)))
		}
	})

	It("has a status that its author cannot write", func() {
		author.Content("mine", nil, Page("Mine"))
		Expect(author.Status().Patch(Ctx, &ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "mine"}}, MergePatch("status: {configurationResult: forged}"))).To(beForbidden())
	})

	It("warns of an unknown key and of texts without a default locale, and keeps both", func() {
		author.Content("typo", nil, strings.Replace(WithNodes(`{"lable":"A"}`), `"nodes"`, `"texts":[{"locale":"en","textDictionary":{}}],"nodes"`, 1))
		Expect(author.Cc("typo")()).To(SatisfyAll(WarnOf(`did you mean "label"?`), WarnOf("no default locale")))
	})

	It("warns of labels under which no tenant gets it, until they are right", func() {
		export := NewGroup()
		author.Content("labelled", map[string]string{ui.ContentForLabel: export}, Page("Page"))
		Eventually(author.Cc("labelled")).Should(SatisfyAll(WarnOf("entity is missing"), WarnOf("has no APIExport")))
		author.Content("labelled", ForExport(export, ui.EntityAccount), Page("Page"))
		author.EmptyExport(export)
		Eventually(author.Cc("labelled")).Should(WarnOfNothing())
	})

	It("warns of an entity type until something that the workspace can see defines it", func() {
		other, export := NewAuthor(), NewGroup()
		uses := func(entityType string) string { return WithNodes(`{"entityType":"` + entityType + `::compound"}`) }
		defines := func(id string) string { return WithNodes(`{"entityType":"main","defineEntity":{"id":"` + id + `"}}`) }

		author.Content("known", nil, uses("main."+ui.EntityAccount))
		Expect(author.Cc("known")()).To(WarnOfNothing())
		other.Content("definition", ForExport(export, ui.EntityAccount), defines("theirs"))
		for _, id := range []string{"own", "platforms", "theirs"} {
			author.Content(id, nil, uses("main."+id))
			Expect(author.Cc(id)()).To(WarnOf(`entity type "main.` + id + `"`))
		}

		author.Content("definition", nil, defines("own"))
		Eventually(author.Cc("own")).Should(WarnOfNothing())

		operator := Shared.Enter(localstack.Platform, localstack.Admin)
		operator.Content("definition", map[string]string{ui.EntityLabel: ui.EntityAccount}, defines("platforms"))
		Eventually(author.Cc("platforms")).Should(WarnOfNothing())
		operator.Remove(&ui.ContentConfiguration{}, "definition")
		Eventually(author.Cc("platforms")).Should(WarnOf("main.platforms"))

		author.BindEntry("theirs", author.Sees(other.Publish(export)))
		Eventually(author.Cc("theirs")).Should(WarnOfNothing())
		other.Remove(&ui.ContentConfiguration{}, "definition")
		Eventually(author.Cc("theirs")).Should(WarnOf("main.theirs"))
	})

	It("costs no write after a restart, and neither does remote content", func() {
		author.Put("up", nil, Remote(NewOrigin(Sending(Page("Up"))).URL))
		author.Put("down", nil, Remote(NewOrigin(http.NotFound).URL))
		Eventually(author.Cc("up")).Should(BeComplete(Page("Up")))
		Eventually(author.Cc("down")).Should(BeUnready(ui.ReasonFetchFailed, "404"))
		AwaitDeletions()
		AwaitIdle(ContentController)
		Expect(WritesAfterRestart(ContentController)).To(BeZero())
	})
})
