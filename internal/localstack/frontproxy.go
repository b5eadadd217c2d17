package localstack

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// FrontProxy is the name of the binary, and of its process.
const FrontProxy = "kcp-front-proxy"

// firstRoutingKCP is the minor version of the oldest kcp whose front-proxy is known to route entries.
const firstRoutingKCP = 32

// FrontProxyOptions describe a stack's front-proxy.
type FrontProxyOptions struct {
	// Binary, if empty, is looked for beside kcp. Unless it is there, and that kcp can route entries, the stack has none.
	Binary string
	Args   []string
	// Unrouted leaves out the mapping for entries.
	Unrouted bool
}

// The users as which kcp's processes call one another. Each has a kubeconfig of its name.
const (
	ShardAdmin           = "shard-admin"
	clusterAdmin         = "logical-cluster-admin"
	externalClusterAdmin = "external-logical-cluster-admin"
)

const (
	// proxyIdentity names the proxy's client certificate, which is its own CA.
	proxyIdentity = "front-proxy"
	mappingFile   = "mapping.yaml"
)

var kcpMinor = regexp.MustCompile(`kcp-v0\.(\d+)`)

// find returns the binary, or nothing. A kcp that does not tell its version is tried: if the route does not work, entries are stored.
func (o *FrontProxyOptions) find(ctx context.Context, kcp string) string {
	if o == nil {
		return ""
	} else if o.Binary != "" {
		return o.Binary
	}
	path, err := exec.LookPath(filepath.Join(filepath.Dir(kcp), FrontProxy))
	if err != nil {
		return ""
	}
	version, _ := exec.CommandContext(ctx, kcp, "--version").Output()
	if match := kcpMinor.FindSubmatch(version); match != nil {
		if minor, _ := strconv.Atoi(string(match[1])); minor > 0 && minor < firstRoutingKCP {
			return ""
		}
	}
	return path
}

func (s *Stack) trustProxyFlag() string {
	return "--requestheader-client-ca-file=" + s.Path(proxyIdentity+".crt")
}

// prepareFrontProxy writes the files that the proxy and kcp need to trust one another, and returns kcp's flags for them.
func (s *Stack) prepareFrontProxy() (kcpFlags []string, err error) {
	tokens, err := os.ReadFile(s.Path(TokensFile))
	errs := []error{err, WriteClientCertificate(s.Path(proxyIdentity), pkix.Name{CommonName: FrontProxy}), s.WriteMapping(!s.opts.FrontProxy.Unrouted)}
	for _, u := range []struct{ name, group, server string }{
		{ShardAdmin, "system:masters", s.ShardURL()},
		{clusterAdmin, "system:kcp:logical-cluster-admin", s.ShardURL()},
		{externalClusterAdmin, "system:kcp:external-logical-cluster-admin", s.KCPURL()},
	} {
		token := rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s,%s\n", token, u.name, u.group)
		errs = append(errs, clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:  map[string]*clientcmdapi.Cluster{u.name: {Server: u.server, CertificateAuthority: s.Path(CAFile)}},
			AuthInfos: map[string]*clientcmdapi.AuthInfo{u.name: {Token: token}},
			// kcp looks for the root shard under this name.
			Contexts: map[string]*clientcmdapi.Context{"shard-base": {Cluster: u.name, AuthInfo: u.name}}, CurrentContext: "shard-base",
		}, s.Path(u.name)))
	}
	return []string{
		s.trustProxyFlag(),
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group", "--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--logical-cluster-admin-kubeconfig=" + s.Path(clusterAdmin), "--external-logical-cluster-admin-kubeconfig=" + s.Path(externalClusterAdmin),
	}, errors.Join(append(errs, writeFile(s.Path(TokensFile), tokens))...)
}

// WriteMapping writes the paths that the front-proxy reads at its start, with or without the route for entries.
func (s *Stack) WriteMapping(routed bool) error {
	backends := map[string]string{"/clusters/": s.ShardURL(), "/services/marketplace/": s.url(portMarketplace), "/services/contentconfigurations/": s.url(portContent)}
	if routed {
		backends[route.Pattern] = s.MarketplaceURL()
	}
	var mapping []map[string]string
	for _, path := range slices.Sorted(maps.Keys(backends)) {
		mapping = append(mapping, map[string]string{
			"path": path, "backend": backends[path], "backend_server_ca": s.Path(CAFile),
			"proxy_client_cert": s.Path(proxyIdentity + ".crt"), "proxy_client_key": s.Path(proxyIdentity + ".key"),
		})
	}
	text, err := json.Marshal(mapping)
	return cmp.Or(err, writeFile(s.Path(mappingFile), text))
}

func (s *Stack) startFrontProxy(ctx context.Context) error {
	s.opts.Progress(fmt.Sprintf("Starting %s in front of it", FrontProxy))
	err := s.StartServer(ctx, FrontProxy, s.proxyBinary, s.KCPURL(), slices.Concat(s.servingFlags(portFrontProxy), []string{
		"--root-directory=" + s.Path(FrontProxy), "--mapping-file=" + s.Path(mappingFile), "--root-kubeconfig=" + s.Path(ShardAdmin), "--shards-kubeconfig=" + s.Path(ShardAdmin),
	}, s.opts.FrontProxy.Args))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	// It is ready a moment before it knows the root workspace.
	return await.Until(ctx, "the root workspace behind "+FrontProxy, func(context.Context) error {
		_, err := kcpapi.Detect(s.Config(Admin, Root))
		return err
	})
}

// WriteClientCertificate writes one that is its own CA to FILE.crt, and its key to FILE.key.
func WriteClientCertificate(file string, subject pkix.Name) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: subject, NotAfter: time.Now().AddDate(1, 0, 0),
		IsCA: true, BasicConstraintsValid: true, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyText, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return errors.Join(err, keyErr, writeFile(file+".key", keyText), writeFile(file+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
}
