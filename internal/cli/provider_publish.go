package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/printers"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/provider"
)

// releaseFlags say which files hold a release, and which export it is of.
type releaseFlags struct {
	files []string
	name  string
}

func addReleaseFlags(cmd *cobra.Command) *releaseFlags {
	r := &releaseFlags{}
	cmd.Flags().StringArrayVarP(&r.files, "filename", "f", nil, "File or folder with all of the API's CRDs, or - for standard input. Can be repeated.")
	cmd.Flags().StringVar(&r.name, "name", "", "Name of the APIExport. Defaults to the API group.")
	return r
}

func (r *releaseFlags) read(cmd *cobra.Command) (*provider.Release, error) {
	if len(r.files) == 0 {
		return nil, fmt.Errorf("give the CRDs with -f, such as -f config/crd/bases; see `%s --help`", cmd.CommandPath())
	}
	release, err := provider.Read(cmd.InOrStdin(), r.files)
	if err != nil {
		return nil, err
	}
	for _, warning := range release.Warnings {
		say(cmd.ErrOrStderr(), "Warning: %s", warning)
	}
	return release, nil
}

// publishing holds the flags of publish.
type publishing struct {
	*providerCommands
	*releaseFlags
	*change
	opts     provider.Options
	open     bool
	examples []string
}

func (p *providerCommands) newPublish() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish -f FILE|DIR|-",
		Short: "Put CRDs on the marketplace, or release a new version of them",
		Long: `This command makes or updates the schemas, the APIExport, its endpoint slice and roles, the ProviderMetadata and the Offering.
It shows its plan and asks first, and refuses a release that would lose tenants' data or break their manifests.

The files can also hold an APIExport for its permission claims, an Offering and a ProviderMetadata.
What neither the files nor the flags mention stays as it is.`,
		Example: "  souk provider publish -f config/crd/bases --display-name 'Message queues' --open",
		Args:    cobra.NoArgs,
	}
	run := &publishing{providerCommands: p, releaseFlags: addReleaseFlags(cmd), change: addChangeFlags(cmd)}
	flags := cmd.Flags()
	flags.BoolVar(&run.open, "open", false, "Let everyone who is signed in install it. --open=false takes that back, and uninstalls nothing.")
	flags.BoolVar(&run.opts.AllowBreaking, "allow-breaking-changes", false, "Publish even if tenants lose data, or their manifests stop working.")
	flags.StringVar(&run.opts.DisplayName, "display-name", "", "The offering's title. Defaults to the export's name.")
	flags.StringVar(&run.opts.Description, "description", "", "What the API does, for tenants.")
	flags.StringVar(&run.opts.Provider, "provider", "", "Name of the ProviderMetadata. Defaults to the workspace's only one, or to a new one with the workspace's name.")
	flags.StringVar(&run.opts.Version, "version", "", "Your name for this release, such as 1.4.0.")
	flags.StringVar(&run.opts.ReleaseNotes, "release-notes", "", "What this release changes, for tenants. A new --version without it drops the last release's notes.")
	flags.StringArrayVar(&run.examples, "examples", nil, "File or folder with objects to show to every tenant, such as config/samples. They replace the earlier examples. Can be repeated.")
	run.addManifestFlag(cmd, "the objects")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return run.publish(cmd) }
	return cmd
}

func (p *publishing) publish(cmd *cobra.Command) error {
	prints, err := p.prints()
	if err != nil {
		return err
	}
	if slices.Contains(slices.Concat(p.files, p.examples), "-") && !p.yes && !p.dryRun {
		return errors.New("-f -: standard input cannot also answer the question; pass --yes, or --dry-run")
	}
	release, err := p.read(cmd)
	if err != nil {
		return err
	}
	if err := release.ReadExamples(cmd.InOrStdin(), p.examples); err != nil {
		return fmt.Errorf("--examples: %w", err)
	}
	c, err := p.connect()
	if err != nil {
		return err
	}
	p.opts.Name = p.name
	if cmd.Flags().Changed("open") {
		p.opts.Open = &p.open
	}
	plan, err := c.Plan(cmd.Context(), release, p.opts)
	if err != nil {
		return fmt.Errorf("%w\nNothing was changed", err)
	}

	out, changes := cmd.OutOrStdout(), plan.Changes()
	if prints {
		out = cmd.ErrOrStderr()
	}
	sayList(out, fmt.Sprintf("Publishing %s in %s takes these steps:", plan.Export, c.Path), each(changes, provider.Step.String))
	explainImpact(out, plan.Impact)
	if plan.Open {
		say(out, "Everyone who is signed in may install it.")
	}
	if len(plan.Breaks) > 0 && !p.opts.AllowBreaking {
		return errors.New("the release would break tenants, so nothing was changed; undo those changes, or pass --allow-breaking-changes")
	}
	switch {
	case prints:
		return printManifests(cmd.OutOrStdout(), plan)
	case len(changes) == 0:
		say(out, "%s is up to date in %s.", plan.Export, c.Path)
		if p.dryRun {
			return nil
		}
	default:
		if ok, err := p.agreed(cmd, "Publish it?"); !ok {
			return err
		}
	}

	ctx, cancel := withTimeout(cmd.Context(), p.timeout)
	defer cancel()
	offering, err := c.Publish(ctx, plan)
	if err != nil {
		return err
	}
	explainListing(out, cmd.ErrOrStderr(), plan, offering)
	return nil
}

func printManifests(w io.Writer, plan *provider.Plan) error {
	printer := &printers.YAMLPrinter{}
	for _, step := range plan.Steps {
		if step.Action == provider.Delete {
			continue
		}
		if err := printer.PrintObj(step.Manifest(), w); err != nil {
			return err
		}
	}
	return nil
}

func explainListing(out, warnings io.Writer, plan *provider.Plan, offering *marketplace.Offering) {
	say(out, "%s", meta.FindStatusCondition(offering.Status.Conditions, marketplace.ConditionReady).Message)
	if !plan.Open {
		say(out, "Tenants must ask for access, and `souk provider requests` lists who has. To let users in unasked, bind the ClusterRole %s to them in this workspace, or pass --open for everyone.", provider.BindRole(plan.Export))
	}
	for _, condition := range offering.Status.Conditions {
		if condition.Status == metav1.ConditionFalse || condition.Reason == marketplace.ReasonNotCompared {
			say(warnings, "Warning: %s", condition.Message)
		}
	}
}
