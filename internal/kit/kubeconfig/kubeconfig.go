// Package kubeconfig reads a kubeconfig that came in an object. Such a one must not reach into the machine that reads it.
package kubeconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/souk-project/souk/internal/kit/document"
)

// Parse returns one of a kubeconfig's contexts, or for the empty name its current one. No error quotes a credential.
func Parse(data []byte, context string) (*rest.Config, error) {
	file, err := clientcmd.Load(document.Plain(data))
	if err != nil {
		// The parser's own message may quote the text.
		return nil, errors.New("it is not a kubeconfig in YAML or JSON; `kubectl --kubeconfig FILE config view` says where")
	}
	if err := checkContained(file); err != nil {
		return nil, err
	}
	context = cmp.Or(context, file.CurrentContext)
	chosen := file.Contexts[context]
	if chosen == nil {
		return nil, fmt.Errorf("it has no context %q; name one of %q", context, slices.Sorted(maps.Keys(file.Contexts)))
	}
	cluster := file.Clusters[chosen.Cluster]
	if cluster == nil || file.AuthInfos[chosen.AuthInfo] == nil {
		return nil, fmt.Errorf("the context %q must name a cluster and a user that it has", context)
	}
	if u, err := url.Parse(cluster.Server); err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil {
		return nil, fmt.Errorf("the server of the cluster %q must be of the form https://HOST", chosen.Cluster)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err == nil {
		_, err = rest.TLSConfigFor(config)
	}
	if err != nil {
		return nil, fmt.Errorf("the context %q has a bad certificate, key or proxy-url, or two kinds of credentials; see whether kubectl takes it", context)
	}
	return config, nil
}

// checkContained looks at every entry, so that the choice of a context can change nothing.
func checkContained(file *clientcmdapi.Config) error {
	const embed = "put its content in, as `kubectl config view --minify --flatten` does"
	for _, name := range slices.Sorted(maps.Keys(file.AuthInfos)) {
		switch user := file.AuthInfos[name]; {
		case user.Exec != nil || user.AuthProvider != nil:
			return fmt.Errorf("the user %q runs a command or a plugin; give it a token or a certificate", name)
		case user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != "":
			return fmt.Errorf("the user %q names a file; %s", name, embed)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(file.Clusters)) {
		if file.Clusters[name].CertificateAuthority != "" {
			return fmt.Errorf("the cluster %q names a file; %s", name, embed)
		}
	}
	return nil
}
