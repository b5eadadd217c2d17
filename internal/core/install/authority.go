package install

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/pki"
)

// CertificateLabel on a Service of the runtime cluster asks for a serving certificate, in the Secret <Service>-tls. That Secret has the label too.
const CertificateLabel = modules.GroupName + "/serving-certificate"

// AuthoritySecret names the Secret in the core workspace that holds the CA of those certificates. Its key never leaves kcp's storage for the cluster's.
func AuthoritySecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: kcpclient.SystemNamespace, Name: "serving-ca"}}
}

// Authority returns that CA, and makes it if it is missing. It never replaces one, as the front-proxy would not trust the next.
func (p *Platform) Authority(ctx context.Context) (*pki.Authority, error) {
	var pair pki.Pair
	err := createOrUpdate(ctx, p.Core, AuthoritySecret(), func(secret *corev1.Secret) (err error) {
		pair = pki.Pair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
		if secret.UID == "" {
			pair, err = pki.NewAuthority("Souk's serving CA", time.Now())
			secret.Data = map[string][]byte{corev1.TLSCertKey: pair.Cert, corev1.TLSPrivateKeyKey: pair.Key}
		}
		return err
	})
	var ca *pki.Authority
	if err == nil {
		ca, err = pki.ParseAuthority(pair)
	}
	if err != nil {
		return nil, fmt.Errorf("read the CA in the Secret %s/%s of %s: %w", kcpclient.SystemNamespace, AuthoritySecret().Name, p.Core.Path, err)
	}
	return ca, nil
}
