package framework

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
)

const UnsplitExport = "core.platform-mesh.io"

// UnsplitPlatform is a kcp with Platform Mesh's exports and workspace types, and nothing of Souk's.
type UnsplitPlatform struct {
	*Platform
	Home *Workspace
	// Admin and scoped are kubeconfigs for home. The second is the content controller's.
	Admin, Scoped string
}

func StartUnsplit() *UnsplitPlatform {
	GinkgoHelper()
	p := &UnsplitPlatform{Platform: Adopt(localstack.StartKCP(Ctx, StackOptions()))}
	p.Home = p.Enter(Must(p.Root.Ensure(Ctx, localstack.Platform, install.Universal)).Path, localstack.Admin)
	p.Home.ApplyYAML(strings.ReplaceAll(ReadFile("testdata/unsplit.yaml"), "TENANCY", Must(p.Root.Export(Ctx, "tenancy.kcp.io")).Status.IdentityHash))
	p.Home.AllowBinding()
	Expect(p.Home.Bind(Ctx, p.Home.Path, Must(p.Home.Export(Ctx, UnsplitExport)))).To(Succeed())
	for name, more := range map[string]string{"org": "terminal.platform-mesh.io", "account": "terminal.platform-mesh.io", "provider": ""} {
		bindings := fmt.Sprintf("{path: %q, export: %s}", p.Home.Path, UnsplitExport)
		if more != "" {
			bindings += fmt.Sprintf(", {path: %q, export: %s}", p.Home.Path, more)
		}
		p.Enter(localstack.Root, localstack.Admin).ApplyYAML(`
apiVersion: tenancy.kcp.io/v1alpha1
kind: WorkspaceType
metadata: {name: %s}
spec: {extend: {with: [{path: root, name: universal}]}, defaultAPIBindings: [%s]}`, name, bindings)
	}

	scoped := rest.CopyConfig(p.Home.Config)
	accounts := kubernetes.NewForConfigOrDie(p.Home.Config).CoreV1().ServiceAccounts("default")
	scoped.BearerToken = Must(accounts.CreateToken(Ctx, "extension-manager", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})).Status.Token
	p.Admin, p.Scoped = WriteTemp(KubeconfigFor(p.Home.Config)), WriteTemp(KubeconfigFor(scoped))
	return p
}

func KubeconfigFor(config *rest.Config) []byte {
	return Must(clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"kcp": {Server: config.Host, CertificateAuthorityData: []byte(ReadFile(config.CAFile))}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"user": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"kcp": {Cluster: "kcp", AuthInfo: "user"}},
		CurrentContext: "kcp",
	}))
}

// AuthorizeAlso restarts kcp with an authorization webhook.
func (p *UnsplitPlatform) AuthorizeAlso(allows func(authorizationv1.SubjectAccessReviewSpec) bool) {
	GinkgoHelper()
	webhook := NewOrigin(func(w http.ResponseWriter, r *http.Request) {
		var review authorizationv1.SubjectAccessReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Status.Allowed = allows(review.Spec)
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(review)
		}
	})
	kcp := p.Process(localstack.KCP)
	kcp.Stop()
	kcp.Args = append(kcp.Args, "--authorization-webhook-version=v1",
		"--authorization-webhook-config-file="+WriteTemp(KubeconfigFor(&rest.Config{Host: webhook.URL, TLSClientConfig: p.Root.Config.TLSClientConfig})))
	Expect(kcp.Start(Ctx)).To(Succeed())
}

// Add makes a workspace of one of its types. An organization or account holds an object that no migration may lose.
func (p *UnsplitPlatform) Add(path logicalcluster.Path, kind string) *Workspace {
	GinkgoHelper()
	Must(localstack.EnsureOwned(Ctx, p.Root, path, tenancyv1alpha1.WorkspaceTypeReference{Path: "root", Name: tenancyv1alpha1.WorkspaceTypeName(kind)}, localstack.AcmeAdmin))
	w := p.Enter(path, localstack.AcmeAdmin)
	Eventually(func() error { return w.List(Ctx, &ui.ContentConfigurationList{}) }).Should(Succeed())
	if kind != "provider" {
		w.ApplyYAML("apiVersion: core.platform-mesh.io/v1alpha1\nkind: AccountInfo\nmetadata: {name: account}")
	}
	return w
}

// PublishUnsplit lists a group's Widgets by the export's label.
func (w *Workspace) PublishUnsplit(group, title string) {
	GinkgoHelper()
	w.MakeExport(group, group)
	w.PatchYAML(w.Version.NewExport(), group, fmt.Sprintf("metadata: {labels: {%s: team}}", marketplace.ContentForLabel))
	w.ApplyYAML("apiVersion: ui.platform-mesh.io/v1alpha1\nkind: ProviderMetadata\nmetadata: {name: team, labels: {tier: gold}}\nspec: {displayName: %q}", title)
}

