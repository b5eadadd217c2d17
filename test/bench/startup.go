package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/localstack"
)

// usages are one binary's, in each round.
type usages struct {
	cpu, peak sample
}

// startCold restarts a binary, and returns once it is ready and has made its first pass over all workspaces.
func (b *bench) startCold(ctx context.Context, binary string) error {
	if err := b.restartWith(ctx, binary); err != nil || !slices.Contains(controllers, binary) {
		return err
	}
	return b.settle(ctx, binary)
}

func (b *bench) startups(ctx context.Context) (map[string]usages, error) {
	b.progress("Starting each binary, with %d tenants", len(b.tenants))
	all := map[string]usages{}
	for range b.rounds {
		for _, binary := range binaries {
			if err := b.startCold(ctx, binary); err != nil {
				return nil, err
			}
			u, err := b.usage(binary)
			if err != nil {
				return nil, err
			}
			all[binary] = usages{append(all[binary].cpu, u.cpuSeconds), append(all[binary].peak, u.peakMiB)}
		}
	}
	return all, nil
}

func (b *bench) reportStartups(large, small map[string]usages) {
	tenth := fmt.Sprint(b.workspaces/10, " tenants")
	for _, binary := range binaries {
		work := fmt.Sprintf("Start of %s, %d tenants: ", binary, b.workspaces)
		b.compare(work+"CPU", "s", large[binary].cpu, tenth, small[binary].cpu, atMost(10))
		ratio, limit := large[binary].peak.median()/small[binary].peak.median(), slices.Max(large[binary].peak)
		b.compare(work+"peak memory", "MiB", large[binary].peak, tenth, small[binary].peak, target{
			"at most 10; under 150 MiB", func(float64) bool { return atMost(10).holds(ratio) && under(150).holds(limit) },
		})
	}
}

// restart counts the writes of all binaries, from a start until they are idle.
func (b *bench) restart(ctx context.Context) error {
	if err := b.settle(ctx); err != nil {
		return err
	}
	writes := 0.0
	for _, binary := range binaries {
		if err := b.startCold(ctx, binary); err != nil {
			return err
		}
		m, err := b.metrics(ctx, binary)
		if err != nil {
			return err
		}
		writes += m.writes()
	}
	b.state(fmt.Sprintf("Restart of every binary, %d providers and %d tenants", len(b.providers), len(b.tenants)), "writes", sample{writes}, atMost(0))
	return nil
}

// storedEntries publishes the offerings, and measures what storing their entries in every workspace costs.
func (b *bench) storedEntries(ctx context.Context) error {
	const controller = install.MarketplaceController
	// snapshot has kcp's memory, and that of a controller which has just started.
	snapshot := func() (sizes [2]float64, err error) {
		if err := b.startCold(ctx, controller); err != nil {
			return sizes, err
		}
		kcp, kcpErr := b.usage(localstack.KCP)
		own, ownErr := b.usage(controller)
		if err := errors.Join(kcpErr, ownErr); err != nil {
			return sizes, err
		}
		return [2]float64{kcp.residentMiB, own.peakMiB}, nil
	}

	// Providers' status is written first, so that it does not count, and so that no entry changes afterwards.
	if err := errors.Join(b.restartWith(ctx, controller, "--store-entries=false"), b.publish(ctx), b.settle(ctx)); err != nil {
		return err
	}
	before, err := snapshot()
	if err != nil {
		return err
	}
	b.progress("Storing the entries")
	start := time.Now()
	if err := errors.Join(b.restartWith(ctx, controller, "--store-entries=true"), b.settle(ctx, controller)); err != nil {
		return err
	}
	took := time.Since(start) - idleFor
	m, err := b.metrics(ctx, controller)
	if err != nil {
		return err
	}
	after, err := snapshot()
	if err != nil {
		return err
	}

	c, err := b.connect(wire{})
	if err != nil {
		return err
	}
	body, items, err := awaitItems(ctx, c, b.stack.ShardURL()+b.tenant.Path.RequestPath()+entriesPath, b.entries)
	if err != nil {
		return err
	}

	tenants := m.sum("souk_export_workspaces", `export="`+marketplace.TenantExportName)
	work, stored := fmt.Sprintf("Storing %d entries in each of %.0f workspaces: ", items, tenants), float64(items)*tenants
	b.state(work+"rate", "entries/s", sample{stored / took.Seconds()}, target{})
	b.state(work+"writes", "an entry", sample{m.writes() / stored}, target{})
	b.state(work+"JSON in etcd", "MiB a workspace", sample{float64(len(body)) / mebibyte}, target{})
	for i, what := range []string{"kcp's memory", "the controller's memory"} {
		b.state(work+what, "MiB a workspace", sample{(after[i] - before[i]) / tenants}, target{})
	}
	return nil
}
