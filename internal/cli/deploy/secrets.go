package deploy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/kubeconfig"
)

const adminSecret, proxyCASecret = "souk-admin-kubeconfig", "souk-front-proxy-ca" //nolint:gosec // They are names.

func isSouks(secret *corev1.Secret) bool {
	return secret.Labels[install.ManagedByLabel] == install.Installer || secret.Labels[install.CertificateLabel] != ""
}

// secret returns nil for one that is missing.
func (p *Plan) secret(ctx context.Context, key types.NamespacedName) (*corev1.Secret, error) {
	if p.cluster == nil {
		return p.exportedSecret(key), nil
	}
	secret := &corev1.Secret{}
	if err := p.cluster.Get(ctx, key, secret); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the Secret %s: %w", key, err)
	}
	return secret, nil
}

// settleSecrets leaves to the operator each Secret that the values name, or that someone else has made.
func (p *Plan) settleSecrets(ctx context.Context) error {
	var errs []error
	// If there is no platform workspace yet, this is empty, and so no Secret is of it.
	platform, err := kcpclient.Route(ctx, p.KCP, p.Platform)
	if err != nil && !kcpclient.IsAbsent(err) {
		return fmt.Errorf("--kubeconfig: %w", err)
	}
	claim := func(value, name string) (own string, _ *corev1.Secret) {
		key := types.NamespacedName{Namespace: p.Release.Namespace, Name: name}
		secret, err := p.secret(ctx, key)
		if errs = append(errs, err); cmp.Or(p.values.text(value), name) != name || (secret != nil && !isSouks(secret)) {
			return "", nil
		}
		if secret != nil && cmp.Or(secret.Labels[modules.PlatformLabel], platform.String()) != platform.String() {
			errs = append(errs, fmt.Errorf("--kubeconfig: the Secret %s is for another kcp or platform workspace; check your context, or delete that Secret to move the release", key))
			// Its credentials must not be tried at this one.
			return "", nil
		}
		return name, secret
	}
	p.kubeconfigs, _ = claim("kubeconfigSecret", install.KubeconfigSecret(p.Release.Name))
	if p.values.hasModuleController() {
		var stored *corev1.Secret
		if p.admin, stored = claim("moduleController.adminKubeconfigSecret", adminSecret); p.admin != "" {
			errs = append(errs, p.chooseAdmin(ctx, stored))
		}
		if own, _ := claim("virtualWorkspace.tlsSecret", install.MarketplaceVirtualWorkspace+"-tls"); own != "" && p.values.get("tls.selfIssued") == nil && !p.values.hasIssuer() {
			p.values.set("tls.selfIssued", true)
		}
	}
	return errors.Join(append(errs, p.settleProxyCA(ctx))...)
}

// settleProxyCA has a Secret that is beside all of Souk's pods mounted as it is, so that its renewals count. Of any other, only the certificate is copied.
func (p *Plan) settleProxyCA(ctx context.Context) error {
	flag := "--front-proxy-ca"
	switch source := p.FrontProxyCASecret; {
	case source.Namespace == p.Release.Namespace && (source.Namespace == modules.DefaultNamespace || !p.values.servesModules()):
		p.values.set("frontProxy.clientCASecret", source.Name)
		return nil
	case source.Name != "":
		flag += "-secret"
		secret, err := p.secret(ctx, source)
		if err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		} else if secret == nil {
			return fmt.Errorf("%s: found no Secret %s to copy; correct the name, or pass the certificate with --front-proxy-ca", flag, source)
		}
		p.FrontProxyCA = secret.Data[corev1.TLSCertKey]
	case p.FrontProxyCA == nil:
		return nil
	}
	certs, err := cert.ParseCertsPEM(p.FrontProxyCA)
	if err == nil {
		// This drops a key that the file may also hold.
		p.FrontProxyCA, err = cert.EncodeCertificates(certs...)
	}
	if err != nil {
		return fmt.Errorf("%s: it must hold a certificate in PEM format: %w", flag, err)
	}
	p.values.set("frontProxy.clientCASecret", proxyCASecret)
	p.values.set("frontProxy.clientCAKey", corev1.TLSCertKey)
	return nil
}

// secrets returns those to write. It puts their checksums on the pods that read a kubeconfig only at their start.
func (p *Plan) secrets(ctx context.Context, platform *install.Platform) (all []*corev1.Secret, _ error) {
	add := func(name string, data map[string][]byte, readers ...string) {
		all = append(all, &corev1.Secret{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
			ObjectMeta: metav1.ObjectMeta{Namespace: p.Release.Namespace, Name: name, Labels: platform.InstallerLabels()}, Data: data,
		})
		for _, part := range readers {
			p.values.set(part+".podAnnotations.checksum/kubeconfig", checksum(fmt.Append(nil, data)))
		}
	}
	files, err := platform.Core.CoreKubeconfigs(ctx, p.KCPURL)
	if err != nil {
		return nil, err
	}
	if p.kubeconfigs != "" {
		add(p.kubeconfigs, files.SecretData(), "controller", "virtualWorkspace")
	} else {
		p.warnOfOldTokens(ctx, files)
	}
	if p.credentials != nil {
		file, err := platform.KubeconfigAs(p.KCPURL, "admin", p.credentials.user)
		if err != nil {
			return nil, err
		}
		add(p.admin, map[string][]byte{"kubeconfig": file}, "moduleController")
	}
	if p.FrontProxyCA != nil {
		add(proxyCASecret, map[string][]byte{corev1.TLSCertKey: p.FrontProxyCA})
		if p.Release.Namespace != modules.DefaultNamespace && p.values.servesModules() {
			add(proxyCASecret, map[string][]byte{corev1.TLSCertKey: p.FrontProxyCA})
			all[len(all)-1].Namespace = modules.DefaultNamespace
		}
	}
	return all, nil
}

// warnOfOldTokens looks into the operator's own Secret, which a rotated token does not reach.
func (p *Plan) warnOfOldTokens(ctx context.Context, files install.Kubeconfigs) {
	key := types.NamespacedName{Namespace: p.Release.Namespace, Name: cmp.Or(p.values.text("kubeconfigSecret"), install.KubeconfigSecret(p.Release.Name))}
	secret, _ := p.secret(ctx, key)
	for _, binary := range []string{install.MarketplaceController, install.MarketplaceVirtualWorkspace} {
		current, err := kubeconfig.Parse(files[binary], "")
		if err == nil && secret != nil && !bytes.Contains(secret.Data[install.KubeconfigPath("", binary)], []byte(current.BearerToken)) {
			p.Progress(fmt.Sprintf("Warning: your Secret %s lacks the current token of %s. Update it with the files of --kubeconfig-dir and restart the pods, or delete it and run this again", key, binary))
		}
	}
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback())
}
