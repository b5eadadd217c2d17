// Package service gives Souk's long-running binaries what they all have: flags,
// logs, probes, metrics, traces and a clean stop.
package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/version"
)

// gcPercent replaces Go's default, which would double a heap that is mostly caches.
const gcPercent = 25

// Service describes a binary.
type Service struct {
	Name  string
	Short string
	// Elects says that only one replica at a time may do the work.
	Elects bool
	// Options have the binary's own flags.
	Options []Options
	// Home, if set, says that the binary runs with the operator's credentials, and in which workspace.
	Home func() (logicalcluster.Path, error)
	// Setup adds the binary's work to a manager, whose config is the kubeconfig's.
	Setup func(context.Context, manager.Manager) error
	// Commands are the binary's other jobs.
	Commands []*cobra.Command
	// Predecessor, if set, is a service that it can stand in for.
	Predecessor Predecessor
}

// Options are bound to flags.
type Options interface{ AddFlags(*pflag.FlagSet) }

type options struct {
	kubeconfig     string
	healthAddress  string
	metricsAddress string
	pprofAddress   string
	leaderElect    bool
	inPlace        bool
}

// Command returns a command with flags for logs and traces, which it sets up for run.
func Command(name, short string, run func(context.Context) error) *cobra.Command {
	var (
		logs   logging
		traces tracing
	)
	cmd := &cobra.Command{Use: name, Short: short, Version: version.String(), Args: cobra.NoArgs, SilenceUsage: true}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := logs.install(); err != nil {
			return err
		}
		if f, ok := cmd.Context().Value(onStartKey{}).(func()); ok {
			f()
		}
		flush, err := traces.install(cmd.Context(), cmd.CommandPath())
		if err != nil {
			return err
		}
		defer flush()
		return run(cmd.Context())
	}
	logs.addFlags(cmd.Flags())
	traces.addFlags(cmd.Flags())
	return cmd
}

// Main runs the service until SIGTERM or SIGINT, and exits.
func (s Service) Main() {
	var o options
	cmd := Command(s.Name, s.Short, func(ctx context.Context) error { return s.run(ctx, o) })
	cmd.CompletionOptions.DisableDefaultCmd = true
	cmd.AddCommand(s.Commands...)
	flags := cmd.Flags()
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "Kubeconfig "+s.credentials()+". Defaults to $KUBECONFIG.")
	flags.StringVar(&o.healthAddress, "health-probe-bind-address", ":8090", "Address of /healthz and /readyz, or 0 for none.")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", ":9090", "Address of /metrics, or 0 for none.")
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "0", "Address of /debug/pprof/, which has no authentication, or 0 for none.")
	if s.Elects {
		flags.BoolVar(&o.leaderElect, "leader-elect", true, "Write only while holding a lease in kcp, so that replicas can stand by.")
	}
	for _, own := range s.Options {
		own.AddFlags(flags)
	}
	o.inPlace = s.Predecessor.Adapt != nil
	if o.inPlace {
		s.Predecessor.Adapt(cmd)
		// Only a subcommand stands in for it.
		cmd.PreRun = func(*cobra.Command, []string) { o.inPlace = false }
	}
	Execute(cmd)
}

// Execute runs a command until SIGTERM or SIGINT, and exits if it fails.
func Execute(cmd *cobra.Command) {
	if cmd.ExecuteContext(signals.SetupSignalHandler()) != nil {
		os.Exit(1)
	}
}

func (s Service) credentials() string {
	if s.Home != nil {
		return "with the credentials of kcp's admin"
	}
	return "that \"souk install\" wrote for this binary"
}

func (s Service) run(ctx context.Context, o options) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	config, err := LoadConfig(o.kubeconfig)
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w; pass the file %s", err, s.credentials())
	}
	if s.Home != nil {
		home, err := s.Home()
		if err != nil {
			return err
		}
		config = kcpclient.InWorkspace(config, home)
	}
	opts := manager.Options{
		Scheme:                        kcpclient.Core.Scheme,
		HealthProbeBindAddress:        o.healthAddress,
		PprofBindAddress:              o.pprofAddress,
		Metrics:                       metricsserver.Options{BindAddress: o.metricsAddress},
		LeaderElection:                o.leaderElect,
		LeaderElectionID:              s.Name,
		LeaderElectionReleaseOnCancel: true,
	}
	guard := InEveryReplica(func(context.Context) error { return nil })
	if o.inPlace {
		s.Predecessor.elect(&opts)
	} else if guard, err = elect(config, s.Name, &opts); err != nil {
		return err
	}
	mgr, err := manager.New(config, opts)
	if err != nil {
		return err
	}
	if err := errors.Join(mgr.Add(guard), mgr.AddHealthzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	if err := s.Setup(ctx, mgr); err != nil {
		return err
	}
	log.Log.Info("Starting", "version", version.String(), "kcp", config.Host)
	return mgr.Start(ctx)
}

// AddCoreKubeconfigFlag is for a module's binary that also has an account in the core workspace.
func AddCoreKubeconfigFlag(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "core-kubeconfig", "", "Second kubeconfig that \"souk install\" wrote for this binary, for the core workspace. Required.")
}

// LoadCoreConfig reads the kubeconfig of that flag.
func LoadCoreConfig(path string) (*rest.Config, error) {
	if path == "" {
		return nil, errors.New("--core-kubeconfig: pass the file ending in -core.kubeconfig that `souk install` wrote for this binary")
	}
	config, err := LoadConfig(path)
	if err != nil {
		return nil, fmt.Errorf("--core-kubeconfig: %w", err)
	}
	return config, nil
}

// InEveryReplica is work for a manager that does not wait for leadership.
type InEveryReplica func(context.Context) error

// Start does the work.
func (f InEveryReplica) Start(ctx context.Context) error { return f(ctx) }

// NeedLeaderElection is false.
func (InEveryReplica) NeedLeaderElection() bool { return false }

// Watch fills a cache.
type Watch interface {
	Start(context.Context) error
	// Ready says what it is waiting for, until the cache is filled.
	Ready() error
}

// AddWatch runs a watch in every replica, so that a standby has warm caches. The replica is ready only once the watch is.
func AddWatch(mgr manager.Manager, name string, w Watch) error {
	return errors.Join(mgr.Add(InEveryReplica(w.Start)), mgr.AddReadyzCheck(name, func(*http.Request) error { return w.Ready() }))
}

// LoadConfig reads a kubeconfig, or $KUBECONFIG if the path is empty.
func LoadConfig(path string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	// The number of workers bounds the load; a rate limit would only add delay.
	config.QPS = -1
	config.UserAgent = filepath.Base(os.Args[0]) + "/" + version.String()
	traceCalls(config)
	return config, nil
}
