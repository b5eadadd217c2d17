package contentconfig

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/souk-project/souk/internal/kit/guard"
)

// Settings are the options that the module's ConfigMap can change while the controller runs.
type Settings struct {
	AllowedNetworks guard.Networks
	RefreshInterval time.Duration
}

// AddFlags binds them to flags, and returns those by the settings' keys.
func (s *Settings) AddFlags(flags *pflag.FlagSet) map[string]string {
	flags.Var(&s.AllowedNetworks, "allow-networks", "Loopback, link-local or private networks from which any author may have content fetched, such as 10.96.0.0/12.")
	flags.DurationVar(&s.RefreshInterval, "refresh-interval", 2*time.Minute, "Time between fetches of remote content, stretched at random by up to half.")
	return map[string]string{"content.allowNetworks": "allow-networks", "content.refreshInterval": "refresh-interval"}
}

// Validate refuses an interval that would flood authors' servers.
func (s *Settings) Validate() error {
	if s.RefreshInterval < minRetry {
		return fmt.Errorf("--refresh-interval: must be at least %s, not %s", minRetry, s.RefreshInterval)
	}
	return nil
}
