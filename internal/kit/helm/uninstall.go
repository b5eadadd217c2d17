package helm

import (
	"cmp"
	"context"
	"fmt"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/types"
)

// Uninstall removes a release that Find has returned, but for the objects that hold data. A later install adopts those.
func (c Cluster) Uninstall(ctx context.Context, name types.NamespacedName) error {
	s, err := c.open(ctx, name)
	if err != nil {
		return err
	}
	return s.uninstall(true)
}

func (s *session) uninstall(withHooks bool) error {
	a := action.NewUninstall(s.Configuration)
	a.WaitStrategy, a.Timeout, a.DisableHooks = kube.HookOnlyStrategy, hookTimeout, !withHooks
	if _, err := a.Run(s.protector.Name); err != nil {
		return fmt.Errorf("uninstall the Helm release %s: %w", s.protector.Name, cmp.Or(s.protector.cause, err))
	}
	s.history = nil
	return nil
}
