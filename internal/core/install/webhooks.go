package install

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

const (
	// urlOverrideKey keeps an operator's --webhook-url beside the certificate that was made for it.
	urlOverrideKey = "url"
	year           = 365 * 24 * time.Hour
)

// Endpoint is where kcp reaches a webhook server.
type Endpoint struct {
	URL      string
	CABundle []byte
}

func (e Endpoint) clientConfig(path string) map[string]any {
	return map[string]any{"url": e.URL + path, "caBundle": base64.StdEncoding.EncodeToString(e.CABundle)}
}

// complete points at the endpoint each webhook whose URL is only a path.
func (e Endpoint) complete(obj *unstructured.Unstructured) *unstructured.Unstructured {
	obj = obj.DeepCopy()
	for _, webhook := range module.Webhooks(obj) {
		if path := webhook.URL(); strings.HasPrefix(path, "/") {
			webhook["clientConfig"] = e.clientConfig(path)
		} else if config, _ := webhook["clientConfig"].(map[string]any); path != "" && config["caBundle"] == nil {
			// Otherwise the stand-in's would stay.
			config["caBundle"] = ""
		}
	}
	return obj
}

// RegisterWebhooks has kcp call the module controller about the kinds of its export.
func (p *Platform) RegisterWebhooks(ctx context.Context, server modules.WebhookServer) (Endpoint, error) {
	endpoint, err := p.Core.certify(ctx, server, "")
	if err != nil {
		return endpoint, err
	}
	objects, err := render("core", nil, "webhooks.yaml")
	for _, obj := range objects {
		err = errors.Join(err, p.Core.repair(ctx, endpoint.complete(obj)))
	}
	return endpoint, err
}

// certify keeps a webhook server's certificate in its Secret. It makes a new one for another host, or with under a year left.
func (w *Workspace) certify(ctx context.Context, server modules.WebhookServer, override string) (endpoint Endpoint, err error) {
	key := metav1.ObjectMeta{Namespace: kcpclient.SystemNamespace, Name: server.SecretName}
	err = createOrUpdate(ctx, w, &corev1.Secret{ObjectMeta: key}, func(secret *corev1.Secret) error {
		override := cmp.Or(override, string(secret.Data[urlOverrideKey]))
		u, err := url.Parse(strings.TrimRight(cmp.Or(override, server.URL), "/"))
		if err != nil {
			return err
		}
		chain, key := secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]
		if pair, err := tls.X509KeyPair(chain, key); err != nil || pair.Leaf.VerifyHostname(u.Hostname()) != nil || time.Until(pair.Leaf.NotAfter) < year {
			if chain, key, err = cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: u.Hostname(), MaxAge: 10 * year}); err != nil {
				return err
			}
		}
		secret.Data, endpoint = map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key}, Endpoint{u.String(), chain}
		if override != "" {
			secret.Data[urlOverrideKey] = []byte(override)
		}
		return nil
	})
	if err != nil {
		return endpoint, fmt.Errorf("make the certificate %s in %s: %w", server.SecretName, w.Path, err)
	}
	return endpoint, nil
}

func (p *Platform) overrideWebhookURL(ctx context.Context, d *module.Definition, override string) error {
	serving := slices.DeleteFunc(slices.Clone(d.Workspaces), func(w module.Workspace) bool { return w.WebhookServer == nil })
	if len(serving) == 0 {
		return fmt.Errorf("--webhook-url: the module %s has no webhook server", d.Name)
	}
	for _, source := range serving {
		w, err := p.prepare(ctx, source.Name)
		if err != nil {
			return err
		}
		if _, err := w.certify(ctx, *source.WebhookServer, override); err != nil {
			return err
		}
	}
	return nil
}

// WebhookHost returns the host at which kcp calls the module controller, or nothing if that cannot be read.
func (p *Platform) WebhookHost(ctx context.Context) string {
	live := objectRef{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingWebhookConfiguration", Name: modules.ExportName}.object()
	if p.Core.Get(ctx, client.ObjectKeyFromObject(live), live) == nil {
		for _, webhook := range module.Webhooks(live) {
			if u, err := url.Parse(webhook.URL()); err == nil {
				return u.Hostname()
			}
		}
	}
	return ""
}
