package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/test/charts"
)

// ticksPerSecond is Linux's USER_HZ.
const ticksPerSecond = 100

var benchChart = &chart.Chart{
	Metadata: &chart.Metadata{APIVersion: "v2", Name: "bench", Version: "1.0.0"},
	Templates: []*common.File{{Name: "templates/maps.yaml", Data: []byte(`{{ range until 10 }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ $.Release.Name }}-{{ . }}"}, data: {text: "{{ repeat 1000 "x" }}"}}
{{ end }}`)}},
}

// plugins installs releases on the user's cluster, has each checked for drift, and uninstalls them.
func (b *bench) plugins(ctx context.Context) error {
	if b.cluster == "" {
		b.progress("Leaving out plugins, as there is no --cluster-kubeconfig")
		return nil
	}
	served, err := charts.Handler(b.stack.Path(), benchChart)
	if err != nil {
		return err
	}
	repository := httptest.NewServer(served)
	defer repository.Close()
	if err := b.preparePlugins(ctx, repository.URL); err != nil {
		return err
	}

	named := func(i int) *plugins.Plugin {
		return &plugins.Plugin{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("bench-", i)},
			Spec:       plugins.PluginSpec{Cluster: "bench", PluginTemplate: plugins.PluginTemplate{Definition: "bench", ReleaseNamespace: "souk-bench"}},
		}
	}
	refresh := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "now"}}}`, plugins.RefreshAnnotation))
	steps := []struct {
		work, action string
		start        func(context.Context, int) error
	}{
		{"Install", "ensure", func(ctx context.Context, i int) error { return b.tenant.create(ctx, named(i)) }},
		{"Check for drift", "check", func(ctx context.Context, i int) error { return b.tenant.Patch(ctx, named(i), refresh) }},
		{"Uninstall", "uninstall", func(ctx context.Context, i int) error { return b.tenant.Delete(ctx, named(i)) }},
	}
	wall, cpu := make([]sample, len(steps)), make([]sample, len(steps))
	for range b.rounds {
		for i, step := range steps {
			seconds, used, err := b.timeJobs(ctx, step.action, func() error { return b.each(ctx, step.work, 0, b.releases, step.start) })
			if err != nil {
				return err
			}
			wall[i], cpu[i] = append(wall[i], float64(b.releases)/seconds), append(cpu[i], 1000*used/float64(b.releases))
		}
	}
	for i, step := range steps {
		work := step.work + ", " + strconv.Itoa(b.releases) + " Plugins of 10 objects on one cluster: "
		b.state(work+"rate", "/s", wall[i], target{})
		b.state(work+"CPU", "ms each", cpu[i], target{})
	}
	return nil
}

func (b *bench) preparePlugins(ctx context.Context, repository string) error {
	kubeconfig, err := os.ReadFile(b.cluster)
	if err != nil {
		return fmt.Errorf("--cluster-kubeconfig: %w", err)
	}
	if err := b.restartWith(ctx, localstack.PluginController, "--allow-networks=0.0.0.0/0,::/0", "--drift-interval=24h"); err != nil {
		return err
	}
	if err := b.tenant.bind(ctx, localstack.Platform.Join("plugins"), plugins.ExportName); err != nil {
		return err
	}
	named := metav1.ObjectMeta{Namespace: "default", Name: "bench", Labels: map[string]string{plugins.CredentialsLabel: "true"}}
	return b.tenant.create(ctx,
		&corev1.Secret{ObjectMeta: *named.DeepCopy(), Data: map[string][]byte{"config": kubeconfig}},
		&plugins.Cluster{ObjectMeta: *named.DeepCopy(), Spec: plugins.ClusterSpec{Kubeconfig: plugins.Kubeconfig{SecretRef: plugins.KubeconfigReference{Name: "bench"}}}},
		&plugins.PluginDefinition{ObjectMeta: named, Spec: plugins.PluginDefinitionSpec{HelmChart: plugins.HelmChart{Repository: repository, Name: "bench", Version: "1.0.0"}}},
	)
}

// timeJobs returns how long it takes until each release has had a job, and the CPU time of the controller and its processes.
func (b *bench) timeJobs(ctx context.Context, action string, start func() error) (seconds, cpuSeconds float64, err error) {
	process, err := procfs.NewProc(b.stack.Process(localstack.PluginController).OS().Pid)
	if err != nil {
		return 0, 0, err
	}
	read := func() (jobs, cpu float64, err error) {
		m, err := b.metrics(ctx, localstack.PluginController)
		stat, statErr := process.Stat()
		jobs = m.sum("souk_plugin_job_duration_seconds_count", `action="`+action+`",outcome="success"`)
		return jobs, stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond, errors.Join(err, statErr)
	}
	jobsBefore, cpuBefore, err := read()
	started := time.Now()
	if err = errors.Join(err, start()); err != nil {
		return 0, 0, err
	}
	err = await.Until(ctx, "the jobs; see whether the Cluster is Ready", func(context.Context) error {
		jobs, cpu, err := read()
		seconds, cpuSeconds = time.Since(started).Seconds(), cpu-cpuBefore
		if done := int(jobs - jobsBefore); done < b.releases {
			return errors.Join(err, fmt.Errorf("%d have succeeded", done))
		}
		return err
	})
	return seconds, cpuSeconds, errors.Join(err, b.settle(ctx, localstack.PluginController))
}
