package localstack

import (
	"context"

	"github.com/souk-project/souk/internal/install"
)

// TerminalURL is the base of /terminals/<sessionId>/ws.
func (s *Stack) TerminalURL() string { return "http://" + s.address(portTerminal) }

// startTerminal runs shells as local processes, whether or not there is a runtime cluster: no pod could reach a kcp on loopback.
func (s *Stack) startTerminal(ctx context.Context) error {
	s.opts.Progress("Starting %s. Its terminals are no sandbox: they run on this machine, as you", install.TerminalController)
	return s.startService(ctx, install.TerminalController, portTerminalHealth, portTerminalMetrics,
		"--leader-elect=false", s.coreKubeconfigFlag(install.TerminalController), "--webhook-bind-address="+s.address(portTerminalWebhook),
		"--runtime=local", "--local-bind-address="+s.address(portTerminal), "--local-dir="+s.Path("terminals"))
}
