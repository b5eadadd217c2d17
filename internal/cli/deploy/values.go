package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/helm"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/version"
)

// values are the core chart's. A path has dots between its keys.
type values map[string]any

func (v values) get(path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(v, strings.Split(path, ".")...)
	return value
}

func (v values) text(path string) string {
	text, _ := v.get(path).(string)
	return text
}

// set leaves a parent that is no map as it is, for the chart's schema to refuse.
func (v values) set(path string, value any) {
	_ = unstructured.SetNestedField(v, value, strings.Split(path, ".")...)
}

func (v values) hasIssuer() bool {
	issuer, _ := v.get("tls.issuerRef").(map[string]any)
	return len(issuer) > 0
}

func (v values) issuesCertificates() bool { return v.get("tls.selfIssued") == true && !v.hasIssuer() }

// signerChecksum is on the pods that serve the front-proxy.
const signerChecksum = "virtualWorkspace.podAnnotations.checksum/ca"

// signer tells apart those who may issue the certificates.
func (v values) signer() string {
	switch {
	case v.hasIssuer():
		return fmt.Sprint(v.get("tls.issuerRef"))
	case v.issuesCertificates():
		return "Souk " + v.text(signerChecksum)
	}
	return "the operator"
}

// markSigner takes Souk's CA, if that signs. A change restarts the pods, so that no open connection hides that the front-proxy does not trust them.
func (v values) markSigner(ca []byte) {
	switch {
	case v.hasIssuer():
		v.set(signerChecksum, checksum([]byte(v.signer())))
	case v.issuesCertificates():
		v.set(signerChecksum, checksum(ca))
	default:
		unstructured.RemoveNestedField(v, strings.Split(signerChecksum, ".")...)
	}
}

func (v values) hasModuleController() bool { return v.get("moduleController.enabled") != false }

func (v values) terminalNamespace() string {
	return cmp.Or(v.text("moduleController.chartValues.terminal.namespace"), "terminal-sessions")
}

// servesModules reports whether the module controller may work in the namespace of the built-in modules.
func (v values) servesModules() bool {
	namespaces, isSet := v.get("moduleController.namespaces").([]any)
	return v.hasModuleController() && (!isSet || slices.Contains(namespaces, any(modules.DefaultNamespace)) || v.get("moduleController.clusterAdmin") == true)
}

// settle works out the values, and which Secrets are Souk's to write.
func (p *Plan) settle(ctx context.Context) error {
	earlier, err := p.earlierValues(ctx)
	if err != nil {
		return err
	}
	hadIssuer := earlier.hasIssuer()
	for _, path := range p.Unset {
		unstructured.RemoveNestedField(earlier, strings.Split(path, ".")...)
	}
	p.values = loader.MergeMaps(earlier, p.Values)
	if hadIssuer && !p.values.hasIssuer() && p.values.hasModuleController() && p.values.get("tls.selfIssued") == nil {
		// cert-manager leaves its Secrets behind, and someone must go on renewing them.
		p.values.set("tls.selfIssued", true)
	}
	if err := p.settleImage(); err != nil {
		return err
	}
	if given := p.values.text("moduleController.platformWorkspace"); given != "" && given != p.Platform.String() {
		return fmt.Errorf("--platform-workspace: the value moduleController.platformWorkspace is %s; pass the same here", given)
	}
	p.values.set("moduleController.platformWorkspace", p.Platform.String())
	if err := p.settleSecrets(ctx); err != nil {
		return err
	}

	// The URL is kept among the values, so that a later run from another place does not change it.
	p.KCPURL = cmp.Or(p.KCPURL, p.values.text("moduleController.kcpURL"))
	if p.KCPURL == "" && p.kubeconfigs != "" {
		if p.KCPURL, _ = kcpclient.SplitHost(p.KCP.Host); isLoopback(p.KCPURL) {
			return fmt.Errorf("--kcp-url: pods cannot reach kcp at %s; give the URL at which they can", p.KCPURL)
		}
	}
	if p.KCPURL != "" {
		p.values.set("moduleController.kcpURL", p.KCPURL)
	}
	if p.objects, err = render(p.release()); err != nil {
		return fmt.Errorf("--values, --set: %w", err)
	}
	return nil
}

// lastRevision returns nil if there is no earlier release or export.
func (p *Plan) lastRevision(ctx context.Context) (*helm.Revision, error) {
	if p.cluster == nil {
		return p.readExport()
	}
	last, err := helm.Cluster{Config: p.Cluster}.Current(ctx, p.Release)
	if err != nil {
		return nil, fmt.Errorf("--runtime-kubeconfig: %w", err)
	}
	return last, nil
}

func (p *Plan) earlierValues(ctx context.Context) (values, error) {
	earlier, err := p.lastRevision(ctx)
	if p.isFirst = earlier == nil; p.isFirst {
		return nil, err
	}
	kept := values(earlier.Values)
	p.earlierSigner = kept.signer()
	switch platform := cmp.Or(kept.text("moduleController.platformWorkspace"), install.DefaultPlatform); {
	case earlier.Chart != coreChart:
		return nil, fmt.Errorf("--release: %s is a release of the chart %s; choose another name", p.Release, earlier.Chart)
	case platform != p.Platform.String():
		return nil, fmt.Errorf("--platform-workspace: %s serves %s; pass that, or choose another --release-namespace", p.Release, platform)
	case p.ResetValues:
		p.isFirst = true
		return nil, nil
	case earlier.AppVersion != version.String():
		// This version's chart must not run another version's image.
		unstructured.RemoveNestedField(kept, "image", "tag")
	}
	return kept, nil
}

func (p *Plan) settleImage() error {
	if p.Image == "" {
		if p.isFirst && p.values.text("image.repository") == "" {
			return errors.New("--image: name the image that you have pushed with `make images`, such as registry.example.com/souk")
		}
		return nil
	}
	parsed, err := reference.Parse(p.Image)
	named, isNamed := parsed.(reference.Named)
	if _, isDigest := parsed.(reference.Digested); err != nil || !isNamed || isDigest {
		return fmt.Errorf("--image: %q is not of the form REPOSITORY or REPOSITORY:TAG", p.Image)
	}
	p.values.set("image.repository", named.Name())
	if tagged, hasTag := parsed.(reference.Tagged); hasTag {
		p.values.set("image.tag", tagged.Tag())
	}
	return nil
}
