package localstack

import (
	"context"
	"fmt"
)

// TerminalController is the terminal module's one service.
const TerminalController = "terminal-controller-manager"

var terminalModule = localModule{isUI: true, processes: []string{TerminalController}, health: []port{portTerminalHealth}, webhooks: portTerminalWebhook, start: (*Stack).startTerminal}

// TerminalURL is the base of /terminals/<sessionId>/ws.
func (s *Stack) TerminalURL() string { return "http://" + s.address(portTerminal) }

// startTerminal runs shells as local processes, whether or not there is a runtime cluster: no pod could reach a kcp on loopback.
func (s *Stack) startTerminal(ctx context.Context) error {
	s.opts.Progress(fmt.Sprintf("Starting %s. Its terminals are no sandbox: they run on this machine, as you", TerminalController))
	return s.startService(ctx, TerminalController, portTerminalHealth, portTerminalMetrics,
		"--leader-elect=false", s.coreKubeconfigFlag(TerminalController), "--webhook-bind-address="+s.address(portTerminalWebhook),
		s.settingsFlag("terminal"), "--runtime=local", "--local-bind-address="+s.address(portTerminal), "--local-dir="+s.Path("terminals"))
}
