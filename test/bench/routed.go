package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
)

// routed measures lists at kcp's own URL, if the stack has a front-proxy, and what an edit of an offering costs. It takes stored entries, and leaves the controller on auto.
func (b *bench) routed(ctx context.Context) error {
	const controller = install.MarketplaceController
	hasProxy := b.stack.Process(localstack.FrontProxy) != nil
	if hasProxy {
		if err := b.throughProxy(ctx); err != nil {
			return err
		}
	}
	b.progress("Leaving the copies to the controller")
	// With the route, the first writes are deletions, which begin only once the copies have been found.
	if err := cmp.Or(b.restartWith(ctx, controller, "--store-entries=auto"), b.settle(ctx), b.settle(ctx)); err != nil {
		return err
	}
	var writes [2]float64
	for i := range writes {
		if err := cmp.Or(b.edit(ctx, i), b.settle(ctx)); err != nil {
			return err
		}
		m, err := b.metrics(ctx, controller)
		if err != nil {
			return err
		}
		writes[i] = m.sum("souk_controller_writes_total", `kind="MarketplaceEntry"`)
	}
	if hasProxy {
		b.state("Writes to tenants for an edit of an offering, with the route", "writes", sample{writes[1] - writes[0]}, atMost(0))
	} else {
		b.state("Writes to tenants for an edit of an offering, with copies", "writes", sample{writes[1] - writes[0]}, target{})
	}
	return b.afterChange(ctx)
}

func (b *bench) throughProxy(ctx context.Context) error {
	export, err := b.root.At(localstack.Platform.Join(paths.CoreWorkspace)).Export(ctx, marketplace.TenantExportName)
	if err != nil {
		return err
	}
	// The mapping does not match the resource's name with its identity, so that leads through the same proxy to the copies.
	served := b.stack.KCPURL() + b.tenant.Path.RequestPath() + entriesPath
	stored := served + ":" + export.Status.IdentityHash
	for _, w := range []wire{{}, {gzip: true}} {
		s, err := b.inTurn(b.rate(ctx, served, w), b.rate(ctx, stored, w))
		if err != nil {
			return err
		}
		b.compare("List through the front-proxy, "+w.String(), "/s", s[0], "kcp's copies through it", s[1], atLeast(5))
	}
	return nil
}

func (w wire) String() string {
	return map[bool]string{true: "HTTP/1.1", false: "HTTP/2"}[w.http1] + map[bool]string{true: ", gzip"}[w.gzip]
}

// edit gives an offering a new title.
func (b *bench) edit(ctx context.Context, i int) error {
	i %= b.entries
	return b.providerOf(i).Patch(ctx, offering(i, 0), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"displayName":"At %d"}}`, time.Now().UnixNano())))
}

// editsEach is how many edits make a round.
const editsEach = 10

// afterChange compares the first list after an edit with the one that follows it. The controller is stopped, as its writes would be a further change.
func (b *bench) afterChange(ctx context.Context) error {
	controller, served := b.stack.Process(install.MarketplaceController), b.stack.MarketplaceURL()+b.tenant.Path.RequestPath()
	controller.Stop()
	edits := 0
	for _, w := range []wire{{}, {gzip: true}} {
		c, err := b.connect(w)
		if err != nil {
			return err
		}
		// Asking for discovery keeps the decision on access warm, and touches no list. So both lists follow the same pause.
		timed := func() (float64, error) {
			_, err := drain(ctx, c, served+"/apis")
			err = cmp.Or(err, b.quiet(ctx))
			start := time.Now()
			_, listErr := drain(ctx, c, served+entriesPath)
			return time.Since(start).Seconds() * 1000, cmp.Or(err, listErr)
		}
		var first, warm sample
		if _, err := timed(); err != nil {
			return err
		}
		for range b.rounds * editsEach {
			edits++
			err := b.edit(ctx, edits*7)
			afterEdit, firstErr := timed()
			again, warmErr := timed()
			if err := cmp.Or(err, firstErr, warmErr); err != nil {
				return err
			}
			first, warm = append(first, afterEdit), append(warm, again)
		}
		b.compare("The first list after a change, "+w.String(), "ms", first, "the next one", warm, atMost(3))
	}
	return controller.Start(ctx)
}
