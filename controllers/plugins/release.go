package plugins

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/helm"
	"github.com/souk-project/souk/internal/plugin"
	"github.com/souk-project/souk/internal/sandbox"
	"github.com/souk-project/souk/internal/status"
)

// wish is what an instance's release should be. If there is an error, the release stays at its last good revision.
type wish struct {
	definition *plugin.Definition
	values     *plugin.Values
	digest     string
	err        error
}

// wishOf checks an instance against its definition, or passes on why it has none.
func (p *pass) wishOf(obj client.Object, given []plugins.OptionValue, d *plugin.Definition, err error) wish {
	if err != nil {
		return wish{err: err}
	}
	values, err := d.Resolve(given, obj.GetNamespace())
	if err != nil {
		return wish{err: problemf(plugins.ReasonInvalidOptions, "%v", err)}
	}
	inputs := []any{obj.GetUID(), obj.GetGeneration(), obj.GetAnnotations()[plugins.RefreshAnnotation], d.HelmChart, d.Options, d.Version}
	for _, secret := range values.Secrets {
		version, err := p.secretVersion(secret.Field(), secret.SecretKeyReference)
		if obj.GetNamespace() != "" {
			err = cmp.Or(err, p.checkUnreserved(secret.Field(), secret.SecretKeyReference))
		}
		if err != nil {
			return wish{err: err}
		}
		inputs = append(inputs, version)
	}
	return wish{definition: d, values: values, digest: plugin.Digest(inputs...)}
}

// converge brings the release of an instance that has its finalizer to a wish, and reports on it.
func (p *pass) converge(ctx context.Context, obj client.Object, s *plugins.PluginStatus, at site, w wish) {
	job := at.work(obj, p.settings())
	if w.err != nil {
		blocked(obj, s, w.err)
		if s.Release.Revision > 0 {
			job.input, job.unhurried = plugin.Digest(sandbox.Repair, job.input), true
			job.run = func(ctx context.Context, _ bool) (helm.Deployed, error) {
				return p.runJob(ctx, at, sandbox.Job{Action: sandbox.Repair})
			}
			p.jobs.poll(ctx, p.cluster, job)
		}
		return
	}

	job.input = plugin.Digest(w.digest, job.input)
	job.unhurried = s.InputDigest == w.digest && meta.IsStatusConditionTrue(s.Conditions, plugins.ConditionReady)
	job.run = func(ctx context.Context, first bool) (helm.Deployed, error) { return p.ensure(ctx, at, w, first) }
	done := p.jobs.poll(ctx, p.cluster, job)
	switch {
	case done != nil:
		describe(obj, s, w, done)
	case s.InputDigest != w.digest:
		declare(&s.Status, obj.GetGeneration(), status.Unknown(plugins.ReasonInstalling, fmt.Sprintf("Helm is at work on the chart %s %s.", w.definition.HelmChart.Name, w.definition.HelmChart.Version)))
	}
	s.InputDigest = w.digest
}

func blocked(obj client.Object, s *plugins.PluginStatus, err error) {
	report(&s.Status, obj.GetGeneration(), err)
	s.InputDigest = ""
}

func describe(obj client.Object, s *plugins.PluginStatus, w wish, done *result[helm.Deployed]) {
	r := &s.Release
	if done.value.Revision > 0 {
		r.Revision, r.ChartVersion = int32(done.value.Revision), done.value.ChartVersion //nolint:gosec // It is only shown.
	}
	switch {
	case done.err == nil:
		r.Version = w.definition.Version
		declare(&s.Status, obj.GetGeneration(), status.True(plugins.ReasonInstalled, "The release %s is deployed in the namespace %s.", r.Name, r.Namespace))
	case done.value.Revision > 0:
		report(&s.Status, obj.GetGeneration(), fmt.Errorf("%w\nAny upgrade was rolled back, so the release is at its last good state: revision %d, of the chart's version %s", done.err, r.Revision, r.ChartVersion))
	default:
		report(&s.Status, obj.GetGeneration(), done.err)
	}
}

// uninstall returns the result for an instance that is being deleted, once there is one, and reports a wait or a failure.
func (p *pass) uninstall(ctx context.Context, obj client.Object, s *plugins.PluginStatus, at site, advice string) *result[helm.Deployed] {
	job := at.work(obj, p.settings())
	job.input = plugin.Digest(sandbox.Uninstall, obj.GetUID(), obj.GetAnnotations()[plugins.RefreshAnnotation], job.input)
	job.run = func(ctx context.Context, _ bool) (helm.Deployed, error) {
		return p.runJob(ctx, at, sandbox.Job{Action: sandbox.Uninstall})
	}
	done := p.jobs.poll(ctx, p.cluster, job)
	if done == nil {
		declare(&s.Status, obj.GetGeneration(), status.False(plugins.ReasonUninstalling, "Helm is uninstalling the release."))
	} else if done.err != nil {
		report(&s.Status, obj.GetGeneration(), fmt.Errorf("%w\n%s", done.err, advice))
	}
	return done
}
