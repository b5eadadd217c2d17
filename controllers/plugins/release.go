package plugins

import (
	"context"
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/helm"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/plugins/plugin"
	"github.com/souk-project/souk/internal/plugins/sandbox"
)

// releaseState is what the last job has found of a release.
type releaseState struct {
	helm.Deployed
	// content stands for all that the job was asked to bring about.
	content string
	at      time.Time
}

// pace has workloads that are not healthy looked at often at first, and less so the longer nothing changes.
func (f releaseState) pace(now time.Time) time.Duration {
	if f.Health.Trouble == "" || (f.Snapshot == nil && now.After(f.Health.Deadline)) {
		return math.MaxInt64
	}
	wait := max(time.Second, now.Sub(f.at)/10)
	if f.Snapshot == nil {
		// Each look is then a job.
		wait = max(wait, 15*time.Second)
	}
	if left := f.Health.Deadline.Sub(now); left > 0 {
		return min(wait, max(left, time.Second))
	}
	return wait
}

// converge brings the release of an instance that has its finalizer to its desired state, and reports on it.
func (p *pass) converge(ctx context.Context, obj client.Object, s *plugins.PluginStatus, at target, w desired) {
	if w.err != nil {
		blocked(obj, s, w.err)
		if s.Release.Revision > 0 {
			job := p.workOn(obj, s, at, w)
			job.input, job.unhurried = plugin.Digest(sandbox.Repair, w.exemptions, job.input), true
			p.jobs.poll(ctx, p.cluster, job)
		}
		return
	}
	job := p.workOn(obj, s, at, w)
	job.input = plugin.Digest(w.digest, job.input)
	job.unhurried = s.InputDigest == w.digest && meta.IsStatusConditionTrue(s.Conditions, plugins.ConditionReady)
	switch done := p.jobs.poll(ctx, p.cluster, job); {
	case done != nil:
		describe(obj, s, w, done, p.settings().HealthTimeout)
	case s.InputDigest != w.digest:
		announce(obj, s, status.Unknown(plugins.ReasonInstalling, fmt.Sprintf("Helm is applying the chart %s %s.", w.definition.HelmChart.Name, w.definition.HelmChart.Version)))
	}
	s.InputDigest = w.digest
}

// workOn only repairs the release for a desired state that has an error.
func (p *pass) workOn(obj client.Object, s *plugins.PluginStatus, at target, w desired) work[releaseState] {
	r, settings, release := p.reconciler, p.settings(), helm.Release{}
	for _, o := range s.Kept {
		release.Kept = append(release.Kept, helm.Object(o))
	}
	for _, e := range w.exemptions {
		release.Exemptions = append(release.Exemptions, helm.Exemption(e))
	}
	content := func() string { return plugin.Digest(obj.GetUID(), w.content, w.exemptions, settings.HealthTimeout) }
	job := at.work(obj, settings)
	job.run = func(ctx context.Context, first bool) (f releaseState, err error) {
		release.Urgent = first
		if w.err != nil {
			f.Deployed, err = r.runJob(ctx, at, sandbox.Job{Action: sandbox.Repair, Release: release})
		} else {
			f.Deployed, err = r.ensure(ctx, at, w, release)
		}
		f.content, f.at = content(), time.Now()
		return f, err
	}
	job.holds = func(ctx context.Context, last releaseState) bool {
		return last.Snapshot != nil && last.content == content() && holds(ctx, at, last.Snapshot)
	}
	job.pace = releaseState.pace
	return job
}

// uninstall returns the result for an instance that is being deleted, once there is one, and reports a wait or a failure.
func (p *pass) uninstall(ctx context.Context, obj client.Object, s *plugins.PluginStatus, at target, advice string) *result[releaseState] {
	job := at.work(obj, p.settings())
	job.input = plugin.Digest(sandbox.Uninstall, obj.GetUID(), obj.GetAnnotations()[plugins.RefreshAnnotation], job.input)
	job.run = func(ctx context.Context, _ bool) (releaseState, error) {
		_, err := p.runJob(ctx, at, sandbox.Job{Action: sandbox.Uninstall})
		return releaseState{}, err
	}
	done := p.jobs.poll(ctx, p.cluster, job)
	if done == nil {
		announce(obj, s, status.False(plugins.ReasonUninstalling, "Helm is uninstalling the release."))
	} else if done.err != nil {
		announce(obj, s, verdictOf(fmt.Errorf("%w\n%s", done.err, advice)))
	}
	return done
}
