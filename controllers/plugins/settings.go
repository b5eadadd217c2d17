package plugins

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/souk-project/souk/internal/kit/guard"
	"github.com/souk-project/souk/internal/plugins/sandbox"
)

const moduleName = "plugins"

// Settings are the options that the module's ConfigMap can change while the controller runs.
type Settings struct {
	AllowedNetworks guard.Networks
	DriftInterval   time.Duration
	CPUTime         time.Duration
	MemoryMiB       int
	HealthTimeout   time.Duration
	Confinement     Confinement
}

// AddFlags binds them to flags, and returns those by the settings' keys.
func (s *Settings) AddFlags(flags *pflag.FlagSet) map[string]string {
	flags.Var(&s.AllowedNetworks, "allow-networks", "Loopback, link-local or private networks in which any tenant may name clusters and charts, such as 10.96.0.0/12.")
	flags.DurationVar(&s.DriftInterval, "drift-interval", 5*time.Minute, "Time between checks of a release, stretched at random by up to a fifth.")
	flags.DurationVar(&s.CPUTime, "job-cpu-time", 30*time.Second, "Processor time that Helm may take to render and apply one chart.")
	flags.IntVar(&s.MemoryMiB, "job-memory-mib", 512, "Memory that it may take for that, in MiB.")
	flags.DurationVar(&s.HealthTimeout, "health-timeout", 10*time.Minute, "Time that a revision has to become healthy. An upgrade of a healthy one is then rolled back.")
	c := &s.Confinement
	_, _ = c.Quota.Set("pods=100,persistentvolumeclaims=20,requests.cpu=8,requests.memory=16Gi,requests.storage=200Gi"), c.DefaultRequests.Set("cpu=50m,memory=128Mi")
	flags.Var(&c.Quota, "namespace-quota", "ResourceQuota of each organization's namespace, or none.")
	flags.Var(&c.DefaultRequests, "namespace-default-requests", "Default requests of containers in organizations' namespaces, or none.")
	flags.Var(&c.DefaultLimits, "namespace-default-limits", "Default limits of containers in organizations' namespaces, or none.")
	flags.BoolVar(&c.Open, "allow-other-organizations", false, "Give such a namespace no NetworkPolicy, so that other organizations' pods can reach it.")
	return map[string]string{
		"healthTimeout": "health-timeout", "namespaces.quota": "namespace-quota", "namespaces.allowOtherOrganizations": "allow-other-organizations",
		"namespaces.defaultRequests": "namespace-default-requests", "namespaces.defaultLimits": "namespace-default-limits",
		"allowNetworks": "allow-networks", "driftInterval": "drift-interval", "limits.cpuTime": "job-cpu-time", "limits.memoryMiB": "job-memory-mib",
	}
}

// Validate refuses what would flood clusters, or stop every job.
func (s *Settings) Validate() error {
	if s.DriftInterval < time.Second || s.CPUTime < time.Second || s.HealthTimeout < time.Second {
		return errors.New("--drift-interval, --health-timeout and --job-cpu-time: each must be at least 1s")
	} else if s.MemoryMiB < 128 {
		return errors.New("--job-memory-mib: must be at least 128")
	}
	return nil
}

func (s Settings) limits() sandbox.Limits {
	return sandbox.Limits{CPU: s.CPUTime, Memory: s.MemoryMiB << 20}
}
