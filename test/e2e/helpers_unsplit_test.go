package e2e_test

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

const unsplitExport = "core.platform-mesh.io"

// unsplitPlatform is a kcp with Platform Mesh's exports and workspace types, and nothing of Souk's.
type unsplitPlatform struct {
	*platform
	home *workspace
	// admin and scoped are kubeconfigs for home. The second is the content controller's.
	admin, scoped string
}

func startUnsplit() *unsplitPlatform {
	GinkgoHelper()
	p := &unsplitPlatform{platform: adopt(localstack.StartKCP(ctx, stackOptions()))}
	p.home = p.enter(must(p.root.Ensure(ctx, localstack.Platform, install.Universal)).Path, localstack.Admin)
	p.home.apply(strings.ReplaceAll(readFile("testdata/unsplit.yaml"), "TENANCY", must(p.root.Export(ctx, "tenancy.kcp.io")).Status.IdentityHash))
	p.home.allowBinding()
	Expect(p.home.Bind(ctx, p.home.Path, must(p.home.Export(ctx, unsplitExport)))).To(Succeed())
	for name, more := range map[string]string{"org": "terminal.platform-mesh.io", "account": "terminal.platform-mesh.io", "provider": ""} {
		bindings := fmt.Sprintf("{path: %q, export: %s}", p.home.Path, unsplitExport)
		if more != "" {
			bindings += fmt.Sprintf(", {path: %q, export: %s}", p.home.Path, more)
		}
		p.enter(localstack.Root, localstack.Admin).apply(`
apiVersion: tenancy.kcp.io/v1alpha1
kind: WorkspaceType
metadata: {name: %s}
spec: {extend: {with: [{path: root, name: universal}]}, defaultAPIBindings: [%s]}`, name, bindings)
	}

	scoped := rest.CopyConfig(p.home.Config)
	accounts := kubernetes.NewForConfigOrDie(p.home.Config).CoreV1().ServiceAccounts("default")
	scoped.BearerToken = must(accounts.CreateToken(ctx, "extension-manager", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})).Status.Token
	p.admin, p.scoped = writeTemp(kubeconfigFor(p.home.Config)), writeTemp(kubeconfigFor(scoped))
	return p
}

func kubeconfigFor(config *rest.Config) []byte {
	return must(clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"kcp": {Server: config.Host, CertificateAuthorityData: []byte(readFile(config.CAFile))}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"user": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"kcp": {Cluster: "kcp", AuthInfo: "user"}},
		CurrentContext: "kcp",
	}))
}

