package localstack

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/ui/authors"
)

// The UI module's processes. The validator serves POST /validate.
const (
	ContentController       = "content-configuration-controller-manager"
	ContentVirtualWorkspace = "content-configuration-virtual-workspace"
	Validator               = "content-configuration-validator"
)

// UIWorkspace is the child of the platform workspace that holds the modules ui and terminal.
const UIWorkspace = authors.Workspace

var uiModule = localModule{
	isUI:      true,
	byDefault: true,
	processes: []string{ContentController, ContentVirtualWorkspace, Validator},
	health:    []port{portContentControllerHealth, portContentHealth, portValidator},
	start: func(s *Stack, ctx context.Context) error {
		if err := s.StartUI(ctx); err != nil {
			return err
		}
		return s.once("ui", s.loadContent)(ctx)
	},
}

// ContentURL is the content virtual workspace's URL, up to its /clusters/.
func (s *Stack) ContentURL() string {
	return s.url(portContent) + "/services/contentconfigurations"
}

// ValidatorURL is the validator's URL, without a path.
func (s *Stack) ValidatorURL() string { return "http://" + s.address(portValidator) }

// StartUI starts the UI module's binaries, with the kubeconfigs in KubeconfigDir.
func (s *Stack) StartUI(ctx context.Context) error {
	s.opts.Progress(fmt.Sprintf("Starting %s, %s and the validator", ContentController, ContentVirtualWorkspace))
	// An author here serves content from this machine, and wants to see an edit soon.
	err := s.startService(ctx, ContentController, portContentControllerHealth, portContentControllerMetrics,
		"--leader-elect=false", s.settingsFlag("ui"), "--allow-networks=127.0.0.0/8,::1", "--refresh-interval=5s")
	if err != nil {
		return err
	}
	err = s.startService(ctx, ContentVirtualWorkspace, portContentHealth, portContentMetrics,
		append(s.virtualWorkspaceFlags(portContent), s.coreKubeconfigFlag(ContentVirtualWorkspace))...)
	if err != nil {
		return err
	}
	return s.startBinary(ctx, Validator, ContentController, portValidator, portValidator,
		"server", "--bind-address="+loopback, "--server-port="+s.port(portValidator))
}

// loadContent gives the platform and the sample providers their navigation.
func (s *Stack) loadContent(ctx context.Context, root *install.Workspace) error {
	s.opts.Progress("Loading the samples' content")
	platform := root.At(Platform)
	home := root.At(Platform.Join(UIWorkspace))
	export, err := home.Export(ctx, ui.ExportName)
	if err != nil {
		return err
	}

	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return applySample(groupCtx, platform, "content/platform") })
	for _, name := range sampleProviders {
		group.Go(func() error {
			ws := root.At(paths.ProvidersRoot.Join(name))
			// The user may have deleted a sample since a run with --api-only.
			if exists, err := kcpclient.Exists(groupCtx, root.Config, ws.Path); !exists {
				return err
			}
			if err := ws.Bind(groupCtx, home.Path, export); err != nil {
				return err
			}
			return applySample(groupCtx, ws, "content/"+name)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.awaitList(ctx, s.ContentURL(), Admin, Platform, &ui.ContentConfigurationList{}, platformContent)
}

// platformContent is how many objects the platform's sample has.
const platformContent = 2
