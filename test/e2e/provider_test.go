package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

// bucketCRD is as kubebuilder writes one. It takes the group, and the spec's properties.
const bucketCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations: {controller-gen.kubebuilder.io/version: v0.19.0}
  name: buckets.%s
spec:
  group: %[1]s
  names: {kind: Bucket, listKind: BucketList, plural: buckets, singular: bucket}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec: {type: object, properties: {%s}}
          status: {type: object, properties: {ready: {type: boolean}}}
`

var _ = Describe("souk provider", Label("core"), func() {
	const firstFields = "region: {type: string}, size: {type: integer, maximum: 100}"
	var (
		provider *Workspace
		group    string
	)
	BeforeEach(func() { provider, group = NewProvider(), NewGroup() })
	crd := func(fields string) string { return fmt.Sprintf(bucketCRD, group, fields) }
	publish := func(manifests string, args ...string) Result {
		GinkgoHelper()
		return provider.Provider(append([]string{"publish", "--yes", "-f", WriteTemp([]byte(manifests))}, args...)...)
	}
	// written tells of any change to what publishing writes, but not of those that kcp and the controller make.
	written := func() map[string]string {
		all := map[string]string{}
		for kind, version := range map[string]string{
			"APIResourceSchema": "apis.kcp.io/v1alpha1", "APIExport": "apis.kcp.io/" + string(provider.Version), "APIExportEndpointSlice": "apis.kcp.io/v1alpha1",
			"Offering": marketplace.GroupVersion.String(), "ProviderMetadata": marketplace.GroupVersion.String(),
			"ClusterRole": "rbac.authorization.k8s.io/v1", "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
		} {
			for name, obj := range provider.All(version, kind) {
				all[kind+"/"+name] = fmt.Sprint(obj.GetUID(), obj.GetGeneration(), obj.Object["rules"], obj.Object["subjects"])
			}
		}
		return all
	}
	newUser := func() *Workspace {
		GinkgoHelper()
		tenant := NewTenant()
		tenant.Install(group)
		tenant.ApplyYAML("{apiVersion: %s/v1, kind: Bucket, metadata: {namespace: default, name: photos}, spec: {region: eu, size: 80}}", group)
		return tenant
	}

	It("lists a CRD after one command, changes nothing the second time, and lets tenants in only with --open", func() {
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "buckets.yaml"), []byte("\ufeff"+strings.ReplaceAll(crd(firstFields), "\n", "\r\n")), 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte("resources: [buckets.yaml]"), 0o600)).To(Succeed())
		empty := written()
		Expect(provider.Provider("publish", "-f", dir)).To(SatisfyAll(FailWith("--yes"), HaveField("Out", ContainSubstring("create APIExport "+group))))
		Expect(provider.Provider("publish", "-f", dir, "--dry-run")).To(Printing("create Offering "+group, "New kinds: Bucket", "nothing was changed"))
		Expect(provider.Provider("publish", "-f", Must(filepath.Abs(Repository+"/config/samples/storage")), "--dry-run")).To(Printing("create APIExport storage.example.com"))
		Expect(written()).To(Equal(empty))

		Expect(provider.Provider("publish", "-f", dir, "--yes", "--display-name=Buckets")).To(Printing("The Offering is listed as "+group, "bind the ClusterRole souk:"+group+":bind"))
		tenant, name := NewTenant(), Must(provider.OfferingNamed(group)()).Status.EntryName
		tenant.Sees(name, Titled("Buckets"), HaveField("Spec.ProviderMetadata.Name", provider.Path.Base()), HaveField("Spec.Kinds", ConsistOf(HaveField("Kind", "Bucket"))))
		Expect(tenant.Marketplace("install", group, "--yes")).To(FailWith("bind"))

		first := written()
		Expect(publish(crd(firstFields))).To(Printing("is up to date", "The Offering is listed as "+name))
		Expect(written()).To(Equal(first))

		By("opening it, which later runs keep")
		Expect(publish(crd(firstFields), "--open")).To(Printing("create ClusterRoleBinding", "Everyone who is signed in"))
		Expect(publish(crd(firstFields))).To(Printing("is up to date", "Everyone who is signed in"))
		Eventually(func() Result { return tenant.Marketplace("install", group, "--dry-run") }).Should(HaveCode(0))
		tenant.Install(group)
		tenant.ApplyYAML("{apiVersion: %s/v1, kind: Bucket, metadata: {namespace: default, name: photos}}", group)
		Expect(tenant.Kubectl("", "patch", "bucket", "photos", "--subresource=status", "--type=merge", `--patch={"status":{"ready":true}}`)).To(FailWith("Forbidden"))

		By("closing it, which uninstalls nothing")
		Expect(publish(crd(firstFields), "--open=false")).To(Printing("delete ClusterRoleBinding"))
		Expect(written()).To(Equal(first))
		Expect(tenant.Kubectl("", "delete", "bucket", "photos")).To(Printing("deleted"))

		By("keeping the subjects that the provider has narrowed")
		Expect(publish(crd(firstFields), "--open")).To(HaveCode(0))
		for _, role := range []string{"open", "consumer"} {
			provider.PatchYAML(&rbacv1.ClusterRoleBinding{}, "souk:"+group+":"+role, "subjects: [{kind: Group, name: beta}]")
		}
		Expect(publish(crd(firstFields))).To(SatisfyAll(Printing("is up to date"), Not(HaveField("Out", ContainSubstring("Everyone")))))
	})

	It("refuses a release that would lose data, and says whom a release reaches", func() {
		Expect(provider.Provider("diff", "-f", WriteTemp([]byte(crd(firstFields))))).To(FailWith("no APIExport " + group))
		Expect(publish(crd(firstFields), "--open")).To(HaveCode(0))
		Expect(provider.Provider("consumers", group)).To(Equal(Result{Err: "No workspace has installed " + group + ".\n"}))
		tenant := newUser()
		row := func(open string) OmegaMatcher {
			return HaveField("Out", MatchRegexp(`^CLUSTER.*\n%s +%s +Installed +<none> +%s +\w+ +(<none>|unconfirmed:%s)\n$`, tenant.Cluster, tenant.BindingTo(group), open, tenant.Path))
		}
		Eventually(provider.Provider).WithArguments("consumers", group).Should(row("<none>"))

		before, breaking := written(), crd("size: {type: integer, maximum: 50}")
		report := SatisfyAll(
			ContainSubstring("buckets."+group+"/v1 spec.region: the field is removed"), ContainSubstring("spec.size: the maximum changes from 100 to 50"), ContainSubstring("installed in 1 workspace,"),
		)
		Expect(publish(breaking)).To(SatisfyAll(FailWith("--allow-breaking-changes"), HaveField("Out", report)))
		Expect(publish(breaking, "--dry-run", "-o", "yaml")).To(SatisfyAll(FailWith("--allow-breaking-changes"), HaveField("Out", "")))
		Expect(provider.Provider("diff", "-f", WriteTemp([]byte(breaking)))).To(SatisfyAll(FailWith("2 breaking changes"), HaveField("Out", report)))
		vaults := strings.NewReplacer("bucket", "vault", "Bucket", "Vault").Replace(crd(""))
		Expect(publish(vaults)).To(HaveField("Out", ContainSubstring("buckets."+group+": the kind is removed")))
		Expect(written()).To(Equal(before))

		By("releasing a new field, and a claim")
		next := crd(firstFields+", class: {type: string}") +
			"---\n{apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: " + group + "}, spec: {permissionClaims: [{resource: secrets, verbs: ['*']}]}}"
		Expect(provider.Provider("diff", "-f", WriteTemp([]byte(next)))).To(Printing("Changed kinds: Bucket", "no breaking change"))
		Expect(publish(next)).To(Printing("secrets: read, create, change and delete (all of them)", "1 workspace, of which 1 must accept"))
		Expect(publish(next)).To(SatisfyAll(Printing("is up to date"), Not(HaveField("Out", ContainSubstring("secrets")))))
		unclaimed := crd(firstFields+", class: {type: string}") + "---\n{apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: " + group + "}, spec: {%s}}"
		Expect(publish(fmt.Sprintf(unclaimed, ""))).To(Printing("is up to date"))
		Expect(publish(fmt.Sprintf(unclaimed, "permissionClaims: null"))).To(Printing("is up to date"))
		Expect(publish(fmt.Sprintf(unclaimed, "permissionClaims: []"), "--dry-run")).To(Printing("no longer claims secrets"))
		Expect(provider.Provider("consumers", group)).To(row("secrets"))
		spec := func(patch string) func() string {
			return func() string {
				return tenant.Kubectl("", "patch", "bucket", "photos", "--type=merge", "--patch="+patch, "-o=jsonpath={.spec}").Out
			}
		}
		Eventually(spec(`{"spec":{"class":"cold"}}`)).Should(MatchJSON(`{"class":"cold","region":"eu","size":80}`))

		By("overriding the refusal, at the loss that it named")
		Expect(publish(crd("size: {type: integer}, class: {type: string}"), "--allow-breaking-changes")).To(Printing("spec.region: the field is removed", "The Offering is listed as"))
		Expect(provider.OfferingNamed(group)()).To(HaveCondition(marketplace.ConditionCompatible, metav1.ConditionTrue, marketplace.ReasonCompatible, ""))
		Eventually(spec(`{"spec":{"size":81}}`)).Should(MatchJSON(`{"class":"cold","size":81}`))

		By("removing a kind, which its tenants keep, and bringing it back")
		Expect(publish(vaults, "--allow-breaking-changes")).To(HaveCode(0))
		tenant.ApplyYAML("{apiVersion: %s/v1, kind: Vault, metadata: {namespace: default, name: keys}}", group)
		Expect(spec(`{"spec":{"size":82}}`)()).To(MatchJSON(`{"class":"cold","size":82}`))
		Expect(publish(vaults + crd(""))).To(SatisfyAll(FailWith("--allow-breaking-changes"), HaveField("Out", ContainSubstring("some workspaces may still have the kind"))))
		provider.Grant(localstack.GlobexAdmin, "{apiGroups: [apis.kcp.io], resources: [apiexports, apiresourceschemas], verbs: [get, list]}")
		pipeline := provider.WithToken(Shared.Config(localstack.GlobexAdmin, provider.Path).BearerToken)
		Eventually(func() error { return pipeline.List(Ctx, provider.Version.NewExportList()) }).Should(Succeed())
		Expect(Run(pipeline.Command("souk", "provider", "diff", "-f", WriteTemp([]byte(vaults+crd("")))))).
			To(SatisfyAll(FailWith("1 breaking change"), HaveField("Out", ContainSubstring("could not be counted"))))
	})

	It("does not overwrite a release that was made while it asked", func() {
		Expect(publish(crd(firstFields))).To(HaveCode(0))
		cmd := provider.Command("souk", "provider", "publish", "-f", WriteTemp([]byte(crd(firstFields+", mine: {type: string}"))))
		answer := Must(cmd.StdinPipe())
		asking := Start(cmd)
		Eventually(asking.Err).Should(gbytes.Say("Publish it"))
		theirs := crd(firstFields + ", theirs: {type: string}")
		Expect(publish(theirs)).To(HaveCode(0))
		Must(answer.Write([]byte("yes\n")))
		Eventually(asking).Should(gexec.Exit(1))
		Expect(asking.Err).To(gbytes.Say("someone else has changed it"))
		Expect(publish(theirs)).To(Printing("is up to date"))
	})

	It("prints manifests for Git that give the same, and takes over an export that was made by hand", func() {
		files := crd(firstFields) + `---
{apiVersion: marketplace.platform-mesh.io/v1alpha1, kind: ProviderMetadata, metadata: {name: storage}, spec: {displayName: Storage Team}}
---
{apiVersion: marketplace.platform-mesh.io/v1alpha1, kind: Offering, metadata: {name: buckets}, spec: {tags: [storage]}}`
		printed := publish(files, "--open", "--dry-run", "-o", "yaml")
		Expect(printed).To(HaveCode(0))
		provider.ApplyYAML("%s", printed.Out)
		Expect(publish(files)).To(Printing("is up to date", "The Offering is listed as "+group+"-storage-", "Everyone"))
		again := publish(files, "--dry-run", "-o", "yaml").Out
		Expect(again).NotTo(MatchRegexp(`(?m)uid:|resourceVersion:|^status:|identity|kcp\.io/(cluster|path)|claimed\.`))
		// kcp has filled in two defaults.
		Expect(regexp.MustCompile(`(?m)^  (nameValidation|lifecycle): .*\n`).ReplaceAllString(again, "")).To(Equal(printed.Out))

		By("keeping an identity that is not kcp's own")
		provider.ApplyYAML("{apiVersion: v1, kind: Secret, metadata: {namespace: kcp-system, name: kept}, stringData: {key: the-key}}")
		restored := fmt.Sprintf(bucketCRD, NewGroup(), "") + "---\n{apiVersion: apis.kcp.io/v1alpha1, kind: APIExport, metadata: {name: restored}, spec: {identity: {secretRef: {namespace: kcp-system, name: kept}}}}"
		Expect(publish(restored, "--dry-run", "-o", "yaml")).To(Printing("name: kept"))

		other := NewGroup()
		provider.MakeExport("widgets", other)
		provider.Offering("by-hand", "widgets", "storage")
		widgets := fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%s},
spec: {group: %[1]s, names: {plural: widgets, kind: Widget}, scope: Cluster, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, other)
		Expect(publish(widgets)).To(FailWith("--name=widgets"))
		provider.PatchYAML(provider.Version.NewExport(), "widgets", "spec: {maximalPermissionPolicy: {local: {}}}")
		Expect(publish(widgets, "--name=second")).To(FailWith("a second export would widen"))
		Expect(publish(widgets, "--name=widgets")).To(SatisfyAll(Printing("The Offering is listed as widgets-storage-"), Not(HaveField("Out", MatchRegexp("APIResourceSchema|APIExport |(create|update) Offering|consumer")))))
	})

	It("names the file and the field of bad input, and writes nothing", func() {
		before, valid := written(), crd(firstFields)
		for manifests, texts := range map[string][]string{
			crd("size: {type: int}"):                                 {"/file: ", "properties[size].type", `"integer"`},
			crd("size: {tpye: integer}"):                             {"/file: ", "unknown field", "size.tpye"},
			valid + "\tscope: [":                                     {"/file: ", "tab"},
			valid + valid:                                            {"/file: ", "another buckets." + group},
			"kind: Deployment":                                       {"no CustomResourceDefinition in "},
			valid + fmt.Sprintf(bucketCRD, "example.org", ""):        {"--name"},
			strings.Replace(valid, "k8s.io/v1", "k8s.io/v1beta1", 1): {"/file: ", "apiVersion: must be apiextensions.k8s.io/v1"},
			valid + "---\n{apiVersion: marketplace.platform-mesh.io/v1alpha1, kind: Offering, metadata: {name: a}, spec: {lifecycle: Soon}}": {"/file: ", "spec.lifecycle", "Available"},
		} {
			Expect(publish(manifests)).To(FailWith(texts...))
		}
		Expect(publish(valid, "--name=My API")).To(FailWith("--name", "lower-case"))
		Expect(provider.Provider("publish")).To(FailWith("-f"))
		Expect(provider.Provider("publish", "-f", "-")).To(FailWith("--yes"))
		Expect(provider.Provider("consumers", "nothing")).To(FailWith("no APIExport nothing"))
		Expect(written()).To(Equal(before))

		tenant := Shared.Enter(localstack.Acme, localstack.AcmeAdmin)
		Expect(Run(tenant.Command("souk", "provider", "publish", "--yes", "-f", WriteTemp([]byte(valid))))).To(FailWith("not a provider's workspace"))
		Expect(Run(provider.AsUser(localstack.AcmeAdmin).Command("souk", "provider", "consumers", group))).To(FailWith("you may not enter"))
	})

	It("gives a controller its export's objects, and little else", func() {
		Expect(publish(crd(firstFields), "--open")).To(HaveCode(0))
		provider.EmptyExport("other")
		tenant, file := newUser(), filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		before := written()
		Expect(provider.Provider("kubeconfig", group, "--file="+filepath.Join(file, "below"))).To(FailWith("--file"))
		Expect(written()).To(Equal(before))
		Expect(provider.Provider("kubeconfig", group, "--file="+file)).To(Printing("Wrote " + file))
		Expect(Must(os.Stat(file)).Mode().Perm()).To(BeEquivalentTo(0o600))
		Expect(provider.Provider("kubeconfig", group, "--file="+file)).To(FailWith("--file", "exists"))
		Expect(provider.Provider("kubeconfig", group, "--file=-").Out).To(Equal(ReadFile(file)))

		By("rotating the token, which never makes the old one valid again")
		leaked := Must(kcpclient.New(Must(clientcmd.BuildConfigFromFlags("", file))))
		Expect(provider.Kubectl("", "delete", "secret", "--namespace=souk-system", group+"-token")).To(HaveCode(0))
		file = WriteTemp([]byte(provider.Provider("kubeconfig", group, "--file=-").Out))
		Eventually(func() error {
			return leaked.Get(Ctx, client.ObjectKey{Name: group}, &apisv1alpha1.APIExportEndpointSlice{})
		}).Should(MatchError(apierrors.IsUnauthorized, "IsUnauthorized"))

		config := Must(clientcmd.BuildConfigFromFlags("", file))
		own := Must(kcpclient.New(config))
		slice := Fetch[apisv1alpha1.APIExportEndpointSlice](own, group)
		Eventually(slice).Should(HaveField("Status.APIExportEndpoints", HaveLen(1)))
		url, buckets := Must(slice()).Status.APIExportEndpoints[0].URL, schema.GroupVersionResource{Group: group, Version: "v1", Resource: "buckets"}
		in := func(path logicalcluster.Path) dynamic.NamespaceableResourceInterface {
			return dynamic.NewForConfigOrDie(kcpclient.At(config, url, path)).Resource(buckets)
		}
		Eventually(in(logicalcluster.Wildcard).List).WithArguments(Ctx, metav1.ListOptions{}).Should(HaveField("Items", HaveLen(1)))
		Must(in(tenant.Cluster.Path()).Namespace("default").Patch(Ctx, "photos", types.MergePatchType, []byte(`{"status":{"ready":true}}`), metav1.PatchOptions{}, "status"))
		Expect(tenant.Kubectl("", "get", "bucket", "photos", "-o=jsonpath={.status.ready}").Out).To(Equal("true"))

		leases := kubernetes.NewForConfigOrDie(config).CoordinationV1().Leases(kcpclient.SystemNamespace)
		Must(leases.Update(Ctx, Must(leases.Get(Ctx, group, metav1.GetOptions{})), metav1.UpdateOptions{}))
		_, leaseErr := leases.Create(Ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "other"}}, metav1.CreateOptions{})
		_, otherErr := Fetch[apisv1alpha1.APIExport](own, "other")()
		Expect([]error{
			leaseErr, otherErr, own.List(Ctx, &corev1.SecretList{}), own.List(Ctx, &marketplace.OfferingList{}),
			own.Patch(Ctx, &apisv1alpha1.APIExport{ObjectMeta: metav1.ObjectMeta{Name: group}}, MergePatch("metadata: {labels: {a: b}}")),
			Must(kcpclient.New(kcpclient.At(config, strings.TrimSuffix(url, group)+"other", logicalcluster.Wildcard))).List(Ctx, provider.Version.NewBindingList()),
			Must(kcpclient.New(kcpclient.InWorkspace(config, tenant.Path))).List(Ctx, &corev1.SecretList{}),
		}).To(HaveEach(Satisfy(func(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) })))
	})
})

var _ = Describe("souk provider diff --from", Label("core"), OwnPlatform, func() {
	It("compares two files without a kcp", func() {
		file := func(fields string) string { return WriteTemp(fmt.Appendf(nil, bucketCRD, "example.com", fields)) }
		small, large := file("a: {type: string}"), file("a: {type: string}, b: {type: string}")
		Expect(Run(Command("souk", "provider", "diff", "--from", small, "-f", large))).To(Equal(Result{Out: "Changed kinds: Bucket.\nThe release has no breaking change.\n"}))
		Expect(Run(Command("souk", "provider", "diff", "--from", large, "-f", small))).To(SatisfyAll(FailWith("1 breaking change"), HaveField("Out", ContainSubstring("spec.b: the field is removed"))))
	})
})
