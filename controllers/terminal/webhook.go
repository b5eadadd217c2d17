package terminal

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/kcp-dev/logicalcluster/v3"
	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/kcpapi"
	"github.com/souk-project/souk/internal/paths"
	"github.com/souk-project/souk/internal/tty"
)

// addWebhooks serves the two webhooks for the creation of a Terminal. The schema keeps its creator as it is from then on.
func addWebhooks(mgr manager.Manager, address string, r *registry) error {
	host, portText, err := net.SplitHostPort(address)
	port, _ := strconv.Atoi(portText)
	if err != nil || port < 1 {
		return fmt.Errorf("--webhook-bind-address: %q is not of the form HOST:PORT", address)
	}
	cert := &certificate{config: mgr.GetConfig()}
	server := webhook.NewServer(webhook.Options{Host: host, Port: port, TLSOpts: []func(*tls.Config){func(c *tls.Config) { c.GetCertificate = cert.get }}})
	server.Register("/mutate", &admission.Webhook{Handler: admission.HandlerFunc(stamp)})
	server.Register("/validate", &admission.Webhook{Handler: admission.HandlerFunc(r.validate)})
	return errors.Join(mgr.Add(cert), mgr.Add(server), mgr.AddReadyzCheck("webhooks", server.StartedChecker()))
}

func stamp(_ context.Context, req admission.Request) admission.Response {
	return admission.Patched("", jsonpatch.NewOperation("add", "/spec", terminal.TerminalSpec{Creator: tty.IdentityOf(req.UserInfo)}))
}

// validate runs after every mutating webhook, so none can leave another creator behind.
func (r *registry) validate(_ context.Context, req admission.Request) admission.Response {
	var t terminal.Terminal
	if err := json.Unmarshal(req.Object.Raw, &t); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if t.Spec.Creator != tty.IdentityOf(req.UserInfo) {
		return admission.Denied("spec.creator: another webhook has changed it")
	}
	if err := r.check(logicalcluster.From(&t), t.Name, t.Spec.Creator); err != nil {
		return admission.Denied(err.Error())
	}
	return admission.Allowed("")
}

// certificate follows the Secret in which the installer keeps the webhooks' key pair.
type certificate struct {
	config  *rest.Config
	current atomic.Pointer[tls.Certificate]
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := c.current.Load(); pair != nil {
		return pair, nil
	}
	return nil, errors.New("the webhooks' certificate has not been read; `souk install terminal` makes it")
}

func (c *certificate) NeedLeaderElection() bool { return false }

func (c *certificate) Start(ctx context.Context) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: paths.SystemNamespace, Name: tty.WebhookSecret}}
	return kcpapi.Follow(ctx, c.config, secret, func(secret *corev1.Secret, _ bool) {
		pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
		if err != nil {
			log.FromContext(ctx).Error(err, "The webhooks' certificate is damaged; run `souk install terminal`")
			return
		}
		c.current.Store(&pair)
	})
}
