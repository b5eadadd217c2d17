package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
)

func centralSpecs(pw *pluginWorld) {
	const endpoint = "{name: endpoint, value: 'https://a'}"

	It("refuses each option that the definition does not allow, by name", func() {
		m := pw.newOrganization()
		for values, message := range map[string]string{
			endpoint + ", {name: image, value: evil}":                              "spec.optionValues[image]: the definition has no such option; it has endpoint, auth.token, replicas",
			endpoint + ", {name: auth, value: {token: a}}":                         "spec.optionValues[auth]: the definition has no such option",
			endpoint + ", {name: replica, value: 1}":                               `did you mean "replicas"?`,
			endpoint + ", {name: replicas, value: '2'}":                            "spec.optionValues[replicas]: it must be an int",
			endpoint + ", {name: replicas, value: 9}":                              "spec.optionValues[replicas]: it must match ^[1-3]$",
			endpoint + ", {name: auth.token, value: " + hush + "}":                 "spec.optionValues[auth.token]: this option is a secret",
			"{name: replicas, value: 1}":                                           "spec.optionValues[endpoint]: this option is required",
			`{name: endpoint, value: "https://a\nimage: evil"}`:                    "spec.optionValues[endpoint]: it must have no line break",
			`{name: endpoint, value: "https://{{ set .Values ` + "`a`" + ` 1 }}"}`: "spec.optionValues[endpoint]: it must have no line break",
			"{name: 'endpoint,image', value: a}":                                   "spec.optionValues[0].name",
		} {
			Expect(m.try("AdminPlugin", "alerts", "{definition: alerts, optionValues: [%s]}", values)).To(MatchError(SatisfyAll(ContainSubstring(message), Not(ContainSubstring(hush)))))
		}
		Expect(m.try("AdminPlugin", "alerts", "{definition: nothing}")).To(MatchError(ContainSubstring("the platform has no AdminPluginDefinition nothing")))

		By("keeping what looks like another option within its own")
		m.put("AdminPlugin", "alerts", "{definition: alerts, optionValues: [{name: endpoint, value: 'https://a,image=evil'}]}")
		Expect(pw.central.values(m.runs("alerts"))()).To(SatisfyAll(HaveKeyWithValue("image", "approved:0.15.5"), HaveKeyWithValue("endpoint", "https://a,image=evil")))
		Expect(m.try("AdminPlugin", "alerts", "{definition: alerts, optionValues: [%s, {name: image, value: evil}]}", endpoint)).To(MatchError(ContainSubstring("[image]")))
		Expect(m.try("AdminPlugin", "alerts", "{definition: plutono}")).To(MatchError(ContainSubstring("cannot change")))
	})

	It("refuses a definition whose options overlap or are unsound", func() {
		Expect(pw.home.applyFile(pluginObject("AdminPluginDefinition", "bad", `{helmChart: %s, options: [
  {name: a, type: map}, {name: a.b, type: int, default: x}, {name: c, type: string, regex: "("}]}`, pw.toolAt("1.0.0")))).
			To(failWith("spec.options[a.b]: it lies within the option a", "spec.options[a.b].default: it must be an int", "spec.options[c].regex"))
	})

	It("allows a singleton once in each organization, and lets the next in when that has gone", func() {
		name, org, other := pw.approve("singleton: true"), pw.newOrganization(), pw.newOrganization()
		team := pw.newMember(org.Path)
		org.put("AdminPlugin", "first", "{definition: %s}", name)
		Expect(org.try("AdminPlugin", "second", "{definition: %s}", name)).To(MatchError(ContainSubstring("is a singleton")))
		first := org.runs("first")
		Expect(team.try("AdminPlugin", "first", "{definition: %s}", name)).To(MatchError(ContainSubstring("already has the AdminPlugin first in " + org.Path.String())))
		other.put("AdminPlugin", "first", "{definition: %s}", name)
		Expect(other.runs("first").Namespace).NotTo(Equal(first.Namespace))

		By("dropping the finalizer and giving the name to another, which leaves no release behind")
		// The controller would put it back.
		Eventually(func() error {
			held := stub("AdminPlugin", "first")
			org.patch(held, "first", "metadata: {finalizers: null}")
			return org.Delete(ctx, held, client.Preconditions{ResourceVersion: new(held.GetResourceVersion())})
		}).Should(Succeed())
		org.put("AdminPlugin", "first", "{definition: plutono}")
		Eventually(pw.central.revisions(first)).Should(BeEmpty())
		Expect(pw.central.revisions(org.runs("first"))()).To(ConsistOf("deployed"))
		Eventually(func() error { return team.try("AdminPlugin", "first", "{definition: %s}", name) }).Should(Succeed())
		Expect(team.runs("first")).To(SatisfyAll(HaveField("Namespace", first.Namespace), HaveField("Name", Not(Equal(first.Name)))))
	})

	It("enforces the same without its webhooks, and gives a forged definition no authority", func() {
		name, m := pw.approve("singleton: true"), pw.newOrganization()
		forged := fmt.Sprintf("{helmChart: %s, options: [{name: image, type: string}]}", pw.toolAt("2.0.0"))
		copied := fetch[plugins.AdminPluginDefinition](m, "plutono")
		Eventually(copied).Should(HaveField("Spec.DisplayName", "Dashboards"))
		for _, target := range []string{"plutono", "mine"} {
			Expect(m.try("AdminPluginDefinition", target, "%s", forged)).To(MatchError(ContainSubstring("only the platform's operator")))
		}

		By("replacing, for which kcp passes on the client's word on the workspace")
		posing := must(copied())
		posing.Annotations, posing.Spec.DisplayName = map[string]string{"kcp.io/cluster": pw.home.cluster.String()}, "Forged"
		Expect(m.Update(ctx, posing)).To(MatchError(ContainSubstring("only the platform's operator")))
		Expect(pw.home.kubectl(pluginObject("AdminPluginDefinition", name, "{helmChart: %s, singleton: true, displayName: New}", pw.toolAt("1.0.0")), "replace", "--filename=-")).To(printing("replaced"))

		pw.withoutWebhooks(func() {
			pw.controller().Stop()
			m.put("AdminPluginDefinition", "plutono", "%s", forged)
			m.put("AdminPluginDefinition", "mine", "%s", forged)
			m.put("AdminPlugin", "image", "{definition: plutono, optionValues: [{name: image, value: evil}]}")
			m.put("AdminPlugin", "mine", "{definition: mine}")
			m.put("AdminPlugin", "one", "{definition: %s}", name)
			m.put("AdminPlugin", "two", "{definition: %s}", name)
			Expect(pw.controller().Start(ctx)).To(Succeed())
		})
		Eventually(m.adminPlugin("image")).Should(beUnready(plugins.ReasonInvalidOptions, "spec.optionValues[image]"))
		Eventually(m.adminPlugin("mine")).Should(beUnready(plugins.ReasonDefinitionUnusable, "has no AdminPluginDefinition mine"))
		Eventually(copied).Should(SatisfyAll(HaveField("Spec.HelmChart.Name", "plutono"), HaveField("Spec.Options", HaveLen(3))))
		m.loses("AdminPluginDefinition", "mine")
		rivals := func() []*plugins.AdminPlugin {
			return []*plugins.AdminPlugin{must(m.adminPlugin("one")()), must(m.adminPlugin("two")())}
		}
		Eventually(rivals).Should(ConsistOf(beInstalled(), beUnready(plugins.ReasonSingletonTaken, "is a singleton")))
		winner, loser := "one", "two"
		if rivals()[0].Status.Release.Name == "" {
			winner, loser = loser, winner
		}
		var records corev1.ConfigMapList
		Expect(pw.central.List(ctx, &records, client.InNamespace(m.runs(winner).Namespace))).To(Succeed())
		Expect(records.Items).To(HaveLen(1))
		m.drop("AdminPlugin", winner)
		m.runs(loser)
	})

	It("keeps a tenant out of another organization's namespace", func() {
		// An operator would never approve this option: it is any manifest at all.
		name := pw.approve("options: [{name: extra, type: string, allowRawText: true}]")
		victim, m := pw.newOrganization(), pw.newOrganization()
		victim.put("AdminPlugin", "theirs", "{definition: %s}", name)
		theirs := victim.runs("theirs")

		By("naming it, or the other's path")
		Expect(m.applyFile(pluginObject("AdminPlugin", "mine", "{definition: %s, releaseNamespace: %s}", name, theirs.Namespace))).To(failWith("unknown field"))
		Expect(m.kubectl("", "annotate", "logicalcluster", "cluster", "--overwrite", "kcp.io/path="+victim.Path.Join("sub").String())).To(haveCode(0))
		m.put("AdminPlugin", "mine", "{definition: %s}", name)
		Expect(m.runs("mine").Namespace).To(HavePrefix("org-" + m.Path.Base()))
		Expect(m.Status().Patch(ctx, stub("AdminPlugin", "mine"), mergePatch("status: {release: {namespace: "+theirs.Namespace+"}}"))).To(MatchError(apierrors.IsForbidden, "is forbidden"))

		By("having the chart reach out")
		for manifest, object := range map[string]string{
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: planted, namespace: " + theirs.Namespace + "}}": "planted",
			`{{ lookup "v1" "Secret" "` + theirs.Namespace + `" "" | toJson }}`:                                 "secrets",
			"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: seized}}":           "seized",
		} {
			m.put("AdminPlugin", "mine", "{definition: %s, optionValues: [{name: extra, value: %q}]}", name, manifest)
			Eventually(m.adminPlugin("mine")).Should(SatisfyAll(beUnready(plugins.ReasonFailed, "forbidden"), beUnready(plugins.ReasonFailed, object), beUnready(plugins.ReasonFailed, ":souk-installer")))
		}
		Expect(pw.central.values(plugins.Release{Namespace: theirs.Namespace, Name: "planted"})()).To(BeNil())
		Expect(pw.central.Get(ctx, client.ObjectKey{Name: "seized"}, &rbacv1.ClusterRole{})).To(MatchError(apierrors.IsNotFound, "is not found"))
	})

	It("serves the platform workspace as an organization, and no workspace outside one", func() {
		home := member{pw.home, pw.home}
		home.put("AdminPlugin", "operators", "{definition: plutono}")
		Expect(home.runs("operators").Namespace).To(HavePrefix("org-" + localstack.Platform.Base()))
		outside := pw.newMember(paths.ProvidersRoot)
		outside.put("AdminPlugin", "stray", "{definition: plutono}")
		Eventually(outside.adminPlugin("stray")).Should(beUnready(plugins.ReasonNoOrganization, "below root:orgs"))
	})

	It("keeps a definition while it is in use", func() {
		name, m := pw.approve("displayName: Brief"), pw.newOrganization()
		definition := fetch[plugins.AdminPluginDefinition](pw.home, name)
		m.put("AdminPlugin", "user", "{definition: %s}", name)
		m.runs("user")
		Expect(pw.home.kubectl("", "delete", "adminplugindefinition", name)).To(failWith("in use", "the AdminPlugin user in "+m.Path.String()))

		Eventually(definition).Should(HaveField("Finalizers", ConsistOf(plugins.Finalizer)))
		pw.withoutWebhooks(func() { pw.home.remove(&plugins.AdminPluginDefinition{}, name) })
		Eventually(definition).Should(beUnready(plugins.ReasonInUse, "the AdminPlugin user"))
		Expect(m.try("AdminPlugin", "late", "{definition: %s}", name)).To(MatchError(ContainSubstring("withdrawing")))
		Expect(m.adminPlugin("user")()).To(beInstalled())
		m.drop("AdminPlugin", "user")
		member{workspace: pw.home}.loses("AdminPluginDefinition", name)
		m.loses("AdminPluginDefinition", name)
	})

	It("lets an editor manage Plugins, and not AdminPlugins or Clusters", func() {
		m := pw.newOwner()
		Expect(m.applyFile(run(command("souk", "plugins", "roles")).Out)).To(printing("souk:plugins:editor created", "souk:plugins:admin created"))
		Expect(m.kubectl("", "create", "clusterrolebinding", "editor", "--clusterrole=souk:plugins:editor", "--user="+localstack.GlobexAdmin)).To(haveCode(0))
		editor := member{workspace: m.as(localstack.GlobexAdmin)}
		Eventually(func() error { return editor.try("Plugin", "edited", "{definition: tool, cluster: qa}") }).Should(Succeed())
		Expect(editor.try("AdminPlugin", "central", "{definition: plutono}")).To(MatchError(apierrors.IsForbidden, "is forbidden"))
		Expect(editor.try("Cluster", "qa", "{kubeconfig: {secretRef: {name: other}}}")).To(MatchError(apierrors.IsForbidden, "is forbidden"))
		Expect(editor.plugins("list")).To(printing("plutono", "plugin/edited"))

		Expect(m.kubectl("", "create", "clusterrolebinding", "admin", "--clusterrole=souk:plugins:admin", "--user="+localstack.GlobexAdmin)).To(haveCode(0))
		Eventually(func() error { return editor.try("AdminPlugin", "central", "{definition: plutono}") }).Should(Succeed())
	})
}
