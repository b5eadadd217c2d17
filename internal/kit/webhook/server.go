// Package webhook serves admission webhooks, with a certificate that is kept in kcp.
package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
)

// AddAddressFlag adds the flag whose value Add takes.
func AddAddressFlag(flags *pflag.FlagSet, address *string) {
	flags.StringVar(address, "webhook-bind-address", ":9443", "Address of the admission webhooks.")
}

// Add serves handlers, by their patterns, in every replica. The Secret is in the manager's workspace.
func Add(mgr manager.Manager, address, secret string, handlers map[string]http.Handler) error {
	host, portText, err := net.SplitHostPort(address)
	port, _ := strconv.Atoi(portText)
	if err != nil || port < 1 {
		return fmt.Errorf("--webhook-bind-address: %q is not of the form HOST:PORT", address)
	}
	cert := &certificate{config: mgr.GetConfig(), secret: secret}
	server := webhook.NewServer(webhook.Options{Host: host, Port: port, TLSOpts: []func(*tls.Config){func(c *tls.Config) { c.GetCertificate = cert.get }}})
	for pattern, handler := range handlers {
		server.Register(pattern, handler)
	}
	return errors.Join(mgr.Add(service.InEveryReplica(cert.follow)), mgr.Add(server), mgr.AddReadyzCheck("webhooks", server.StartedChecker()))
}

// certificate follows the Secret that holds the key pair.
type certificate struct {
	config  *rest.Config
	secret  string
	current atomic.Pointer[tls.Certificate]
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := c.current.Load(); pair != nil {
		return pair, nil
	}
	return nil, fmt.Errorf("the webhooks' certificate has not been read from the Secret %s", c.secret)
}

func (c *certificate) follow(ctx context.Context) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: kcpclient.SystemNamespace, Name: c.secret}}
	return follow.Object(ctx, c.config, secret, func(secret *corev1.Secret, _ bool) {
		pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
		if err != nil {
			log.FromContext(ctx).Error(err, "The webhooks' certificate is damaged, so the last one stays in use", "secret", c.secret)
			return
		}
		c.current.Store(&pair)
	})
}