// FillWithCorpus returns the providers that it has made. Any remote content comes from url.
func (p *UnsplitPlatform) FillWithCorpus(url string) (providers []*Workspace) {
	GinkgoHelper()
	byExport := map[string]*Workspace{}
	for _, path := range Must(filepath.Glob(filepath.Join(Corpus, "apiexports", "*.yaml"))) {
		w := p.Add(paths.ProvidersRoot.Join(strings.TrimSuffix(filepath.Base(path), ".yaml")), "provider")
		w.ApplyYAML("%s", ReadFile(path))
		if metadata, err := os.ReadFile(filepath.Join(Corpus, "providermetadata", filepath.Base(path))); err == nil {
			w.ApplyYAML("%s", metadata)
		}
		providers, byExport[Objects(ReadFile(path))[0].GetName()] = append(providers, w), w
	}
	for _, path := range Must(filepath.Glob(filepath.Join(Corpus, "contentconfigurations", "*.yaml"))) {
		for _, obj := range Objects(ReadFile(path)) {
			obj.SetAPIVersion(ui.GroupVersion.String())
			obj.SetNamespace("")
			obj.SetName(strings.TrimSuffix(filepath.Base(path), ".yaml") + "." + obj.GetName())
			if remote, found, _ := unstructured.NestedMap(obj.Object, "spec", "remoteConfiguration"); found {
				remote["url"], remote["internalUrl"], remote["contentType"] = url, url, "json"
				Expect(unstructured.SetNestedMap(obj.Object, remote, "spec", "remoteConfiguration")).To(Succeed())
			}
			w := byExport[obj.GetLabels()[ui.ContentForLabel]]
			if w == nil {
				w = p.Home
			}
			Expect(w.Create(Ctx, obj)).To(Succeed(), path)
		}
	}
	return providers
}

// CommonFlags are those that Platform Mesh's charts give each of its controllers. It also returns the probes' URL.
func CommonFlags() ([]string, string) {
	health := "127.0.0.1:" + FreePort()
	return []string{
		"--leader-elect", "--metrics-bind-address=127.0.0.1:" + FreePort(), "--health-probe-bind-address=" + health, "--log-level=warn", "--no-json",
		"--region=local", "--environment=local", "--image-tag=v1", `--image-name="example/operator"`, "--shutdown-timeout=1m", "--max-concurrent-reconciles=10", "--enable-http2=false",
	}, "http://" + health
}

// StartOperator runs a controller as Platform Mesh's chart does.
func StartOperator(binary, kubeconfigVariable string, args ...string) *gexec.Session {
	GinkgoHelper()
	common, health := CommonFlags()
	cmd := Command(binary, slices.Concat([]string{"operator"}, common, args)...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+kubeconfigVariable)
	session := Start(cmd)
	Eventually(Get(http.DefaultClient, health+"/readyz")).Should(HaveCode(http.StatusOK))
	return session
}

// StartVirtualWorkspaces does the same for a virtual workspace, and returns its URL up to /services.
func (p *UnsplitPlatform) StartVirtualWorkspaces(binary, proxyCA string) (*gexec.Session, string) {
	GinkgoHelper()
	port := FreePort()
	session := Start(Command(binary, "start", "--secure-port="+port, "--bind-address=127.0.0.1",
		"--tls-cert-file="+p.Path(localstack.CertFile), "--tls-private-key-file="+p.Path(localstack.KeyFile), "--client-ca-file="+proxyCA,
		"--requestheader-client-ca-file="+proxyCA, "--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-", "--authentication-skip-lookup", "--authentication-kubeconfig="+p.Scoped,
		"--kubeconfig="+p.Admin, "--server-url="+p.KCPURL(), "--entity-label=ui.platform-mesh.io/entity", "--content-for-label=ui.platform-mesh.io/content-for",
		"--main-entity-name=main", "--account-entity-name=core_platform-mesh_io_account", "--resource-schema-name=old.contentconfigurations.ui.platform-mesh.io",
		"--resource-schema-workspace="+p.Home.Path.String(), "--resource-apiexport-endpointslice-name="+UnsplitExport))
	Eventually(Get(p.Home.HTTP(), "https://127.0.0.1:"+port+"/readyz")).Should(HaveCode(http.StatusOK))
	return session, "https://127.0.0.1:" + port + "/services"
}

// All lists a kind's objects, by name. A kind that the workspace does not serve has none.
func (w *Workspace) All(apiVersion, kind string) map[string]unstructured.Unstructured {
	GinkgoHelper()
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	Expect(client.IgnoreNotFound(w.List(Ctx, list))).To(Succeed())
	byName := map[string]unstructured.Unstructured{}
	for _, obj := range list.Items {
		byName[obj.GetName()] = obj
	}
	return byName
}
