package e2e_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("Inline content", Label("ui"), Ordered, ContinueOnFailure, func() {
	var author *workspace
	BeforeAll(func() { author = newAuthor() })

	It("keeps every value as it was written, in JSON and in YAML", func() {
		document := withNodes(`{"order":0,"label":"","hideFromNav":false,"children":[],"url":"https://{context.org}/?a=<b>&c","icon":"no",` +
			`"category":{"collapsible":false,"order":0},"dxpOrder":0.1234567890123456789,"context":{"none":null,"large":9223372036854775807}}`)
		author.content("json", nil, document)
		author.put("yaml", nil, inline(ui.ContentTypeYAML, strings.NewReplacer(`"no"`, "no", `":`, `": `).Replace(document)))
		Eventually(author.cc("yaml")).Should(SatisfyAll(beComplete(document), warnOfNothing()))
		Eventually(author.navigation()).Should(SatisfyAll(HaveKeyWithValue("json", document), HaveKeyWithValue("yaml", document)))
	})

	It("reports all errors, serves nothing without a result, and then the last good one", func() {
		bad := inline(ui.ContentTypeYAML, "name: bad\nluigiConfigFragment:\n  data:\n    nodes:\n    - order: first\n      label: 1\n")
		author.put("edited", nil, bad)
		Eventually(author.cc("edited")).Should(SatisfyAll(haveResult(""), beInvalid(
			"line 5, column 14: luigiConfigFragment.data.nodes[0].order: must be a number, not a string\nline 6, column 14: luigiConfigFragment.data.nodes[0].label")))
		author.content("later", nil, page("Later"))
		Eventually(author.navigation()).Should(HaveKey("later"))
		Expect(author.navigation()()).NotTo(HaveKey("edited"))

		author.content("edited", nil, page("Good"))
		author.put("edited", nil, bad)
		Eventually(author.cc("edited")).Should(SatisfyAll(beInvalid("must be a number"), haveResult(page("Good")), HaveField("Status.ObservedGeneration", BeEquivalentTo(3))))
		restart(contentWorkspace)
		Expect(author.navigation()()).To(HaveKeyWithValue("edited", page("Good")))
	})

	It("wins over remote content, whose host still completes urlSuffix", func() {
		unused := newOrigin(sending(page("Remote")))
		spec := inline(ui.ContentTypeJSON, withNodes(`{"urlSuffix":"/ui/#/{context.id}"}`))
		spec.RemoteConfiguration = remote(unused.URL + "/ui/content.json").RemoteConfiguration
		author.put("both", nil, spec)
		Eventually(author.cc("both")).Should(beComplete(withNodes(`{"url":"` + unused.URL + `/ui/#/{context.id}"}`)))
		Expect(unused.header("Accept")()).To(BeEmpty())
	})

	It("takes a document of the full size, and refuses what is over a limit", func() {
		author.content("limit", nil, page(strings.Repeat("x", ui.MaxContentSize-len(page("")))))
		for text, spec := range map[string]ui.ContentConfigurationSpec{
			"larger than the limit of 512 KiB":   inline(ui.ContentTypeJSON, page(strings.Repeat("é", ui.MaxContentSize/2))),
			"deeper than the limit of 64 levels": inline(ui.ContentTypeJSON, strings.Repeat("[", 100_000)),
			"with its aliases expanded":          inline(ui.ContentTypeYAML, "a: &a "+strings.Repeat("x", 1000)+"\nb: &b ["+strings.Repeat("*a,", 100)+"]\nc: ["+strings.Repeat("*b,", 100)+"]"),
			"larger than kcp stores":             inline(ui.ContentTypeJSON, page(strings.Repeat("<", 150_000))),
		} {
			author.put("limit", nil, spec)
			Eventually(author.cc("limit")).Should(beInvalid(text))
			author.remove(&ui.ContentConfiguration{}, "limit")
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
			Expect(author.Create(ctx, objects("apiVersion: ui.platform-mesh.io/v1alpha1\nkind: ContentConfiguration\nmetadata: {name: bad}\nspec: %s", spec)[0])).To(MatchError(ContainSubstring(want)))
		}
	})

	It("has a status that its author cannot write", func() {
		author.content("mine", nil, page("Mine"))
		Expect(author.Status().Patch(ctx, &ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "mine"}}, mergePatch("status: {configurationResult: forged}"))).To(beForbidden())
	})

	It("warns of an unknown key and of texts without a default locale, and keeps both", func() {
		author.content("typo", nil, strings.Replace(withNodes(`{"lable":"A"}`), `"nodes"`, `"texts":[{"locale":"en","textDictionary":{}}],"nodes"`, 1))
		Expect(author.cc("typo")()).To(SatisfyAll(warnOf(`did you mean "label"?`), warnOf("no default locale")))
	})

	It("warns of labels under which no tenant gets it, until they are right", func() {
		export := newGroup()
		author.content("labelled", map[string]string{ui.ContentForLabel: export}, page("Page"))
		Eventually(author.cc("labelled")).Should(SatisfyAll(warnOf("entity is missing"), warnOf("has no APIExport")))
		author.content("labelled", forExport(export, ui.EntityAccount), page("Page"))
		author.emptyExport(export)
		Eventually(author.cc("labelled")).Should(warnOfNothing())
	})

	It("warns of an entity type until something that the workspace can see defines it", func() {
		other, export := newAuthor(), newGroup()
		uses := func(entityType string) string { return withNodes(`{"entityType":"` + entityType + `::compound"}`) }
		defines := func(id string) string { return withNodes(`{"entityType":"main","defineEntity":{"id":"` + id + `"}}`) }

		author.content("known", nil, uses("main."+ui.EntityAccount))
		Expect(author.cc("known")()).To(warnOfNothing())
		other.content("definition", forExport(export, ui.EntityAccount), defines("theirs"))
		for _, id := range []string{"own", "platforms", "theirs"} {
			author.content(id, nil, uses("main."+id))
			Expect(author.cc(id)()).To(warnOf(`entity type "main.` + id + `"`))
		}

		author.content("definition", nil, defines("own"))
		Eventually(author.cc("own")).Should(warnOfNothing())

		operator := stack.enter(localstack.Platform, localstack.Admin)
		operator.content("definition", map[string]string{ui.EntityLabel: ui.EntityAccount}, defines("platforms"))
		Eventually(author.cc("platforms")).Should(warnOfNothing())
		operator.remove(&ui.ContentConfiguration{}, "definition")
		Eventually(author.cc("platforms")).Should(warnOf("main.platforms"))

		author.bind("theirs", author.sees(other.publish(export)))
		Eventually(author.cc("theirs")).Should(warnOfNothing())
		other.remove(&ui.ContentConfiguration{}, "definition")
		Eventually(author.cc("theirs")).Should(warnOf("main.theirs"))
	})

	It("costs no write after a restart, and neither does remote content", func() {
		author.put("up", nil, remote(newOrigin(sending(page("Up"))).URL))
		author.put("down", nil, remote(newOrigin(http.NotFound).URL))
		Eventually(author.cc("up")).Should(beComplete(page("Up")))
		Eventually(author.cc("down")).Should(beUnready(ui.ReasonFetchFailed, "404"))
		awaitDeletions()
		awaitIdle(contentController)
		Expect(writesAfterRestart(contentController)).To(BeZero())
	})
})
