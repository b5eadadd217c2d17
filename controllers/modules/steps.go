package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/helm"
	"github.com/souk-project/souk/internal/kit/status"
)

const (
	// stepTimeout bounds each step, apart from Helm's own work in it.
	stepTimeout = 2 * time.Minute
	// forgetAfter is how long a module without a definition is still cleared up after.
	forgetAfter = 2 * time.Minute
)

var errStarting = errors.New("the workload does not answer yet")

// steps are the work on one module.
type steps struct {
	platform *install.Platform
	// runtime is nil if there is no runtime cluster.
	runtime *runtimeCluster
	// standIn answers for the webhooks of modules that are off.
	standIn install.Endpoint
	kcpURL  string
}

func (s *steps) run(ctx context.Context, name string, t target, report func(outcome)) error {
	if t.Defined && t.Definition == nil {
		return nil
	}
	if t.Enabled {
		return s.enable(ctx, t, report)
	}
	if err := errors.Join(s.syncConfigMap(ctx, name, t), s.disable(ctx, name, t)); err != nil {
		return err
	}
	const message = "The module is off."
	report(outcome{installed: status.False(modules.ReasonDisabled, message), ready: status.True(modules.ReasonDisabled, message)})
	return nil
}

// enable writes the ConfigMap before the chart, so that no workload starts without its
// settings, and whatever becomes of the kcp objects, so that their faults hold up no setting.
func (s *steps) enable(ctx context.Context, t target, report func(outcome)) error {
	d := t.Definition
	applying, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := errors.Join(s.syncConfigMap(ctx, d.Name, t), s.platform.Enable(applying, d)); err != nil {
		return err
	}
	spec := ptr.Deref(t.Accepted, modules.ModuleSettingsSpec{})
	chart, message := d.Chart(spec), "The module is on."
	if s.runtime != nil {
		if err := s.deploy(ctx, d, chart); err != nil {
			return err
		}
	}
	switch {
	case chart == nil:
	case s.runtime == nil:
		message += " Its chart is not installed, as there is no runtime cluster."
	default:
		if spec.DevFlags != nil && len(spec.DevFlags.Manifests) > 0 {
			message += " Its chart is the one in spec.devFlags."
		}
		kept, err := s.runtime.helm.Kept(ctx, types.NamespacedName{Namespace: chart.Namespace, Name: d.Name})
		if err != nil {
			return err
		}
		message += helm.DescribeKept(kept)
	}

	on := status.True(modules.ReasonEnabled, "%s", message)
	if chart != nil && s.runtime != nil {
		why, err := s.runtime.checkHealth(ctx, types.NamespacedName{Namespace: chart.Namespace, Name: d.Name})
		if why != nil {
			report(outcome{installed: on, ready: *why})
		}
		if why != nil || err != nil {
			return err
		}
	}
	err := s.awaitStart(ctx, d, func() {
		report(outcome{installed: on, ready: status.False(modules.ReasonStarting, "The module's workload is starting; not all of its startupURLs answer yet.")})
	})
	if err == nil {
		report(uniformly(on))
	}
	return err
}

// deploy makes a chart, or none, the module's only release.
func (s *steps) deploy(ctx context.Context, d *module.Definition, chart *modules.Chart) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	labels := s.platform.Labels(d.Name)
	if chart == nil {
		return s.runtime.remove(ctx, labels, "")
	}
	// A null stays, as it deletes one of the chart's own values.
	var values map[string]any
	if chart.Values != nil {
		if err := json.Unmarshal(chart.Values.Raw, &values); err != nil {
			return fmt.Errorf("spec.chart.values: %w", err)
		}
	}
	// Another build of a built-in chart needs them too.
	if own := d.Spec.Chart; own != nil && helm.Source(own.ChartSource).IsBuiltIn() {
		values = loader.MergeMaps(helm.Source(own.ChartSource).OwnValues(s.runtime.builtInValues), values)
	}
	files, err := s.platform.Kubeconfigs(ctx, d, s.kcpURL)
	if err != nil {
		return err
	}
	// A workload there finds its ConfigMap beside it.
	delete(files, install.SettingsKubeconfig(d.Name))
	// A release in an earlier namespace goes first, as it owns the chart's cluster-scoped objects.
	if err := s.runtime.remove(ctx, labels, chart.Namespace); err != nil {
		return err
	}
	return s.runtime.install(ctx, files, helm.Release{
		NamespacedName: types.NamespacedName{Namespace: chart.Namespace, Name: d.Name},
		Labels:         labels, Source: helm.Source(chart.ChartSource), Values: values,
	})
}

// awaitStart returns at once for a module that has answered since it was switched on.
func (s *steps) awaitStart(ctx context.Context, d *module.Definition, waiting func()) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	states, err := s.platform.States(ctx)
	if err != nil || states[d.Name] == install.On {
		return err
	}
	for _, url := range d.Spec.StartupURLs {
		err := wait.PollUntilContextCancel(ctx, minRetry, true, func(ctx context.Context) (bool, error) {
			up := await.Probe(ctx, http.DefaultClient, url, 5*time.Second) == nil
			if !up {
				waiting()
			}
			return up, nil
		})
		if err != nil {
			return errStarting
		}
	}
	return s.platform.Started(ctx, d.Name)
}

// disable first stops new use, then the workload, and only then clears what that would have restored.
func (s *steps) disable(ctx context.Context, name string, t target) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	record, err := s.platform.Withdraw(ctx, name, t.Definition, s.standIn, standInPath+name)
	if record == nil {
		return err
	}
	var removal error
	labels := s.platform.Labels(name)
	if s.runtime != nil {
		// A runtime cluster that is down holds up no tenant's deletion.
		removal = s.runtime.remove(ctx, labels, "")
	}
	if err := cmp.Or(removal, s.platform.ClearOrphans(ctx, *record)); err != nil {
		return err
	}
	if s.runtime != nil {
		if err := s.runtime.clear(ctx, labels, record.Cleanup); err != nil {
			return err
		}
	}
	if !t.Defined && time.Since(t.since) > forgetAfter {
		return s.platform.Forget(ctx, name)
	}
	return nil
}
