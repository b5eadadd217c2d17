package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// checkModuleWebhooks has kcp call them, with a dry run of a definition that only they can refuse.
func (v *check) checkModuleWebhooks(ctx context.Context) {
	name := "doctor-" + rand.String(8)
	circular := &modules.ModuleDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: modules.ModuleDefinitionSpec{Requires: []string{name}}}
	switch err := v.platform.Create(ctx, circular, client.DryRunAll); {
	case apierrors.IsInvalid(err):
		v.OK("kcp reaches the modules' webhooks")
		v.reached = v.platform.WebhookHost(ctx)
	case err == nil:
		v.Found(Warning, "run module-controller-manager, with a --webhook-url that kcp can reach", "kcp admits wrong module settings, as their webhooks do not answer")
	default:
		v.Found(Warning, "run module-controller-manager, with a --webhook-url that kcp can reach", "the modules' webhooks cannot be tried: %v", err)
	}
}

func sameServer(a, b module.Webhook) bool {
	return reflect.DeepEqual(a["clientConfig"], b["clientConfig"])
}

// checkWebhook shakes hands with a module's webhook server. A name that only kcp's cluster resolves is no failure.
func (v *check) checkWebhook(ctx context.Context, owner string, webhook module.Webhook) {
	u, err := url.Parse(webhook.URL())
	if err != nil || u.Host == "" {
		return
	}
	if v.isReady && isBeside(u.Hostname(), v.reached) {
		v.OK("%s is served by a ready workload at %s, in a namespace whose Services kcp reaches", owner, u.Host)
		return
	}
	err = v.handshake(ctx, u, webhook)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		v.OK("%s answers at %s", owner, u.Host)
	case untrusted:
		v.Found(Failure, v.reinstall, "%s does not trust the server at %s: %v", owner, u.Host, err)
	case errors.Is(err, syscall.ECONNREFUSED):
		v.Found(Failure, "start the module's controller, or "+v.reinstall+" with its --webhook-url", "%s points at %s, where nothing listens", owner, u.Host)
	default:
		v.Found(Warning, "run this where kcp runs, to be sure", "%s points at %s, which cannot be reached from here: %v", owner, u.Host, err)
	}
}

// isBeside reports whether two hosts are Services of one namespace. Such a name means nothing outside its cluster.
func isBeside(host, other string) bool {
	_, domain, _ := strings.Cut(host, ".")
	_, otherDomain, _ := strings.Cut(other, ".")
	_, suffix, _ := strings.Cut(domain, ".")
	return domain == otherDomain && strings.HasPrefix(suffix+".", "svc.")
}

// handshake goes through the kubeconfig's proxy, but trusts only what kcp will.
func (v *check) handshake(ctx context.Context, server *url.URL, webhook module.Webhook) error {
	transport, err := kcpclient.TransportBeside(v.platform.Config, server.String())
	if err != nil {
		return err
	}
	defer transport.CloseIdleConnections()
	transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	if text, _, _ := unstructured.NestedString(webhook, "clientConfig", "caBundle"); text != "" {
		bundle, _ := base64.StdEncoding.DecodeString(text)
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(bundle)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+server.Host, http.NoBody)
	if err != nil {
		return err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}
