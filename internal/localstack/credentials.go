package localstack

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
)

// The sample users.
const (
	Admin         = "admin"
	AcmeAdmin     = "acme-admin"
	GlobexAdmin   = "globex-admin"
	ProviderAdmin = "provider-admin"
)

// The sample workspaces that the kubeconfig has contexts for.
var (
	Root    = core.RootCluster.Path()
	Acme    = paths.OrgsRoot.Join("acme")
	AcmeWeb = Acme.Join("web")
	Globex  = paths.OrgsRoot.Join("globex")
	Queues  = paths.ProvidersRoot.Join("queues")
)

// Platform is the operator's workspace.
var Platform = logicalcluster.NewPath(install.DefaultPlatform)

// The files that hold the serving certificate of everything in the stack.
const (
	CertFile = "tls.crt"
	KeyFile  = "tls.key"
)

const (
	// CAFile verifies every server of the stack.
	CAFile = "ca.crt"
	// TokensFile has the users that kcp knows.
	TokensFile     = "tokens.csv"
	kubeconfigFile = "kubeconfig"
)

type user struct{ name, group string }

var sampleUsers = []user{
	{Admin, "system:kcp:admin"},
	{AcmeAdmin, "acme"},
	{GlobexAdmin, "globex"},
	{ProviderAdmin, install.DefaultProviderGroup},
}

var contexts = []struct {
	name, user string
	workspace  logicalcluster.Path
}{
	{"admin", Admin, Root},
	{"acme", AcmeAdmin, Acme},
	{"acme-web", AcmeAdmin, AcmeWeb},
	{"globex", GlobexAdmin, Globex},
	{"provider", ProviderAdmin, Queues},
}

func (s *Stack) writeCredentials(context.Context) error {
	if err := s.ensureCertificate(); err != nil {
		return fmt.Errorf("make the serving certificate: %w", err)
	}
	ca, err := os.ReadFile(s.Path(CAFile))
	if err != nil {
		return err
	}

	var tokens strings.Builder
	kubeconfig := clientcmdapi.NewConfig()
	for _, user := range sampleUsers {
		fmt.Fprintf(&tokens, "%s,%s,%[2]s,%s\n", s.state.Tokens[user.name], user.name, user.group)
		kubeconfig.AuthInfos[user.name] = &clientcmdapi.AuthInfo{Token: s.state.Tokens[user.name]}
	}
	for _, c := range contexts {
		kubeconfig.Clusters[c.name] = &clientcmdapi.Cluster{Server: s.KCPURL() + c.workspace.RequestPath(), CertificateAuthorityData: ca}
		kubeconfig.Contexts[c.name] = &clientcmdapi.Context{Cluster: c.name, AuthInfo: c.user}
	}
	kubeconfig.CurrentContext = contexts[0].name
	if err := writeFile(s.Path(TokensFile), []byte(tokens.String())); err != nil {
		return err
	}
	return clientcmd.WriteToFile(*kubeconfig, s.Path(kubeconfigFile))
}

// ensureCertificate keeps the certificate while it has a month left. Its CA's
// key is never stored, so trusting the CA lets nobody sign for another host.
func (s *Stack) ensureCertificate() error {
	pair, err := tls.LoadX509KeyPair(s.Path(CertFile), s.Path(KeyFile))
	if err != nil || time.Until(pair.Leaf.NotAfter) < 30*24*time.Hour {
		chain, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.ParseIP(s.host())}, nil)
		if err != nil {
			return err
		}
		if err := writeFile(s.Path(KeyFile), key); err != nil {
			return err
		}
		if err := writeFile(s.Path(CertFile), chain); err != nil {
			return err
		}
	}
	chain, err := cert.CertsFromFile(s.Path(CertFile))
	if err != nil {
		return err
	}
	ca, err := cert.EncodeCertificates(chain[len(chain)-1])
	if err != nil {
		return err
	}
	return writeFile(s.Path(CAFile), ca)
}
