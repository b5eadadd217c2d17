package framework

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"os"
	"slices"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
)

// The further processes of a stack with a front-proxy. The root shard is localstack.KCP, and also serves kcp's cache.
const (
	FrontProxy = "kcp-front-proxy"
	// Beta is also its shard's name.
	Beta = "beta"
)

// The users as which kcp's processes call one another.
const (
	shardAdmin           = "shard-admin"
	clusterAdmin         = "logical-cluster-admin"
	externalClusterAdmin = "external-logical-cluster-admin"
)

// Certificates that are their own CAs. All else goes through the front-proxy with its token, and is judged behind it.
const (
	// proxyIdentity is the front-proxy's towards what is behind it.
	proxyIdentity = "front-proxy"
	// certifiedUser is AcmeAdmin's towards the front-proxy.
	certifiedUser = "acme-client"
	// shardIdentity is a shard's towards the other's virtual workspaces.
	shardIdentity = "shard-client"
	accountsKey   = "service-accounts.key"
)

var shardGroups = map[string]string{shardAdmin: "system:masters", clusterAdmin: "system:kcp:logical-cluster-admin", externalClusterAdmin: "system:kcp:external-logical-cluster-admin"}

// Sharded is a localstack.Proxy that runs kcp's front-proxy, and can add a second shard.
type Sharded struct {
	binary, port string
	freePort     func() string
}

// NewSharded takes the binary of kcp-front-proxy, and a source of ports on loopback.
func NewSharded(binary string, freePort func() string) *Sharded {
	return &Sharded{binary: binary, port: freePort(), freePort: freePort}
}

// URL is the front-proxy's.
func (p *Sharded) URL() string { return "https://127.0.0.1:" + p.port }

// CertifiedConfig returns AcmeAdmin's credentials as a client certificate, which only the front-proxy can check.
func CertifiedConfig(s *localstack.Stack, workspace logicalcluster.Path) *rest.Config {
	config := rest.AnonymousClientConfig(s.Config(localstack.AcmeAdmin, workspace))
	config.CertFile, config.KeyFile = s.Path(certifiedUser+".crt"), s.Path(certifiedUser+".key")
	return config
}

// Start runs the front-proxy.
func (p *Sharded) Start(ctx context.Context, s *localstack.Stack) error {
	err := s.StartServer(ctx, FrontProxy, p.binary, p.URL(), []string{
		"--bind-address=127.0.0.1", "--secure-port=" + p.port, "--tls-cert-file=" + s.Path(localstack.CertFile), "--tls-private-key-file=" + s.Path(localstack.KeyFile),
		"--root-directory=" + s.Path(FrontProxy), "--mapping-file=" + s.Path("mapping.yaml"), "--client-ca-file=" + s.Path(certifiedUser+".crt"),
		"--root-kubeconfig=" + s.Path(shardAdmin), "--shards-kubeconfig=" + s.Path(shardAdmin),
	})
	if err != nil {
		return err
	}
	// It is ready a moment before it knows the root workspace.
	return await.Until(ctx, "the root workspace behind "+FrontProxy, func(context.Context) error {
		_, err := kcpapi.Detect(s.Config(localstack.Admin, localstack.Root))
		return err
	})
}

// AddShard starts Beta. From then on, kcp puts a workspace on either shard unless its spec.location says which.
func (p *Sharded) AddShard(ctx context.Context, s *localstack.Stack, kcp string) error {
	port := p.freePort()
	url := "https://127.0.0.1:" + port
	// Of two values for a flag, the last one counts.
	return s.StartServer(ctx, Beta, kcp, url, slices.Concat(s.Process(localstack.KCP).Args, []string{
		"--shard-name=" + Beta, "--root-directory=" + s.Path(Beta), "--secure-port=" + port, "--shard-base-url=" + url, "--shard-virtual-workspace-url=" + url,
		"--embedded-etcd-client-port=" + p.freePort(), "--embedded-etcd-peer-port=" + p.freePort(),
		"--root-shard-kubeconfig-file=" + s.Path(shardAdmin), "--cache-kubeconfig=" + s.Path(shardAdmin),
	}))
}

// Prepare writes the files that kcp's processes need to trust one another.
func (p *Sharded) Prepare(s *localstack.Stack) (kcpFlags, serviceFlags []string, err error) {
	trustProxy := "--requestheader-client-ca-file=" + s.Path(proxyIdentity+".crt")
	return []string{
		trustProxy,
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group", "--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--client-ca-file=" + s.Path(shardIdentity+".crt"),
		"--shard-client-cert-file=" + s.Path(shardIdentity+".crt"), "--shard-client-key-file=" + s.Path(shardIdentity+".key"),
		"--shard-virtual-workspace-ca-file=" + s.Path(localstack.CAFile),
		"--logical-cluster-admin-kubeconfig=" + s.Path(clusterAdmin), "--external-logical-cluster-admin-kubeconfig=" + s.Path(externalClusterAdmin),
		// A token must hold on every shard.
		"--service-account-key-file=" + s.Path(accountsKey), "--service-account-private-key-file=" + s.Path(accountsKey),
	}, []string{trustProxy}, p.writeFiles(s)
}

func writeFile(path string, data []byte) error { return os.WriteFile(path, data, 0o600) } //nolint:gosec // The path is in the stack's folder.

func (p *Sharded) writeFiles(s *localstack.Stack) error {
	_, key, err := newKey()
	errs := []error{err, writeFile(s.Path(accountsKey), key)}
	for file, subject := range map[string]pkix.Name{
		proxyIdentity: {CommonName: FrontProxy}, certifiedUser: {CommonName: localstack.AcmeAdmin}, shardIdentity: {CommonName: shardAdmin, Organization: []string{"system:masters"}},
	} {
		errs = append(errs, writeClientCertificate(s.Path(file), subject))
	}
	tokens, err := os.ReadFile(s.Path(localstack.TokensFile))
	errs = append(errs, err)
	root := s.Backends()["/clusters/"]
	for name, server := range map[string]string{shardAdmin: root, clusterAdmin: root, externalClusterAdmin: p.URL()} {
		token := rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s,%s\n", token, name, shardGroups[name])
		errs = append(errs, clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:  map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthority: s.Path(localstack.CAFile)}},
			AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
			// kcp looks for the root shard under this name.
			Contexts: map[string]*clientcmdapi.Context{"shard-base": {Cluster: name, AuthInfo: name}}, CurrentContext: "shard-base",
		}, s.Path(name)))
	}

	var mapping []map[string]string
	for path, backend := range s.Backends() {
		mapping = append(mapping, map[string]string{
			"path": path, "backend": backend, "backend_server_ca": s.Path(localstack.CAFile),
			"proxy_client_cert": s.Path(proxyIdentity + ".crt"), "proxy_client_key": s.Path(proxyIdentity + ".key"),
		})
	}
	text, err := json.Marshal(mapping)
	return errors.Join(append(errs, err, writeFile(s.Path("mapping.yaml"), text), writeFile(s.Path(localstack.TokensFile), tokens))...)
}

func newKey() (key *rsa.PrivateKey, text []byte, err error) {
	if key, err = rsa.GenerateKey(rand.Reader, 2048); err == nil {
		text, err = keyutil.MarshalPrivateKeyToPEM(key)
	}
	return key, text, err
}

func writeClientCertificate(file string, subject pkix.Name) error {
	key, keyText, err := newKey()
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: subject, NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return errors.Join(err, writeFile(file+".key", keyText), writeFile(file+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
}
