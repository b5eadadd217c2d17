// Command bench measures Souk on a local stack, each figure beside a baseline from the same run.
// docs/performance.md has the method and the results.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/localstack"
)

type options struct {
	entries, sources, workspaces, contents, watchers int
	catalogTenants, catalogOfferings                 int
	tenantConfigs, releases                          int
	rounds, connections                              int
	round, timeout                                   time.Duration
	only                                             []string
	binDir, profiles, cluster                        string
}

// bench is a run. Its parts build on one another, in the order of parts.
type bench struct {
	options
	*report
	stack *localstack.Stack
	root  *install.Workspace
	// providers offer the entries, and each is one source of navigation.
	providers []*workspace
	// tenant has bound one export of each provider. It is the first of tenants.
	tenant  *workspace
	tenants []*workspace
}

var parts = []string{"catalog", "simulated", "lists", "fleet", "watch", "plugins"}

func main() {
	var o options
	flags := pflag.NewFlagSet("bench", pflag.ExitOnError)
	flags.IntVar(&o.entries, "entries", 200, "Offerings, each giving an entry of about 3 KB.")
	flags.IntVar(&o.sources, "sources", 20, "Providers. One tenant binds an export of each, and gets a page from it.")
	flags.IntVar(&o.tenantConfigs, "tenant-configs", 100, "TenantConfigs. Those of the tenant that lists add up to all entries.")
	flags.IntVar(&o.workspaces, "workspaces", 500, "Tenants. Start-up is also measured at a tenth. Every fifth writes content.")
	flags.IntVar(&o.contents, "contents", 10, "ContentConfigurations in each tenant that writes content.")
	flags.IntVar(&o.watchers, "watchers", 500, "Open watches.")
	flags.IntVar(&o.catalogTenants, "catalog-tenants", 10000, "Tenants in the catalog alone and on the simulated platform, with 10 bindings each.")
	flags.IntVar(&o.catalogOfferings, "catalog-offerings", 1000, "Offerings in those two.")
	flags.IntVar(&o.releases, "releases", 50, "Plugins.")
	flags.StringVar(&o.cluster, "cluster-kubeconfig", "", "A cluster for them, which gets the namespace souk-bench. Without it, that part is left out.")
	flags.IntVar(&o.rounds, "rounds", 5, "Rounds of each measurement, in turn with its baseline.")
	flags.IntVar(&o.connections, "connections", 8, "Connections that list at once.")
	flags.DurationVar(&o.round, "round", 2*time.Second, "Length of a round of lists.")
	flags.DurationVar(&o.timeout, "timeout", time.Hour, "Limit of the whole run.")
	flags.StringSliceVar(&o.only, "only", parts, "Parts to run.")
	flags.StringVar(&o.binDir, "bin-dir", "bin", "Directory with Souk's binaries.")
	flags.StringVar(&o.profiles, "profiles", "", "Directory for CPU profiles of the binary under load. Taking them costs it a little.")
	_ = flags.Parse(os.Args[1:])

	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func (o options) validate() error {
	var errs []error
	for _, least := range []struct {
		flag       string
		value, min int
	}{
		{"sources", o.sources, 1}, {"entries", o.entries, o.sources}, {"tenant-configs", o.tenantConfigs, o.sources + 1},
		{"workspaces", o.workspaces, 10}, {"contents", o.contents, 1}, {"watchers", o.watchers, 1}, {"releases", o.releases, 1},
		{"catalog-tenants", o.catalogTenants, 10}, {"catalog-offerings", o.catalogOfferings, 100}, {"rounds", o.rounds, 1}, {"connections", o.connections, 1},
	} {
		if least.value < least.min {
			errs = append(errs, fmt.Errorf("--%s: must be at least %d, not %d", least.flag, least.min, least.value))
		}
	}
	for _, part := range o.only {
		if !slices.Contains(parts, part) {
			errs = append(errs, fmt.Errorf("--only: %q is not one of %s", part, strings.Join(parts, ", ")))
		}
	}
	if runtime.GOOS != "linux" {
		errs = append(errs, errors.New("CPU and memory are read from /proc, so this runs on Linux only"))
	}
	return errors.Join(errs...)
}

func run(o options) (err error) {
	if err := o.validate(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("the --timeout of %s has passed", o.timeout))
	defer cancel()

	b := &bench{options: o, report: &report{started: time.Now()}}
	// What was measured before a failure is still worth having.
	defer func() { err = errors.Join(err, b.print(os.Stdout)) }()
	if slices.Contains(o.only, "catalog") {
		b.catalogAlone()
	}

	dir, err := os.MkdirTemp("", "souk-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if o.binDir, err = filepath.Abs(o.binDir); err != nil {
		return err
	}
	if slices.Contains(o.only, "simulated") {
		if err := b.simulated(ctx, o.binDir, dir); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(o.only, func(part string) bool { return part != "catalog" && part != "simulated" }) {
		return nil
	}
	enable := []string{"terminal"}
	if o.cluster != "" {
		enable = append(enable, "plugins")
	}
	if b.stack, err = localstack.Start(ctx, localstack.Options{Dir: dir, BinDir: o.binDir, Enable: enable, FrontProxy: &localstack.FrontProxyOptions{}, Progress: func(message string) { b.progress("%s", message) }}); err != nil {
		return err
	}
	defer b.stack.Stop()
	for _, step := range []struct {
		part string
		run  func(context.Context) error
	}{
		{"", b.buildMarket}, {"", b.buildTenantConfigs}, {"lists", b.storedEntries}, {"lists", b.lists}, {"lists", b.navigation}, {"lists", b.restart}, {"lists", b.routed},
		{"", b.buildFleet}, {"fleet", b.content}, {"fleet", b.restart}, {"watch", b.watch}, {"plugins", b.plugins},
	} {
		if step.part == "" || slices.Contains(o.only, step.part) {
			if err := step.run(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// inTurn runs measurements one after another, round by round, so that a drift of the machine touches all alike.
func (b *bench) inTurn(measures ...func() (float64, error)) ([]sample, error) {
	samples := make([]sample, len(measures))
	for range b.rounds {
		for i, measure := range measures {
			value, err := measure()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], value)
		}
	}
	return samples, nil
}
