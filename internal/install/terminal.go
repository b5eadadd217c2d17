package install

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/paths"
	"github.com/souk-project/souk/internal/tty"
)

const (
	// TerminalController is the terminal module's one service.
	TerminalController = "terminal-controller-manager"
	// DefaultWebhookURL is where a first installation expects it.
	DefaultWebhookURL = "https://" + TerminalController + ".platform-mesh-system.svc:9443"

	// webhookURLKey keeps the URL beside the certificate that was made for it.
	webhookURLKey = "url"
	year          = 365 * 24 * time.Hour
)

// Terminal installs or upgrades the terminal module, with an admin's credentials.
func Terminal(ctx context.Context, admin *rest.Config, opts Options) error {
	m, err := beginModule(ctx, admin, opts, "terminal")
	if err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: paths.SystemNamespace, Name: tty.WebhookSecret}}
	if _, err := controllerutil.CreateOrUpdate(ctx, m.home, secret, func() error { return certify(secret, opts.WebhookURL) }); err != nil {
		return fmt.Errorf("make the webhooks' certificate: %w", err)
	}

	// The webhooks come before the export, so that no Terminal is ever made without them.
	opts.Progress("Registering the admission webhooks at %s", string(secret.Data[webhookURLKey]))
	err = m.home.applyFiles(ctx, m.name, map[string]any{
		"Webhooks": map[string]string{"MutatingWebhookConfiguration": "/mutate", "ValidatingWebhookConfiguration": "/validate"},
		"URL":      string(secret.Data[webhookURLKey]),
		"CABundle": base64.StdEncoding.EncodeToString(secret.Data[corev1.TLSCertKey]),
	}, "webhooks.yaml")
	if err != nil {
		return err
	}
	if err := m.publish(ctx, terminal.ExportName); err != nil {
		return err
	}
	return m.writeKubeconfigs(ctx, tenantReader{Account: TerminalController})
}

// certify keeps the Secret's certificate while it is for the URL's host, and has a year left.
func certify(secret *corev1.Secret, wanted string) error {
	u, err := url.Parse(strings.TrimRight(cmp.Or(wanted, string(secret.Data[webhookURLKey]), DefaultWebhookURL), "/"))
	if err != nil {
		return err
	}
	chain, key := secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]
	if pair, err := tls.X509KeyPair(chain, key); err != nil || pair.Leaf.VerifyHostname(u.Hostname()) != nil || time.Until(pair.Leaf.NotAfter) < year {
		if chain, key, err = cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: u.Hostname(), MaxAge: 10 * year}); err != nil {
			return err
		}
	}
	secret.Data = map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key, webhookURLKey: []byte(u.String())}
	return nil
}
