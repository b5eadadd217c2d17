package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// KubeconfigPath returns the file in dir that holds a binary's credentials.
func KubeconfigPath(dir, binary string) string {
	return filepath.Join(dir, binary+".kubeconfig")
}

// CheckURL refuses a flag's value that is neither empty nor an HTTPS URL.
func CheckURL(flag, text string) error {
	if u, err := url.Parse(text); text != "" && (err != nil || u.Scheme != "https" || u.Host == "") {
		return fmt.Errorf("%s: %q is not of the form https://HOST[:PORT]", flag, text)
	}
	return nil
}

// Kubeconfigs are the contents of files, by their names without the ending.
type Kubeconfigs map[string][]byte

// Write saves them, for their owner's eyes only.
func (k Kubeconfigs) Write(dir string, progress func(message string)) error {
	for _, name := range slices.Sorted(maps.Keys(k)) {
		progress("Writing " + KubeconfigPath(dir, name))
		if err := cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(KubeconfigPath(dir, name), k[name], 0o600)); err != nil {
			return fmt.Errorf("--kubeconfig-dir: %w", err)
		}
	}
	return nil
}

// Kubeconfig returns the credentials of one of the workspace's service accounts. The URL and the account may be empty.
func (w *Workspace) Kubeconfig(ctx context.Context, kcpURL, account string) ([]byte, error) {
	admin := rest.CopyConfig(w.Config)
	if err := rest.LoadTLSFiles(admin); err != nil {
		return nil, err
	}
	base, _ := kcpclient.SplitHost(cmp.Or(kcpURL, admin.Host))
	cluster := &clientcmdapi.Cluster{
		Server: base + w.Path.RequestPath(), CertificateAuthorityData: admin.CAData, InsecureSkipTLSVerify: admin.Insecure,
	}
	if kcpURL == "" {
		cluster.TLSServerName = admin.ServerName
	}

	name, user := cmp.Or(account, "anonymous"), &clientcmdapi.AuthInfo{}
	if account != "" {
		var err error
		if user.Token, err = w.token(ctx, account); err != nil {
			return nil, err
		}
	}
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"kcp": cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: "kcp", AuthInfo: name}},
		CurrentContext: name,
	})
}

// token returns a service account's token. It lasts until its Secret is deleted.
func (w *Workspace) token(ctx context.Context, account string) (token string, err error) {
	key := client.ObjectKey{Namespace: kcpclient.SystemNamespace, Name: account + "-token"}
	err = await.Until(ctx, "the token of "+account, func(ctx context.Context) error {
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Annotations: map[string]string{corev1.ServiceAccountNameKey: account}},
			Type:       corev1.SecretTypeServiceAccountToken,
		}
		if err := w.createIfMissing(ctx, secret); err != nil {
			return await.GiveUp(err)
		}
		if err := w.Get(ctx, key, secret); err != nil {
			return err
		}
		token = string(secret.Data[corev1.ServiceAccountTokenKey])
		if token == "" {
			return errors.New("kcp has not filled in its Secret")
		}
		return nil
	})
	return token, err
}
