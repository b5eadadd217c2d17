package modules

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/pki"
)

// The time between two looks at the certificates, and after one that failed.
const renewalPoll, renewalRetry = time.Hour, 5 * time.Second

// certManagerName on a Secret names its Certificate.
const certManagerName = "cert-manager.io/certificate-name"

var certified = labels.Set{install.CertificateLabel: "true"}

// issuer keeps a serving certificate for each Service that asks for one.
type issuer struct {
	platform *install.Platform
	runtime  *runtimeCluster
	// namespaces are the operator's own. A tenant's chart in another gets no certificate.
	namespaces []string
}

// Start runs in the leader.
func (i issuer) Start(ctx context.Context) error {
	changed, logger := await.NewSignal(), log.FromContext(ctx)
	notice := func(client.Object, bool) { changed.Send() }
	watch := func(run func() error) {
		if err := run(); err != nil {
			logger.Error(err, "Cannot watch the serving certificates")
		}
	}
	go watch(func() error {
		return follow.Object[client.Object](ctx, i.platform.Core.Config, install.AuthoritySecret(), notice)
	})
	for _, namespace := range i.namespaces {
		for _, kind := range []client.Object{&corev1.Service{}, &corev1.Secret{}} {
			go watch(func() error {
				return follow.Kind(ctx, i.runtime.watchConfig, kind, follow.Options{Namespace: namespace, Labels: certified.AsSelector()}, notice)
			})
		}
	}
	for {
		wait := renewalPoll
		if err := i.renewAll(ctx); err != nil && ctx.Err() == nil {
			logger.Error(err, "Cannot issue the serving certificates")
			wait = renewalRetry
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(wait):
		}
	}
}

func (i issuer) renewAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	ca, err := i.platform.Authority(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, namespace := range i.namespaces {
		var services corev1.ServiceList
		errs = append(errs, i.runtime.List(ctx, &services, client.InNamespace(namespace), client.MatchingLabels(certified)))
		for _, service := range services.Items {
			errs = append(errs, i.renew(ctx, ca, &service))
		}
	}
	return errors.Join(errs...)
}

// renew leaves alone a Secret that someone else has made, but for one that cert-manager made for the chart's earlier Certificate.
func (i issuer) renew(ctx context.Context, ca *pki.Authority, service *corev1.Service) error {
	host := service.Name + "." + service.Namespace
	hosts := []string{host, host + ".svc"}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name + "-tls"}, Type: corev1.SecretTypeTLS}
	result, err := controllerutil.CreateOrUpdate(ctx, i.runtime, secret, func() (err error) {
		if secret.UID != "" && !hasLabels(secret, certified) && secret.Annotations[certManagerName] != service.Name {
			return nil
		}
		pair := pki.Pair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}
		if !ca.IsCurrent(pair, hosts, time.Now()) {
			pair, err = ca.Issue(hosts, time.Now())
		}
		secret.Data = map[string][]byte{corev1.TLSCertKey: pair.Cert, corev1.TLSPrivateKeyKey: pair.Key, "ca.crt": ca.Cert}
		secret.Labels = labels.Merge(labels.Merge(secret.Labels, certified), install.PartOfSouk)
		secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID}}
		return err
	})
	if err != nil {
		return fmt.Errorf("write the Secret %s: %w", client.ObjectKeyFromObject(secret), err)
	} else if result != controllerutil.OperationResultNone {
		log.FromContext(ctx).Info("Wrote a serving certificate", "secret", client.ObjectKeyFromObject(secret))
	}
	return nil
}
