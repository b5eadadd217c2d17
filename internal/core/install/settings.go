package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/service"
)

// Settings are the options of an installation that stay in later runs, as a backup has them.
type Settings struct {
	Roots            []string `json:"roots,omitempty"`
	ProviderGroups   []string `json:"providerGroups,omitempty"`
	MaxOfferings     string   `json:"maxOfferings,omitempty"`
	MaxOfferingsSize string   `json:"maxOfferingsSize,omitempty"`
}

// Settings returns those that are in force.
func (p *Platform) Settings(ctx context.Context) (s Settings, err error) {
	roots, record := paths.RootsConfigMap(nil), service.PlatformRecord()
	s.ProviderGroups, err = providerGroups(ctx, p.Core, nil)
	if err := errors.Join(err, p.Core.Get(ctx, client.ObjectKeyFromObject(roots), roots), p.Core.Get(ctx, client.ObjectKeyFromObject(record), record)); err != nil {
		return s, fmt.Errorf("read the installation's settings: %w", err)
	}
	for _, root := range paths.RootsOf(roots) {
		s.Roots = append(s.Roots, root.String())
	}
	slices.Sort(s.Roots)
	s.MaxOfferings, s.MaxOfferingsSize = record.Data[feed.BudgetCountKey], record.Data[feed.BudgetSizeKey]
	return s, nil
}

// AddTo has an installation take them.
func (s Settings) AddTo(opts *Options) (err error) {
	opts.ProviderGroups = s.ProviderGroups
	for _, root := range s.Roots {
		opts.Roots = append(opts.Roots, logicalcluster.NewPath(root))
	}
	if s.MaxOfferings != "" {
		err = opts.Budget.Count.Set(s.MaxOfferings)
	}
	if s.MaxOfferingsSize != "" {
		err = errors.Join(err, opts.Budget.Size.Set(s.MaxOfferingsSize))
	}
	return err
}
