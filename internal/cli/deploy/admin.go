package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/kubeconfig"
)

// minCredentialLife is how long an admin's credentials must last for the module controller to get them.
const minCredentialLife = 7 * 24 * time.Hour

var tokenAlgorithms = []jose.SignatureAlgorithm{jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA}

// credentials are those of kcp's admin, in a form that a pod can use.
type credentials struct {
	user *clientcmdapi.AuthInfo
	// end is zero if they do not tell one.
	end      time.Time
	isStored bool
}

func (c *credentials) outlasts(other *credentials) bool {
	return !other.end.IsZero() && c.end.After(other.end)
}

// chooseAdmin sets the module controller's credentials.
// Those that it has stay while they work, unless the user's are known to last longer. So a colleague's run does not shorten their life.
func (p *Plan) chooseAdmin(ctx context.Context, secret *corev1.Secret) error {
	p.credentials, p.credentialsErr = lasting(p.KCP, time.Now())
	if secret == nil {
		return nil
	}
	config, err := kubeconfig.Parse(secret.Data["kubeconfig"], "")
	if err != nil {
		if p.cluster == nil {
			// The export's file has been encrypted.
			p.credentials, p.credentialsErr = nil, nil
		}
		return nil
	}
	stored, _ := lasting(config, time.Now())
	if stored == nil || (p.credentials != nil && p.credentials.outlasts(stored)) {
		return nil
	}
	switch works, err := p.isAdmin(ctx, config); {
	case works:
		stored.isStored = true
		p.credentials, p.credentialsErr = stored, nil
	case err != nil && !apierrors.IsUnauthorized(err) && !apierrors.IsForbidden(err):
		return fmt.Errorf("kcp has not said whether the credentials in the Secret %s still work; try again, or delete it to have them replaced: %w", adminSecret, err)
	}
	return nil
}

// isAdmin tries credentials at the user's own address of kcp, as the pods' may be out of reach.
func (p *Plan) isAdmin(ctx context.Context, other *rest.Config) (bool, error) {
	config := rest.AnonymousClientConfig(p.KCP)
	config.BearerToken, config.CertData, config.KeyData, config.Impersonate = other.BearerToken, other.CertData, other.KeyData, other.Impersonate
	config.Timeout = callTimeout
	root, err := install.Root(config)
	if err != nil {
		return false, err
	}
	return may(ctx, root, everything)
}

// lasting fails for credentials that would soon stop working in a pod.
func lasting(config *rest.Config, now time.Time) (*credentials, error) {
	config = rest.CopyConfig(config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	var (
		claims jwt.Claims
		end    time.Time
	)
	if certs, err := cert.ParseCertsPEM(config.CertData); err == nil {
		end = certs[0].NotAfter
	} else if token, err := jwt.ParseSigned(config.BearerToken, tokenAlgorithms); err == nil && token.UnsafeClaimsWithoutVerification(&claims) == nil {
		end = claims.Expiry.Time()
	} else if config.BearerToken == "" {
		return nil, errors.New("they come from a plugin, which a pod cannot run")
	}
	if !end.IsZero() && end.Sub(now) < minCredentialLife {
		return nil, fmt.Errorf("they end at %s", end.UTC().Format(time.RFC3339))
	}
	as := config.Impersonate
	return &credentials{end: end, user: &clientcmdapi.AuthInfo{
		Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData,
		Impersonate: as.UserName, ImpersonateUID: as.UID, ImpersonateGroups: as.Groups, ImpersonateUserExtra: as.Extra,
	}}, nil
}
