// Package deploy puts the chart souk-core on a Kubernetes cluster, with all that the chart needs there, or renders the same for GitOps.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/helm"
)

const (
	coreChart = "souk-core"
	// callTimeout bounds each call to the cluster, as Helm and discovery take no context.
	callTimeout = 30 * time.Second
	rolloutPoll = 2 * time.Second
)

// Options say what to deploy, and where.
type Options struct {
	install.Options
	// KCP has an admin's credentials.
	KCP *rest.Config
	// Either Cluster or ExportDir is set.
	Cluster   *rest.Config
	ExportDir string
	Release   types.NamespacedName
	// Values go over those of the last installation, less the keys in Unset, or less all with ResetValues.
	Values      map[string]any
	Unset       []string
	ResetValues bool
	// Image is a repository, with or without a tag.
	Image string
	// The CA of the front-proxy's client certificate is either FrontProxyCA, or in FrontProxyCASecret.
	FrontProxyCA       []byte
	FrontProxyCASecret types.NamespacedName
}

// Plan is a deployment whose values are settled. Making one changes nothing.
type Plan struct {
	Options
	// cluster is nil for an export.
	cluster client.Client
	// isFirst says that no values of an earlier release or export count.
	isFirst bool
	values  values
	// earlierSigner is that of the last installation, if there is one.
	earlierSigner string
	// kubeconfigs and admin name the Secrets that Souk writes. Each is empty if that is the operator's own.
	kubeconfigs, admin string
	// credentials go into the second, which stays as it is if they are nil. credentialsErr says why none are fit for it.
	credentials    *credentials
	credentialsErr error
	// objects are the chart's, before Run has added its checksums to the values.
	objects []*unstructured.Unstructured
}

// NewPlan reads the last installation.
func NewPlan(ctx context.Context, opts Options) (*Plan, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	p := &Plan{Options: opts}
	if opts.Cluster != nil {
		p.Cluster = rest.CopyConfig(opts.Cluster)
		p.Cluster.Timeout = callTimeout
		var err error
		if p.cluster, err = client.New(p.Cluster, client.Options{Scheme: scheme.Scheme}); err != nil {
			return nil, fmt.Errorf("--runtime-kubeconfig: %w", err)
		}
	}
	return p, p.settle(ctx)
}

func (p *Plan) release() helm.Release {
	return helm.Release{NamespacedName: p.Release, Source: helm.Source{URI: "builtin://" + coreChart}, Values: p.values, Urgent: true, Reapply: true}
}

// Run installs the core in kcp, and then deploys or exports the chart. It returns what the front-proxy needs.
func (p *Plan) Run(ctx context.Context) (*FrontProxy, error) {
	if err := install.Core(ctx, p.KCP, p.Options.Options); err != nil {
		return nil, err
	}
	platform, err := install.OpenPlatform(ctx, p.KCP, p.Platform)
	if err != nil {
		return nil, err
	}
	secrets, err := p.secrets(ctx, platform)
	if err != nil {
		return nil, err
	}
	proxy := &FrontProxy{Namespace: p.Release.Namespace}
	if p.values.issuesCertificates() {
		ca, err := platform.Authority(ctx)
		if err != nil {
			return nil, err
		}
		proxy.CA = ca.Cert
	}
	p.values.markSigner(proxy.CA)
	proxy.NewSigner = p.earlierSigner != "" && p.earlierSigner != p.values.signer()
	if p.cluster == nil {
		return proxy, p.export(secrets, proxy)
	}
	if err := p.apply(ctx, secrets); err != nil {
		return nil, err
	}
	return proxy, p.awaitRollout(ctx)
}

// newNamespace returns a namespace as Souk makes it.
func newNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Merge(install.PartOfSouk, labels.Set{"pod-security.kubernetes.io/enforce": "restricted"})},
	}
}

func (p *Plan) apply(ctx context.Context, secrets []*corev1.Secret) error {
	if err := p.ensureNamespace(ctx, p.Release.Namespace); err != nil {
		return err
	}
	for _, wanted := range secrets {
		if err := p.ensureNamespace(ctx, wanted.Namespace); err != nil {
			return err
		}
		p.Progress("Writing the Secret " + client.ObjectKeyFromObject(wanted).String())
		secret := wanted.DeepCopy()
		_, err := controllerutil.CreateOrUpdate(ctx, p.cluster, secret, func() error {
			if !isSouks(secret) {
				return errors.New("it exists, and is someone else's")
			}
			maps.Copy(secret.Labels, wanted.Labels)
			secret.Data = wanted.Data
			return nil
		})
		if err != nil {
			return fmt.Errorf("write the Secret %s: %w", client.ObjectKeyFromObject(secret), err)
		}
	}
	p.Progress("Applying the Helm release " + p.Release.String())
	helm.ActAsCommand()
	return helm.Cluster{Config: p.Cluster, Fetch: helm.Fetcher{}.Fetch}.Ensure(ctx, p.release())
}

func (p *Plan) ensureNamespace(ctx context.Context, name string) error {
	live, err := p.namespace(ctx, name)
	if err != nil || live.UID != "" {
		return err
	}
	p.Progress("Making the namespace " + name)
	if err := p.cluster.Create(ctx, live); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("make the namespace %s: %w", name, err)
	}
	return nil
}

// namespace returns one that is missing as Souk would make it.
func (p *Plan) namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	live := &corev1.Namespace{}
	if err := p.cluster.Get(ctx, client.ObjectKey{Name: name}, live); err != nil {
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read the namespace %s: %w", name, err)
		}
		return newNamespace(name), nil
	}
	return live, nil
}

// awaitRollout tells each new reason for which it waits. An API server that is away for a moment is one of those.
func (p *Plan) awaitRollout(ctx context.Context) error {
	for reason := ""; ; {
		health, err := helm.Cluster{Config: p.Cluster}.Examine(ctx, p.Release, 0)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			reason = err.Error()
		case health.Trouble == "":
			return nil
		case health.Failed:
			return fmt.Errorf("the core's workloads have failed; correct the cause, and run the same command again:\n%s", health.Trouble)
		default:
			for next := range strings.SplitSeq(health.Trouble, "\n") {
				if !strings.Contains(reason, next) {
					p.Progress("Waiting for the " + next)
				}
			}
			reason = health.Trouble
		}
		if !await.Sleep(ctx, rolloutPoll) {
			return fmt.Errorf("the core's workloads are not ready, and %w:\n%s", context.Cause(ctx), reason)
		}
	}
}
