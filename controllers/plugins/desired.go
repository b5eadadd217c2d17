package plugins

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/plugins/plugin"
)

// desired is what an instance's release should be. If there is an error, the release stays at its last good revision.
type desired struct {
	definition *plugin.Definition
	values     *plugin.Values
	// repository is the Secret of a private one.
	repository *plugins.SecretKeyReference
	exemptions []plugins.DriftExemption
	// content stands for the chart and the values. digest also changes when the user asks for a new look.
	content, digest string
	err             error
}

// desiredOf checks an instance against its definition, or passes on why it has none.
func (p *pass) desiredOf(ctx context.Context, obj client.Object, s *plugins.Status, given []plugins.OptionValue, d *plugin.Definition, err error) desired {
	if err != nil {
		return desired{err: err}
	}
	w := desired{definition: d}
	if w.values, err = d.Resolve(given, obj.GetNamespace()); err != nil {
		return desired{err: problemf(plugins.ReasonInvalidOptions, "%v", err)}
	}
	inputs := []any{given, d.HelmChart, d.Options}
	use := func(field string, ref plugins.SecretKeyReference) {
		if err == nil && !lacksSecret(obj, s) {
			p.fetchIfUncached(ctx, ref)
		}
		version, unusable := p.secretVersion(field, ref)
		if obj.GetNamespace() != "" {
			unusable = cmp.Or(unusable, p.checkUnreserved(field, ref))
		}
		inputs, err = append(inputs, version), cmp.Or(err, unusable)
	}
	for _, secret := range w.values.Secrets {
		use(secret.Field(), secret.SecretKeyReference)
	}
	if ref := d.HelmChart.SecretRef; ref != nil {
		w.repository = &plugins.SecretKeyReference{Namespace: obj.GetNamespace(), Name: ref.Name}
		use(repositoryField, *w.repository)
	}
	if err != nil {
		return desired{err: err}
	}
	w.content = plugin.Digest(inputs...)
	w.digest = plugin.Digest(obj.GetUID(), obj.GetGeneration(), obj.GetAnnotations()[plugins.RefreshAnnotation], d.Version, w.content)
	return w
}
