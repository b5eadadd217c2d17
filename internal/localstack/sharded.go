package localstack

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"math/big"
	"os"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// The further processes of a stack with a front-proxy. The root shard is KCP, and also serves kcp's cache.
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

var shardUsers = []user{{shardAdmin, "system:masters"}, {clusterAdmin, "system:kcp:logical-cluster-admin"}, {externalClusterAdmin, "system:kcp:external-logical-cluster-admin"}}

// CertifiedConfig returns AcmeAdmin's credentials as a client certificate, which only the front-proxy can check.
func (s *Stack) CertifiedConfig(workspace logicalcluster.Path) *rest.Config {
	config := rest.AnonymousClientConfig(s.Config(AcmeAdmin, workspace))
	config.CertFile, config.KeyFile = s.Path(certifiedUser+".crt"), s.Path(certifiedUser+".key")
	return config
}

// startSharded starts the root shard and the front-proxy, which takes kcp's URL.
func (s *Stack) startSharded(ctx context.Context, kcp string) error {
	if err := s.writeShardFiles(); err != nil {
		return err
	}
	if err := s.startShard(ctx, kcp, KCP, portRootShard, portEtcdClient, portEtcdPeer, s.shardedFlags()...); err != nil {
		return err
	}
	err := s.startKCPProcess(ctx, &Process{Name: FrontProxy, HealthURL: s.KCPURL(), binary: s.opts.FrontProxyBinary, Args: append(s.servingFlags(portKCP),
		"--root-directory="+s.Path(FrontProxy), "--mapping-file="+s.Path("mapping.yaml"), "--client-ca-file="+s.Path(certifiedUser+".crt"),
		"--root-kubeconfig="+s.Path(shardAdmin), "--shards-kubeconfig="+s.Path(shardAdmin),
	)})
	if err != nil {
		return err
	}
	// It is ready a moment before it knows the root workspace.
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return kcpapi.Await(ctx, "the root workspace behind "+FrontProxy, func(context.Context) error {
		_, err := kcpapi.Detect(s.Config(Admin, Root))
		return err
	})
}

// AddShard starts Beta. From then on, kcp puts a workspace on either shard unless its spec.location says which.
func (s *Stack) AddShard(ctx context.Context) error {
	return s.startShard(ctx, s.Process(KCP).binary, Beta, portBeta, portBetaEtcdClient, portBetaEtcdPeer, append(s.shardedFlags(),
		"--shard-name="+Beta, "--root-shard-kubeconfig-file="+s.Path(shardAdmin), "--cache-kubeconfig="+s.Path(shardAdmin))...)
}

func (s *Stack) shardedFlags() []string {
	return []string{
		"--requestheader-client-ca-file=" + s.Path(proxyIdentity+".crt"),
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group", "--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--client-ca-file=" + s.Path(shardIdentity+".crt"),
		"--shard-client-cert-file=" + s.Path(shardIdentity+".crt"), "--shard-client-key-file=" + s.Path(shardIdentity+".key"),
		"--shard-virtual-workspace-ca-file=" + s.Path(caFile),
		"--logical-cluster-admin-kubeconfig=" + s.Path(clusterAdmin), "--external-logical-cluster-admin-kubeconfig=" + s.Path(externalClusterAdmin),
		// A token must hold on every shard.
		"--service-account-key-file=" + s.Path(accountsKey), "--service-account-private-key-file=" + s.Path(accountsKey),
	}
}

func (s *Stack) writeShardFiles() error {
	var errs []error
	if _, err := os.Stat(s.Path(accountsKey)); err != nil {
		_, key, err := newKey()
		errs = append(errs, err, writeFile(s.Path(accountsKey), key))
	}
	for file, subject := range map[string]pkix.Name{
		proxyIdentity: {CommonName: FrontProxy}, certifiedUser: {CommonName: AcmeAdmin}, shardIdentity: {CommonName: shardAdmin, Organization: []string{"system:masters"}},
	} {
		errs = append(errs, s.writeClientCertificate(file, subject))
	}
	for name, server := range map[string]port{shardAdmin: portRootShard, clusterAdmin: portRootShard, externalClusterAdmin: portKCP} {
		errs = append(errs, clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:  map[string]*clientcmdapi.Cluster{name: {Server: "https://" + s.address(server), CertificateAuthority: s.Path(caFile)}},
			AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: s.state.Tokens[name]}},
			// kcp looks for the root shard under this name.
			Contexts: map[string]*clientcmdapi.Context{"shard-base": {Cluster: name, AuthInfo: name}}, CurrentContext: "shard-base",
		}, s.Path(name)))
	}

	var mapping []map[string]string
	for path, backend := range map[string]port{"/clusters/": portRootShard, "/services/marketplace/": portMarketplace, "/services/contentconfigurations/": portContent} {
		mapping = append(mapping, map[string]string{
			"path": path, "backend": "https://" + s.address(backend), "backend_server_ca": s.Path(caFile),
			"proxy_client_cert": s.Path(proxyIdentity + ".crt"), "proxy_client_key": s.Path(proxyIdentity + ".key"),
		})
	}
	text, err := json.Marshal(mapping)
	return errors.Join(append(errs, err, writeFile(s.Path("mapping.yaml"), text))...)
}

func newKey() (key *rsa.PrivateKey, text []byte, err error) {
	if key, err = rsa.GenerateKey(rand.Reader, 2048); err == nil {
		text, err = keyutil.MarshalPrivateKeyToPEM(key)
	}
	return key, text, err
}

func (s *Stack) writeClientCertificate(file string, subject pkix.Name) error {
	key, keyText, err := newKey()
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: subject, NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return errors.Join(err, writeFile(s.Path(file+".key"), keyText), writeFile(s.Path(file+".crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
}
