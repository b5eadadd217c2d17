package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/tenant"
)

const titleWidth = 40

// listing is a run of list or search.
type listing struct {
	*marketplaceCommands
	output        output
	selector      string
	onlyInstalled bool
	noHeaders     bool
}

func (m *marketplaceCommands) newList() *cobra.Command {
	return m.newListing(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List what this workspace can install, and has installed",
		Args:    cobra.NoArgs,
	})
}

func (m *marketplaceCommands) newSearch() *cobra.Command {
	return m.newListing(&cobra.Command{
		Use:     "search WORD...",
		Short:   "List the entries that have every word in their names, text, tags or kinds",
		Example: "  souk marketplace search sql database",
		Args: func(_ *cobra.Command, words []string) error {
			if strings.TrimSpace(strings.Join(words, "")) == "" {
				return errors.New("give at least one WORD to search for")
			}
			return nil
		},
	})
}

func (m *marketplaceCommands) newListing(cmd *cobra.Command) *cobra.Command {
	l := &listing{marketplaceCommands: m, output: addOutputFlags(cmd, "wide")}
	cmd.RunE, cmd.ValidArgsFunction = l.run, cobra.NoFileCompletions
	cmd.Flags().StringVarP(&l.selector, "selector", "l", "", "Label selector, such as "+marketplace.ProviderLabel+"=NAME.")
	cmd.Flags().BoolVar(&l.onlyInstalled, "installed", false, "List only what is installed.")
	cmd.Flags().BoolVar(&l.noHeaders, "no-headers", false, "Print no header line.")
	return cmd
}

func (l *listing) run(cmd *cobra.Command, words []string) error {
	printer, err := l.output.printer()
	if err != nil {
		return err
	}
	selector, err := labels.Parse(l.selector)
	if err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	c, all, err := l.entries(cmd.Context())
	if err != nil {
		return err
	}
	var leftovers []tenant.Installation
	if len(words) == 0 && selector.Empty() {
		// Someone who may only browse still gets the entries.
		bindings, err := c.Bindings(cmd.Context())
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		leftovers = slices.DeleteFunc(tenant.Installations(all, bindings), func(in tenant.Installation) bool { return in.Listed != nil })
	}
	entries := slices.DeleteFunc(slices.Clone(all), func(entry marketplace.MarketplaceEntry) bool {
		return !selector.Matches(labels.Set(entry.Labels)) || !tenant.Matches(&entry, words) || (l.onlyInstalled && !installed(&entry))
	})

	stdout, stderr := cmd.OutOrStdout(), cmd.ErrOrStderr()
	switch {
	case printer != nil:
		err = printList(stdout, printer, each(entries, func(e marketplace.MarketplaceEntry) runtime.Object { return &e }))
	case len(entries)+len(leftovers) > 0:
		err = l.printTable(stdout, entries, leftovers)
	default:
		say(stderr, "No entries found in %s.", c.Workspace)
	}
	if len(all) == 0 && c.Stored {
		say(stderr, "This read the entries stored in the workspace. If your platform stores none, pass --marketplace-url.")
	}
	if printer == nil && slices.ContainsFunc(entries, asksForMore) {
		say(stderr, "A provider asks for access that is not accepted. To review and accept it, run `souk marketplace install NAME`. If this workspace has revoked the claim, add --accept RESOURCE.")
	}
	for _, entry := range entries {
		if entry.Spec.Suspension != "" {
			say(stderr, "Warning: %s: %s", entry.Name, catalog.SuspensionWarning(entry.Spec.Suspension))
		}
	}
	for _, in := range leftovers {
		if in.Dangling() {
			say(stderr, "Warning: APIBinding %s binds the export %s, which is gone. `souk marketplace uninstall %s` removes it.", in.Name, in.ExportName, tenant.BindingPrefix+in.Name)
		} else if in.Diverted() {
			say(stderr, "Warning: APIBinding %s is not offered. %s", in.Name, tenant.StandIn(in.Binding).Spec.Description)
		}
	}
	return err
}

func (l *listing) printTable(w io.Writer, entries []marketplace.MarketplaceEntry, leftovers []tenant.Installation) error {
	const narrow, wide = 5, 9
	var rows [][]string
	if !l.noHeaders {
		rows = append(rows, []string{"NAME", "TITLE", "PROVIDER", "LIFECYCLE", "PHASE", "EXPORT", "WORKSPACE", "BINDING", "REASON", "NOT ACCEPTED"})
	}
	for _, e := range entries {
		rows = append(rows, []string{
			e.Name, clip(line(e.Spec.DisplayName), titleWidth), clip(line(e.Spec.ProviderMetadata.Spec.DisplayName), titleWidth),
			lifecycleOf(&e), string(e.Status.Phase), e.Spec.APIExport.Name, tenant.PathOf(&e), e.Spec.APIBindingName, e.Status.Reason,
			strings.ReplaceAll(access.Names(e.Status.UnacceptedClaims), " ", ""),
		})
	}
	for _, in := range leftovers {
		title, status := "(no longer offered)", tenant.StandIn(in.Binding).Status
		if in.Dangling() {
			title = "(export is gone)"
		}
		rows = append(rows, []string{tenant.BindingPrefix + in.Name, title, "", "", string(status.Phase), in.ExportName, in.ExportPath, in.Name, status.Reason, ""})
	}

	width, anyOpen := narrow, slices.ContainsFunc(entries, asksForMore)
	if l.output.format() == "wide" {
		width = wide
	}
	for i, row := range rows {
		rows[i] = row[:width]
		if anyOpen {
			rows[i] = append(rows[i], row[wide])
		}
	}
	return printRows(w, rows)
}

func asksForMore(entry marketplace.MarketplaceEntry) bool {
	return len(entry.Status.UnacceptedClaims) > 0
}

func lifecycleOf(entry *marketplace.MarketplaceEntry) string {
	if entry.Spec.Suspension != "" {
		return marketplace.ReasonSuspended
	}
	return string(entry.Spec.Lifecycle)
}
