package helm

import (
	"context"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ActAsCommand has this process write under the name of Helm's command, so that either can upgrade a release after the other without a conflict.
func ActAsCommand() {
	fieldManager, kube.ManagedFieldsManager = commandManager, commandManager
}

// Template returns the manifest of a built-in chart, as `helm template` does.
func Template(r Release) (string, error) {
	loaded, err := r.Source.loadBuiltIn()
	if err != nil {
		return "", err
	}
	a := action.NewInstall(action.NewConfiguration())
	a.DryRunStrategy, a.ReleaseName, a.Namespace = action.DryRunClient, r.Name, r.Namespace
	result, err := a.Run(loaded, r.Values)
	if err != nil {
		return "", err
	}
	return result.(*release.Release).Manifest, nil
}

// Revision is what a release was installed with.
type Revision struct {
	Chart, AppVersion string
	Values            map[string]any
}

// Current returns the deployed revision, or else the last that was tried. It returns nil if there is no such release.
func (c Cluster) Current(ctx context.Context, name types.NamespacedName) (*Revision, error) {
	s, err := c.open(ctx, name)
	if err != nil || len(s.history) == 0 {
		return nil, err
	}
	r := s.history.deployed()
	if r == nil {
		r = s.history.last()
	}
	return &Revision{r.Chart.Name(), r.Chart.AppVersion(), r.Config}, nil
}
