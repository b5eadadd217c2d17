package localstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/ui/authors"
)

// ModuleController is the name of the module controller's binary.
const ModuleController = "module-controller-manager"

// localModule is a built-in module whose workload runs here as processes, and not from a chart.
type localModule struct {
	// isUI has it off in a stack that is API-only.
	isUI bool
	// byDefault has it on in a stack that is not API-only.
	byDefault bool
	// missing, if set, says why this build cannot run it.
	missing func() error
	// processes are the names of those that start leaves running, and health their ports.
	processes []string
	health    []port
	webhooks  port
	start     func(*Stack, context.Context) error
}

func (m localModule) check() error {
	if m.missing == nil {
		return nil
	}
	return m.missing()
}

var (
	localModules = map[string]localModule{"ui": uiModule, "terminal": terminalModule, Portal: portalModule, "lookup": lookupModule, "plugins": pluginsModule}
	// startOrder has each module after those that it requires.
	startOrder = []string{"ui", "terminal", Portal, "lookup", "plugins"}
)

// adjust points a built-in definition at this stack.
func (s *Stack) adjust(d *modules.ModuleDefinition) {
	local := localModules[d.Name]
	d.Spec.EnabledByDefault, d.Spec.Chart, d.Spec.StartupURLs = local.byDefault && !s.opts.APIOnly && local.check() == nil, nil, nil
	for _, p := range local.health {
		d.Spec.StartupURLs = append(d.Spec.StartupURLs, "http://"+s.address(p)+"/readyz")
	}
	for _, w := range d.Spec.Workspaces {
		if w.WebhookServer != nil {
			w.WebhookServer.URL = "https://" + s.address(local.webhooks)
		}
	}
}

// settingsFlag tells a module's binary where its ConfigMap is.
func (s *Stack) settingsFlag(module string) string {
	return "--settings-kubeconfig=" + cmp.Or(s.opts.RuntimeKubeconfig, install.KubeconfigPath(s.KubeconfigDir(), install.SettingsKubeconfig(module)))
}

// startModules starts the module controller, and then the modules that are on. From then on, their processes follow their switches.
func (s *Stack) startModules(ctx context.Context) error {
	platform, err := install.OpenPlatform(ctx, s.Config(Admin, Root), Platform, authors.Kinds)
	if err != nil {
		return err
	}
	store := moduleclient.Client{Client: platform}
	if err := s.applySwitches(ctx, store); err != nil {
		return err
	}
	s.opts.Progress(fmt.Sprintf("Starting %s", ModuleController))
	err = s.startService(ctx, ModuleController, portModulesHealth, portModulesMetrics, "--kubeconfig="+s.Path(kubeconfigFile), "--leader-elect=false",
		"--webhook-bind-address="+s.address(portModulesWebhook), "--webhook-url=https://"+s.address(portModulesWebhook), "--runtime-kubeconfig="+s.opts.RuntimeKubeconfig)
	if err != nil {
		return err
	}

	p, err := store.Read(ctx)
	if err != nil {
		return err
	}
	decisions := p.Resolve(ctx)
	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stopFollowing = stop
	for _, name := range startOrder {
		f := &follower{Stack: s, name: name, platform: platform}
		enabled := decisions[name].Enabled
		if err := f.await(ctx, enabled); err != nil {
			return err
		}
		if err := f.turn(ctx, enabled); err != nil {
			return err
		}
		s.followers.Go(func() { f.follow(following) })
	}
	return nil
}

