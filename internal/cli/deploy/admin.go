package deploy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	corev1 "k8s.io/api/core/v1"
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

// chooseAdmin returns the module controller's credentials, or nil if its Secret is to stay as it is.
// Those that it has stay while they work, unless the user's are known to last longer. So a colleague's run does not shorten their life.
func (p *Plan) chooseAdmin(ctx context.Context, secret *corev1.Secret) (*credentials, error) {
	given, err := lasting(p.KCP, time.Now())
	if secret == nil {
		return given, err
	}
	config, unreadable := kubeconfig.Parse(secret.Data["kubeconfig"], "")
	switch {
	case unreadable != nil && p.cluster == nil:
		// The export's file has been encrypted.
		return nil, nil
	case unreadable != nil:
		return given, err
	}
	stored, storedErr := lasting(config, time.Now())
	if storedErr != nil || !p.isAdmin(ctx, config) || (err == nil && given.outlasts(stored)) {
		return given, err
	}
	stored.isStored = true
	return stored, nil
}

// isAdmin tries credentials at the user's own address of kcp, as the pods' may be out of reach.
func (p *Plan) isAdmin(ctx context.Context, other *rest.Config) bool {
	config := rest.AnonymousClientConfig(p.KCP)
	config.BearerToken, config.CertData, config.KeyData, config.Impersonate = other.BearerToken, other.CertData, other.KeyData, other.Impersonate
	config.Timeout = callTimeout
	root, err := install.Root(config)
	if err != nil {
		return false
	}
	allowed, _ := may(ctx, root, everything)
	return allowed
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
