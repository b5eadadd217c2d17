// Command terminal-agent serves one terminal's shell.
package main

import (
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/terminal/agent"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

func main() {
	var opts agent.Options
	cmd := service.Command(protocol.AgentBinary, "Serves one terminal's shell over a WebSocket, to its creator alone. terminal-controller-manager starts it.", opts.Run)
	opts.AddFlags(cmd.Flags())
	service.Execute(cmd)
}