// applySwitches stores what the flags ask for, as `souk modules` would.
func (s *Stack) applySwitches(ctx context.Context, store moduleclient.Client) error {
	for _, name := range s.opts.Enable {
		if _, err := store.Edit(ctx, name, moduleclient.Switch(new(true))); err != nil {
			return fmt.Errorf("--enable: %w", err)
		}
	}
	if !s.opts.APIOnly {
		return nil
	}
	p, err := store.Read(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Backward(startOrder) {
		if settings := p.Settings[name]; localModules[name].isUI && settings != nil && ptr.Deref(settings.Spec.Enabled, false) {
			s.opts.Progress(fmt.Sprintf("Leaving the module %s to its default, which is off with --api-only", name))
			if _, err := store.Edit(ctx, name, moduleclient.Switch(nil)); err != nil {
				return fmt.Errorf("--api-only: %w", err)
			}
		}
	}
	return nil
}

// follower starts and stops one module's processes.
type follower struct {
	*Stack
	name     string
	platform *install.Platform
	on       bool
}

func installed(d *modules.ModuleDefinition) metav1.Condition {
	if c := meta.FindStatusCondition(d.Status.Conditions, modules.ConditionInstalled); c != nil && c.ObservedGeneration == d.Generation {
		return *c
	}
	return metav1.Condition{Message: "the module controller has not reported on it"}
}

// await returns once the controller has done its part, as the status may still be the last run's.
func (f *follower) await(ctx context.Context, enabled bool) error {
	wanted := map[bool]string{true: modules.ReasonEnabled, false: modules.ReasonDisabled}[enabled]
	return await.Until(ctx, "the module "+f.name, func(ctx context.Context) error {
		var d modules.ModuleDefinition
		if err := f.platform.Get(ctx, client.ObjectKey{Name: f.name}, &d); err != nil {
			return err
		}
		switch c := installed(&d); {
		case c.Reason == wanted:
			return nil
		case c.Reason == modules.ReasonFailed && !enabled && !ptr.Deref(d.Status.Enabled, true):
			// The stack can do without its clean-up.
			return nil
		default:
			return errors.New(c.Message)
		}
	})
}

func (f *follower) follow(ctx context.Context) {
	latest := make(chan *modules.ModuleDefinition, 1)
	f.followers.Go(func() {
		err := follow.Object(ctx, f.platform.Config, &modules.ModuleDefinition{ObjectMeta: metav1.ObjectMeta{Name: f.name}}, func(d *modules.ModuleDefinition, exists bool) {
			if !exists {
				d = &modules.ModuleDefinition{}
			}
			select {
			case <-latest:
			default:
			}
			latest <- d
		})
		if err != nil {
			f.opts.Progress(fmt.Sprintf("The module %s no longer follows its switch: %v", f.name, err))
		}
	})
	for {
		select {
		case <-ctx.Done():
			return
		case d := <-latest:
			enabled := ptr.Deref(d.Status.Enabled, false)
			if enabled && installed(d).Status != metav1.ConditionTrue {
				continue
			}
			turning, cancel := context.WithTimeout(ctx, startTimeout)
			if err := f.turn(turning, enabled); err != nil && ctx.Err() == nil {
				f.opts.Progress(fmt.Sprintf("The module %s did not start; disable and enable it to try again: %v", f.name, err))
			}
			cancel()
		}
	}
}

// turn does nothing unless the switch has moved.
func (f *follower) turn(ctx context.Context, on bool) error {
	local := localModules[f.name]
	if on == f.on {
		return nil
	}
	f.on = on
	if !on {
		f.opts.Progress(fmt.Sprintf("Stopping the module %s", f.name))
		for _, name := range slices.Backward(local.processes) {
			if p := f.Process(name); p != nil {
				p.Stop()
			}
		}
		return nil
	}
	if err := local.check(); err != nil {
		f.opts.Progress(fmt.Sprintf("The module %s is on, but cannot run: %v", f.name, err))
		return nil
	}
	d, err := moduleclient.Client{Client: f.platform}.Definition(ctx, f.name)
	if err != nil {
		return err
	}
	files, err := f.platform.Kubeconfigs(ctx, d, "")
	if err != nil {
		return err
	}
	if err := files.Write(f.KubeconfigDir(), quietly); err != nil {
		return err
	}
	return local.start(f.Stack, ctx)
}
