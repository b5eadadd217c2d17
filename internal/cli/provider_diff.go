package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/compat"
	"github.com/souk-project/souk/internal/core/provider"
	"github.com/souk-project/souk/internal/kit/spelling"
)

func (p *providerCommands) newDiff() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff -f FILE|DIR|-",
		Short: "Say what a release would do to tenants, and fail if it would break them",
		Long: `This command compares CRDs with the published ones, as publish does, and changes nothing.
It exits with 1 if the release would lose tenants' data or break their manifests.`,
		Example: "  souk provider diff -f config/crd/bases\n  souk provider diff -f new.yaml --from old.yaml",
		Args:    cobra.NoArgs,
	}
	flags := addReleaseFlags(cmd)
	from := cmd.Flags().StringArray("from", nil, "File or folder with the last release, to compare with in place of the published one. It then needs no kcp.")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		release, err := flags.read(cmd)
		if err != nil {
			return err
		}
		impact, err := p.impactOf(cmd, release, flags.name, *from)
		if err != nil {
			return err
		}
		explainImpact(cmd.OutOrStdout(), impact)
		if len(impact.Breaks) > 0 {
			return fmt.Errorf("the release has %s", spelling.Plural(len(impact.Breaks), "breaking change"))
		}
		say(cmd.OutOrStdout(), "The release has no breaking change.")
		return nil
	}
	return cmd
}

func (p *providerCommands) impactOf(cmd *cobra.Command, release *provider.Release, name string, from []string) (provider.Impact, error) {
	if len(from) > 0 {
		old, err := provider.Read(cmd.InOrStdin(), from)
		if err != nil {
			return provider.Impact{}, fmt.Errorf("--from: %w", err)
		}
		return provider.DiffFiles(old, release)
	}
	c, err := p.connect()
	if err != nil {
		return provider.Impact{}, err
	}
	impact, err := c.Diff(cmd.Context(), release, name)
	// A pipeline that looks in the wrong place must not pass for that reason.
	if err == nil && !impact.Published {
		err = fmt.Errorf("%s has no APIExport %s to compare with; check --context and --name, or publish the first release", c.Path, impact.Export)
	}
	return impact, err
}

func explainImpact(out io.Writer, impact provider.Impact) {
	if len(impact.Added) > 0 {
		say(out, "New kinds: %s.", strings.Join(impact.Added, ", "))
	}
	if len(impact.Changed) > 0 {
		say(out, "Changed kinds: %s.", strings.Join(impact.Changed, ", "))
	}
	sayList(out, "These changes lose tenants' data, or break their manifests:", each(impact.Breaks, compat.Break.String))
	sayList(out, "Tenants will be asked for this access to their other objects:", requested(impact.Requests))
	if len(impact.Dropped) > 0 {
		say(out, "The export no longer claims %s, so your controller loses that access.", access.Names(impact.Dropped))
	}
	switch {
	case !impact.Published || len(impact.Added)+len(impact.Changed)+len(impact.Breaks)+len(impact.Requests) == 0:
	case impact.CountErr != nil:
		say(out, "The workspaces that have installed it could not be counted: %v.", impact.CountErr)
	case len(impact.Requests) > 0:
		say(out, "It is installed in %s, of which %d must accept that access before you get it.", spelling.Plural(impact.Workspaces, "workspace"), impact.Asked)
	default:
		say(out, "It is installed in %s, which would get the release at once.", spelling.Plural(impact.Workspaces, "workspace"))
	}
}
