package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/printers"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// installing is one run of install.
type installing struct {
	*change
	choices          tenant.Choices
	narrow           []string
	withDependencies bool

	cmd *cobra.Command
	// out is standard error if standard output is for manifests.
	out      io.Writer
	client   *tenant.Client
	entries  []marketplace.MarketplaceEntry
	bindings []*kcpapi.Binding
	// plans are agreed to, and in the order of installing. visited has the entries that were looked at.
	plans   []*tenant.Plan
	visited []string
}

func (m *marketplaceCommands) newInstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install NAME",
		Short: "Bind an entry's API in this workspace",
		Long: `This command checks that you may bind the entry, shows the access that its provider claims, and asks.
It then creates an APIBinding that accepts those claims, and waits until the API is usable.
If the entry needs other APIs, it first asks about each of those. Nothing is changed until you have answered every question.

For an entry that is installed, it shows what the provider asks for beyond the grant, and offers to accept that.
A claim that the workspace has rejected or narrowed stays so, and a suspended provider gets nothing new, unless you name the claim in --accept.`,
		Example:           "  souk marketplace install databases.example.com --narrow 'secrets:team=web'",
		Args:              oneName,
		ValidArgsFunction: m.completeNames(anyEntry),
	}
	run := &installing{change: addChangeFlags(cmd), cmd: cmd}
	run.addManifestFlag(cmd, "the APIBinding")
	flags := cmd.Flags()
	flags.StringSliceVar(&run.choices.Decline, "decline", nil, "Resource whose optional claim to reject, such as secrets. Can be repeated.")
	flags.StringArrayVar(&run.narrow, "narrow", nil, "RESOURCE:SELECTOR grants a claim only for the objects with those labels. It needs kcp v0.32. Can be repeated.")
	flags.StringSliceVar(&run.choices.Accept, "accept", nil, "Resource whose claim to grant as asked, although the workspace has rejected or narrowed it. Can be repeated.")
	flags.BoolVar(&run.withDependencies, "with-dependencies", false, "Also install the APIs that the entry needs. This is the default unless you pass --yes or --output, which are for NAME alone.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		prints, err := run.prints()
		if err := cmp.Or(err, run.parseNarrow()); err != nil {
			return err
		}
		if !flags.Changed("with-dependencies") {
			run.withDependencies = !run.yes && !prints
		}
		run.out = cmd.OutOrStdout()
		if prints {
			run.out = cmd.ErrOrStderr()
		}
		if run.client, run.entries, err = m.entries(cmd.Context()); err != nil {
			return err
		}
		return run.install(args[0], prints)
	}
	return cmd
}

func (r *installing) parseNarrow() error {
	r.choices.Narrow = map[string]*metav1.LabelSelector{}
	for _, text := range r.narrow {
		resource, labels, _ := strings.Cut(text, ":")
		selector, err := tenant.ParseSelector(labels)
		switch {
		case strings.TrimSpace(labels) == "":
			return fmt.Errorf("--narrow: %q must be RESOURCE:SELECTOR, such as secrets:team=web", text)
		case err != nil:
			return fmt.Errorf("--narrow: %w", err)
		case r.choices.Narrow[resource] != nil:
			return fmt.Errorf("--narrow: %s is named twice; join its selectors with a comma", resource)
		}
		r.choices.Narrow[resource] = selector
	}
	return nil
}

func (r *installing) install(name string, prints bool) error {
	entry, err := tenant.Find(r.entries, name)
	if err != nil {
		return err
	}
	plan, err := r.plan(entry, r.choices)
	if err != nil {
		return err
	}
	if r.bindings, err = r.client.Bindings(r.cmd.Context()); err != nil {
		return err
	}
	if err := r.planNeeds(entry, r.choices.Decline); err != nil {
		return err
	}
	if err := r.agree(plan); err != nil {
		return err
	}
	switch {
	case prints:
		return r.printManifests()
	case !r.dryRun:
		return r.carryOut()
	case slices.ContainsFunc(r.plans, changes):
		say(r.out, "This was a dry run; nothing was changed.")
	default:
		r.sayInstalled(plan)
	}
	return nil
}

// plan lets a user who may not bind print a manifest, as another identity will apply it.
func (r *installing) plan(entry *marketplace.MarketplaceEntry, choices tenant.Choices) (*tenant.Plan, error) {
	plan, err := r.client.PlanInstall(r.cmd.Context(), entry, choices)
	switch {
	case errors.Is(err, tenant.ErrMayNotInstall) && r.format != "":
		say(r.out, "Warning: kcp has not checked the binding, as %v.", err)
		return plan, nil
	case tenant.IsRefusedByProvider(err):
		advice := []string{"To ask the provider, run `souk marketplace request " + entry.Name + " --reason TEXT`"}
		for _, request := range entry.Status.AccessRequests {
			advice = append(advice, "This workspace has a request that is "+line(describeRequest(request)))
		}
		return nil, fmt.Errorf("%w\n%s", err, strings.Join(advice, "\n"))
	}
	return plan, err
}

func changes(plan *tenant.Plan) bool { return plan.Creates() || len(plan.Answers) > 0 }

// agree shows a plan, and adds it to those to carry out unless the user says no.
func (r *installing) agree(plan *tenant.Plan) error {
	if changes(plan) {
		explainPlan(r.out, r.cmd.ErrOrStderr(), plan)
		question := "Install it in %s?"
		if !plan.Creates() {
			question = "Change its access in %s?"
		}
		if !r.yes && !r.dryRun {
			if err := confirm(r.cmd, fmt.Sprintf(question, line(r.client.Workspace.String()))); err != nil {
				return err
			}
		}
	}
	r.plans = append(r.plans, plan)
	return nil
}

func (r *installing) printManifests() error {
	printer := &printers.YAMLPrinter{}
	for _, plan := range r.plans {
		binding, err := r.client.Manifest(r.cmd.Context(), plan)
		if err != nil {
			return err
		}
		if err := printer.PrintObj(binding, r.cmd.OutOrStdout()); err != nil {
			return err
		}
	}
	return nil
}

func (r *installing) carryOut() error {
	ctx, cancel := withTimeout(r.cmd.Context(), r.timeout)
	defer cancel()
	for _, plan := range r.plans {
		status, err := r.client.Install(ctx, plan)
		if err != nil {
			return err
		}
		r.sayInstalled(plan)
		if status.Message != "" {
			say(r.cmd.ErrOrStderr(), "Warning: %s", status.Message)
		}
		// What the workspace has chosen itself is no cause for a warning, unless the provider needs more.
		for _, note := range claimNotes(slices.DeleteFunc(status.Claims, func(claim marketplace.ClaimStatus) bool { return claim.Withheld && !claim.Open })) {
			say(r.cmd.ErrOrStderr(), "Warning: %s", note)
		}
		if withheld := withheldBy(plan); len(withheld) > 0 {
			say(r.out, "The provider gets no more access to %s than it had. --accept RESOURCE grants a claim as asked.", strings.Join(withheld, ", "))
		}
	}
	return nil
}

func (r *installing) sayInstalled(plan *tenant.Plan) {
	if changes(plan) {
		say(r.out, "Installed %s in %s, as APIBinding %s.", plan.Entry.Name, r.client.Workspace, plan.BindingName)
	} else {
		say(r.out, "%s is already installed in %s, as APIBinding %s.", plan.Entry.Name, r.client.Workspace, plan.BindingName)
	}
}
