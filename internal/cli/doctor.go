package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/cli/doctor"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/spelling"
	"github.com/souk-project/souk/internal/localstack"
)

func newDoctor() *cobra.Command {
	var (
		opts                              doctor.Options
		platform, marketplaceURL, content string
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a live platform, and say how to fix what is wrong",
		Long: `This command checks the exports, endpoint slices, claims, roles, webhooks and services of the core, and of each module that is on.

It needs the credentials of kcp's admin, and changes nothing. It exits with 1 if a check fails, but not for a warning.`,
		Args: cobra.NoArgs,
	}
	kubeconfig := addKubeconfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if probes := os.Getenv("PROBE_URLS"); probes != "" && len(opts.Probes) == 0 {
			if err := cmd.Flags().Set("probe", probes); err != nil {
				return fmt.Errorf("$PROBE_URLS: %w", err)
			}
		}
		opts.Platform = logicalcluster.NewPath(platform)
		marketplaceURL, content = cmp.Or(marketplaceURL, os.Getenv("MARKETPLACE_URL")), cmp.Or(content, os.Getenv("CONTENT_URL"))
		err := errors.Join(install.CheckPath("--platform-workspace", opts.Platform), install.CheckURL("--marketplace-url", marketplaceURL), install.CheckURL("--content-url", content))
		if err != nil {
			return err
		}
		config, err := kubeconfig.load()
		if err != nil {
			return err
		}
		opts.VirtualWorkspaces = map[string]doctor.VirtualWorkspace{
			doctor.Core: {
				Binary: install.MarketplaceVirtualWorkspace, Name: "marketplace", Resource: route.EntriesPath,
				URL: marketplaceURL, Flag: "--marketplace-url",
			},
			"ui": {
				Binary: localstack.ContentVirtualWorkspace, Name: "contentconfigurations", Resource: "/apis/" + ui.GroupVersion.String() + "/contentconfigurations",
				URL: content, Flag: "--content-url",
			},
		}

		findings := newFindings(cmd.OutOrStdout())
		doctor.Examine(cmd.Context(), config, opts, findings.print)
		return findings.conclude()
	}
	flags := cmd.Flags()
	flags.StringVar(&platform, "platform-workspace", install.DefaultPlatform, "The operator's workspace.")
	flags.StringVar(&marketplaceURL, "marketplace-url", "", "URL of the marketplace's virtual workspace. Defaults to $MARKETPLACE_URL, then /services/marketplace on kcp's host.")
	flags.StringVar(&content, "content-url", "", "URL of the content virtual workspace. Defaults to $CONTENT_URL, then /services/contentconfigurations on kcp's host.")
	flags.IntVar(&opts.MaxCopies, "max-stored-entries", route.MaxCopies, "Copies of entries that kcp may store in all, before that is a failure.")
	flags.StringToStringVar(&opts.Probes, "probe", nil, "BINARY=URL of a controller's health address, to ask in place of its lease. Defaults to $PROBE_URLS.")
	return cmd
}

// findings prints checks' results under their subjects, and counts them.
type findings struct {
	out     io.Writer
	counts  map[doctor.Level]int
	subject string
}

func newFindings(out io.Writer) *findings { return &findings{out: out, counts: map[doctor.Level]int{}} }

func (all *findings) print(f doctor.Finding) {
	all.counts[f.Level]++
	if f.Subject != all.subject {
		all.subject = f.Subject
		say(all.out, "%s", f.Subject)
	}
	say(all.out, "  %-7s  %s", f.Level, f.Text)
	if f.Fix != "" {
		say(all.out, "           Fix: %s.", f.Fix)
	}
	if f.Example != "" {
		fmt.Fprintf(all.out, "\n%s\n\n", paragraphs(f.Example))
	}
}

// conclude returns the summary as an error if a check has failed, and else prints it.
func (all *findings) conclude() error {
	summary := spelling.Plural(all.counts[doctor.Failure], "failure") + ", " + spelling.Plural(all.counts[doctor.Warning], "warning")
	if all.counts[doctor.Failure] > 0 {
		return errors.New(summary)
	}
	say(all.out, "\n%s.", summary)
	return nil
}
