package framework

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509/pkix"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/localstack"
)

const (
	FrontProxy = localstack.FrontProxy
	// Beta is a second shard's name, and its process's. The root shard is localstack.KCP, and also serves kcp's cache.
	Beta = "beta"
	// CertifiedGuest is a user whom only the front-proxy knows.
	CertifiedGuest = "certified-guest"
)

const (
	// shardIdentity is a shard's certificate towards the other's virtual workspaces.
	shardIdentity = "shard-client"
	accountsKey   = "service-accounts.key"
)

// RealFrontProxy returns the binary of $SOUK_KCP_FRONT_PROXY, or else builds the pinned one.
func RealFrontProxy() string {
	path := os.Getenv("SOUK_KCP_FRONT_PROXY")
	if path == "" {
		path = filepath.Join(ToolsDir(), FrontProxy)
		GoCommand("build", "-modfile=tools/kcp.mod", "-gcflags=all=-dwarf=false", "-ldflags=-s -w", "-o", path, "github.com/kcp-dev/kcp/cmd/kcp-front-proxy")
	}
	return path
}

// BehindProxy has a stack run a front-proxy that does not route entries yet, and be ready for a second shard.
// The proxy takes client certificates. All else goes through it with its token, and is judged behind it.
func BehindProxy(opts *localstack.Options, binary string) {
	GinkgoHelper()
	file := func(name string) string { return filepath.Join(opts.Dir, name) }
	var cas []byte
	for _, name := range []string{localstack.AcmeAdmin, CertifiedGuest} {
		Expect(localstack.WriteClientCertificate(file(name), pkix.Name{CommonName: name})).To(Succeed())
		cas = append(cas, ReadFile(file(name+".crt"))...)
	}
	Expect(os.WriteFile(file("users-ca.crt"), cas, 0o600)).To(Succeed())
	Expect(localstack.WriteClientCertificate(file(shardIdentity), pkix.Name{CommonName: localstack.ShardAdmin, Organization: []string{"system:masters"}})).To(Succeed())
	Expect(os.WriteFile(file(accountsKey), Must(keyutil.MarshalPrivateKeyToPEM(Must(rsa.GenerateKey(rand.Reader, 2048)))), 0o600)).To(Succeed())
	opts.FrontProxy = &localstack.FrontProxyOptions{Binary: binary, Unrouted: true, Args: []string{"--client-ca-file=" + file("users-ca.crt")}}
	opts.KCPArgs = append(opts.KCPArgs,
		"--client-ca-file="+file(shardIdentity+".crt"), "--shard-client-cert-file="+file(shardIdentity+".crt"), "--shard-client-key-file="+file(shardIdentity+".key"),
		"--shard-virtual-workspace-ca-file="+file(localstack.CAFile),
		// A token must hold on every shard.
		"--service-account-key-file="+file(accountsKey), "--service-account-private-key-file="+file(accountsKey))
}

// MarketplaceURL and ContentURL lead through the front-proxy, if there is one.
func (p *Platform) MarketplaceURL() string { return p.throughProxy(p.Stack.MarketplaceURL()) }
func (p *Platform) ContentURL() string     { return p.throughProxy(p.Stack.ContentURL()) }

func (p *Platform) throughProxy(service string) string {
	if p.Process(FrontProxy) == nil {
		return service
	}
	return p.KCPURL() + "/services/" + path.Base(service)
}

// Certified returns the workspace as AcmeAdmin or CertifiedGuest with a client certificate, which only the front-proxy can check.
func (w *Workspace) Certified(user string) *Workspace {
	config := rest.AnonymousClientConfig(w.Config)
	config.CertFile, config.KeyFile = w.Platform.Path(user+".crt"), w.Platform.Path(user+".key")
	return &Workspace{Must(w.As(config)), w.Platform, w.Cluster}
}

// Route restarts the front-proxy with or without the mapping for entries, and with further flags from now on.
func (p *Platform) Route(routed bool, args ...string) {
	GinkgoHelper()
	proxy := p.Process(FrontProxy)
	// It would wait for its watches.
	_ = proxy.OS().Kill()
	proxy.Stop()
	proxy.Args = append(proxy.Args, args...)
	Expect(p.WriteMapping(routed)).To(Succeed())
	Expect(proxy.Start(Ctx)).To(Succeed())
	Eventually(p.RouteRecord).ShouldNot(BeZero())
}

// SignInAtProxy returns the flags with which the front-proxy checks every token itself, and passes on only who it is.
func (p *Platform) SignInAtProxy() []string {
	return []string{"--token-auth-file=" + p.Path(localstack.TokensFile), "--service-account-key-file=" + p.Path(accountsKey), "--service-account-lookup=false"}
}

func (p *Platform) RouteRecord() (route.Record, error) {
	return route.ReadRecord(Ctx, p.Config(localstack.Admin, logicalcluster.NewPath(CorePath)))
}

// Copies returns the logical cluster of each stored entry, on all shards.
func (p *Platform) Copies() (clusters []logicalcluster.Name, err error) {
	core := p.Config(localstack.Admin, logicalcluster.NewPath(CorePath))
	for _, endpoint := range Must(kcpclient.Slice(Ctx, core, marketplace.TenantExportName)).Status.APIExportEndpoints {
		err = errors.Join(err, kcpclient.EachMetadata(Ctx, kcpclient.At(core, endpoint.URL, logicalcluster.Wildcard), route.Entries, func(entry *metav1.PartialObjectMetadata) {
			clusters = append(clusters, logicalcluster.From(entry))
		}))
	}
	return clusters, err
}

// AddShard starts Beta. From then on, kcp puts a workspace on either shard unless its spec.location says which.
func (p *Platform) AddShard() error {
	port := FreePort()
	url := "https://127.0.0.1:" + port
	// Of two values for a flag, the last one counts.
	return p.StartServer(Ctx, Beta, KCPBinary, url, slices.Concat(p.Process(localstack.KCP).Args, []string{
		"--shard-name=" + Beta, "--root-directory=" + p.Path(Beta), "--secure-port=" + port, "--shard-base-url=" + url, "--shard-virtual-workspace-url=" + url,
		"--embedded-etcd-client-port=" + FreePort(), "--embedded-etcd-peer-port=" + FreePort(),
		"--root-shard-kubeconfig-file=" + p.Path(localstack.ShardAdmin), "--cache-kubeconfig=" + p.Path(localstack.ShardAdmin),
	}))
}
