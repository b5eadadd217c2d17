package plugins

import (
	"context"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/helm"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/plugins/plugin"
	"github.com/souk-project/souk/internal/plugins/sandbox"
)

// The labels by which a release names its instance. One that is made anew under the same name takes the release over.
const (
	workspaceLabel = plugins.GroupName + "/workspace"
	namespaceLabel = plugins.GroupName + "/namespace"
	nameLabel      = plugins.GroupName + "/name"
)

const (
	jobsPerCluster = 2
	// maxChecks is how many releases are compared with their snapshots at once.
	maxChecks = 32
)

var (
	jobSeconds = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name: "souk_plugin_job_duration_seconds", Help: "Helm jobs, and checks that needed none, by action and outcome.", Buckets: prometheus.ExponentialBuckets(0.1, 3, 9),
	}, []string{"action", "outcome"})
	repairs = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "souk_plugin_repaired_objects_total", Help: "Objects of releases that had drifted, and were restored.",
	})
)

// target is where a release goes.
type target struct {
	workspace logicalcluster.Name
	release   types.NamespacedName
	owner     map[string]string
	// shares are those of its jobs, and checkShares those of its checks without one.
	shares, checkShares []share
	// version changes with the credentials.
	version string
	// open adds those to a job. It returns false if there turns out to be nothing to do.
	open func(context.Context, *sandbox.Job) (bool, error)
	// failed, if set, hears of each failed job.
	failed func()
}

// sharesOf lets one job at a time work on a release, and leaves no cluster and no organization all of the slots.
func (r *reconciler) sharesOf(organization logicalcluster.Name, cluster string, release types.NamespacedName) []share {
	return []share{
		{"release " + cluster + " " + release.String(), 1},
		{"cluster " + cluster, jobsPerCluster},
		// All workspaces outside organizations count as one.
		{"organization " + organization.String(), (r.maxJobs + 3) / 4},
		{"all", r.maxJobs},
	}
}

func checkSharesOf(organization logicalcluster.Name, cluster string) []share {
	return []share{{"checks at " + cluster, jobsPerCluster}, {"checks of " + organization.String(), maxChecks / 4}, {"checks", maxChecks}}
}

func (s target) work(obj client.Object, settings Settings) work[releaseState] {
	return work[releaseState]{
		key:    status.KindOf(obj) + " " + keyOf(obj.GetNamespace(), obj.GetName()),
		input:  plugin.Digest(s.version, settings.limits()),
		shares: s.shares, checkShares: s.checkShares, interval: settings.DriftInterval,
	}
}

func sourceOf(chart plugins.HelmChart) helm.Source {
	if strings.HasPrefix(chart.Repository, "oci://") {
		return helm.Source{URI: strings.TrimRight(chart.Repository, "/") + "/" + chart.Name, Version: chart.Version, PlainHTTP: chart.PlainHTTP}
	}
	return helm.Source{URI: chart.Repository, Name: chart.Name, Version: chart.Version}
}

// ensure reads the desired state's Secrets, which nothing keeps beyond the job.
func (r *reconciler) ensure(ctx context.Context, at target, w desired, release helm.Release) (helm.Deployed, error) {
	job := sandbox.Job{Action: sandbox.Ensure, Release: release}
	var err error
	job.Secrets, err = r.readValues(ctx, at.workspace, w.values)
	if err == nil && w.repository != nil {
		job.Credentials, job.CA, err = r.readRepository(ctx, at.workspace, *w.repository)
	}
	if err != nil {
		deployed, _ := r.runJob(ctx, at, sandbox.Job{Action: sandbox.Repair, Release: release})
		return deployed, err
	}
	job.Release.Source, job.Release.Values, job.Release.Attempt = sourceOf(w.definition.HelmChart), w.values.Tree(job.Secrets), w.digest
	return r.runJob(ctx, at, job)
}

// holds compares a release with its snapshot, in this process.
func holds(ctx context.Context, at target, snapshot *helm.Snapshot) bool {
	started, job := time.Now(), sandbox.Job{Action: sandbox.Repair}
	needed, err := at.open(ctx, &job)
	if !needed || err != nil {
		return false
	}
	config, err := job.Config()
	if err != nil || !snapshot.Holds(ctx, config) {
		return false
	}
	jobSeconds.WithLabelValues("check", "success").Observe(time.Since(started).Seconds())
	return true
}

func (r *reconciler) runJob(ctx context.Context, at target, job sandbox.Job) (deployed helm.Deployed, err error) {
	started, outcome := time.Now(), "success"
	job.Release.NamespacedName, job.Release.Labels, job.Release.HealthTimeout = at.release, at.owner, r.settings().HealthTimeout
	needed, err := at.open(ctx, &job)
	if needed && err == nil {
		deployed, err = r.runner.Run(ctx, job, r.settings().limits())
	}

	// The error is for its tenant alone, who reads it in the status.
	logger := log.FromContext(ctx).WithValues("action", job.Action, "release", at.release.String())
	if err != nil {
		outcome = "failure"
		logger.V(1).Info("A Helm job has failed")
		if at.failed != nil {
			at.failed()
		}
	}
	if deployed.Repaired > 0 {
		repairs.Add(float64(deployed.Repaired))
		logger.Info("Restored objects that had drifted", "objects", deployed.Repaired)
	}
	jobSeconds.WithLabelValues(string(job.Action), outcome).Observe(time.Since(started).Seconds())
	return deployed, err
}
