// Package doctor checks a live platform, and says how to fix what it finds. It changes nothing.
package doctor

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// callTimeout bounds each call, so that one server that hangs hides no other finding.
const callTimeout = 10 * time.Second

// Options say where the platform is.
type Options struct {
	Platform logicalcluster.Path
	// VirtualWorkspaces are by the module that they belong to.
	VirtualWorkspaces map[string]VirtualWorkspace
	// Probes are the base URLs of /readyz, by binary. A controller without one is judged by its lease.
	Probes map[string]string
	// MaxCopies is the limit on stored entries.
	MaxCopies int
}

// Core is the subject that is no module.
const Core = "core"

// check is the examination of one subject.
type check struct {
	Options
	platform *install.Platform
	Reporter
	// reinstall is the fix for most that is missing.
	reinstall string
	// reached is the host at which kcp has reached the modules' webhooks, if it has. isReady is about the module in hand.
	reached string
	isReady bool
}

// Examine takes an admin's credentials, and reports each finding as it is made.
func Examine(ctx context.Context, admin *rest.Config, opts Options, report func(Finding)) {
	admin = rest.CopyConfig(admin)
	admin.Timeout = callTimeout
	v := &check{Options: opts, Reporter: Reporter{Subject: Core, Report: report}, reinstall: "run `souk install`"}
	var err error
	if v.platform, err = install.OpenPlatform(ctx, admin, opts.Platform); err != nil {
		v.Found(Failure, "check the kubeconfig and --platform-workspace; if those are right, "+v.reinstall, "%v", err)
		return
	}
	if v.platform.Version == kcpapi.V1alpha1 {
		v.Found(Warning, "use kcp v0.32 in production", "this kcp does not enforce the verbs of permission claims")
	}
	v.examine(ctx, v.platform.InspectCore)
	v.checkRoots(ctx)
	v.checkEntries(ctx)
	v.checkBudget(ctx)
	v.checkTenantConfigs(ctx)
	v.checkController(ctx, v.platform.Core.Path, "module-controller-manager", Warning)
	v.checkModuleWebhooks(ctx)

	p, err := moduleclient.Client{Client: v.platform}.Read(ctx)
	if err != nil {
		v.Found(Failure, v.reinstall, "%v", err)
		return
	}
	decisions := p.Resolve(ctx)
	for _, name := range slices.Sorted(maps.Keys(decisions)) {
		v.Subject, v.reinstall = name, "run `souk install "+name+"`"
		v.checkModule(ctx, decisions[name], p.Definitions[name])
	}
}

// examine checks what an installation has applied, and all that follows from those objects.
func (v *check) examine(ctx context.Context, inspect func(context.Context) ([]install.Expected, error)) {
	objects, err := inspect(ctx)
	if err != nil {
		v.Found(Failure, v.reinstall, "%v", err)
		return
	}
	v.checkObjects(objects)
	for _, obj := range objects {
		if obj.Live == nil {
			continue
		}
		if obj.GroupVersionKind().GroupKind() == module.ExportKind {
			v.checkExport(ctx, obj.Workspace, obj.GetName())
		}
		for _, webhook := range slices.CompactFunc(module.Webhooks(obj.Live), sameServer) {
			v.checkWebhook(ctx, obj.GetKind()+" "+obj.GetName(), webhook)
		}
		for _, binary := range leaders(obj.Unstructured) {
			v.checkController(ctx, obj.Workspace, binary, Failure)
		}
	}
	if service, has := v.VirtualWorkspaces[v.Subject]; has {
		v.checkVirtualWorkspace(ctx, service)
	}
}

func (v *check) checkObjects(objects []install.Expected) {
	intact := true
	for _, obj := range objects {
		switch {
		case obj.Live == nil:
			v.Found(Failure, v.reinstall, "%s %s is missing in %s", obj.GetKind(), obj.GetName(), obj.Workspace)
		case obj.Changed:
			v.Found(Failure, v.reinstall, "%s %s in %s was changed, or is of another version", obj.GetKind(), obj.GetName(), obj.Workspace)
		default:
			continue
		}
		intact = false
	}
	if intact && len(objects) > 0 {
		v.OK("its %d exports, schemas, roles and other objects are as installed", len(objects))
	}
}

func (v *check) checkModule(ctx context.Context, d *module.Decision, source *modules.ModuleDefinition) {
	switch {
	case !d.Defined:
		v.Found(Warning, "apply its ModuleDefinition, or delete the ModuleSettings", "it has settings, but no definition")
		return
	case d.Definition == nil:
		v.Found(Failure, "correct the ModuleDefinition", "%s", module.Describe(d.DefinitionErrs))
		return
	case len(d.Errs()) > 0:
		v.Found(Failure, "correct the ModuleSettings; `souk modules explain "+v.Subject+"` lists what they may hold", "%s", module.Describe(d.Errs()))
	}
	if ready := meta.FindStatusCondition(source.Status.Conditions, modules.ConditionReady); ready != nil && ready.Status != metav1.ConditionTrue && d.Conflict == nil {
		level := map[bool]Level{true: Failure, false: Warning}[ready.Reason == modules.ReasonFailed || ready.Reason == modules.ReasonUnavailable]
		v.Found(level, "correct what this names, or see the log of module-controller-manager", "%s", ready.Message)
	}
	v.isReady = meta.IsStatusConditionTrue(source.Status.Conditions, modules.ConditionReady)
	if !d.Enabled {
		v.OK("it is off")
		return
	}
	v.examine(ctx, func(ctx context.Context) ([]install.Expected, error) {
		return v.platform.InspectModule(ctx, d.Definition)
	})
}
