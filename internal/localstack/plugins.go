package localstack

import (
	"context"
	"fmt"
)

// PluginController is the plugins module's one service.
const PluginController = "plugin-controller-manager"

var pluginsModule = localModule{processes: []string{PluginController}, health: []port{portPluginsHealth}, webhooks: portPluginsWebhook, start: (*Stack).startPlugins}

func (s *Stack) startPlugins(ctx context.Context) error {
	s.opts.Progress(fmt.Sprintf("Starting %s", PluginController))
	return s.startService(ctx, PluginController, portPluginsHealth, portPluginsMetrics, "--leader-elect=false", s.coreKubeconfigFlag(PluginController), s.settingsFlag("plugins"),
		"--webhook-bind-address="+s.address(portPluginsWebhook), "--runtime-kubeconfig="+s.opts.RuntimeKubeconfig)
}
