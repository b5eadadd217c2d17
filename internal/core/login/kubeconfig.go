package login

import (
	"net/url"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	clientauthentication "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Kubeconfig returns one for a workspace that holds no token. With an issuer, it gets them from "souk login token", which also gets args.
// Its entries are named after the workspace and kcp's host, so that it can be merged into another.
func (c Config) Kubeconfig(workspace logicalcluster.Path, args ...string) *clientcmdapi.Config {
	name := workspace.String()
	if server, err := url.Parse(c.Server); err == nil {
		name += "@" + server.Host
	}
	user := &clientcmdapi.AuthInfo{}
	if c.IssuerURL != "" {
		if len(c.Scopes) > 0 {
			args = append(args, "--scopes="+strings.Join(c.Scopes, ","))
		}
		user.Exec = &clientcmdapi.ExecConfig{
			APIVersion: clientauthentication.SchemeGroupVersion.String(), InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode, ProvideClusterInfo: true,
			Command: "souk", Args: append([]string{"login", "token", "--issuer-url=" + c.IssuerURL, "--client-id=" + c.CLIClientID}, args...),
			InstallHint: "This kubeconfig signs you in with the command souk. Put that into your PATH.",
		}
	}
	return &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.Server + workspace.RequestPath(), CertificateAuthorityData: []byte(c.CertificateAuthority)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}
