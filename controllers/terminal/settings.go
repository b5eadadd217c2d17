package terminal

import (
	"errors"
	"time"

	"github.com/spf13/pflag"
)

const moduleName = "terminal"

// Settings are the options that the module's ConfigMap can change while the controller runs.
type Settings struct {
	AllowOnline bool
	Timeouts    Timeouts
	Limits      Limits
}

// AddFlags binds them to flags, and returns those by the settings' keys.
func (s *Settings) AddFlags(flags *pflag.FlagSet) map[string]string {
	flags.BoolVar(&s.AllowOnline, "allow-online", false, "Let shells reach public addresses, besides kcp and DNS.")
	flags.DurationVar(&s.Timeouts.Lifetime, "terminal-lifetime", 2*time.Hour, "Time from a Terminal's creation to its end, or 0 for no limit.")
	flags.DurationVar(&s.Timeouts.Idle, "terminal-idle-timeout", 30*time.Minute, "Time without input after which a Terminal ends, or 0 for no limit.")
	flags.UintVar(&s.Limits.PerUser, "max-terminals-per-user", 10, "Terminals that one user may have in all workspaces together, or 0 for no limit.")
	flags.UintVar(&s.Limits.PerWorkspace, "max-terminals-per-workspace", 30, "Terminals that one workspace may have, or 0 for no limit.")
	return map[string]string{
		"allowOnline": "allow-online", "lifetime": "terminal-lifetime", "idleTimeout": "terminal-idle-timeout",
		"limits.perUser": "max-terminals-per-user", "limits.perWorkspace": "max-terminals-per-workspace",
	}
}

// Validate refuses a negative time.
func (s *Settings) Validate() error {
	if s.Timeouts.Lifetime < 0 || s.Timeouts.Idle < 0 {
		return errors.New("--terminal-lifetime and --terminal-idle-timeout: neither may be negative; 0 means no limit")
	}
	return nil
}
