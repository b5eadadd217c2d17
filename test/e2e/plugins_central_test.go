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
	. "github.com/souk-project/souk/test/framework"
)

func centralSpecs(pw *PluginWorld) {
	const endpoint = "{name: endpoint, value: 'https://a'}"

	It("refuses each option that the definition does not allow, by name", func() {
		m := pw.NewOrganization()
		for values, message := range map[string]string{
			endpoint + ", {name: image, value: evil}":                              "spec.optionValues[image]: the definition has no such option; it has endpoint, auth.token, replicas",
			endpoint + ", {name: auth, value: {token: a}}":                         "spec.optionValues[auth]: the definition has no such option",
			endpoint + ", {name: replica, value: 1}":                               `did you mean "replicas"?`,
			endpoint + ", {name: replicas, value: '2'}":                            "spec.optionValues[replicas]: it must be an int",
			endpoint + ", {name: replicas, value: 9}":                              "spec.optionValues[replicas]: it must match ^[1-3]$",
			endpoint + ", {name: auth.token, value: " + Hush + "}":                 "spec.optionValues[auth.token]: this option is a secret",
			"{name: replicas, value: 1}":                                           "spec.optionValues[endpoint]: this option is required",
			`{name: endpoint, value: "https://a\nimage: evil"}`:                    "spec.optionValues[endpoint]: it must have no line break",
			`{name: endpoint, value: "https://{{ set .Values ` + "`a`" + ` 1 }}"}`: "spec.optionValues[endpoint]: it must have no line break",
			"{name: 'endpoint,image', value: a}":                                   "spec.optionValues[0].name",
		} {
			Expect(m.Try("AdminPlugin", "alerts", "{definition: alerts, optionValues: [%s]}", values)).To(MatchError(SatisfyAll(ContainSubstring(message), Not(ContainSubstring(Hush)))))
		}
		Expect(m.Try("AdminPlugin", "alerts", "{definition: nothing}")).To(MatchError(ContainSubstring("the platform has no AdminPluginDefinition nothing")))

		By("keeping what looks like another option within its own")
		m.Put("AdminPlugin", "alerts", "{definition: alerts, optionValues: [{name: endpoint, value: 'https://a,image=evil'}]}")
		Expect(pw.Central.Values(m.Runs("alerts"))()).To(SatisfyAll(HaveKeyWithValue("image", "approved:0.15.5"), HaveKeyWithValue("endpoint", "https://a,image=evil")))
		Expect(m.Try("AdminPlugin", "alerts", "{definition: alerts, optionValues: [%s, {name: image, value: evil}]}", endpoint)).To(MatchError(ContainSubstring("[image]")))
		Expect(m.Try("AdminPlugin", "alerts", "{definition: plutono}")).To(MatchError(ContainSubstring("cannot change")))
	})

	It("refuses a definition whose options overlap or are unsound", func() {
		Expect(pw.Home.ApplyFile(PluginObject("AdminPluginDefinition", "bad", `{helmChart: %s, options: [
  {name: a, type: map}, {name: a.b, type: int, default: x}, {name: c, type: string, regex: "("}]}`, pw.ToolAt("1.0.0")))).
			To(FailWith("spec.options[a.b]: it lies within the option a", "spec.options[a.b].default: it must be an int", "spec.options[c].regex"))
	})

	It("allows a singleton once in each organization, and lets the next in when that has gone", func() {
		name, org, other := pw.Approve("singleton: true"), pw.NewOrganization(), pw.NewOrganization()
		team := pw.NewMember(org.Path)
		org.Put("AdminPlugin", "first", "{definition: %s}", name)
		Expect(org.Try("AdminPlugin", "second", "{definition: %s}", name)).To(MatchError(ContainSubstring("is a singleton")))
		first := org.Runs("first")
		Expect(team.Try("AdminPlugin", "first", "{definition: %s}", name)).To(MatchError(ContainSubstring("already has the AdminPlugin first in " + org.Path.String())))
		other.Put("AdminPlugin", "first", "{definition: %s}", name)
		Expect(other.Runs("first").Namespace).NotTo(Equal(first.Namespace))

		By("dropping the finalizer and giving the name to another, which leaves no release behind")
		// The controller would put it back.
		Eventually(func() error {
			held := Stub("AdminPlugin", "first")
			org.PatchYAML(held, "first", "metadata: {finalizers: null}")
			return org.Delete(Ctx, held, client.Preconditions{ResourceVersion: new(held.GetResourceVersion())})
		}).Should(Succeed())
		org.Put("AdminPlugin", "first", "{definition: plutono}")
		Eventually(pw.Central.Revisions(first)).Should(BeEmpty())
		Expect(pw.Central.Revisions(org.Runs("first"))()).To(ConsistOf("deployed"))
		Eventually(func() error { return team.Try("AdminPlugin", "first", "{definition: %s}", name) }).Should(Succeed())
		Expect(team.Runs("first")).To(SatisfyAll(HaveField("Namespace", first.Namespace), HaveField("Name", Not(Equal(first.Name)))))
	})

	It("enforces the same without its webhooks, and gives a forged definition no authority", func() {
		name, m := pw.Approve("singleton: true"), pw.NewOrganization()
		forged := fmt.Sprintf("{helmChart: %s, options: [{name: image, type: string}]}", pw.ToolAt("2.0.0"))
		copied := Fetch[plugins.AdminPluginDefinition](m, "plutono")
		Eventually(copied).Should(HaveField("Spec.DisplayName", "Dashboards"))
		for _, target := range []string{"plutono", "mine"} {
			Expect(m.Try("AdminPluginDefinition", target, "%s", forged)).To(MatchError(ContainSubstring("only the platform's operator")))
		}

		By("replacing, for which kcp passes on the client's word on the workspace")
		posing := Must(copied())
		posing.Annotations, posing.Spec.DisplayName = map[string]string{"kcp.io/cluster": pw.Home.Cluster.String()}, "Forged"
		Expect(m.Update(Ctx, posing)).To(MatchError(ContainSubstring("only the platform's operator")))
		Expect(pw.Home.Kubectl(PluginObject("AdminPluginDefinition", name, "{helmChart: %s, singleton: true, displayName: New}", pw.ToolAt("1.0.0")), "replace", "--filename=-")).To(Printing("replaced"))

		pw.WithoutWebhooks(func() {
			pw.Controller().Stop()
			m.Put("AdminPluginDefinition", "plutono", "%s", forged)
			m.Put("AdminPluginDefinition", "mine", "%s", forged)
			m.Put("AdminPlugin", "image", "{definition: plutono, optionValues: [{name: image, value: evil}]}")
			m.Put("AdminPlugin", "mine", "{definition: mine}")
			m.Put("AdminPlugin", "one", "{definition: %s}", name)
			m.Put("AdminPlugin", "two", "{definition: %s}", name)
			Expect(pw.Controller().Start(Ctx)).To(Succeed())
		})
		Eventually(m.AdminPlugin("image")).Should(BeUnready(plugins.ReasonInvalidOptions, "spec.optionValues[image]"))
		Eventually(m.AdminPlugin("mine")).Should(BeUnready(plugins.ReasonDefinitionUnusable, "has no AdminPluginDefinition mine"))
		Eventually(copied).Should(SatisfyAll(HaveField("Spec.HelmChart.Name", "plutono"), HaveField("Spec.Options", HaveLen(3))))
		m.Loses("AdminPluginDefinition", "mine")
		rivals := func() []*plugins.AdminPlugin {
			return []*plugins.AdminPlugin{Must(m.AdminPlugin("one")()), Must(m.AdminPlugin("two")())}
		}
		Eventually(rivals).Should(ConsistOf(BeInstalled(), BeUnready(plugins.ReasonSingletonTaken, "is a singleton")))
		winner, loser := "one", "two"
		if rivals()[0].Status.Release.Name == "" {
			winner, loser = loser, winner
		}
		var records corev1.ConfigMapList
		Expect(pw.Central.List(Ctx, &records, client.InNamespace(m.Runs(winner).Namespace))).To(Succeed())
		Expect(records.Items).To(HaveLen(1))
		m.Drop("AdminPlugin", winner)
		m.Runs(loser)
	})

	It("keeps a tenant out of another organization's namespace", func() {
		// An operator would never approve this option: it is any manifest at all.
		name := pw.Approve("options: [{name: extra, type: string, allowRawText: true}]")
		victim, m := pw.NewOrganization(), pw.NewOrganization()
		victim.Put("AdminPlugin", "theirs", "{definition: %s}", name)
		theirs := victim.Runs("theirs")

		By("naming it, or the other's path")
		Expect(m.ApplyFile(PluginObject("AdminPlugin", "mine", "{definition: %s, releaseNamespace: %s}", name, theirs.Namespace))).To(FailWith("unknown field"))
		Expect(m.Kubectl("", "annotate", "logicalcluster", "cluster", "--overwrite", "kcp.io/path="+victim.Path.Join("sub").String())).To(HaveCode(0))
		m.Put("AdminPlugin", "mine", "{definition: %s}", name)
		Expect(m.Runs("mine").Namespace).To(HavePrefix("org-" + m.Path.Base()))
		Expect(m.Status().Patch(Ctx, Stub("AdminPlugin", "mine"), MergePatch("status: {release: {namespace: "+theirs.Namespace+"}}"))).To(MatchError(apierrors.IsForbidden, "is forbidden"))

		By("having the chart reach out")
		for manifest, object := range map[string]string{
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: planted, namespace: " + theirs.Namespace + "}}": "planted",
			`{{ lookup "v1" "Secret" "` + theirs.Namespace + `" "" | toJson }}`:                                 "secrets",
			"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: seized}}":           "seized",
		} {
			m.Put("AdminPlugin", "mine", "{definition: %s, optionValues: [{name: extra, value: %q}]}", name, manifest)
			Eventually(m.AdminPlugin("mine")).Should(SatisfyAll(BeUnready(plugins.ReasonFailed, "forbidden"), BeUnready(plugins.ReasonFailed, object), BeUnready(plugins.ReasonFailed, ":souk-installer")))
		}
		Expect(pw.Central.Values(plugins.Release{Namespace: theirs.Namespace, Name: "planted"})()).To(BeNil())
		Expect(pw.Central.Get(Ctx, client.ObjectKey{Name: "seized"}, &rbacv1.ClusterRole{})).To(MatchError(apierrors.IsNotFound, "is not found"))
	})

	It("serves the platform workspace as an organization, and no workspace outside one", func() {
		home := Member{Workspace: pw.Home, Own: pw.Home}
		home.Put("AdminPlugin", "operators", "{definition: plutono}")
		Expect(home.Runs("operators").Namespace).To(HavePrefix("org-" + localstack.Platform.Base()))
		outside := pw.NewMember(paths.ProvidersRoot)
		outside.Put("AdminPlugin", "stray", "{definition: plutono}")
		Eventually(outside.AdminPlugin("stray")).Should(BeUnready(plugins.ReasonNoOrganization, "below root:orgs"))
	})

	It("keeps a definition while it is in use", func() {
		name, m := pw.Approve("displayName: Brief"), pw.NewOrganization()
		definition := Fetch[plugins.AdminPluginDefinition](pw.Home, name)
		m.Put("AdminPlugin", "user", "{definition: %s}", name)
		m.Runs("user")
		Expect(pw.Home.Kubectl("", "delete", "adminplugindefinition", name)).To(FailWith("in use", "the AdminPlugin user in "+m.Path.String()))

		Eventually(definition).Should(HaveField("Finalizers", ConsistOf(plugins.Finalizer)))
		pw.WithoutWebhooks(func() { pw.Home.Remove(&plugins.AdminPluginDefinition{}, name) })
		Eventually(definition).Should(BeUnready(plugins.ReasonInUse, "the AdminPlugin user"))
		Expect(m.Try("AdminPlugin", "late", "{definition: %s}", name)).To(MatchError(ContainSubstring("withdrawing")))
		Expect(m.AdminPlugin("user")()).To(BeInstalled())
		m.Drop("AdminPlugin", "user")
		Member{Workspace: pw.Home}.Loses("AdminPluginDefinition", name)
		m.Loses("AdminPluginDefinition", name)
	})

	It("lets an editor manage Plugins, and not AdminPlugins or Clusters", func() {
		m := pw.NewOwner()
		Expect(m.ApplyFile(Run(Command("souk", "plugins", "roles")).Out)).To(Printing("souk:plugins:editor created", "souk:plugins:admin created"))
		Expect(m.Kubectl("", "create", "clusterrolebinding", "editor", "--clusterrole=souk:plugins:editor", "--user="+localstack.GlobexAdmin)).To(HaveCode(0))
		editor := Member{Workspace: m.AsUser(localstack.GlobexAdmin)}
		Eventually(func() error { return editor.Try("Plugin", "edited", "{definition: tool, cluster: qa}") }).Should(Succeed())
		Expect(editor.Try("AdminPlugin", "central", "{definition: plutono}")).To(MatchError(apierrors.IsForbidden, "is forbidden"))
		Expect(editor.Try("Cluster", "qa", "{kubeconfig: {secretRef: {name: other}}}")).To(MatchError(apierrors.IsForbidden, "is forbidden"))
		Expect(editor.Plugins("list")).To(Printing("plutono", "plugin/edited"))

		Expect(m.Kubectl("", "create", "clusterrolebinding", "admin", "--clusterrole=souk:plugins:admin", "--user="+localstack.GlobexAdmin)).To(HaveCode(0))
		Eventually(func() error { return editor.Try("AdminPlugin", "central", "{definition: plutono}") }).Should(Succeed())
	})
}