// authorizeAlso restarts kcp with an authorization webhook.
func (p *unsplitPlatform) authorizeAlso(allows func(authorizationv1.SubjectAccessReviewSpec) bool) {
	GinkgoHelper()
	webhook := newOrigin(func(w http.ResponseWriter, r *http.Request) {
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
		"--authorization-webhook-config-file="+writeTemp(kubeconfigFor(&rest.Config{Host: webhook.URL, TLSClientConfig: p.root.Config.TLSClientConfig})))
	Expect(kcp.Start(ctx)).To(Succeed())
}

// add makes a workspace of one of its types. An organization or account holds an object that no migration may lose.
func (p *unsplitPlatform) add(path logicalcluster.Path, kind string) *workspace {
	GinkgoHelper()
	must(localstack.EnsureOwned(ctx, p.root, path, tenancyv1alpha1.WorkspaceTypeReference{Path: "root", Name: tenancyv1alpha1.WorkspaceTypeName(kind)}, localstack.AcmeAdmin))
	w := p.enter(path, localstack.AcmeAdmin)
	Eventually(func() error { return w.List(ctx, &ui.ContentConfigurationList{}) }).Should(Succeed())
	if kind != "provider" {
		w.apply("apiVersion: core.platform-mesh.io/v1alpha1\nkind: AccountInfo\nmetadata: {name: account}")
	}
	return w
}

// publishUnsplit lists a group's Widgets by the export's label.
func (w *workspace) publishUnsplit(group, title string) {
	GinkgoHelper()
	w.export(group, group)
	w.patch(w.Version.NewExport(), group, fmt.Sprintf("metadata: {labels: {%s: team}}", marketplace.ContentForLabel))
	w.apply("apiVersion: ui.platform-mesh.io/v1alpha1\nkind: ProviderMetadata\nmetadata: {name: team, labels: {tier: gold}}\nspec: {displayName: %q}", title)
}

// fillWithCorpus returns the providers that it has made. Any remote content comes from url.
func (p *unsplitPlatform) fillWithCorpus(url string) (providers []*workspace) {
	GinkgoHelper()
	byExport := map[string]*workspace{}
	for _, path := range must(filepath.Glob(filepath.Join(corpus, "apiexports", "*.yaml"))) {
		w := p.add(paths.ProvidersRoot.Join(strings.TrimSuffix(filepath.Base(path), ".yaml")), "provider")
		w.apply("%s", readFile(path))
		if metadata, err := os.ReadFile(filepath.Join(corpus, "providermetadata", filepath.Base(path))); err == nil {
			w.apply("%s", metadata)
		}
		providers, byExport[objects(readFile(path))[0].GetName()] = append(providers, w), w
	}
	for _, path := range must(filepath.Glob(filepath.Join(corpus, "contentconfigurations", "*.yaml"))) {
		for _, obj := range objects(readFile(path)) {
			obj.SetAPIVersion(ui.GroupVersion.String())
			obj.SetNamespace("")
			obj.SetName(strings.TrimSuffix(filepath.Base(path), ".yaml") + "." + obj.GetName())
			if remote, found, _ := unstructured.NestedMap(obj.Object, "spec", "remoteConfiguration"); found {
				remote["url"], remote["internalUrl"], remote["contentType"] = url, url, "json"
				Expect(unstructured.SetNestedMap(obj.Object, remote, "spec", "remoteConfiguration")).To(Succeed())
			}
			w := byExport[obj.GetLabels()[ui.ContentForLabel]]
			if w == nil {
				w = p.home
			}
			Expect(w.Create(ctx, obj)).To(Succeed(), path)
		}
	}
	return providers
}

// commonFlags are those that Platform Mesh's charts give each of its controllers. It also returns the probes' URL.
func commonFlags() ([]string, string) {
	health := "127.0.0.1:" + freePort()
	return []string{
		"--leader-elect", "--metrics-bind-address=127.0.0.1:" + freePort(), "--health-probe-bind-address=" + health, "--log-level=warn", "--no-json",
		"--region=local", "--environment=local", "--image-tag=v1", `--image-name="example/operator"`, "--shutdown-timeout=1m", "--max-concurrent-reconciles=10", "--enable-http2=false",
	}, "http://" + health
}

// startOperator runs a controller as Platform Mesh's chart does.
func startOperator(binary, kubeconfigVariable string, args ...string) *gexec.Session {
	GinkgoHelper()
	common, health := commonFlags()
	cmd := command(binary, slices.Concat([]string{"operator"}, common, args)...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+kubeconfigVariable)
	session := start(cmd)
	Eventually(get(http.DefaultClient, health+"/readyz")).Should(haveCode(http.StatusOK))
	return session
}

// startVirtualWorkspaces does the same for a virtual workspace, and returns its URL up to /services.
func (p *unsplitPlatform) startVirtualWorkspaces(binary, proxyCA string) (*gexec.Session, string) {
	GinkgoHelper()
	port := freePort()
	session := start(command(binary, "start", "--secure-port="+port, "--bind-address=127.0.0.1",
		"--tls-cert-file="+p.Path(localstack.CertFile), "--tls-private-key-file="+p.Path(localstack.KeyFile), "--client-ca-file="+proxyCA,
		"--requestheader-client-ca-file="+proxyCA, "--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-", "--authentication-skip-lookup", "--authentication-kubeconfig="+p.scoped,
		"--kubeconfig="+p.admin, "--server-url="+p.KCPURL(), "--entity-label=ui.platform-mesh.io/entity", "--content-for-label=ui.platform-mesh.io/content-for",
		"--main-entity-name=main", "--account-entity-name=core_platform-mesh_io_account", "--resource-schema-name=old.contentconfigurations.ui.platform-mesh.io",
		"--resource-schema-workspace="+p.home.Path.String(), "--resource-apiexport-endpointslice-name="+unsplitExport))
	Eventually(get(p.home.http(), "https://127.0.0.1:"+port+"/readyz")).Should(haveCode(http.StatusOK))
	return session, "https://127.0.0.1:" + port + "/services"
}

// all lists a kind's objects, by name. A kind that the workspace does not serve has none.
func (w *workspace) all(apiVersion, kind string) map[string]unstructured.Unstructured {
	GinkgoHelper()
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	Expect(client.IgnoreNotFound(w.List(ctx, list))).To(Succeed())
	byName := map[string]unstructured.Unstructured{}
	for _, obj := range list.Items {
		byName[obj.GetName()] = obj
	}
	return byName
}
