package localstack

import (
	"context"
	"fmt"
)

// LookupService is the lookup module's one service.
const LookupService = "lookup-service"

var lookupModule = localModule{processes: []string{LookupService}, health: []port{portLookupHealth}, start: (*Stack).startLookup}

// LookupURL is the lookup service's URL, without a path.
func (s *Stack) LookupURL() string { return "https://" + s.address(portLookup) }

func (s *Stack) startLookup(ctx context.Context) error {
	s.opts.Progress(fmt.Sprintf("Starting %s", LookupService))
	return s.startService(ctx, LookupService, portLookupHealth, portLookupMetrics, "--leader-elect=false", s.coreKubeconfigFlag(LookupService), s.settingsFlag("lookup"),
		"--listen-address="+s.address(portLookup), "--tls-cert-file="+s.Path(CertFile), "--tls-private-key-file="+s.Path(KeyFile))
}
