package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/tenant"
)

func (m *marketplaceCommands) newShow() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "show NAME",
		Short:             "Show an entry: its provider, its kinds, the access that it has and asks for, and its examples",
		Long:              "NAME can also be apibinding/NAME, for a binding whose export is gone or no longer offered.",
		Args:              oneName,
		ValidArgsFunction: m.completeNames(anyEntry),
	}
	output := addOutputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		printer, err := output.printer()
		if err != nil {
			return err
		}
		c, entries, err := m.entries(cmd.Context())
		if err != nil {
			return err
		}
		entry, err := tenant.Find(entries, args[0])
		if errors.Is(err, tenant.ErrNoMatch) {
			if in, notInstalled := findInstallation(cmd.Context(), c, entries, args[0]); notInstalled == nil {
				entry, err = cmp.Or(in.Listed, tenant.StandIn(in.Binding)), nil
			}
		}
		if err != nil {
			return err
		}
		if printer != nil {
			return printer.PrintObj(entry, cmd.OutOrStdout())
		}
		if err := c.CompleteAccess(cmd.Context(), entry); err != nil {
			return err
		}
		describe(cmd.OutOrStdout(), entry)
		if strings.HasPrefix(entry.Name, tenant.BindingPrefix) {
			return nil
		}
		examples, err := c.Examples(cmd.Context(), entry)
		if err != nil {
			say(cmd.ErrOrStderr(), "Any examples are left out: %v.", err)
		}
		return printExamples(cmd.OutOrStdout(), examples)
	}
	return cmd
}

// printExamples indents each line, so that none can pass for a field. What is indented is valid YAML.
func printExamples(w io.Writer, examples []marketplace.Example) error {
	for i, example := range examples {
		text, err := yaml.JSONToYAML(example.Object.Raw)
		if err != nil {
			return err
		}
		if i == 0 {
			say(w, "Examples:")
		}
		say(w, "  ---")
		if example.Title != "" {
			say(w, "  # %s", example.Title)
		}
		for text := range strings.Lines(paragraphs(string(text))) {
			fmt.Fprint(w, "  ", text)
		}
	}
	return nil
}

func describe(w io.Writer, entry *marketplace.MarketplaceEntry) {
	spec, provider := entry.Spec, entry.Spec.ProviderMetadata.Spec
	field := fieldsTo(w)
	field("Name:", entry.Name)
	field("Title:", spec.DisplayName)
	field("Description:", strings.Split(spec.Description, "\n")...)
	field("Tags:", strings.Join(spec.Tags, ", "))
	field("Version:", spec.Version)
	field("Release notes:", strings.Split(spec.ReleaseNotes, "\n")...)
	field("Lifecycle:", lifecycleOf(entry), spec.DeprecationMessage)
	field("Suspension:", spec.Suspension)
	field("Successor:", entry.Status.Successor)
	field("Export:", spec.APIExport.Name)
	field("Workspace:", tenant.PathOf(entry))
	field("Kinds:", orNone(each(spec.Kinds, describeKind))...)
	field("Needs:", slices.Compact(each(entry.Status.Dependencies, describeDependency))...)
	if installed(entry) {
		field("Granted:", orNone(granted(entry.Status.Claims))...)
		field("Not accepted:", requested(entry.Status.Claims)...)
		field("Notes:", claimNotes(entry.Status.Claims)...)
	} else {
		field("Claims:", orNone(requested(access.Requests(spec.APIExport.Spec.PermissionClaims, spec.Claims...)))...)
	}
	field("Phase:", string(entry.Status.Phase))
	field("Binding:", spec.APIBindingName)
	field("Reason:", entry.Status.Reason, entry.Status.Message)
	field("Requests:", each(entry.Status.AccessRequests, describeRequest)...)
	field("Provider:", provider.DisplayName)
	field("Category:", provider.Category)
	field("Service level:", string(provider.ServiceLevel))
	field("Contacts:", each(provider.Contacts, func(c marketplace.Contact) string {
		return c.DisplayName + " " + c.Email + " " + strings.Join(c.Role, ", ")
	})...)
	link := func(l marketplace.Link) string { return l.DisplayName + " " + l.URL }
	field("Documentation:", each(provider.Documentation, link)...)
	field("Support:", each(provider.PreferredSupportChannels, link)...)
	if provider.MainLink != nil {
		field("Home page:", link(*provider.MainLink))
	}
	field("Links:", each(provider.Links, link)...)
	field("Left out:", entry.Annotations[marketplace.TruncatedAnnotation])
}

func describeDependency(d marketplace.Dependency) string {
	text := d.EntryName
	switch {
	case text == "" && d.Claim != nil:
		text = fmt.Sprintf("an API with %s, which this workspace's marketplace does not have", d.Claim.GroupResource())
	case text == "":
		text = "an API that this workspace's marketplace does not have"
	}
	if d.Optional {
		text += " (optional)"
	}
	return text
}

func describeRequest(r marketplace.RequestSummary) string {
	return fmt.Sprintf("%s for the %s %s: %s", r.Phase, strings.ToLower(r.Subject.Kind), r.Subject.Name, r.Message)
}

func describeKind(kind marketplace.ExportedKind) string {
	resource := schema.GroupResource{Group: kind.Group, Resource: kind.Resource}.String()
	if kind.Kind == "" {
		return resource + " (its schema is not published)"
	}
	return fmt.Sprintf("%s (%s; %s; %s)", kind.Kind, resource, strings.Join(kind.Versions, ", "), kind.Scope)
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func orNone(texts []string) []string {
	if len(texts) == 0 {
		return []string{"<none>"}
	}
	return texts
}
