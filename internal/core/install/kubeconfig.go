package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/atomicwriter"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// KubeconfigPath returns the file in dir that holds a binary's credentials.
func KubeconfigPath(dir, binary string) string {
	return filepath.Join(dir, binary+".kubeconfig")
}

// KubeconfigSecret names the Secret in which a Helm release's chart finds those files.
func KubeconfigSecret(release string) string { return release + "-kubeconfigs" }

// CheckURL refuses a flag's value that is neither empty nor an HTTPS URL.
func CheckURL(flag, text string) error {
	if u, err := url.Parse(text); text != "" && (err != nil || u.Scheme != "https" || u.Host == "") {
		return fmt.Errorf("%s: %q is not of the form https://HOST[:PORT]", flag, text)
	}
	return nil
}

// Kubeconfigs are the contents of files, by their names without the ending.
type Kubeconfigs map[string][]byte

// SecretData has them under the names of their files.
func (k Kubeconfigs) SecretData() map[string][]byte {
	data := map[string][]byte{}
	for name, content := range k {
		data[KubeconfigPath("", name)] = content
	}
	return data
}

// Write saves them, for their owner's eyes only.
func (k Kubeconfigs) Write(dir string, progress func(message string)) error {
	for _, name := range slices.Sorted(maps.Keys(k)) {
		progress("Writing " + KubeconfigPath(dir, name))
		if err := cmp.Or(os.MkdirAll(dir, 0o700), atomicwriter.WriteFile(KubeconfigPath(dir, name), k[name], 0o600)); err != nil {
			return fmt.Errorf("--kubeconfig-dir: %w", err)
		}
	}
	return nil
}

// Kubeconfig returns the credentials of one of the workspace's service accounts. The URL and the account may be empty.
func (w *Workspace) Kubeconfig(ctx context.Context, kcpURL, account string) ([]byte, error) {
	user := &clientcmdapi.AuthInfo{}
	if account != "" {
		var err error
		if user.Token, err = w.token(ctx, account); err != nil {
			return nil, err
		}
	}
	return w.KubeconfigAs(kcpURL, cmp.Or(account, "anonymous"), user)
}

// KubeconfigAs returns a kubeconfig for the workspace that names no file. The URL may be empty.
func (w *Workspace) KubeconfigAs(kcpURL, name string, user *clientcmdapi.AuthInfo) ([]byte, error) {
	admin := rest.CopyConfig(w.Config)
	if err := rest.LoadTLSFiles(admin); err != nil {
		return nil, err
	}
	own, _ := kcpclient.SplitHost(admin.Host)
	base, _ := kcpclient.SplitHost(cmp.Or(kcpURL, own))
	cluster := &clientcmdapi.Cluster{
		Server: base + w.Path.RequestPath(), CertificateAuthorityData: admin.CAData, InsecureSkipTLSVerify: admin.Insecure,
	}
	if base == own {
		cluster.TLSServerName = admin.ServerName
	}
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"kcp": cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: "kcp", AuthInfo: name}},
		CurrentContext: name,
	})
}
