package plugins

import (
	"context"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/guard"
	"github.com/souk-project/souk/internal/kit/kubeconfig"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/plugins/plugin"
)

const (
	kubeconfigField       = "spec.kubeconfig.secretRef"
	probesPerOrganization = 32
)

// connection is a kubeconfig that has passed a probe. Jobs get no other, so a cluster that is down takes up no slot.
type connection struct {
	kubeconfig []byte
	context    string
	// input is the probe's.
	input             string
	kubernetesVersion string
}

func probeKey(c *plugins.Cluster) string { return string(c.UID) }

func secretOf(c *plugins.Cluster) plugins.SecretKeyReference {
	ref := c.Spec.Kubeconfig.SecretRef
	return plugins.SecretKeyReference{Namespace: c.Namespace, Name: ref.Name, Key: ref.Key}
}

func orphans(obj client.Object) bool { return obj.GetAnnotations()[plugins.OrphanAnnotation] == "true" }

func (p *pass) syncCluster(ctx context.Context, old *plugins.Cluster) error {
	found := p.reach(ctx, old)
	p.reached[keyOf(old.Namespace, old.Name)] = found
	var users []string
	for _, user := range p.plugins {
		if user.Namespace == old.Namespace && user.Spec.Cluster == old.Name {
			users = append(users, "the Plugin "+user.Name)
		}
	}

	next := old.DeepCopy()
	switch s := &next.Status.Status; {
	case isDeleted(old) && len(users) > 0:
		report(s, old.Generation, problemf(plugins.ReasonInUse, "its deletion waits for that of %s; to leave their releases where they are, annotate it with %s=true", listed(users), plugins.OrphanAnnotation))
	case found == nil:
	case found.err != nil:
		report(s, old.Generation, found.err)
	default:
		next.Status.KubernetesVersion = found.value.kubernetesVersion
		declare(s, old.Generation, status.True(plugins.ReasonReachable, "The cluster answers, and accepts the credentials."))
	}
	return p.save(ctx, old, next, len(users) > 0 && !orphans(old))
}

// reach returns nil until a probe has told.
func (p *pass) reach(ctx context.Context, c *plugins.Cluster) *result[connection] {
	version, err := p.secretVersion(kubeconfigField, secretOf(c))
	if err != nil {
		// What it last had may yet serve to uninstall.
		p.probes.recall(p.cluster, probeKey(c))
		return &result[connection]{err: err}
	}
	settings := p.settings()
	input := plugin.Digest(c.Spec, version, c.Annotations[plugins.RefreshAnnotation], settings.AllowedNetworks, p.central.known().uid)
	r, cluster := p.reconciler, p.cluster
	return p.probes.poll(ctx, cluster, work[connection]{
		key: probeKey(c), input: input, interval: min(probeInterval, settings.DriftInterval),
		shares: []share{{"probes " + p.organization.cluster.String(), probesPerOrganization}},
		run: func(ctx context.Context, _ bool) (connection, error) {
			found, err := r.probe(ctx, cluster, c, settings.AllowedNetworks)
			found.input = input
			return found, err
		},
	})
}

func (r *reconciler) probe(ctx context.Context, cluster logicalcluster.Name, c *plugins.Cluster, allowed guard.Networks) (connection, error) {
	data, err := r.readSecret(ctx, cluster, kubeconfigField, secretOf(c))
	if err != nil {
		return connection{}, err
	}
	config, err := kubeconfig.Parse(data, c.Spec.Kubeconfig.Context)
	if err != nil {
		return connection{}, problemf(plugins.ReasonSecretUnusable, "the kubeconfig in the Secret %s is refused: %v", secretOf(c).Name, err)
	}
	allowed.Confine(config, probeTimeout)
	id, err := identify(ctx, config)
	if err != nil {
		return connection{}, problemf(plugins.ReasonUnreachable, "the cluster cannot be used: %v", err)
	} else if id.is(r.central.known()) {
		return connection{}, problemf(plugins.ReasonCentralCluster, "the kubeconfig leads to the platform's runtime cluster, which runs only AdminPlugins; name a cluster of your own")
	}
	return connection{kubeconfig: data, context: c.Spec.Kubeconfig.Context, kubernetesVersion: id.version}, nil
}
